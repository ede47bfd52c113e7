"""Built-in edits of code and of inputs, with shrinking. They know no track."""
