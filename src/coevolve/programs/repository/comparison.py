"""Whether two observations differ, and whether one can be relied on."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import zip_longest

from coevolve.programs.repository.script import Script
from coevolve.programs.repository.worker import Observation, Worker

HANGS = "does not finish"
HASH_SEEDS = (1, 2, 3, 4)
REPEATS = 3  # Under each hash seed, with other random seeds: a coin comes up alike in all with a chance of 1 in 30,000.
REPLAY_SECONDS = 1.0


@dataclass(frozen=True, slots=True)
class Difference:
    """The first that matters. `at` counts through `Observation.outcomes`, and `call` is the source of that step, or
    the variable whose last state differs. `old` and `new` are the two observations."""

    at: int
    call: str
    old: Observation
    new: Observation

    @property
    def outcomes(self) -> tuple[str, str]:
        return self.old.outcomes[self.at], self.new.outcomes[self.at] if self.new.finished else HANGS

    @property
    def before(self) -> str:
        return self._worded(self.outcomes[0])

    @property
    def after(self) -> str:
        return self._worded(self.outcomes[1])

    @property
    def kinds(self) -> tuple[str, str]:
        """Of each side: the type of exception that it raises, "returns", or HANGS."""
        return kind_of(self.outcomes[0]), kind_of(self.outcomes[1])

    @property
    def one_returns(self) -> bool:
        return "returns" in self.kinds

    def _worded(self, outcome: str) -> str:
        verb = "ends as" if self.at > len(self.old.types) else "returns"
        text = outcome if kind_of(outcome) != "returns" else f"{verb} {outcome}"
        return "imports" if text == "returns None" and not self.at else text.replace("\n", ", and ")


def kind_of(outcome: str) -> str:
    return outcome[7:].partition(":")[0] if outcome.startswith("raises ") else HANGS if outcome == HANGS else "returns"


def difference(script: Script, before: Observation, after: Observation) -> Difference | None:
    """None unless `before` finished. A step at which one side returns goes before one at which both raise."""
    if not before.finished or before.outcomes == after.outcomes:
        return None
    calls = ["\n".join(script.preamble), *(step.source for step in script.steps), *script.variables]
    if not after.finished:
        return Difference(len(script.steps), calls[len(script.steps)], before, after)
    pairs = enumerate(zip(before.outcomes, after.outcomes, strict=False))
    found = [Difference(at, calls[at], before, after) for at, (old, new) in pairs if old != new and old and new]
    return next((each for each in found if each.one_returns), found[0] if found else None)


def stable(worker: Worker, script: Script) -> Observation | None:
    """Its observation, unless that varies with the hash seed, the random seed, the time or addresses."""
    return steady(worker, [script])[0]


def steady(
    worker: Worker, scripts: Sequence[Script], hash_seeds: Sequence[int] = HASH_SEEDS
) -> list[Observation | None]:
    """`stable` for many scripts, at little more than the cost of one."""
    runs = replays(worker, scripts, hash_seeds)
    return [first if first.finished and not varying else None for first, varying in runs]


def replays(
    worker: Worker, scripts: Sequence[Script], hash_seeds: Sequence[int] = HASH_SEEDS
) -> list[tuple[Observation, set[int]]]:
    """Each script's observation, and which of its outcomes vary. The first repeats need no new interpreter."""
    found = [(each, set[int]()) for each in worker.run(scripts, seconds=REPLAY_SECONDS, fresh=True)]
    for turn, hash_seed in enumerate((None, *hash_seeds), 1):
        left = [at for at, (first, _) in enumerate(found) if first.finished for _ in range(REPEATS)]
        seeds = [turn * REPEATS + number % REPEATS for number in range(len(left))]
        chosen = [scripts[at] for at in left]
        runs = worker.run(chosen, seconds=REPLAY_SECONDS, fresh=True, hash_seed=hash_seed, seeds=seeds)
        for at, again in zip(left, runs, strict=True):
            first, varying = found[at]
            varying.update(place for place, (a, b) in enumerate(zip_longest(first.outcomes, again.outcomes)) if a != b)
    return found
