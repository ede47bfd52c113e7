"""The prompt track: the instructions of the program model, credited with what its programs gain."""
