# A constant-time date function passes its own tests, yet is wrong in one year of a hundred.
# Evolving cases find such a year, and built-in edits mend the function. No model is needed.
kind: program
description: Number the days of the Gregorian calendar, with 1 January of the year 1 as day 1.
function: day_number
program: program.py
anchor: anchor.py
evaluator: evaluator.py
goal: correct
search: {target: 1.0, patience: 30}
