"""The decomposition stage: what each sentence states, takes for granted and implies, with its pronouns left open."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

from coevolve.memory.facts import Sentence, Source
from coevolve.memory.language.asking import suggested
from coevolve.memory.language.inferences import inferred
from coevolve.memory.language.open_facts import OpenFact, ParsedSentence
from coevolve.memory.language.parsing import parse, sentences
from coevolve.memory.language.presuppositions import presupposed
from coevolve.memory.language.prose import LONGEST_SENTENCE, has_markup, is_english
from coevolve.memory.language.referents import Reference, names, references
from coevolve.memory.language.triples import stated
from coevolve.memory.stages import Settings, Tools
from coevolve.memory.words import words

if TYPE_CHECKING:
    from spacy.tokens import Doc

NOBODY = ("", "that", "this", "which", "what", "who")


@dataclass(frozen=True, slots=True)
class Decomposition:
    sentences: tuple[Sentence, ...] = ()
    claims: tuple[OpenFact, ...] = ()
    references: tuple[Reference, ...] = ()


class Decomposer:
    name, revision, embeds, result = "decomposition", 2, False, Decomposition

    def relevant(self, settings: Settings, *, chat: bool) -> Settings:
        return {name: value for name, value in settings.items() if chat or not name.endswith("_prompt")}

    async def run(self, sources: Sequence[Source], settings: Settings, tools: Tools) -> list[Decomposition]:
        docs = parse([source.text for source in sources])
        return [await _decomposed(doc, source, settings, tools) for doc, source in zip(docs, sources, strict=True)]


async def _decomposed(doc: "Doc", source: Source, settings: Settings, tools: Tools) -> Decomposition:
    parses = [ParsedSentence(span, index, source) for index, span in enumerate(sentences(doc))]
    prose = [parsed for parsed in parses if _is_readable(parsed, tools)]
    claims = [claim for parsed in prose for rule in (stated, presupposed, inferred) for claim in rule(parsed)]
    claims += await suggested(parses, "presupposed", settings["presupposition_prompt"], tools)
    claims += await suggested(parses, "inferred", settings["inference_prompt"], tools)
    return Decomposition(tuple(map(_sentence, parses)), _kept(claims, settings), tuple(references(prose)))


def _is_readable(parsed: ParsedSentence, tools: Tools) -> bool:
    if has_markup(parsed.span):
        return False
    if not is_english(parsed.span):
        tools.warn(
            "Some text is not English. It is searched whole, by its words and its embedding, and gives no facts."
        )
        return False
    if len(parsed.span) > LONGEST_SENTENCE:
        tools.warn(f"No facts are drawn from a sentence of more than {LONGEST_SENTENCE} words. It is still searched.")
        return False
    return True


def _sentence(parsed: ParsedSentence) -> Sentence:
    speaker = [parsed.source.author] if any(map(parsed.is_named_speaker, parsed.span)) else []
    entities = tuple(dict.fromkeys([*speaker, *names(parsed.span)]))
    return Sentence(parsed.span.start_char, parsed.span.end_char, entities, request=parsed.is_request)


def _kept(claims: Iterable[OpenFact], settings: Settings) -> tuple[OpenFact, ...]:
    """The surest of each wording, by sentence, and within one the surest first."""
    kept: dict[object, OpenFact] = {}
    presuppositions: Counter[int] = Counter()
    for claim in sorted(claims, key=lambda claim: (claim.fact.sentence, -claim.fact.confidence)):
        fact = claim.fact
        wording = (fact.sentence, fact.negated, fact.modality, *words(f"{fact.subject} {fact.relation} {fact.object}"))
        if wording in kept or fact.subject.lower() in NOBODY or fact.confidence < settings["min_confidence"]:
            continue
        if fact.kind == "presupposed":
            presuppositions[fact.sentence] += 1
            if presuppositions[fact.sentence] > settings["max_presuppositions"]:
                continue
        kept[wording] = claim
    return tuple(kept.values())
