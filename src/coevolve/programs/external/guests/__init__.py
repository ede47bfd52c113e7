"""Sources that are copied into the sandbox beside an external evaluator. They import nothing of coevolve."""
