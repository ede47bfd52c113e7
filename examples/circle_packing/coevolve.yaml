# One instance, and a checker with no tolerance. There are no other inputs to evolve, so the evaluator is frozen.
kind: program
description: >
  Place n = 26 circles in the unit square, without overlap, so that the sum of their radii is as large as possible.
  Return a list of (x, y, radius) as floats. They are checked exactly, so leave a margin for rounding.
function: pack_circles
program: program.py
anchor: anchor.py
evaluator: evaluator.py
goal: score
tracks:
  evaluator: {operators: []}
limits: {seconds: 20}
search: {max_generations: 60, convergence_threshold: 0.001}
