"""Scoring answers: by a model and a rubric, or by code alone. Also the run that calibrates a judge."""
