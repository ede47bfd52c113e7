kind: program
description: >
  Count the non-empty runs of consecutive values whose sum lies from low to high, both included.
  values is a list of at most 1,500 integers, and low and high are integers.
function: count_runs
program: program.py
anchor: anchor.py
evaluator: evaluator.py
goal: fast
limits: {seconds: 1}
tracks:
  program: {operators: [model], population: 4}
  evaluator: {operators: [model], population: 2}
authoring: {prompt: {min_tries: 2}}
models:
  default: {name: "openai:relay", base_url: "http://127.0.0.1:8321/v1", timeout: 7200}
search: {max_generations: 5, patience: null, lag: 0}
budget: {calls: 48}
