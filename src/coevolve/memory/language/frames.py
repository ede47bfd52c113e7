"""Whether a verb is used as one of WordNet's sentence frames allows for a sense."""

from typing import TYPE_CHECKING

from coevolve.memory.language.wordnet import WordSense, wordnet

if TYPE_CHECKING:
    from spacy.tokens import Token

# The numbers are those of wninput(5WN), where 8 is "Somebody ----s something".
FRAMES = {
    "bare": {1, 2, 3, 4, 12, 13, 22, 23, 27},
    "object": {8, 9, 10, 11, 15, 16, 17, 18, 19, 20, 21, 31},
    "two objects": {14},
    "clause": {26, 34},
    "infinitive": {28, 32, 35},
    "object and infinitive": {24, 25, 30},
    "gerund": {33},
    "quality": {6, 7},
    "object and quality": {5},
}


def frame_of(verb: "Token") -> str | None:
    """None where the parse does not tell, as in a relative clause, whose object may be unspoken."""
    roles = {child.dep_ for child in verb.children}
    takes_object = bool(roles & {"dobj", "nsubjpass", "auxpass"}) or (
        verb.tag_ == "VBN" and verb.dep_ in ("acl", "amod")
    )
    for inner in verb.children:
        if inner.dep_ in ("ccomp", "xcomp"):
            return _frame_with_clause(inner, takes_object)
    if roles & {"oprd", "acomp", "attr"}:
        return "object and quality" if takes_object else "quality"
    if takes_object:
        return "two objects" if "dative" in roles else "object"
    return None if verb.dep_ == "relcl" else "bare"


def _frame_with_clause(inner: "Token", takes_object: bool) -> str:
    if inner.tag_ == "VBG":
        return "gerund"
    if inner.tag_.startswith(("JJ", "NN")):
        return "object and quality"
    if inner.dep_ == "xcomp":
        return "object and infinitive" if takes_object else "infinitive"
    has_modal = any(child.tag_ == "MD" for child in inner.children)
    return "object and infinitive" if inner.tag_ == "VB" and not has_modal else "clause"


def allows(sense: WordSense, frame: str) -> bool:
    synset = wordnet().synset(sense.address)
    numbers = {0, *(n for n, word in enumerate(synset.words, 1) if word.lower().replace(" ", "_") == sense.lemma)}
    return any(number in FRAMES[frame] for number, word in synset.frames if word in numbers)
