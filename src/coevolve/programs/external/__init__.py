"""Programs of any language, scored by an evaluator that runs them itself, as in OpenEvolve and ShinkaEvolve."""
