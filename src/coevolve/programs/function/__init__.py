"""The harness for one Python function with plain arguments, and its job."""
