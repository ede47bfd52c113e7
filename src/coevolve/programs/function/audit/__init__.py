"""The verdict of a program task: the champion against the start, both measured afresh on cases new to the search."""
