"""Goal fast: a faster function that behaves as the original does, as a patch."""
