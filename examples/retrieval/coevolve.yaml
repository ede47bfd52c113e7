# Tunes a small retrieval pipeline. The articles and the questions are model-written, about a made-up bicycle maker.
kind: tune
description: Find the passage of a help centre that answers a customer's question.
pipeline: pipeline.py:answer
files: [articles.jsonl]
cases: cases.jsonl
holdout: 0.3

components:
  chunking:
    parameters:
      size: {type: int, min: 6, max: 60, default: 20}
      overlap: {type: int, min: 0, max: 30, default: 0}
    constraints: [2 * overlap <= size]
  words:
    parameters:
      stemmer: {type: choice, choices: [none, suffixes, first_four], default: none}
      drop_stopwords: {type: bool, default: false}
  bm25:
    parameters:
      k1: {type: float, min: 0.1, max: 5.0, log: true, default: 1.2}
      b: {type: float, min: 0.0, max: 1.0, default: 0.75}
      rarity_power: {type: float, min: 0.0, max: 3.0, default: 1.0}
  weights: # What a passage gets of the score of its article's title, and of the passages beside it.
    parameters:
      title: {type: float, min: -1.0, max: 3.0, default: 0.0}
      previous: {type: float, min: -1.0, max: 3.0, default: 0.0}
      next: {type: float, min: -1.0, max: 3.0, default: 0.0}

objectives: {recall: max}
search: {max_generations: 10}
