"""Finds the passages of a help centre that answer a question, with BM25."""

import json
import math
import re
from collections import Counter, defaultdict
from functools import lru_cache
from pathlib import Path

ARTICLES = [json.loads(line) for line in Path(__file__).with_name("articles.jsonl").read_text().splitlines()]
# The reader of the passages has room for this many words, so retrieving more is no way to win.
CONTEXT_WORDS = 30
STOPWORDS = re.compile(r"a|an|and|are|be|can|do|does|for|how|i|if|in|is|it|my|of|on|should|the|to|what|when|where")
STEMMERS = {
    "none": lambda word: word,
    "suffixes": lambda word: re.sub(r"(?<=\w{3})(ing|ed|es|e|s)$", "", word),
    "first_four": lambda word: word[:4],
}


def terms(text, stemmer, drop_stopwords):
    words = re.findall(r"\w+", text.lower())
    return [STEMMERS[stemmer](word) for word in words if not (drop_stopwords and STOPWORDS.fullmatch(word))]


class Index:
    def __init__(self, texts, **words):
        found = [terms(text, **words) for text in texts]
        average = sum(map(len, found)) / len(found)
        self.words, self.lengths, self.postings = words, [len(each) / average for each in found], defaultdict(dict)
        for place, each in enumerate(found):
            for term, count in Counter(each).items():
                self.postings[term][place] = count

    def scores(self, query, k1, b, rarity_power):
        scores = Counter()
        for term in terms(query, **self.words):
            holders = self.postings.get(term, {})
            rarity = math.log(1 + (len(self.lengths) - len(holders) + 0.5) / (len(holders) + 0.5)) ** rarity_power
            for place, count in holders.items():
                scores[place] += rarity * count / (count + k1 * (1 - b + b * self.lengths[place]))
        return scores


@lru_cache(maxsize=64)
def indexed(size, overlap, **words):
    """Each passage with the number of its article, and an index of the passages and one of the titles."""
    passages = []
    for number, article in enumerate(ARTICLES):
        text = article["text"].split()
        starts = range(0, max(len(text) - overlap, 1), size - overlap)
        passages += [(" ".join(text[start : start + size]), number) for start in starts]
    titles = [article["title"] for article in ARTICLES]
    return passages, Index([text for text, _ in passages], **words), Index(titles, **words)


def retrieve(config, query):
    passages, by_passage, by_title = indexed(**config["chunking"], **config["words"])
    own, titles = by_passage.scores(query, **config["bm25"]), by_title.scores(query, **config["bm25"])
    weights, scores = config["weights"], Counter()
    for place, (_, article) in enumerate(passages):
        scores[place] += own[place] + weights["title"] * titles[article]
        if place and passages[place - 1][1] == article:
            scores[place] += weights["previous"] * own[place - 1]
            scores[place - 1] += weights["next"] * own[place]
    return " ".join(passages[place][0] for place, _ in scores.most_common(5)).split()[:CONTEXT_WORDS]


def answer(config, case):
    found = case["evidence"] in " ".join(retrieve(config, case["query"]))
    return {"recall": found, "feedback": "" if found else f"missed: {case['evidence']}"}
