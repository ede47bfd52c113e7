"""Tasks, task files, and the front door that assembles a run."""
