"""The prompt track: the instructions of the program model, credited with what its programs gain.

A new prompt is pending until it has written enough programs. Then it is ranked with the rest.
"""

import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass, field
from math import sqrt

from coevolve.authoring.author import Author
from coevolve.authoring.brief import Draft
from coevolve.authoring.rewriter import rewrite_brief
from coevolve.authoring.writer import Writer
from coevolve.core.candidate import Attempt, Candidate, Origin
from coevolve.core.chat import Model
from coevolve.core.conclusion import Table
from coevolve.core.context import Context, History
from coevolve.core.fitness import Descriptor, Fitness, Objective, Scored
from coevolve.core.generation import Assessment, Planning, Proposal, TrackInfo
from coevolve.core.identity import Json, normalise_prose
from coevolve.core.parameter import ParameterDef
from coevolve.core.settings import Settings
from coevolve.core.usage import Usage
from coevolve.programs.problem import PROMPT
from coevolve.programs.statement import Statement
from coevolve.search.archives import MapElites
from coevolve.search.bandit import DECAY, Arm, thompson
from coevolve.search.parts import Assessor, Credit, Evaluations, Operator, Slot
from coevolve.search.population import Population
from coevolve.search.selection import Selection
from coevolve.search.share import Share
from coevolve.search.track import Track

DESCRIPTORS = (Descriptor("length", (40, 80, 160, 320)), Descriptor("structure", (1, 4, 8)))
STRUCTURED_LINE = re.compile(r"^[ \t]*(?:[-*•] |\d+[.)] |#+ |```)|:[ \t]*$", re.MULTILINE)
# Scores are noisy, so a cell keeps a runner-up too.
CELL_DEPTH = 2
# A worse child is simply dropped, so a large loss says little more of its prompt than a small one. A failure is below.
WORST_LOSS, FAILURE = -0.1, -0.2
# A score is shrunk as if the prompt had this many more attempts, all at the mean of every prompt.
PRIOR_ATTEMPTS = 3
# No more are written while this many generations' worth of prompts still wait for their attempts.
BACKLOG = 2
OTHERS_SHOWN = 2
# A prompt has proved itself when its programs win more often than the others by this many standard errors.
PROOF = 1.5


@dataclass
class PromptArm(Arm):
    """With its failures by cause, and the `total` of its gains and losses, which fades like the recent figures."""

    failures: dict[str, int] = field(default_factory=dict)
    total: float = 0.0

    def add(self, gain: float | None, cause: str = "") -> None:
        self.pull()
        self.reward(gain)
        self.total += FAILURE if gain is None else max(gain, WORST_LOSS)
        if gain is None:
            self.failures = dict(Counter(self.failures) + Counter([cause or "failed"]))

    def fade(self) -> None:
        super().fade()
        self.total *= DECAY

    @property
    def mean(self) -> float:
        return self.total / self.recent_attempts if self.recent_attempts else 0.0

    def score(self, pooled: "PromptArm") -> float:
        """The mean gain, shrunk toward that of all prompts."""
        return round((self.total + PRIOR_ATTEMPTS * pooled.mean) / (self.recent_attempts + PRIOR_ATTEMPTS), 12)

    def lead_over(self, pooled: "PromptArm") -> float:
        """Over the rest of the attempts, by a two-proportion z-test of the recent wins."""
        own, rest = self.recent_attempts, pooled.recent_attempts - self.recent_attempts
        if min(own, rest) < 1:
            return 0.0
        rate = pooled.recent_wins / pooled.recent_attempts
        variance = rate * (1 - rate) * (1 / own + 1 / rest)
        lead = self.recent_wins / own - (pooled.recent_wins - self.recent_wins) / rest
        return lead / sqrt(variance) if variance > 0 else 0.0

    def describe(self) -> str:
        if not self.attempts:
            return "Not tried yet."
        failed = sum(self.failures.values())
        causes = ", ".join(f"{count} {cause}" for cause, count in sorted(self.failures.items()))
        return (
            f"Of {self.attempts} attempts, {self.wins} beat their parent, {self.attempts - self.wins - failed} did "
            f"not, and {failed} failed{f' ({causes})' if causes else ''}. Mean gain: {self.mean:+.3f}."
        )


class PromptAssessor(Assessor):
    """A prompt's evaluation is its arm, which the program track fills in. `pooled` is the arm of all prompts."""

    def __init__(self, min_attempts: int) -> None:
        self.min_attempts = min_attempts
        self.ranked: dict[Candidate, PromptArm] = {}
        self.pending: dict[Candidate, PromptArm] = {}
        self.pooled = PromptArm()
        self.last_gainer: str | None = None
        self._generation = 0

    async def evaluate(self, candidate: Candidate, context: Context) -> PromptArm:
        self._generation = context.generation
        return self.ranked.get(candidate) or PromptArm()

    async def evaluate_children(
        self, attempts: Sequence[Attempt], population: Population, context: Context
    ) -> Evaluations:
        self._generation = context.generation
        self.pending |= {each.candidate: PromptArm() for each in attempts if each.candidate and each.status == "new"}
        ready = [prompt for prompt, arm in self.pending.items() if arm.attempts >= self.min_attempts]
        return {prompt: self.pending.pop(prompt) for prompt in ready}

    def score(self, evaluations: Evaluations) -> list[Scored]:
        return [self._scored(prompt, arm) for prompt, arm in evaluations.items()]

    def _scored(self, prompt: Candidate, arm: PromptArm) -> Scored:
        score, text = arm.score(self.pooled), prompt.text
        results = {"gain": score, "tries": arm.attempts, "wins": arm.wins, "failures": sum(arm.failures.values())}
        panel = f"gains to generation {self._generation}"
        fitness = Fitness(panel, score, results, ties=(-len(text),), summary=arm.describe())
        return Scored(prompt, fitness, (len(text.split()), len(STRUCTURED_LINE.findall(text))), arm)

    def keep(self, survivors: Sequence[Scored]) -> Sequence[Scored]:
        self.ranked = {each.candidate: each.evaluation for each in survivors}
        return survivors

    def gain(self, child: Scored, parent: Scored | None) -> float:
        """Over the mean of all prompts, since its parent was tried at another time."""
        return (child.fitness.score or 0.0) - self.pooled.mean

    def progress(self, before: Population, after: Population) -> Assessment:
        """No gain is reported: a better prompt is only a means, and must not keep a stalled run from converging."""
        return Assessment(notes={"pending": len(self.pending)})

    def recall(self, members: Sequence[Candidate], history: History) -> list[Scored]:
        return self.score(self.ranked)

    def save(self) -> dict[str, Json]:
        return {
            "ranked": [(prompt.id, asdict(arm)) for prompt, arm in self.ranked.items()],
            "pending": [(prompt.id, asdict(arm)) for prompt, arm in self.pending.items()],
            "pooled": asdict(self.pooled),
            "last_gainer": self.last_gainer,
        }

    def restore(self, state: Mapping[str, Json], history: History) -> None:
        self.ranked = {history.candidate(prompt): PromptArm(**arm) for prompt, arm in state["ranked"]}
        self.pending = {history.candidate(prompt): PromptArm(**arm) for prompt, arm in state["pending"]}
        self.pooled, self.last_gainer = PromptArm(**state["pooled"]), state["last_gainer"]

    def forget(self) -> None:
        self.ranked, self.pooled = {}, PromptArm()
        self.pending = {prompt: PromptArm() for prompt in self.pending}


class PromptWriter(Writer, Operator):
    """Writes its `share` of prompts in a generation, of at most `max_chars`. It earns that each time that a prompt of
    its own proves itself."""

    TYPICAL_READ, TYPICAL_WRITTEN = 1500, 400

    def __init__(
        self,
        author: Author,
        models: Sequence[Model],
        statement: Statement,
        assessor: PromptAssessor,
        *,
        share: Share,
        max_chars: int,
    ) -> None:
        super().__init__(author, models)
        self._statement, self._assessor, self._share = statement, assessor, share
        self._proved: list[str] = []
        self._form = ParameterDef(type="prompt", max_chars=max_chars)

    def count(self) -> int:
        waiting = sum(arm.attempts < self._assessor.min_attempts for arm in self._assessor.pending.values())
        return min(self._share.count(), BACKLOG * self._share.slots - waiting)

    def estimate(self) -> Usage:
        return self.typical() * self._share.slots

    def propose(self, slots: Sequence[Slot]) -> Iterator[Proposal]:
        """Pending prompts are among the others shown, so that the model does not write them again."""
        assessor, statement = self._assessor, self._statement
        purpose = f"Guidance for a model that improves {statement.subject}. {statement.description}"
        for slot in slots:
            parent = slot.parents.draw(slot.rng)
            others = [
                {"text": prompt.text, "result": arm.describe()}
                for prompt, arm in (assessor.ranked | assessor.pending).items()
                if prompt != parent.candidate
            ]
            evidence = {
                "statement": statement,
                "result": parent.summary,
                "others": slot.rng.sample(others, min(OTHERS_SHOWN, len(others))),
                "program": slot.planning.history.candidate(assessor.last_gainer).text if assessor.last_gainer else None,
                "draw": slot.rng.random(),
            }
            brief = rewrite_brief(parent.candidate.text, self._form, "prompt", evidence, purpose=purpose)
            yield self.write(brief, Origin("model", (parent.candidate.id,)), _prompt_of, slot.rng)

    def credit(self, credits: Sequence[Credit]) -> None:
        super().credit(credits)
        ranked, pooled = self._assessor.ranked, self._assessor.pooled
        known = [prompt.id for prompt in ranked if prompt.id in self._proved]
        new = [
            prompt.id
            for prompt, arm in ranked.items()
            if prompt.origin.model and prompt.id not in known and arm.lead_over(pooled) >= PROOF
        ]
        self._proved = [*known, *new]
        self._share.settle(sum(not credit.late for credit in credits), gained=bool(new))

    def save(self) -> dict[str, Json]:
        return super().save() | self._share.save() | {"proved": self._proved}

    def restore(self, state: Mapping[str, Json], history: History) -> None:
        super().restore(state, history)
        self._share.restore(state)
        self._proved = state.get("proved", [])


class Prompts:
    """The prompt track as the program track uses it. Without a `writer` it holds the seed alone, for the reason
    `idle`."""

    def __init__(
        self, seed: str, assessor: PromptAssessor, writer: PromptWriter | None, settings: Settings, idle: str | None
    ) -> None:
        self._assessor, self._writer = assessor, writer
        self.track = Track(
            TrackInfo(name=PROMPT, objectives=(Objective("gain"),), descriptors=DESCRIPTORS, syntax="prose", idle=idle),
            seeds=[Candidate.of_text(PROMPT, seed, normalise_prose(seed))],
            operators=[writer] if writer else [],
            assessor=assessor,
            population=Population(MapElites(DESCRIPTORS, CELL_DEPTH, settings.population_size)),
            selection=Selection.of(settings),
        )

    @property
    def best(self) -> Candidate:
        return self.track.population.members[0].candidate

    def deal(self, count: int, planning: Planning) -> list[Candidate]:
        """A prompt for each of `count` programs. Pending prompts get the attempts that they are owed, oldest first, in
        up to half of the slots, and a bandit fills the rest. Changes no state."""
        assessor, rng = self._assessor, planning.stream(-1 - planning.round)
        owed = [prompt for prompt, arm in assessor.pending.items() for _ in range(assessor.min_attempts - arm.attempts)]
        # An odd slot goes to them in every other round, so that with one slot both kinds are tried.
        dealt = owed[: (count + (planning.generation + planning.round + 1) % 2) // 2]
        prompts, arms = list(assessor.ranked), list(assessor.ranked.values())
        dealt += [prompts[thompson(arms, rng)] for _ in range(count - len(dealt))]
        rng.shuffle(dealt)  # Slots belong to islands, and a prompt should not meet just one.
        return dealt

    def age(self) -> None:
        assessor = self._assessor
        for arm in (assessor.pooled, *assessor.ranked.values(), *assessor.pending.values()):
            arm.fade()

    def credit(self, credits: Sequence[Credit]) -> None:
        """With a lag, the prompt that wrote a program may have left the population since."""
        assessor = self._assessor
        arms = {prompt.id: arm for prompt, arm in (assessor.ranked | assessor.pending).items()}
        written = [credit for credit in credits if credit.attempt.origin.prompt]
        for credit in written:
            assessor.pooled.add(credit.gain, credit.cause)
            arms.get(credit.attempt.origin.prompt or "", PromptArm()).add(credit.gain, credit.cause)
        leader = max(written, key=lambda credit: credit.gain or 0.0, default=None)
        if leader and leader.child and (leader.gain or 0.0) > 0:
            assessor.last_gainer = leader.child.candidate.id
        self.track.revise(assessor.score(assessor.ranked))

    def tables(self) -> list[Table]:
        if not self._assessor.pooled.attempts:
            return []
        rows: list[list[str | float | None]] = [
            [prompt.id[:8], state, arm.describe()]
            for state, arms in (("ranked", self._assessor.ranked), ("pending", self._assessor.pending))
            for prompt, arm in arms.items()
        ]
        table = Table(
            title="Prompts, and the programs that they wrote", columns=("Prompt", "State", "Results"), rows=rows
        )
        return [table, self._writer.table("Models of the prompt track")] if self._writer else [table]


def _prompt_of(draft: Draft) -> Candidate:
    return Candidate.of_text(PROMPT, draft.text, draft.normalised)
