kind: program
description: >
  Set cover. sets is a list of at most 150 lists of integers from range(size), which together hold all of range(size),
  and size is from 1 to 200. Return a list of indices into sets, such that those sets together hold all of range(size).
  The score is minus the length of that list.
function: cover
program: program.py
anchor: anchor.py
evaluator: evaluator.py
goal: score
limits: {seconds: 0.25}
tracks:
  program: {operators: [model], population: 4}
  evaluator: {operators: [model], population: 2}
authoring: {prompt: {min_tries: 2}}
models:
  default: {name: "openai:relay", base_url: "http://127.0.0.1:8321/v1", timeout: 7200}
search: {max_generations: 5, patience: null, lag: 0}
budget: {calls: 48}
