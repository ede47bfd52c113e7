# A program task: a function is tested by evolving cases, and mended where they break it.
# Try it with `coevolve run .`, then put your own function into the three files beside this one.
kind: program
description: Merge overlapping closed intervals and return them in order.
function: merge
program: program.py       # The seed. This one has a bug that its own cases miss.
anchor: anchor.py         # Trusted: which inputs are valid, and what is right. No program sees it.
evaluator: evaluator.py   # The first cases. Better ones evolve from them.
goal: correct             # correct, fast or score

limits: {seconds: 2, memory_mb: 512}   # For one call of the function.
search: {patience: 10}                 # Stop after this many generations without a gain.

# With no model, built-in edits do the work. With one, it also writes programs, evaluators and prompts.
# models:
#   default: {name: "anthropic:MODEL"}
# budget: {dollars: 2}
