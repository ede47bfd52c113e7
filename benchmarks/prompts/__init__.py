"""Prompt tuning beside GEPA, on simulated worlds and on one real task."""
