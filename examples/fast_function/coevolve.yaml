# Make a function faster and keep it right. The seed is the reference, so the anchor only says what may be asked.
# Built-in edits find the small savings. A model can change the algorithm.
kind: program
description: Count the prime numbers below `limit`, which is a whole number from 0 to 3000.
function: count_primes
program: program.py
anchor: anchor.py
evaluator: evaluator.py
goal: fast
search: {population_size: 6, max_generations: 8}
