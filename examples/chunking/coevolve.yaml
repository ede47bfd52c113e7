# Evolves how much text goes into one embedding. The guide and the questions are model-written, about a made-up island.
# Needs the retrieval extra, and downloads a 90 MB model once.
kind: tune
description: Find the lines of a visitors' guide that answer a question.
pipeline: pipeline.py:answer
files: [guide.txt]
cases: cases.jsonl
holdout: 0.4

components:
  # Left empty, it evolves max_tokens over 32, 64, 128 and so on, up to what the model is seen to take.
  embedding: {}

objectives: {recall: max, vectors: min}

# To use a server instead of the model in process:
# models:
#   embedding: {name: nomic-embed-text, base_url: "http://127.0.0.1:11434/v1"}

# To keep the winner for the next start, as well as in best/:
# state: evolution_state.json
