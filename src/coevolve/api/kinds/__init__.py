"""One module for each kind of task: its keys, and how it becomes a job."""
