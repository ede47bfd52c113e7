"""The model that writes prompts."""

from collections.abc import Sequence
from dataclasses import dataclass
from random import Random
from typing import TypeAlias

from coevolve.arena.briefs import Statement
from coevolve.authoring.author import Author
from coevolve.authoring.brief import PROSE, Brief, Draft
from coevolve.authoring.fault import Unusable
from coevolve.authoring.roster import Roster
from coevolve.core.candidate import Attempt, Candidate, Origin
from coevolve.core.context import Context
from coevolve.core.track import Proposal
from coevolve.core.usage import Usage

TRACK = "prompt"
TYPICAL_READ, TYPICAL_WRITTEN = 1500, 400

Shown: TypeAlias = tuple[Candidate, str]
"""A prompt, and how it did, in a sentence."""


@dataclass(frozen=True)
class PromptWriter:
    statement: Statement
    author: Author
    roster: Roster

    def propose(
        self, parent: Shown, others: Sequence[Shown], program: str | None, max_chars: int, rng: Random
    ) -> Proposal:
        """`program` is the source of the latest program that gained."""

        async def fits(draft: Draft, context: Context) -> None:
            if (size := len(draft.text)) > max_chars:
                raise Unusable("too_long", f"The instructions have {size} characters, but {max_chars} is the most.")

        brief = Brief(
            template="prompt",
            values={
                "statement": self.statement,
                "max_chars": max_chars,
                "result": parent[1],
                "others": [{"text": prompt.text, "result": result} for prompt, result in others],
                "program": program,
                "draw": rng.random(),
            },
            parent=Draft.of(parent[0].text, PROSE),
            check=fits,
            purpose=f"Guidance for a model that improves {self.statement.subject}. {self.statement.description}",
            check_part=fits,
        )
        model = self.roster.choose(rng)

        async def write(context: Context) -> Attempt:
            def candidate(draft: Draft, origin: Origin) -> Candidate:
                generation = context.generation
                return Candidate.of_text(TRACK, draft.text, draft.normalised, generation=generation, origin=origin)

            return (await self.author.write(brief, model, context)).attempt(Origin("model", (parent[0].id,)), candidate)

        return write

    def estimate(self) -> Usage:
        return self.roster.typical(read=TYPICAL_READ, written=TYPICAL_WRITTEN)
