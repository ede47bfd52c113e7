"""A "faster, and still right" task, made from a function that a user already has."""
