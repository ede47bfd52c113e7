"""Improve programs, prompts and pipeline settings by evolution, and evolve the tests against them."""
