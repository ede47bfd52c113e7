"""Reusable units, distilled from experiences."""
