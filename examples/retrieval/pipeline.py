"""Finds the passages of a help centre that answer a question, with BM25."""

import json
import math
import re
from collections import Counter, defaultdict
from functools import lru_cache
from pathlib import Path

ARTICLES = [json.loads(line) for line in Path(__file__).with_name("articles.jsonl").read_text().splitlines()]
# The reader of the passages has room for this many words, so retrieving more is no way to win.
CONTEXT_WORDS = 45
STOPWORDS = re.compile(r"a|an|and|are|be|can|do|does|for|how|i|if|in|is|it|my|of|on|should|the|to|what|when|where")
STEMMERS = {
    "none": lambda word: word,
    "suffixes": lambda word: re.sub(r"(?<=\w{3})(ing|ed|es|e|s)$", "", word),
    "first_four": lambda word: word[:4],
}


def terms(text, stemmer, drop_stopwords):
    words = re.findall(r"\w+", text.lower())
    return [STEMMERS[stemmer](word) for word in words if not (drop_stopwords and STOPWORDS.fullmatch(word))]


@lru_cache(maxsize=64)
def index(size, overlap, with_title, stemmer, drop_stopwords):
    """The passages, their lengths, and for each term how often each passage holds it."""
    passages, lengths, postings = [], [], defaultdict(dict)
    for article in ARTICLES:
        words = article["text"].split()
        for start in range(0, max(len(words) - overlap, 1), size - overlap):
            passage = " ".join(words[start : start + size])
            found = terms(f"{article['title']} {passage}" if with_title else passage, stemmer, drop_stopwords)
            for term, count in Counter(found).items():
                postings[term][len(passages)] = count
            passages.append(passage)
            lengths.append(len(found))
    average = sum(lengths) / len(lengths)
    return passages, [length / average for length in lengths], dict(postings)


def retrieve(config, query):
    passages, lengths, postings = index(**config["chunking"], **config["words"])
    k1, b, top_k = (config["ranking"][name] for name in ("k1", "b", "top_k"))
    scores = Counter()
    for term in terms(query, **config["words"]):
        holders = postings.get(term, {})
        rarity = math.log(1 + (len(passages) - len(holders) + 0.5) / (len(holders) + 0.5))
        for place, count in holders.items():
            scores[place] += rarity * count / (count + k1 * (1 - b + b * lengths[place]))
    return " ".join(passages[place] for place, _ in scores.most_common(top_k)).split()[:CONTEXT_WORDS]


def answer(config, case):
    context = retrieve(config, case["query"])
    found = case["evidence"] in " ".join(context)
    return {"recall": found, "words": len(context), "feedback": "" if found else f"missed: {case['evidence']}"}
