# A packing rule evolves against instances that evolve to be hard for it.
kind: program
description: >
  Online bin packing. Items with whole sizes from 1 to 100 arrive one at a time, 40 to 200 of them, and each goes at
  once into a bin of capacity 100. Use as few bins as possible. The score is the least number of bins that the total
  size needs, over the number used.
function: pack
program: program.py
anchor: anchor.py
evaluator: evaluator.py
goal: score
max_cases: 8
search: {max_generations: 30, patience: 15, convergence_threshold: 0.001}
