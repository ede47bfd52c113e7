"""Recall of LoCoMo's evidence turns among ten, by BM25 with 16 settings whose ranges lie mostly on one side."""

import calendar
import re
from collections import Counter
from functools import cache
from random import Random

import numpy as np

from benchmarks.harness import records

TOP, TRAINING_CASES, HELD_SHARE = 10, 300, 0.3
STOPWORDS = frozenset(
    re.findall(
        r"\w+",
        "a about after an and are as at be been by did do does for from had has have he her his how i in is it of on "
        "or s she that the their they this to was were what when where which who why with would you",
    )
)
STEMMERS = {
    "none": lambda word: word,
    "suffix": lambda word: re.sub(r"(?<=\w{3})(ing|ed|es|e|s)$", "", word),
    "first3": lambda word: word[:3],
    "first5": lambda word: word[:5],
}
RANGES = {
    "k1": (0.05, 12),
    "b": (0, 1),
    "idf_power": (0, 5),
    "caption": (0, 6),
    "previous": (0, 3),
    "next": (0, 3),
    "second_neighbours": (0, 2),
    "session": (0, 4),
    "speaker": (-0.5, 3),
    "date": (-1, 2),
    "recency": (-0.3, 1.5),
    "length": (-1, 0.5),
    "asks": (-0.5, 1.5),
}


def words(text):
    return re.findall(r"[a-z0-9]+", text.lower())


class Conversation:
    def __init__(self, sessions):
        turns = [(number, turn) for number, session in enumerate(sessions) for turn in session["turns"]]
        self.places = {turn["id"]: place for place, (_, turn) in enumerate(turns)}
        self.session = np.array([number for number, _ in turns])
        self.speakers = np.array([turn["speaker"].lower() for _, turn in turns])
        self.months = np.array([calendar.month_name[int(sessions[n]["date"][5:7])].lower() for n, _ in turns])
        self.texts = {part: [words(turn.get(part) or "") for _, turn in turns] for part in ("text", "image_caption")}
        lengths = np.array([len(text) + 1 for text in self.texts["text"]])
        self.relative = lengths / lengths.mean()
        asks = [turn["text"].rstrip().endswith("?") for _, turn in turns]
        self.priors = np.array([np.linspace(0, 1, len(turns)), np.log(self.relative) / 3, asks])
        self.postings = {(name, part): self._postings(name, part) for name in STEMMERS for part in self.texts}

    def _postings(self, stemmer, part):
        postings, stem = {}, cache(STEMMERS[stemmer])
        for place, text in enumerate(self.texts[part]):
            for term, count in Counter(map(stem, text)).items():
                postings.setdefault(term, {})[place] = count
        return postings


class Question:
    """All that does not depend on the settings is worked out once, for the turns that hold a word of the question."""

    def __init__(self, record, conversation):
        self.conversation, self.words = conversation, sorted(set(words(record["question"])))
        self.evidence = sorted({conversation.places[turn] for turn in record["evidence"]})
        named = [np.isin(conversation.speakers, self.words), np.isin(conversation.months, self.words)]
        self.priors = np.vstack([*named, conversation.priors]).astype(np.float32)
        self.hits = cache(self._hits)

    def _hits(self, stemmer, stopwords, names):
        talk = self.conversation
        dropped = (STOPWORDS if stopwords == "drop" else set()) | (set(talk.speakers) if names == "drop" else set())
        rows = []
        for term in sorted({STEMMERS[stemmer](word) for word in self.words if word not in dropped}):
            text, caption = (talk.postings[stemmer, part].get(term, {}) for part in talk.texts)
            idf = np.log(1 + (len(talk.session) - len(text) + 0.5) / (len(text) + 0.5))
            rows += [(at, text.get(at, 0), caption.get(at, 0), idf, talk.relative[at]) for at in text | caption]
        places, *rest = np.array(rows, dtype=np.float32).reshape(-1, 5).T.copy()
        return places.astype(np.intp), *rest

    def recall(self, v):
        session = self.conversation.session
        places, text, caption, idf, relative = self.hits(v["stemmer"], v["stopwords"], v["names"])
        count = text + v["caption"] * caption
        weights = idf ** v["idf_power"] * count / (count + v["k1"] * (1 - v["b"] + v["b"] * relative))
        own = np.bincount(places, weights, len(session)).astype(float)
        own /= own.max() or 1.0
        far = v["second_neighbours"]
        scores = np.convolve(own, [far, v["next"], 1, v["previous"], far], "same")
        by_session = np.bincount(session, own)
        scores += (v["session"] / (by_session.max() or 1.0) * by_session)[session]
        scores += np.array([v["speaker"], v["date"], v["recency"], v["length"], v["asks"]]) @ self.priors
        return sum(int(np.count_nonzero(scores >= scores[at])) <= TOP for at in self.evidence) / len(self.evidence)


@cache
def questions_by_conversation(data):
    sessions = records(data, "locomo", "sessions")
    names = sorted({session["conversation"] for session in sessions})
    talks = {name: Conversation([each for each in sessions if each["conversation"] == name]) for name in names}
    found = {name: [] for name in names}
    for record in records(data, "locomo", "questions"):
        if record["evidence"] and record["category"] != "adversarial":
            found[record["conversation"]].append(Question(record, talks[record["conversation"]]))
    return found


class Retrieval:
    """The seed picks the held-out conversations, and the training questions from the others."""

    parameters = {  # noqa: RUF012
        "stemmer": {"type": "choice", "choices": list(STEMMERS)},
        "stopwords": {"type": "choice", "choices": ["keep", "drop"]},
        "names": {"type": "choice", "choices": ["keep", "drop"]},
        **{name: {"type": "float", "min": low, "max": high} for name, (low, high) in RANGES.items()},
    }

    def __init__(self, data, seed):
        rng, talks = Random(seed), list(questions_by_conversation(data).values())
        rng.shuffle(talks)
        held = max(1, round(HELD_SHARE * len(talks)))
        self.held = [question for talk in talks[:held] for question in talk]
        others = [question for talk in talks[held:] for question in talk]
        self.train = rng.sample(others, min(TRAINING_CASES, len(others)))
        self.cases = len(self.train)

    def score(self, values, case):
        return self.train[case].recall(values)

    def held_out(self, values):
        return sum(question.recall(values) for question in self.held) / len(self.held)
