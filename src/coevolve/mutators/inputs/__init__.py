"""Argument values: how they are varied, shrunk, described and written down. Pure."""
