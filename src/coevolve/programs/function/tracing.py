"""What a case tries that others may not: branches, kinds of input, and mutants of the champion that it tells apart.

A correct champion gives an evaluator nothing to expose. Traits are what it climbs meanwhile.
"""

import asyncio
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cache
from importlib.resources import files
from itertools import islice

from coevolve.core.candidate import Candidate
from coevolve.core.execution import Call, Execution, Outcome
from coevolve.core.identity import stream
from coevolve.mutators.code.hints import Hints
from coevolve.mutators.code.operators import mutants
from coevolve.mutators.inputs.shapes import kind_of_answer, shapes
from coevolve.programs.cases import Case, smallest_first
from coevolve.programs.function.input_mutator import InputMutator, program_runs
from coevolve.programs.harness import Traits

MUTANTS, HARD_MUTANTS = 120, 40
HOME_SAMPLE = 24
PROBE_STEPS = 1500  # Each probe runs a case dozens of times.
REMEMBERED = 4096


class FunctionTracer:
    """Fits `Tracer`, by tracing the champion and the reference, and with `probing` by mutation testing too."""

    def __init__(self, mutator: InputMutator, champion: Candidate | None, *, probing: bool) -> None:
        self.mutator, self.problem, self.champion, self.probing = mutator, mutator.anchor.problem, champion, probing
        self.home = smallest_first(mutator.home)[: 1 if self.problem.goal.scored else HOME_SAMPLE]
        self._known: dict[str, Traits] = {}
        self._hard: dict[str, str] | None = None
        self._choosing = asyncio.Lock()

    async def traits(self, cases: Sequence[Case]) -> dict[str, Traits]:
        """By case id."""
        found = {case.id: self._known[case.id] for case in cases if case.id in self._known}
        if new := [case for case in dict.fromkeys(cases) if case.id not in found]:
            found |= await self._look(new)
        for name, traits in found.items():
            self._known.pop(name, None)
            self._known[name] = traits
        for name in list(islice(self._known, max(0, len(self._known) - REMEMBERED))):
            del self._known[name]
        return found

    async def _look(self, cases: Sequence[Case]) -> dict[str, Traits]:
        runs = await self._traced(cases)
        if self.problem.goal.scored:
            return {
                case.id: Traits(frozenset(), frozenset(run.lines), False) for case, run in zip(cases, runs, strict=True)
            }
        words = [_plain_words(case) | _branches("p", run) for case, run in zip(cases, runs, strict=True)]
        anchor, inputs = self.mutator.anchor, [case.args for case in cases]
        for own, run in zip(words, await anchor.reference(inputs, self.mutator.limits, trace=True), strict=False):
            own |= _branches("a", run)
        if self.probing:
            for own, found in zip(words, await self._probe(cases, runs, await self._hard_mutants()), strict=True):
                own |= found
        return {
            case.id: Traits(frozenset(own), frozenset(run.lines), run.killed or run.status == "skipped")
            for case, own, run in zip(cases, words, runs, strict=True)
        }

    async def _traced(self, cases: Sequence[Case]) -> list[Outcome]:
        mutator, inputs = self.mutator, [case.args for case in cases]
        runs = self.champion and await program_runs(
            mutator.anchor, self.champion.text, inputs, mutator.limits, trace=True
        )
        return runs or [Outcome()] * len(cases)

    async def _hard_mutants(self) -> dict[str, str]:
        """The mutants that the user's cases kill least often. Any new case would kill the rest."""
        async with self._choosing:
            if self._hard is None and self.champion:
                hints = Hints(function=self.problem.function)
                made = islice(mutants(self.champion.text, stream(0, self.champion.id), hints), MUTANTS)
                sources = {f"m{number}": variant.source for number, variant in enumerate(made)}
                found = await self._probe(self.home, await self._traced(self.home), sources, readings=False)
                kills = Counter(word for words in found for word in words)
                hardest = sorted(sources, key=lambda name: kills[name])[:HARD_MUTANTS]
                self._hard = {name: sources[name] for name in hardest if kills[name] <= max(1, len(self.home) // 4)}
        return self._hard or {}

    async def _probe(
        self, cases: Sequence[Case], runs: Sequence[Outcome], sources: Mapping[str, str], *, readings: bool = True
    ) -> list[set[str]]:
        found = [set[str]() for _ in cases]
        cheap = [at for at, run in enumerate(runs) if not run.killed and 0 < run.steps <= PROBE_STEPS]
        if cheap and self.champion:
            problem = self.problem
            calls = [Call("load", (problem.function, self.champion.text, dict(sources)))]
            calls += [Call("differences", (cases[at].values, runs[at].steps, readings)) for at in cheap]
            limits = replace(self.mutator.limits, steps=None, seconds=10.0)
            execution = Execution(_probe_source(), calls, limits, "probe", files=problem.files, stop_at_kill=True)
            executed = await self.mutator.anchor.sandbox.execute(execution)
            for at, outcome in zip(cheap, executed.outcomes[1:], strict=True):
                if isinstance(outcome.value, list):
                    found[at] = {name if name in sources else f"r{name}" for name in map(str, outcome.value)}
        return found


def _plain_words(case: Case) -> set[str]:
    words = shapes(case.values)
    answer = case.raises or kind_of_answer(case.answer, case.values)
    return {f"s{word}" for word in words} | {f"k{answer} {word}" for word in words}


def _branches(letter: str, run: Outcome) -> set[str]:
    """Each move between lines, with whether it was made once, twice, a few times or many."""
    return {f"{letter}{arc} {min(count, 2 + count.bit_length() // 2)}" for arc, count in run.arcs.items()}


@cache
def _probe_source() -> str:
    return files(__package__).joinpath("mutant_probe.py").read_text(encoding="utf-8")
