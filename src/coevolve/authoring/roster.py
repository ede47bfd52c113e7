"""A role's several models: which is asked next, and how each has done."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import asdict, dataclass, field
from math import inf
from random import Random

from coevolve.core.candidate import Attempt
from coevolve.core.chat import Model
from coevolve.core.conclusion import Table
from coevolve.core.identity import Json
from coevolve.core.usage import Usage
from coevolve.models.roles import typical_usage

# Gains shrink as a search goes on, and the best model may change with them. Evidence halves in about 7 generations.
DECAY = 0.9
# The share of attempts that is spread evenly, so that a model with a bad start, or a dear one, is still heard.
EXPLORATION = 0.1
# A free model is not infinitely better than a paid one: none counts as cheaper than this share of the dearest.
CHEAPEST = 0.01


@dataclass
class Record:
    """One model's totals. `recent_attempts`, `recent_wins` and `recent_gain` fade by DECAY."""

    attempts: int = 0
    wins: int = 0
    calls: int = 0
    tokens: int | None = 0
    dollars: float | None = 0.0
    unusable: dict[str, int] = field(default_factory=dict)
    recent_attempts: float = 0.0
    recent_wins: float = 0.0
    recent_gain: float = 0.0

    def charge(self, attempt: Attempt) -> None:
        usage = attempt.usage
        self.attempts += 1
        self.calls += usage.calls
        self.tokens = None if self.tokens is None or usage.tokens is None else self.tokens + usage.tokens
        self.dollars = None if self.dollars is None or usage.dollars is None else self.dollars + usage.dollars
        self.unusable = dict(Counter(self.unusable) + Counter(attempt.unusable))
        self.recent_attempts += 1

    def win(self, gain: float) -> None:
        self.wins += 1
        self.recent_wins += 1
        self.recent_gain += gain

    def fade(self) -> None:
        self.recent_attempts *= DECAY
        self.recent_wins *= DECAY
        self.recent_gain *= DECAY


class Roster:
    """Thompson sampling on gain for cost. Records follow the models' names, so their order means nothing."""

    def __init__(self, models: Sequence[Model]) -> None:
        self.models = sorted(models, key=lambda model: model.name)
        self.records = {model.name: Record() for model in self.models}

    def choose(self, rng: Random) -> Model:
        """Changes no state, so it may be called while planning."""
        if len(self.models) == 1:
            return self.models[0]
        untried = [model for model in self.models if not self.records[model.name].attempts]
        if untried or rng.random() < EXPLORATION:
            return rng.choice(untried or self.models)
        records = [self.records[model.name] for model in self.models]
        wins = sum(record.recent_wins for record in records)
        usual_win = sum(record.recent_gain for record in records) / wins if wins > 1e-9 else 1.0
        worth = [_drawn_gain(each, usual_win, rng) / cost for each, cost in zip(records, _costs(records), strict=True)]
        return self.models[worth.index(max(worth))]

    def observe(self, results: Iterable[tuple[Attempt, float | None]]) -> None:
        """One generation's attempts, each with its gain over its parent, or None for a failure."""
        for record in self.records.values():
            record.fade()
        for attempt, gain in results:
            if attempt.origin.model in self.records:
                self.records[attempt.origin.model].charge(attempt)
                self.reward(attempt.origin.model, gain)

    def reward(self, model: str | None, gain: float | None) -> None:
        """For a gain that is known only some generations after its attempt was observed."""
        if model in self.records and gain is not None and gain > 0:
            self.records[model].win(gain)

    def typical(self, *, read: int, written: int) -> Usage:
        """The likely cost of one call to the dearest model, which errs on the safe side."""
        usages = [typical_usage(model, read=read, written=written) for model in self.models]
        return max(usages, key=lambda usage: inf if usage.dollars is None else usage.dollars)

    def save(self) -> Json:
        return {name: asdict(record) for name, record in self.records.items()}

    def restore(self, state: Json) -> None:
        self.records = {model.name: Record(**(state or {}).get(model.name, {})) for model in self.models}

    def table(self, title: str) -> Table:
        rows: list[list[str | float | None]] = [
            [name, each.attempts, each.wins, each.calls, each.tokens, each.dollars, _by_cause(each.unusable)]
            for name, each in self.records.items()
        ]
        columns = ("Model", "Attempts", "Gains", "Calls", "Tokens", "Dollars", "Unusable replies")
        return Table(title=title, columns=columns, rows=rows, note="A gain is an attempt that beat its parent.")


def _drawn_gain(record: Record, usual_win: float, rng: Random) -> float:
    """A likely chance of a win, times the size of this model's wins, shrunk toward that of all."""
    chance = rng.betavariate(1 + record.recent_wins, 1 + max(record.recent_attempts - record.recent_wins, 0.0))
    return chance * (record.recent_gain + usual_win) / (record.recent_wins + 1)


def _costs(records: Sequence[Record]) -> list[float]:
    """The cost of an attempt, in the best unit that is known for every model."""
    for unit in ("dollars", "tokens", "calls"):
        totals = [getattr(record, unit) for record in records]
        if None not in totals and any(totals):
            each = [total / record.attempts for total, record in zip(totals, records, strict=True)]
            return [max(cost, CHEAPEST * max(each)) for cost in each]
    return [1.0] * len(records)


def _by_cause(counts: dict[str, int]) -> str:
    ranked = sorted(counts.items(), key=lambda item: (-item[1], item[0]))
    return ", ".join(f"{count} {cause}" for cause, count in ranked) or "none"
