"""Finds the turns of a long conversation that answer a question, with the bm25s library."""

import json
from collections import defaultdict
from functools import lru_cache
from pathlib import Path

import bm25s
import numpy as np
import Stemmer

TOP = 10
TURNS = defaultdict(list)
for line in Path(__file__).with_name("sessions.jsonl").read_text(encoding="utf-8").splitlines():
    session = json.loads(line)
    TURNS[session["conversation"]] += session["turns"]
STEMMER = Stemmer.Stemmer("english")


def tokenize(texts, stem, stopwords):
    options = {"stemmer": STEMMER if stem else None, "stopwords": "en" if stopwords else None}
    return bm25s.tokenize(texts, return_ids=False, show_progress=False, **options)


@lru_cache(maxsize=512)
def index(conversation, k1, b, stem, stopwords, speaker, caption):
    texts = [
        " ".join([turn["speaker"] * speaker, turn["text"], (turn.get("image_caption") or "") * caption])
        for turn in TURNS[conversation]
    ]
    retriever = bm25s.BM25(k1=k1, b=b)
    retriever.index(tokenize(texts, stem, stopwords), show_progress=False)
    return retriever


def answer(config, case):
    turns, context = TURNS[case["group"]], config["context"]
    retriever = index(case["group"], **config["bm25"], **config["words"], **config["fields"])
    [query] = tokenize([case["query"]], **config["words"])
    scores = retriever.get_scores(query) if query else np.zeros(len(turns))
    scores = np.convolve(scores, [context["next"], 1, context["previous"]], "same")
    scores *= [1 + context["named"] * (turn["speaker"] in case["query"]) for turn in turns]
    found = {turns[place]["id"] for place in np.argsort(-scores, kind="stable")[:TOP]}
    missed = set(case["evidence"]) - found
    return {"recall": 1 - len(missed) / len(set(case["evidence"])), "feedback": f"missed {sorted(missed)}"}
