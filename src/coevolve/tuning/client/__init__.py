"""`run.client`: the `openai` SDK's own client, whose requests go to the task's models."""
