# Every stage of the memory, end to end, on the model-written suite that ships with it, beside plain RAG.
# phases.py runs it with seeds from ../word_senses.
kind: memory
holdout: 0.3
search: {population_size: 10, max_generations: 50}
# With no answer model, quality is the share of the evidence that the context holds.
# models:
#   answer: {name: "openai:MODEL", base_url: "http://127.0.0.1:8080/v1"}
