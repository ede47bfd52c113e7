"""Searches over built-in edits of a Python function, validated on cases in the sandbox."""
