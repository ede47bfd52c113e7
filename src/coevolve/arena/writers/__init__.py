"""The model operators of the program and evaluator tracks."""
