"""Tuning the memory: its cases, their metrics, and the caches that make a run affordable."""
