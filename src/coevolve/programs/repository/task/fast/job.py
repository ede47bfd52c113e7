"""Goal `fast` as a job for the engine: the three tracks of a program task, and a patch as its result."""

from collections.abc import Sequence
from functools import partial

from coevolve.core.candidate import Candidate
from coevolve.core.conclusion import Conclusion, CounterExample, Table, Verdict
from coevolve.core.context import Context
from coevolve.core.errors import InputError
from coevolve.core.fitness import Scored
from coevolve.engine.job import Estimate, Fingerprint
from coevolve.mutators.code.differences import distance
from coevolve.programs.cases import Suite
from coevolve.programs.coevolution import Coevolution
from coevolve.programs.evaluators.draws import Draws
from coevolve.programs.matrix import TrialMatrix
from coevolve.programs.problem import EVALUATOR, PROGRAM, Problem, candidate_of
from coevolve.programs.repository.task.evaluators import listing
from coevolve.programs.repository.task.fast.audit import Audit, Audited
from coevolve.programs.repository.task.fast.challenger import Challenger
from coevolve.programs.repository.task.fast.editing import SpeedEditor, edits
from coevolve.programs.repository.task.fast.harness import TESTS, TIMING, Faster, RepositoryHarness
from coevolve.programs.repository.task.fast.inputs import ScriptInputs
from coevolve.programs.repository.task.fast.summary import summary
from coevolve.programs.repository.task.opening import Opening
from coevolve.programs.repository.task.patch import patch
from coevolve.programs.repository.task.splicing import spliced
from coevolve.programs.tracks import model_tables

AUDITED = 4  # Where the audit breaks the best rewrite, the next gets its turn.


class SpeedJob:
    """Fits `Job`."""

    lead = PROGRAM

    def __init__(self, opening: Opening, seeds: Sequence[Candidate]) -> None:
        setup, anchor = opening.setup, opening.anchor
        self._opening, self._anchor, self._target = opening, anchor, anchor.subject.target
        self._start, self._harness = seeds[0], RepositoryHarness(anchor)
        problem = Problem(
            description=opening.statement.description,
            goal=Faster(),
            programs=tuple(seeds),
            evaluator=candidate_of(EVALUATOR, listing(opening.cases)),
            examples=(TESTS, TIMING),
            max_cases=setup.usual_max_cases,
        )
        first = Suite.of(opening.cases)
        matrix = TrialMatrix(self._harness, opening.scorer, setup.settings.repeats)
        inputs = ScriptInputs(anchor, setup.sandbox, problem, first)
        self._search = Coevolution(
            setup,
            opening.statement,
            matrix,
            Draws(problem, inputs, first, matrix.scorer, setup.settings.seed),
            editor=partial(SpeedEditor, self._target, setup.programs.builtin),
            change=lambda program: distance(self._start.normalised or "", program.normalised or ""),
            challenger=partial(Challenger, anchor),
        )
        self.tracks = self._search.tracks

    def fingerprint(self) -> Fingerprint:
        return self._opening.fingerprint

    def estimate(self) -> Estimate:
        return self._search.estimate(0)

    def reached(self, target: float) -> bool:
        return self._search.reached(target)

    async def check(self, context: Context, *, run_pipeline: bool) -> Sequence[str]:
        self._opening.warn(context)
        [timing] = await self._harness.run(self._start.text, [TIMING], 0, context)
        if not timing.ok:
            raise InputError(f"{self._target.name} cannot be timed: {timing.feedback}", key=["target"])
        count = len(edits(self._target, self._start.text))
        if not count and not self._opening.setup.programs.model:
            context.warn(
                "no_edits",
                "No built-in edit applies to this function, so only a model can speed it up. Set models.default.",
            )
        seconds = timing.metrics["seconds"]
        return [
            *self._opening.seen(),
            f"The timed calls take {1000 * seconds:.3g} ms.",
            f"Built-in edits to try: {count}.",
        ]

    async def conclude(self, context: Context) -> Conclusion:
        search = self._search
        self._opening.warn(context)
        examples = [
            CounterExample(
                call=self._harness.show(each.case),
                expected=each.case.wanted(),
                got=each.got,
                program=each.program,
                generation=each.generation,
                evaluator=each.evaluator,
            )
            for each in search.panel.hall
        ]
        best, audited, refused = await self._audit(context)
        examples += [example for _, each in refused for example in each.counter_examples]
        files = {}
        if best and audited.verdict.kind == "improved":
            source = spliced(self._target, best.candidate.text)
            files = {
                "change.patch": patch(self._target, source),
                "summary.md": summary(self._target, source, audited, examples),
            }
        else:
            [best] = search.scoring.score({self._start: search.scoring.rows[self._start.id]})
        rows = [[program.id[:12], each.verdict.reason] for program, each in refused]
        tables = [Table(title="Rewrites that the audit refused", columns=("Program", "Why"), rows=rows)] * bool(rows)
        return Conclusion(
            verdict=audited.verdict,
            best=best.candidate.id,
            start=self._start.id,
            objectives=dict(best.fitness.objectives),
            files=files,
            counter_examples=examples,
            tables=[
                *tables,
                *self._opening.tables(audited.set_aside),
                *model_tables(search.prompts, search.programs, search.evaluators),
            ],
            facts=self._opening.facts(),
        )

    async def _audit(self, context: Context) -> tuple[Scored | None, Audited, list[tuple[Candidate, Audited]]]:
        """The fastest rewrite that the audit does not break, how it did, and those that the audit broke."""
        search, refused = self._search, list[tuple[Candidate, Audited]]()
        known = [case for case in [*search.panel.cases, *search.evolved_cases] if case not in (TESTS, TIMING)]
        faster = [each for each in search.programs.population.members if (each.fitness.score or 0) > 1]
        for member in faster[:AUDITED]:
            audited = await Audit(self._anchor, member.candidate, known, context).run()
            if not audited.broken:
                return member, audited, refused
            refused.append((member.candidate, audited))
        if refused:
            reason = f"The audit broke each of the fastest rewrites. The first: {refused[0][1].verdict.reason}"
        else:
            reason = f"No rewrite was both right and at least {Faster.STEP} times as fast."
        if not self._opening.setup.programs.model:
            reason += " Built-in edits know a few idioms only: set models.default to have a model write rewrites."
        return None, Audited(Verdict(kind="no_gain_shown", reason=reason)), refused
