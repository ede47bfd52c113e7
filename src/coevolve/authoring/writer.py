"""Models as an operator: which of a role's models writes next, and how each has done."""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import asdict, dataclass, field, replace
from math import inf
from random import Random

from coevolve.authoring.author import Author
from coevolve.authoring.brief import Brief, Draft
from coevolve.core.candidate import Attempt, Candidate, Origin
from coevolve.core.chat import Model
from coevolve.core.conclusion import Table
from coevolve.core.context import Context, History
from coevolve.core.generation import Proposal
from coevolve.core.identity import Json
from coevolve.core.usage import Usage
from coevolve.models.roles import typical_usage
from coevolve.search.bandit import Arm, thompson
from coevolve.search.parts import Credit, Part

# The share of attempts that is spread evenly, so that a model with a bad start, or a dear one, is still heard.
EXPLORATION = 0.1
# A free model is not infinitely better than a paid one: none counts as cheaper than this share of the dearest.
CHEAPEST = 0.01


@dataclass
class ModelArm(Arm):
    """With what the model has cost, and its unusable replies by cause."""

    calls: int = 0
    tokens: int | None = 0
    dollars: float | None = 0.0
    unusable: dict[str, int] = field(default_factory=dict)

    def charge(self, attempt: Attempt) -> None:
        self.pull()
        total = Usage(calls=self.calls, tokens=self.tokens, dollars=self.dollars) + attempt.usage
        self.calls, self.tokens, self.dollars = total.calls, total.tokens, total.dollars
        self.unusable = dict(Counter(self.unusable) + Counter(attempt.unusable))


class Writer(Part):
    """What every operator that asks a model shares. A bandit picks the model by its gain for its cost. Arms follow the
    models' names, so their order means nothing."""

    # The tokens that a usual request reads and its reply writes.
    TYPICAL_READ, TYPICAL_WRITTEN = 2000, 500

    def __init__(self, author: Author, models: Sequence[Model]) -> None:
        self.author = author
        self.models = sorted(models, key=lambda model: model.name)
        self.arms = {model.name: ModelArm() for model in self.models}

    def write(self, brief: Brief, origin: Origin, child: Callable[[Draft], Candidate], rng: Random) -> Proposal:
        """The work of one slot. `child` makes a candidate of the accepted draft, which then gets the origin."""
        model = self.choose(rng)
        origin = replace(origin, model=model.name)

        async def attempt(context: Context) -> Attempt:
            written = await self.author.write(brief, model, context)
            if written.draft is None:
                made = Attempt.failed(origin, written.cause, written.detail)
            else:
                made = Attempt.made(replace(child(written.draft), generation=context.generation, origin=origin))
            return replace(made, usage=written.usage, unusable=written.unusable)

        return attempt

    def choose(self, rng: Random) -> Model:
        """Changes no state, so it may be called while planning."""
        if len(self.models) == 1:
            return self.models[0]
        untried = [model for model in self.models if not self.arms[model.name].attempts]
        if untried or rng.random() < EXPLORATION:
            return rng.choice(untried or self.models)
        arms = list(self.arms.values())
        return self.models[thompson(arms, rng, _costs(arms))]

    def age(self) -> None:
        for each in self.arms.values():
            each.fade()

    def credit(self, credits: Sequence[Credit]) -> None:
        for credit in credits:
            if arm := self.arms.get(credit.attempt.origin.model or ""):
                if not credit.late:
                    arm.charge(credit.attempt)
                arm.reward(credit.gain)

    def typical(self) -> Usage:
        """The likely cost of one call to the dearest model, which errs on the safe side."""
        usages = [typical_usage(model, read=self.TYPICAL_READ, written=self.TYPICAL_WRITTEN) for model in self.models]
        return max(usages, key=lambda usage: inf if usage.dollars is None else usage.dollars)

    def table(self, title: str) -> Table:
        rows: list[list[str | float | None]] = [
            [name, arm.attempts, arm.wins, arm.calls, arm.tokens, arm.dollars, _by_cause(arm.unusable)]
            for name, arm in self.arms.items()
        ]
        columns = ("Model", "Attempts", "Gains", "Calls", "Tokens", "Dollars", "Unusable replies")
        return Table(title=title, columns=columns, rows=rows, note="A gain is an attempt that beat its parent.")

    def save(self) -> dict[str, Json]:
        return {"models": {name: asdict(arm) for name, arm in self.arms.items()}}

    def restore(self, state: Mapping[str, Json], history: History) -> None:
        saved = state.get("models") or {}
        self.arms = {model.name: ModelArm(**saved.get(model.name, {})) for model in self.models}


def _costs(arms: Sequence[ModelArm]) -> list[float]:
    """The cost of an attempt, in the best unit that is known for every model."""
    for unit in ("dollars", "tokens", "calls"):
        totals = [getattr(arm, unit) for arm in arms]
        if None not in totals and any(totals):
            each = [total / arm.attempts for total, arm in zip(totals, arms, strict=True)]
            return [max(cost, CHEAPEST * max(each)) for cost in each]
    return [1.0] * len(arms)


def _by_cause(counts: Mapping[str, int]) -> str:
    ranked = sorted(counts.items(), key=lambda item: (-item[1], item[0]))
    return ", ".join(f"{count} {cause}" for cause, count in ranked) or "none"
