"""The repository task: one function of a project, to make faster or to test better."""
