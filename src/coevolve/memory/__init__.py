"""A knowledge-graph memory that interprets text as it is stored."""
