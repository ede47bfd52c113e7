"""The loop, with its budget, stop rules, health checks and events."""
