"""A tuning job: a space, cases, a scorer and a goal, made ready for the engine."""

import json
from collections.abc import Callable, Mapping, Sequence
from dataclasses import asdict, replace

from coevolve.core.candidate import Candidate, Origin
from coevolve.core.conclusion import Conclusion, Table, Verdict
from coevolve.core.context import Context
from coevolve.core.errors import InputError, did_you_mean
from coevolve.core.fitness import Scored
from coevolve.core.identity import Json, content_id
from coevolve.core.settings import Settings
from coevolve.core.space import Space, flat, nested
from coevolve.core.usage import Budget
from coevolve.engine.job import Estimate, Fingerprint
from coevolve.search.archives import front
from coevolve.search.intervals import FEWEST
from coevolve.search.pareto import point, spread
from coevolve.tuning import tables
from coevolve.tuning.baseline import Baseline, compared, figures_of
from coevolve.tuning.breeding import TRACK
from coevolve.tuning.cases import DataCase
from coevolve.tuning.checking import try_out
from coevolve.tuning.comparison import Comparison
from coevolve.tuning.costs import Costs
from coevolve.tuning.evaluating import Evaluation, Side, completed, evaluate
from coevolve.tuning.evaluation import CaseRunner
from coevolve.tuning.examples import with_examples
from coevolve.tuning.goal import Objectives
from coevolve.tuning.holdout import warn_of_gap
from coevolve.tuning.minibatch import SCHEDULES
from coevolve.tuning.race import FIRST
from coevolve.tuning.reruns import Reruns, rerun_verdict
from coevolve.tuning.results import case_results, journalled
from coevolve.tuning.rewriter import Rewriter
from coevolve.tuning.scorer import Config, Scorer
from coevolve.tuning.scores import Scores, last_line
from coevolve.tuning.split import Split
from coevolve.tuning.track import config_track
from coevolve.tuning.verdict import count_look, verdict_of

OTHER_CANDIDATES = 3


class TuningJob:
    """Fits `core.job.Job`. Raises InputError for what cannot be searched.

    `seeds` are nested configurations from an earlier run; the first replaces the defaults as the start. `files` is
    given the champion once, at the end, and names more files for `best/`. With no `rewriter`, prompts are held.
    """

    lead = TRACK

    def __init__(
        self,
        *,
        space: Space,
        split: Split,
        scorer: Scorer,
        goal: Objectives,
        settings: Settings,
        budget: Budget,
        seeds: Sequence[Mapping[str, Json]] = (),
        baseline: Baseline | None = None,
        rewriter: Rewriter | None = None,
        files: Callable[[Config], Mapping[str, str]] | None = None,
        facts: Mapping[str, str] | None = None,
    ) -> None:
        space = with_examples(space, split.train)
        prompts = [name for name in space.prompts if name in space.free]
        self._held = [] if rewriter else prompts
        self._space = _searchable(space, self._held)
        self._split, self._settings, self._baseline = split, settings, baseline
        self._rewriter, self._files, self._facts = rewriter if prompts else None, files, facts or {}
        self._runner = CaseRunner(scorer, self._space, split, goal, settings.repeats)
        self._starters = _starters(self._space, seeds)
        self._rival = baseline and _rival(self._space, self._starters[0], baseline)
        self._reruns = Reruns(self._runner, split, self._starters[0]) if split.reruns else None
        self._costs = Costs(
            self._runner,
            split,
            settings,
            budget,
            self._rewriter,
            len(prompts),
            len(self._starters),
            baseline,
            self._reruns,
        )
        self._track, self._assessor, self._method = config_track(
            self._space,
            split,
            self._runner,
            self._starters,
            settings=settings,
            budget=budget,
            rewriter=self._rewriter,
            reruns=self._reruns,
            sizes=self._costs.sizes,
        )
        self.tracks = [self._track]

    def fingerprint(self) -> Fingerprint:
        goal = self._runner.goal
        scoring = {
            **self._runner.scorer.fingerprint,
            "components": self._space.fingerprint,
            "objectives": content_id([asdict(each) for each in goal.objectives], goal.weights, goal.scales),
            "seeds": content_id([each.id for each in self._starters]),
            "search.repeats": str(self._settings.repeats),
        }
        return Fingerprint(fixed={"set of cases": self._split.fingerprint}, scoring=scoring)

    def estimate(self) -> Estimate:
        return self._costs.estimate(self._method.current.name)

    def reached(self, target: float) -> bool:
        score = self._track.population.front[0].fitness.score
        return score is not None and score >= self._runner.goal.sign * target

    async def check(self, context: Context, *, run_pipeline: bool) -> Sequence[str]:
        self._warn(context)
        lines = [f"{name}: {line}." for name, line in self._described().items()]
        if not run_pipeline:
            return [*lines, "The pipeline was not run. Add --try to run it on a few cases."]
        return lines + await try_out(self._assessor.start, self._space, self._split.train, self._runner, context)

    async def conclude(self, context: Context) -> Conclusion:
        self._warn(context)
        track, split, goal = self._track, self._split, self._assessor.panel.goal
        champion = track.population.front[0]
        if not champion.fitness.valid:
            verdict = Verdict(kind="unverified", reason=f"No configuration has a score: {champion.fitness.status}.")
            return Conclusion(verdict=verdict, best=None, start=self._assessor.start.id)
        kind_of_case = "rerun" if self._reruns else "test" if split.test else "held-out"
        comparison, verdict = await self._verdict(champion, kind_of_case, context)
        evidence: list[Table | None] = []
        if verdict.gain is not None:
            evidence += [tables.by_objective(comparison, kind_of_case), tables.by_category(comparison, kind_of_case)]
        best, own = champion, comparison.after
        if comparison.worse:
            best, own = self._assessor.recall_start(context.history), comparison.before
        candidates = [each for each in self._candidates(best) if best is champion or each != champion.candidate.id]
        extras: dict[str, Json] = {"scales": dict(goal.scales), "candidates": candidates}
        trained = self._runner.recorded(best.candidate, self._assessor.panel.cases, context.history)
        extras["results"] = await journalled(case_results(own if own.cases else trained, goal), context)
        evidence += await self._against_baseline(
            own if own.cases else trained, kind_of_case if own.cases else "training", extras, context
        )
        if self._rewriter:
            evidence.append(self._rewriter.table("Models that rewrote prompts"))
        config = nested(best.candidate.values)
        files = {"config.json": json.dumps(config, indent=2) + "\n", **(self._files(config) if self._files else {})}
        return Conclusion(
            verdict=verdict,
            best=best.candidate.id,
            start=self._assessor.start.id,
            objectives=best.fitness.objectives,
            front=[each.candidate.id for each in front(track.population.front, goal.objectives)],
            files=files,
            tables=[table for table in evidence if table],
            facts={**self._described(), **_judged(trained), **self._facts},
            extras=extras,
        )

    async def _verdict(self, champion: Scored, kind_of_case: str, context: Context) -> tuple[Comparison, Verdict]:
        """Measures the start and the champion afresh."""
        start, panel, unseen = self._assessor.start, self._assessor.panel, self._split.unseen
        occasion = content_id(context.generation, start.id, champion.candidate.id)
        pair = list(dict.fromkeys([start, champion.candidate]))
        if self._reruns:
            rows = await self._reruns.measure(pair, occasion, context)
            comparison = Comparison(rows[0], rows[-1], panel.goal)
            return comparison, rerun_verdict(comparison)
        cases = await self._verdict_cases(occasion, context)
        rows = await self._runner.afresh(pair, cases, occasion, context)
        comparison, looks = Comparison(rows[0], rows[-1], panel.goal), 1
        if len(pair) > 1 and comparison.count:
            looks = await count_look(content_id(self._runner.id, occasion), cases, context)
            score = panel.goal.sign * comparison.overall.after
            warn_of_gap(champion, score, panel, f"{len(cases)} {kind_of_case} cases", context)
        verdict = verdict_of(comparison, kind_of_case, looks)
        if len(cases) < len(unseen):
            covered = f"The budget covered {len(cases)} of the {len(unseen)} {kind_of_case} cases."
            verdict = replace(verdict, reason=f"{verdict.reason} {covered}")
        return comparison, verdict

    async def _verdict_cases(self, occasion: str, context: Context) -> Sequence[DataCase]:
        """Where the method sizes its work to the budget: as many as the verdict's share and the leftovers cover."""
        if not self._method.current.steering:
            return self._split.unseen

        async def count() -> int:
            return self._costs.sizes.covered_by(context.trials_left)

        return self._split.unseen[: await context.remember(["verdict", occasion, asdict(self._costs.budget)], count)]

    async def evaluate(self, configs: Sequence[tuple[str, Mapping[str, Json]]], context: Context) -> Evaluation:
        """The first of these named configurations on all but the test cases, beside the second or else the baseline."""
        own, *other = (
            Side(name, completed(name, config, self._starters[0], self._space, context), self._runner)
            for name, config in configs
        )
        cases = self._split.test if self._reruns else [*self._split.train, *self._split.holdout]
        return await evaluate(own, other[0] if other else self._baseline_side(), cases, context)

    def _baseline_side(self) -> Side | None:
        if not self._baseline or not self._rival:
            return None
        own = self._runner
        runner = CaseRunner(self._baseline.scorer or own.scorer, self._space, self._split, own.goal, own.repeats)
        runner.retake = own.retake
        return Side(self._baseline.name, self._rival, runner)

    async def _against_baseline(
        self, champion: Scores, kind_of_case: str, extras: dict[str, Json], context: Context
    ) -> list[Table | None]:
        if (baseline := self._baseline_side()) is None:
            return []
        name, rival, runner = baseline
        if kind_of_case == "training":
            [row] = await runner.whole([rival], champion.cases, context)
        else:
            [row] = await runner.afresh([rival], champion.cases, f"baseline {context.generation}", context)
        comparison = Comparison(row, champion, self._assessor.panel.goal)
        if not (row.met.all() and champion.met.all() and row.answered.any() and comparison.count):
            why = last_line(row.explain(min(row.causes))) if row.causes else "the budget did not cover it."
            context.warn("baseline", f"There is no comparison with {name}, which could not be scored: {why}")
            return []
        result = compared(name, comparison, held_out=kind_of_case != "training")
        extras["baseline"] = figures_of(result)
        extras["baseline_results"] = await journalled(case_results(row, comparison.goal), context)
        return [tables.against_baseline(result), tables.by_category(comparison, kind_of_case, against=name)]

    def _candidates(self, champion: Scored) -> list[str]:
        objectives = self._runner.goal.objectives
        members = front(self._track.population.front, objectives)
        points = [point(each.fitness.objectives, objectives) for each in (champion, *members)]
        others = spread(points[1:], points[:1], OTHER_CANDIDATES)
        return [champion.candidate.id, *(members[place].candidate.id for place in others)]

    def _described(self) -> dict[str, str]:
        split, goal = self._split, self._assessor.panel.goal
        racing = self._settings.racing and goal.separable and len(split.train) > FIRST
        window = self._assessor.panel.window
        facts = {
            "Cases": f"{len(split.train)} for training, {len(split.holdout)} held out"
            + (f", {len(split.test)} for the test" if split.test else ""),
            "Parameters": f"{len(self._space.free)} of {len(self._space.parameters)} evolve",
            "Method": self._method.current.name
            + (", with racing" if racing and self._method.current.name not in SCHEDULES else ""),
        }
        if split.reruns:
            facts["Cases"] = "none, so the verdict runs the start and the champion again"
        if window:
            facts["Selection set"] = f"{window[1]} training cases at a time, as the budget allows"
        if goal.weights and goal.scales.keys() >= goal.weights.keys():
            terms = (
                f"{'+-'[o.sign < 0]} {goal.weights[o.name]:g} × {o.name} / {goal.scales[o.name]:g}"
                for o in goal.objectives
                if o.name in goal.weights
            )
            facts["Weighted score"] = f"({' '.join(terms).removeprefix('+ ')}) / {sum(goal.weights.values()):g}"
        return facts

    def _warn(self, context: Context) -> None:
        if self._held:
            context.warn(
                "no_rewriter",
                f"No model can rewrite {', '.join(self._held)}, so it is held. Set models.prompt to evolve it.",
            )
        split = self._split
        if copied := len(split.test or split.holdout) - len(split.unseen):
            context.warn(
                "copies",
                f"{copied} of the cases kept for the verdict are copies of training cases under other ids, so the "
                "verdict leaves them out. If they do differ, give them a field that says how.",
            )
        if 0 < (count := len({case.original for case in split.unseen})) < FEWEST:
            context.warn(
                "few_cases",
                f"Only {count} cases are kept for the verdict, which needs {FEWEST} at the very least. Add cases."
                + " Rows that differ only in their ids count as one." * (count < len(split.unseen)),
            )


def _searchable(space: Space, held: Sequence[str]) -> Space:
    free = [name for name in space.free if name not in held]
    if held and not free:
        raise InputError(
            f"Only a model can rewrite the prompt {held[0]}, and the task names none. Set models.prompt.",
            key=("models",),
        )
    if not free:
        raise InputError(
            "Nothing can change: each parameter is held, or has just one value. Widen one, or add it to evolve.",
            key=("components",),
        )
    return space.freeing(free) if held else space


def _starters(space: Space, seeds: Sequence[Mapping[str, Json]]) -> list[Candidate]:
    if not seeds:
        return [Candidate.of_values(TRACK, space.defaults)]
    given = [flat(seed) for seed in seeds]
    if not given[0].keys() & space.parameters.keys():
        raise InputError(
            f"The seeds set {', '.join(list(given[0])[:3]) or 'nothing'}, but this task's parameters are "
            f"{', '.join(space.parameters)}. Give seeds from a task with some of the same."
        )
    start = space.adopt(given[0])
    adopted = [start, *(space.adopt(values, start) for values in given[1:])]
    return list(dict.fromkeys(Candidate.of_values(TRACK, values, origin=Origin("import")) for values in adopted))


def _rival(space: Space, start: Candidate, baseline: Baseline) -> Candidate:
    """The baseline's values need not lie in the space: it may be just what the search is not allowed to be."""
    values = flat(baseline.config or {})
    for name in values if baseline.scorer is None else ():
        if name not in space.parameters:
            hint = did_you_mean(name, space.parameters)
            raise InputError(f"baseline.config sets {name}, which is no parameter. {hint}", key=("baseline", "config"))
    return Candidate.of_values("baseline", {**start.values, **values})


def _judged(row: Scores) -> dict[str, str]:
    details = [trial.detail for trial in row.trials.values() if isinstance(trial.detail, dict)]
    judges = [detail["judge"] for detail in details if "judge" in detail]
    return {"Scored by": f"{judges[0]}; {len(judges)} of {len(row.cases)} judged"} if judges else {}
