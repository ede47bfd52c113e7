"""Six settings of BM25 over XQuAD's articles, of which four call for a new index."""

import math
import re
from collections import Counter, defaultdict
from functools import cache, lru_cache
from random import Random

import numpy as np

from benchmarks.harness import records
from benchmarks.landscapes.retrieval import STEMMERS, STOPWORDS

CONTEXT_WORDS, TRAINING_CASES, HELD_SHARE = 60, 200, 0.5
INDEXED_BY = ("size", "overlap", "stemmer", "stopwords")


@cache
def terms(word, stemmer, stopwords):
    parts = re.findall(r"\w+", word.lower())
    return [STEMMERS[stemmer](part) for part in parts if stopwords == "keep" or part not in STOPWORDS]


class Xquad:
    """A question counts if its answer is in the first 60 words retrieved. The seed picks the held-out articles.
    `indexes` counts those built."""

    parameters = {  # noqa: RUF012
        "size": {"type": "int", "min": 10, "max": 200},
        "overlap": {"type": "float", "min": 0.0, "max": 0.6},
        "stemmer": {"type": "choice", "choices": list(STEMMERS)},
        "stopwords": {"type": "choice", "choices": ["keep", "drop"]},
        "k1": {"type": "float", "min": 0.1, "max": 3.0},
        "b": {"type": "float", "min": 0.0, "max": 1.0},
    }

    def __init__(self, data, seed):
        rng, questions = Random(seed), records(data, "xquad", "questions")
        self.texts = [passage["text"].split() for passage in records(data, "xquad", "passages")]
        articles = sorted({question["article"] for question in questions})
        held = set(rng.sample(articles, round(HELD_SHARE * len(articles))))
        self.held = [question for question in questions if question["article"] in held]
        others = [question for question in questions if question["article"] not in held]
        self.train = rng.sample(others, min(TRAINING_CASES, len(others)))
        self.cases = len(self.train)
        self._index = lru_cache(maxsize=64)(self._built)

    @property
    def indexes(self):
        return self._index.cache_info().misses

    def score(self, values, case):
        return self._found(values, self.train[case])

    def held_out(self, values):
        return sum(self._found(values, question) for question in self.held) / len(self.held)

    def _built(self, size, overlap, stemmer, stopwords):
        step = max(1, round(size * (1 - overlap)))
        chunks = [text[at : at + size] for text in self.texts for at in range(0, max(len(text) - size + step, 1), step)]
        postings, lengths = defaultdict(dict), []
        for place, chunk in enumerate(chunks):
            counts = Counter(term for word in chunk for term in terms(word, stemmer, stopwords))
            lengths.append(counts.total())
            for term, count in counts.items():
                postings[term][place] = count
        return chunks, np.array(lengths) / np.mean(lengths), dict(postings)

    def _found(self, values, question):
        chunks, lengths, postings = self._index(*(values[name] for name in INDEXED_BY))
        damping, scores = values["k1"] * (1 - values["b"] + values["b"] * lengths), np.zeros(len(chunks))
        for word in question["question"].split():
            for term in terms(word, values["stemmer"], values["stopwords"]):
                holders = postings.get(term, {})
                places, counts = np.fromiter(holders, int), np.fromiter(holders.values(), float)
                rarity = math.log(1 + (len(chunks) - len(holders) + 0.5) / (len(holders) + 0.5))
                scores[places] += rarity * counts / (counts + damping[places])
        context = [word for place in np.argsort(-scores, kind="stable")[:10] for word in chunks[place]]
        return float(" ".join(question["answer"].split()) in " ".join(context[:CONTEXT_WORDS]))
