"""The types, protocols and errors that every other package shares. No I/O."""
