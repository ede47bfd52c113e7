"""Goal tests: tests that kill the mutants which the project's own let live."""
