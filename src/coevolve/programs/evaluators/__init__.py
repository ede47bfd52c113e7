"""The evaluator track: the gate, the challenge score, and the built-in operators that hunt for inputs."""
