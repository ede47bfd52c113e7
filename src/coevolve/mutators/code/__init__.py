"""Built-in edits of Python programs. They splice the text, so comments and layout stay. Start at `operators`."""
