"""A model that writes programs, or evaluators: from a track's brief to the authoring loop, and back to an attempt."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from random import Random

from coevolve.arena.briefs import Credit, EvaluatorBrief, Gate, ProgramBrief, Statement
from coevolve.arena.layout import PYTHON, Layout
from coevolve.authoring.author import Author
from coevolve.authoring.brief import Brief, Draft
from coevolve.authoring.fault import Unusable
from coevolve.authoring.roster import Roster
from coevolve.core.candidate import Attempt, Candidate, Origin
from coevolve.core.conclusion import Table
from coevolve.core.context import Context
from coevolve.core.execution import Execution, Sandbox
from coevolve.core.identity import Json
from coevolve.core.track import Proposal
from coevolve.core.usage import Usage

# Tokens in a usual request and reply, as in the recorded runs.
TYPICAL_READ, TYPICAL_WRITTEN = 2500, 1000


@dataclass(frozen=True)
class CodeWriter:
    """Fits `briefs.Writer`. `track` is "program" or "evaluator", which also names the template."""

    track: str
    author: Author
    roster: Roster
    sandbox: Sandbox
    files: Mapping[str, bytes] = field(default_factory=dict)

    def propose(self, brief: ProgramBrief | EvaluatorBrief, rng: Random) -> Proposal:
        prompt = brief.prompt if isinstance(brief, ProgramBrief) else None
        parent, model = brief.parent.candidate if brief.parent else None, self.roster.choose(rng)
        statement = brief.statement
        layout, entry = (statement.layout, statement.function) if self.track == "program" else (PYTHON, "cases")
        origin = Origin(
            "model",
            parents=(parent.id,) if parent else (),
            prompt=prompt.id if prompt else None,
            island=brief.island if isinstance(brief, ProgramBrief) else 0,
        )
        request = Brief(
            template=self.track,
            values={"statement": statement, "brief": brief, "draw": rng.random()},
            parent=layout.draft(parent.text if parent else ""),
            check=partial(_pass_gate, brief.gate, layout),
            system=prompt.text if prompt else "",
            hallmark=f"def {entry}(" if entry else "",
            purpose=self._purpose(statement),
            check_part=self._loads if entry else None,
        )

        def candidate(draft: Draft, origin: Origin) -> Candidate:
            return Candidate.of_text(
                self.track, layout.text(draft), draft.normalised, generation=brief.generation, origin=origin
            )

        async def write(context: Context) -> Attempt:
            return (await self.author.write(request, model, context)).attempt(origin, candidate)

        return write

    def credit(self, credits: Sequence[Credit]) -> None:
        self.roster.observe((each.attempt, each.gain) for each in credits)

    def estimate(self) -> Usage:
        return self.roster.typical(read=TYPICAL_READ, written=TYPICAL_WRITTEN)

    def table(self) -> Table:
        return self.roster.table(f"Models of the {self.track} track")

    def save(self) -> Json:
        return self.roster.save()

    def restore(self, state: Json) -> None:
        self.roster.restore(state)

    def _purpose(self, statement: Statement) -> str:
        what = "A part of" if self.track == "program" else "A generator of test inputs for"
        return f"{what} {statement.subject}. {statement.description}"

    async def _loads(self, draft: Draft, context: Context) -> None:
        load = (await self.sandbox.execute(Execution(draft.text, name="part", files=self.files))).load
        if not load.ok:
            raise Unusable("load", f"It does not load: {load.traceback or load.message}")


async def _pass_gate(gate: Gate, layout: Layout, draft: Draft, context: Context) -> None:
    if fault := await gate(layout.text(draft), context):
        raise Unusable(fault.cause, fault.message)
