# The program model may have Lean 4 check a closed form before it relies on one.
# Needs Lean (conda install -c conda-forge lean4) and a model: put yours in place of the one below.
kind: program
description: >
  Return the sum of k * (k + 1) for k from 1 to n, where n is a whole number from 0 to 20000.
  If you use a closed form, first prove it by induction in Lean.
function: oblong_sum
program: program.py
anchor: anchor.py
evaluator: evaluator.py
goal: fast
tracks:
  program: {operators: [model], population: 2}
  evaluator: {operators: [builtin]}
  prompt: {operators: []}
authoring:
  program: {lean: true}
models:
  program: {name: "openai:MODEL", base_url: "http://127.0.0.1:8080/v1"}
search: {max_generations: 3}
