"""The run database: one SQLite journal a run."""
