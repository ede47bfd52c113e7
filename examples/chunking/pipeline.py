"""Finds the lines of a guide that answer a question, by meaning."""

from pathlib import Path

GUIDE = Path(__file__).with_name("guide.txt").read_text(encoding="utf-8")
# The reader has room for this many words, so large pieces are no way to win.
CONTEXT_WORDS = 60


def answer(config, case, run):
    # run.embedder has this candidate's max_tokens. The index is built once for each value, and then reused.
    index = run.embedder.index([GUIDE])
    words = [word for hit in index.search(case["query"], top_k=5) for word in hit.text.split()]
    found = case["evidence"] in " ".join(words[:CONTEXT_WORDS])
    return {"recall": found, "vectors": len(index.pieces), "feedback": "" if found else f"missed: {case['evidence']}"}
