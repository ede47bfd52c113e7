"""The reflective method: a model rewrites the incumbent's prompts from its failures, and the child challenges it."""
