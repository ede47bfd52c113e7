"""Tuning tasks: one track against a fixed panel of cases."""
