"""Program tasks: prompts and programs against evolving evaluators."""
