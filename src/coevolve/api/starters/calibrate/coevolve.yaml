# Calibrate a judge: find the weights under which its marks rank answers as people do.
# The sample cases, their marks and their ratings are model-written. Replace them with answers that people rated.
kind: calibrate
cases: cases.jsonl
holdout: 0.3

# These cases carry the marks that a judge gave them, so no model is needed. To have the answers judged, leave out
# `marks` and name a judge. Its prompt and its examples can then evolve too.
evolve: [weights]    # weights, prompt, examples
# models:
#   judge: {name: "anthropic:claude-opus-4-5-20251101"}
#   prompt: {name: "anthropic:claude-opus-4-5-20251101"}    # rewrites the judge's prompt
# budget: {dollars: 5}

# A tuning task uses the result as `judge: RUN/best/judge.json`.
