# A prompt for a small local model. Serve one first, such as SmolLM2-135M-Instruct:
#   llama-server -m MODEL.gguf --alias chat --host 127.0.0.1 --port 8080
# So small a model rewrites prompts badly: name a capable one under models.prompt.
kind: tune
description: >
  A very small language model reads a delivery note and must reply with the town that the parcel is going to, and
  nothing else. Its reply is cut off after 8 tokens.
pipeline: pipeline.py:answer
cases: cases.jsonl    # model-written
holdout: 0.5
components:
  reader:
    parameters:
      prompt: {type: prompt, default: "{note}\nWhere is the parcel going?"}
objectives: {exact: max}
models:
  default: {name: "openai:chat", base_url: "http://127.0.0.1:8080/v1"}
budget: {trials: 320}
