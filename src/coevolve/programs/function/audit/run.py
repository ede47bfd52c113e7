"""The audit's steps: gather the evidence, let the goal's rule decide, and say what is still in doubt."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from coevolve.core.conclusion import Verdict
from coevolve.core.errors import BudgetReached
from coevolve.programs.cases import Case, distinct
from coevolve.programs.function.audit.large_inputs import large_cases, large_pairs
from coevolve.programs.function.audit.measuring import BATCHES, Measurer, Pair
from coevolve.programs.function.audit.rule import Evidence, Rule, Ruling
from coevolve.programs.function.audit.sampling import Sampler
from coevolve.programs.function.audit.trivial import unexposed
from coevolve.programs.function.audit.untried import Untried, untried
from coevolve.programs.function.grading import reworded
from coevolve.programs.function.input_mutator import InputMutator
from coevolve.programs.goals import Goal
from coevolve.search.intervals import FEWEST

NO_ANCHOR = (
    "There is no anchor, so programs were ranked by the examples and by their agreement with evolved checks. Nothing "
    "trusted has judged the champion on other inputs."
)
NO_BUDGET = "The budget could not cover the audit. Raise budget.trials and run again."


@dataclass(frozen=True)
class Finding:
    """`failures` are the champion's: first those that the start does not share, and smallest first."""

    verdict: Verdict
    failures: Sequence[Pair]
    keep_start: bool


@dataclass(frozen=True, kw_only=True)
class Audit:
    """`size` is how many fresh cases to use at most. `known` are cases that the run has had at hand."""

    goal: Goal
    rule: Rule
    measurer: Measurer
    sampler: Sampler
    mutator: InputMutator
    known: Sequence[Case]
    size: int

    async def run(self) -> Finding:
        evidence = await self._known()
        ruling = Ruling(Verdict(kind="unverified", reason=NO_ANCHOR))
        if self.mutator.anchor.decides:
            try:
                evidence = await self._with_fresh(evidence)
                ruling = await self._ruling(evidence)
            except BudgetReached:
                ruling = Ruling(Verdict(kind="unverified", reason=NO_BUDGET), keep_start=bool(evidence.broken))
        return await self._finding(ruling, evidence)

    async def _known(self) -> Evidence:
        """The journal's answers may be older than the anchor's files, so the anchor is asked again."""
        anchor, home = self.mutator.anchor, self.mutator.home
        own = {case.args for case in home}
        if anchor.decides:
            admissions = await anchor.admit([case.args for case in distinct(self.known) if case.args not in own])
            cases = distinct([*home, *(each.case for each in admissions if each.case)])
        else:
            cases = list(home)
        checks = await self.measurer.checks(cases)
        return Evidence(fresh=(), checks=checks, own=frozenset(case.id for case in home), closed=False)

    async def _with_fresh(self, known: Evidence) -> Evidence:
        measurer, sample = self.measurer, await self.sampler.sample(self.size)
        closed = len(sample.cases) < FEWEST
        if not closed and self._by_chance():
            fresh = await measurer.pairs(sample.cases, batches=BATCHES)
        elif not closed:
            fresh = [replace(pair, batch=pair.case.id) for pair in await measurer.pairs(sample.cases)]
        elif self.goal.scored:
            fresh = await measurer.pairs(self.mutator.home)
        else:
            fresh = [*known.checks, *await measurer.checks(sample.cases)]
        large: list[Pair] = []
        if measurer.champion != measurer.start and not (closed and self.goal.scored):
            large = await large_pairs(measurer.harness, self.goal, measurer.champion, await large_cases(self.mutator))
        own = known.own | {case.id for case in sample.drawn}
        passed = [pair.case for pair in large if pair.after.ok]
        return Evidence(fresh=fresh, checks=[*large, *known.checks], own=own, closed=closed, large=passed)

    def _by_chance(self) -> bool:
        """Whether results may depend on the random seed or the moment, as a score that is searched for often does."""
        anchor, programs = self.mutator.anchor, filter(None, [self.measurer.champion, self.measurer.start])
        texts = [*anchor.sources, *(program.text for program in programs)]
        texts += [content.decode(errors="replace") for content in anchor.problem.files.values()]
        return self.goal.scored or any("random" in text for text in texts)

    async def _ruling(self, evidence: Evidence) -> Ruling:
        if trivial := await unexposed(self.measurer.harness, self.goal, evidence.pairs):
            reason = (
                f"The cases cannot tell a working program from one that {trivial}: that does as well on all "
                f"{len(evidence.pairs)}. Add cases with other answers, and check that the function's work shows in "
                "what it returns or leaves in its arguments."
            )
            return Ruling(Verdict(kind="unverified", reason=reason), keep_start=True)
        return await self.rule.decide(evidence, self.measurer)

    async def _finding(self, ruling: Ruling, evidence: Evidence) -> Finding:
        """The caveat and what was not tried speak of the program that is kept."""
        verdict, start, kept = ruling.verdict, self.measurer.start, self.measurer.champion
        failing, keep_start = len(evidence.failures), ruling.keep_start and start not in (None, kept)
        if start and keep_start:
            verdict = replace(verdict, reason=f"{verdict.reason} The seed is kept.")
            kept, failing = start, sum(not pair.start_passed for pair in evidence.pairs)
        elif changed := self._reworded(evidence):
            verdict = replace(verdict, reason=f"{verdict.reason} {changed}")
        if failing:
            still = f"{failing} of {len(evidence.pairs)} cases still fail{'s' if failing == 1 else ''}"
            verdict = replace(verdict, caveat=", and ".join(filter(None, [verdict.caveat, still])))
        verdict = _qualified(verdict, await untried(self.mutator, kept, [pair.case for pair in evidence.pairs]))
        return Finding(verdict, sorted(evidence.failures, key=lambda pair: not pair.start_passed), keep_start)

    def _reworded(self, evidence: Evidence) -> str:
        row = {pair.case.id: pair.after for pair in evidence.pairs}
        return reworded(self.mutator.anchor.problem.function, evidence.passed, row)


def _qualified(verdict: Verdict, gaps: Untried) -> Verdict:
    verdict = replace(verdict, untried=gaps.sentences)
    if verdict.kind != "improved" or not gaps.unpassed:
        return verdict
    if gaps.doubt:
        advice = "Read that change, or add cases that reach it."
        return replace(
            verdict, kind="unverified", reason=f"{gaps.doubt} {advice} For the other calls: {verdict.reason}"
        )
    never = f"no case passed {', '.join(gaps.unpassed)}"
    return replace(verdict, caveat=", and ".join(filter(None, [verdict.caveat, never])))
