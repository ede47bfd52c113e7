# A tuning task: settings evolve against fixed cases. Try it with `coevolve check . --try`, then `coevolve run .`
kind: tune
description: Decide whether two names mean the same company.

# Called as answer(config, case), where config["matching"]["threshold"] is one of the values below.
pipeline: pipeline.py:answer

# JSON Lines, JSON, CSV, TSV, YAML or xlsx, with any fields. These are model-written.
# The split keeps the share of each `category`, and never parts a `group`.
cases: cases.csv
holdout: 0.3    # the share that the search never sees, on which the verdict rests

components:
  cleaning:
    parameters:
      lower_case: {type: bool, default: false}
      drop_legal_form: {type: bool, default: false}
  matching:
    parameters:
      piece_size: {type: int, min: 1, max: 5, default: 3}
      threshold: {type: float, min: 0.0, max: 1.0, default: 0.8}
      # method: {type: choice, choices: [jaccard, dice], default: jaccard}
      # prompt: {type: prompt, default: "Are {left} and {right} one company?"}    # needs a model

# Metrics that the pipeline returns, or latency and cost. The first picks the champion.
objectives: {accuracy: max}

search: {population_size: 10, max_generations: 30, patience: 10}
# budget: {trials: 5000, minutes: 10}
# models:
#   default: {name: "openai:MODEL", base_url: "http://127.0.0.1:8080/v1"}
