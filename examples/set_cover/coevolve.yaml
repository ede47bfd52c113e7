# A greedy rule for weighted set cover evolves against instances that evolve to be hard for it.
kind: program
description: >
  Weighted set cover. `offers` is a list of 10 to 80 pairs (cost, elements), with whole costs from 1 to 100 and lists of
  whole numbers. Return the indices of offers that together hold every element that any offer holds, at the least cost.
function: cover
program: program.py
anchor: anchor.py
evaluator: evaluator.py
goal: score
max_cases: 8
search: {max_generations: 20, convergence_threshold: 0.002}
