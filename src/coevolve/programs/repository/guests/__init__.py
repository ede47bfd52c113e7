"""Modules that run in the sandbox under a project's own interpreter. They need Python 3.9, and nothing of coevolve."""
