"""The program track: who survives, who becomes a parent, and the built-in operator."""
