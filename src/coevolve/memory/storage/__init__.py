"""What is kept: the file, and which facts merge, conflict or fade."""
