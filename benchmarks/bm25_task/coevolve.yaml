# benchmarks.bm25 lays LoCoMo's sessions and questions beside this file. The defaults are those of bm25s, with stemming.
kind: tune
pipeline: pipeline.py:answer
files: [sessions.jsonl]
cases: cases.jsonl
holdout: 0.3

components:
  words:
    parameters:
      stem: {type: bool, default: true}
      stopwords: {type: bool, default: true}
  fields:
    parameters:
      speaker: {type: bool, default: true}
      caption: {type: bool, default: true}
  bm25:
    parameters:
      k1: {type: float, min: 0.3, max: 2.7, step: 0.6, default: 1.5}
      b: {type: float, min: 0.0, max: 1.0, step: 0.25, default: 0.75}
  context:    # how much a turn gains from its neighbours' scores, and from a speaker whom the question names
    parameters:
      previous: {type: float, min: 0.0, max: 1.0, default: 0.0}
      next: {type: float, min: 0.0, max: 1.0, default: 0.0}
      named: {type: float, min: 0.0, max: 2.0, default: 0.0}

objectives: {recall: max}
budget: {trials: 6000}
