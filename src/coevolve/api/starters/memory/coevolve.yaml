# A memory task: the memory's settings evolve against your questions, beside plain RAG.
# Try it with `coevolve check .`, then `coevolve run . --out run`, and use the result with
# `coevolve memory add --file notes.jsonl --config run`.
kind: memory

# A source is a text, with an id, author, title, section and time if you have them. These are model-written.
knowledge_bases: {notes: notes.jsonl}

# Each case has a query, and says what is expected: gold_answer, evidence, required_facts or forbidden_content.
# Leave out both `cases` and `knowledge_bases` to use the suite that ships with coevolve.
cases: cases.jsonl
holdout: 0.3    # the share that the search never sees, on which the verdict rests

# Also: wsd, decomposition, weighting, encode and embedding. Those read the notes again, so they take longer.
evolve: [retrieval, storage]

# With no answer model, quality is the share of what is expected that the context holds.
objectives: {quality: max, context_tokens: min}
weights: {quality: 1, context_tokens: 0.1}

baseline: {method: fusion, top_k: 5}
search: {population_size: 10, max_generations: 20}
# models:
#   answer: {name: "openai:MODEL", base_url: "http://127.0.0.1:8080/v1"}
