"""Chat and embedding clients, with their limits, retries and prices."""
