"""Presuppositions and inferences from a chat model, beside those that the rules find."""

import re
from collections.abc import Sequence

from coevolve.memory.dates import find_dates
from coevolve.memory.facts import Fact, FactKind
from coevolve.memory.language.inflection import inflected
from coevolve.memory.language.open_facts import OpenFact, ParsedSentence
from coevolve.memory.language.prompts import request, usable
from coevolve.memory.stages import Tools

SENTENCES_A_CALL = 8
LINE = re.compile(r"\W*(\d{1,3})\W*\|([^|]+)\|([^|]+)\|([^|]*)\|\s*(0?\.\d+|[01](?:\.0*)?)[\s|]*")
RELATION = re.compile(
    r"(?P<modal>(?:might|may|could|can|will|would|should|must|probably)\b)? ?"
    r"(?P<do>(?:does|did|do) (?=not\b))?(?P<rest>.*)"
)
CONTRACTIONS = {"can't": "can not", "cannot": "can not", "won't": "will not", "n't": " not"}


async def suggested(parses: Sequence[ParsedSentence], kind: FactKind, prompt: str, tools: Tools) -> list[OpenFact]:
    """Lines of a reply that cannot be read are left out, and the user is told."""
    claims: list[OpenFact] = []
    for start in range(0, len(parses) if tools.ask else 0, SENTENCES_A_CALL):
        part = parses[start : start + SENTENCES_A_CALL]
        assert tools.ask is not None
        reply = usable(await tools.ask(request(prompt, "facts_reply", text=_shown(part))))
        if reply.strip(" .").upper() == "NONE":
            continue
        lines = [line for line in reply.splitlines() if line.strip(" `")]
        facts = [fact for line in lines if (fact := _fact(line, part, kind))]
        if not facts or len(facts) < sum("|" in line for line in lines):
            tools.warn(f"A reply with {kind} facts could not be read in full. The facts found by rule are kept.")
        claims += [OpenFact(fact, (fact.subject,), (fact.object,)) for fact in facts]
    return claims


def _shown(parses: Sequence[ParsedSentence]) -> str:
    source = parses[0].source
    lines = [f"Written by {source.author}."] if source.author else []
    lines += [f"Written on {source.time.date().isoformat()}."] if source.time else []
    return "\n".join([*lines, *(f"{n}. {' '.join(parsed.span.text.split())}" for n, parsed in enumerate(parses, 1))])


def _fact(line: str, parses: Sequence[ParsedSentence], kind: FactKind) -> Fact | None:
    match = LINE.fullmatch(line)
    if match is None or not 1 <= int(match[1]) <= len(parses):
        return None
    parsed, (subject, said, rest) = parses[int(match[1]) - 1], (" ".join(part.split()) for part in match.group(2, 3, 4))
    relation, negated, modality = _relation(said)
    dates = find_dates(rest, parsed.source.time.date() if parsed.source.time else None)
    if not (subject and relation):
        return None
    return Fact(
        subject=subject,
        relation=relation,
        object=rest,
        sentence=parsed.index,
        kind=kind,
        negated=negated,
        modality=modality,
        time=dates[0].period if dates else None,
        confidence=float(match[5]),
    )


def _relation(said: str) -> tuple[str, bool, str]:
    """ "Did not go" is "went", denied."""
    for short, full in CONTRACTIONS.items():
        said = said.replace("’", "'").replace(short, full)
    match = RELATION.fullmatch(said)
    assert match is not None
    words = [word for word in match["rest"].split() if word not in ("not", "never")]
    if words and match["do"]:
        words[0] = inflected(words[0], {"does ": "VBZ", "did ": "VBD", "do ": "VBP"}[match["do"]])
    return " ".join(words), len(words) < len(match["rest"].split()), match["modal"] or ""
