"""An external task as a job for the engine: prompts and programs evolve, and the evaluator does not."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from statistics import fmean

from coevolve.core.candidate import Candidate
from coevolve.core.conclusion import Conclusion, Table, Verdict
from coevolve.core.context import Context
from coevolve.core.errors import InputError
from coevolve.core.fitness import Descriptor, Fitness
from coevolve.core.generation import TrackInfo
from coevolve.core.identity import content_id
from coevolve.core.trial import Trial
from coevolve.core.usage import Usage
from coevolve.engine.job import Estimate, Fingerprint
from coevolve.programs.assessor import SIZE, ProgramAssessor, size
from coevolve.programs.cases import Case, Row, Rows
from coevolve.programs.external.editing import TextEditor, emptied
from coevolve.programs.external.harness import OPPONENT, ExternalHarness, WholeEvaluation
from coevolve.programs.external.readings import SCORE, completed
from coevolve.programs.external.toolchains import missing_tool
from coevolve.programs.external.verdict import did_worse, fixes_a_seed, rerun_verdict
from coevolve.programs.goals import FAILED, Goal
from coevolve.programs.matrix import TrialMatrix
from coevolve.programs.panel import Panel
from coevolve.programs.problem import EVALUATOR, PROGRAM
from coevolve.programs.statement import Statement
from coevolve.programs.tracks import Setup, model_tables, program_track, prompt_track
from coevolve.search.archives import MapElites
from coevolve.search.track import Track

# A verdict's runs are numbered apart from the search's repeats, and from the verdicts of earlier generations.
RERUNS_APART = 1_000_000
GUARANTEE = (
    "Weaker than a program task's: the evaluator loads the program itself, so the two share one sandbox, and a "
    "program can read or mislead its evaluator. There are no fresh cases either. Read the champion before you use it."
)
NEW_LINES = Descriptor("share of new lines", (0.02, 0.05, 0.1, 0.2, 0.4, 0.7))
CELL_DEPTH = 3


class ReportedScore(Goal):
    """The score that the evaluator reports in the one trial of a row. Its other metrics are kept as objectives."""

    name, scored, objectives = "score", True, (SCORE,)

    def fitness(self, trials: Sequence[Trial]) -> Fitness:
        [trial] = trials
        if not trial.ok:
            summary = f"It fails: {trial.status}."
            return Fitness("", None, status=trial.status, case_scores=[FAILED], passed=0.0, summary=summary)
        score, metrics = trial.metrics[SCORE], ", ".join(f"{name} {value:.6g}" for name, value in trial.metrics.items())
        return Fitness("", score, trial.metrics, case_scores=[score], summary=f"It has {metrics}.")

    def weaknesses(self, row: Row, rows: Rows, cases: Sequence[Case], show: Callable[[Case], str]) -> list[str]:
        return [trial.feedback for trial in row.values() if trial.feedback]


class ExternalJob:
    """Fits `Job`. The first of `seeds` is the start. For the verdict, the champion and the start are each run `reruns`
    more times, in turn."""

    lead = PROGRAM

    def __init__(
        self, setup: Setup, evaluator: ExternalHarness, description: str, seeds: Sequence[Candidate], reruns: int
    ) -> None:
        setup.require_isolation()
        self.setup, self.evaluator, self.start, self.reruns = setup, evaluator, seeds[0], reruns
        goal, limits, slots = ReportedScore(), evaluator.limits, setup.programs
        statement = Statement(
            description=description,
            function="",
            signature="",
            goal=goal.name,
            seconds=limits.seconds,
            memory_mb=limits.memory_mb,
            layout=evaluator.layout,
        )
        new_lines = partial(_new_lines, frozenset(self.start.text.split("\n")))
        assessor = ProgramAssessor(
            matrix=TrialMatrix(evaluator, evaluator.scorer, setup.settings.repeats),
            goal=goal,
            start=self.start,
            axes={SIZE: size, NEW_LINES: lambda program, panel: new_lines(program.candidate)},
            change=new_lines,
            panel=Panel((WholeEvaluation(""),)),
        )
        self.prompts = prompt_track(setup, statement)
        self.programs = program_track(
            setup,
            statement,
            self.prompts,
            seeds=seeds,
            assessor=assessor,
            editor=TextEditor(evaluator.layout, slots.builtin, setup.settings.crossover_rate),
            archive=MapElites(tuple(assessor.axes), CELL_DEPTH, slots.population),
        )
        idle = TrackInfo(name=EVALUATOR, syntax="python", idle="the evaluator is external, and does not evolve")
        self.tracks = self.prompts.track, self.programs, Track.empty(idle)

    def fingerprint(self) -> Fingerprint:
        return Fingerprint(
            fixed={"seed program": content_id(list(self.evaluator.names), self.start.id)},
            scoring=self.evaluator.fingerprint | {"repeats": str(self.setup.settings.repeats)},
        )

    def estimate(self) -> Estimate:
        slots, repeats = self.setup.programs, self.setup.settings.repeats
        calls = self.prompts.track.estimate() + self.programs.estimate()
        return Estimate(
            seeds=Usage(trials=len(self.programs.seeds) * repeats),
            generation=calls + Usage(trials=(slots.model + slots.builtin) * repeats),
            proposals=slots.model + slots.builtin,
            verdict=Usage(trials=2 * self.reruns),
        )

    def reached(self, target: float) -> bool:
        best = self.programs.population.best
        return best is not None and best.fitness.score is not None and best.fitness.score >= target

    async def check(self, context: Context, *, run_pipeline: bool) -> Sequence[str]:
        layout, start = self.evaluator.layout, self.start.text
        seed = await self.evaluator.trial(start)
        if seed.status == "error":
            raise InputError(f"{self.evaluator.script} fails on the seed. {seed.feedback}", key=["evaluator"])
        broken = await self.evaluator.trial(layout.text(emptied(layout.draft(start))))
        blind = broken.ok and seed.ok and broken.metrics[SCORE] >= seed.metrics[SCORE]
        if (blind or not completed(seed)) and (tool := await missing_tool(self.evaluator, seed)):
            raise InputError(
                f"The seed cannot run, because {tool} is not found in the sandbox. Install it, or, if it lies outside "
                "the system's folders, name its folder under tools.",
                key=["tools"],
            )
        self.evaluator.warn_of_mean(seed, context)
        if not completed(seed):
            context.warn("seed_fails", f"The seed fails, so the search must first mend it. {seed.feedback}")
        if blind:
            context.warn(
                "blind_scorer",
                "A program with its evolving lines removed scores as well as the seed, so the search may reward "
                f"nonsense. Check that {self.evaluator.script} runs the program at the path that it is given."
                + (f" Of the seed it said:\n{seed.feedback}" if seed.feedback else ""),
            )
        return [
            f"The seed program: {_told(seed)}",
            f"A broken program, with its evolving lines removed: {_told(broken)}",
        ]

    async def conclude(self, context: Context) -> Conclusion:
        best, start, isolation = self.programs.population.best, self.start, self.evaluator.sandbox.isolation
        facts = {
            "Goal": f"the highest {SCORE} from {self.evaluator.script}",
            "Guarantee": GUARANTEE,
            "Isolation": f"{isolation.level}. {isolation.description}",
        }
        self.setup.warn_of_isolation(context)
        if best is None or not best.fitness.valid:
            reason = f"No program was valid. {best.evaluation[OPPONENT].feedback if best else ''}".strip()
            context.warn("all_failing", f"{reason} `coevolve check` tries the seed alone.")
            verdict = Verdict(kind="no_gain_shown", reason=reason)
            return Conclusion(
                verdict=verdict,
                best=None,
                start=start.id,
                tables=model_tables(self.prompts, self.programs),
                facts=facts,
            )
        champion, objectives = best.candidate, dict(best.fitness.objectives)
        first = RERUNS_APART * (context.generation + 2)
        laps = range(first, first + (0 if champion == start else self.reruns))
        before, after = await self.evaluator.in_turn(start, champion, laps, context)
        if champion == start:
            verdict = Verdict(kind="no_gain_shown", reason="No program beat the seed.")
        else:
            verdict = rerun_verdict(before, after, seeded=fixes_a_seed(self.evaluator))
        if did_worse(before, after):
            champion, objectives = start, dict(next(filter(completed, before)).metrics)
            verdict = replace(verdict, reason=f"{verdict.reason} The champion did worse, so best/ holds the seed.")
        private = _private(before, after) if self.evaluator.protocol == "shinka" else []
        return Conclusion(
            verdict=verdict,
            best=champion.id,
            start=start.id,
            objectives=objectives,
            files={"prompt.txt": self.prompts.best.text} | self._files(champion),
            tables=[*private, *model_tables(self.prompts, self.programs)],
            facts=facts,
        )

    def _files(self, program: Candidate) -> dict[str, str]:
        if len(self.evaluator.names) > 1:
            return self.evaluator.files_of(program.text)
        _, dot, suffix = self.evaluator.names[0].rpartition(".")
        return {f"program.{suffix}" if dot else "program": program.text}


def _new_lines(start: frozenset[str], program: Candidate) -> float:
    return fmean(line not in start for line in program.text.split("\n"))


def _told(trial: Trial) -> str:
    return f"{SCORE} {trial.metrics[SCORE]:.6g}." if trial.ok else f"it fails. {trial.feedback.splitlines()[-1]}"


def _private(before: Sequence[Trial], after: Sequence[Trial]) -> list[Table]:
    def mean(name: str, trials: Sequence[Trial]) -> float | None:
        values = [trial.detail[name] for trial in trials if name in (trial.detail or {})]
        return fmean(values) if values else None

    names = dict.fromkeys(name for trial in after for name in trial.detail or {})
    rows: list[list[str | float | None]] = [[name, mean(name, before), mean(name, after)] for name in names]
    table = Table(
        title="Private metrics", columns=["Metric", "Seed", "Champion"], rows=rows, note="No model saw these."
    )
    return [table] if rows else []
