"""Sources cut into passages and laid out for search, with what they claim."""
