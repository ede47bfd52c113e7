"""The second opinion on a word's sense: how near the embedding of each gloss lies to that of the context."""

from bisect import bisect_right
from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from coevolve.embeddings.backend import Vectors, unit
from coevolve.embeddings.embedder import Embedder
from coevolve.memory.language.parsing import sentences
from coevolve.memory.language.targets import Target
from coevolve.memory.language.vectors import vectors_of
from coevolve.memory.language.wordnet import Synset, wordnet

if TYPE_CHECKING:
    from spacy.tokens import Doc, Span

PHRASE_WORDS, SENTENCES_AROUND, MOST_EXAMPLES = 3, 2, 4
# Log-odds for a cosine of 1, fitted together with the constants of Lesk.
SENTENCE_TO_MEANING, PASSAGE_TO_MEANING, PHRASE_TO_GLOSS, PHRASE_TO_EXAMPLE = 2.2, 1.8, 3.1, 1.8
EXAMPLES_IN_MEANING = 0.7


def gloss(synset: Synset) -> str:
    return f"{', '.join(synset.words)}: {synset.definition}"


def second_opinions(targets: Sequence[Target], embedder: Embedder) -> list[Vectors]:
    """Log-odds for each sense of each target. Only the glosses of these words are embedded."""
    spans = {id(doc): sentences(doc) for doc in {id(t.span.doc): t.span.doc for t in targets}.values()}
    contexts = [_context(target.span, spans[id(target.span.doc)]) for target in targets]
    texts = list(dict.fromkeys(text for context in contexts for text in context))
    seen = dict(zip(texts, embedder.embed(texts), strict=True))
    synsets = {sense.address: wordnet().synset(sense.address) for target in targets for sense in target.senses}
    wordings = {address: [gloss(synset), *synset.examples[:MOST_EXAMPLES]] for address, synset in synsets.items()}
    known = vectors_of((text for wording in wordings.values() for text in wording), embedder)
    meanings = {address: np.array([known[text] for text in wording]) for address, wording in wordings.items()}
    opinions = []
    for target, (phrase, sentence, *around) in zip(targets, contexts, strict=True):
        wider = SENTENCE_TO_MEANING * seen[sentence] + PASSAGE_TO_MEANING * unit(np.sum([seen[t] for t in around], 0))
        opinions.append(np.array([_fit(meanings[sense.address], seen[phrase], wider) for sense in target.senses]))
    return opinions


def _fit(meaning: Vectors, phrase: Vectors, wider: Vectors) -> float:
    """The first row of `meaning` is the gloss, and the rest are examples."""
    whole = unit(meaning[0] + EXAMPLES_IN_MEANING * unit(meaning[1:].sum(axis=0)))
    to_gloss, *to_examples = meaning @ phrase
    return float(whole @ wider + PHRASE_TO_GLOSS * to_gloss + PHRASE_TO_EXAMPLE * max(to_examples, default=to_gloss))


def _context(span: "Span", spans: Sequence["Span"]) -> list[str]:
    """The phrase around the word, its sentence, and the run of sentences around that."""
    place = max(0, bisect_right(spans, span.start, key=lambda sentence: sentence.start) - 1)
    doc: Doc = span.doc
    own = spans[place]
    phrase = doc[max(own.start, span.start - PHRASE_WORDS) : max(span.end, min(own.end, span.end + PHRASE_WORDS))]
    around = spans[max(0, place - SENTENCES_AROUND) : place + SENTENCES_AROUND + 1]
    return [each.text.strip() for each in (phrase, own, *around)]
