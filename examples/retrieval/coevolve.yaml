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
      size: {type: int, min: 8, max: 60, default: 20}
      overlap: {type: int, min: 0, max: 20, default: 0}
      with_title: {type: bool, default: false}
    constraints: [2 * overlap <= size]
  words:
    parameters:
      stemmer: {type: choice, choices: [none, suffixes, first_four], default: none}
      drop_stopwords: {type: bool, default: false}
  ranking:
    parameters:
      k1: {type: float, min: 0.1, max: 5.0, log: true, default: 1.2}
      b: {type: float, min: 0.0, max: 1.0, default: 0.75}
      top_k: {type: int, min: 1, max: 5, default: 2}

objectives: {recall: max, words: min}
search: {max_generations: 10}
