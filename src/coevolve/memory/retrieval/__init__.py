"""Finding what bears on a question, and packing it into few tokens."""
