# One stage of the memory alone: word senses, on the model-written cases that ship with it.
# This is the first phase of ../memory/phases.py.
kind: memory
evolve: [wsd]
objectives: {wsd_accuracy: max, llm_call_rate: min}
search: {population_size: 8, max_generations: 20}
