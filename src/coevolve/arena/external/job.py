"""An external task as a job for the engine: prompts and programs evolve, and the evaluator does not."""

from collections.abc import Sequence
from dataclasses import replace
from statistics import fmean

from coevolve.arena.external.editing import emptied
from coevolve.arena.external.readings import SCORE, completed
from coevolve.arena.external.toolchains import missing_tool
from coevolve.arena.external.track import ExternalTrack
from coevolve.arena.external.verdict import fixes_a_seed, rerun_verdict, shown_worse
from coevolve.arena.problem import EVALUATOR, PROGRAM
from coevolve.core.candidate import Attempt, Candidate
from coevolve.core.conclusion import Conclusion, Table, Verdict
from coevolve.core.context import Context, History
from coevolve.core.errors import InputError
from coevolve.core.identity import Json, content_id
from coevolve.core.job import Estimate, Fingerprint
from coevolve.core.track import Assessment, Planning, Proposal, Track, TrackInfo
from coevolve.core.trial import Trial
from coevolve.core.usage import Usage

# A verdict's runs are numbered apart from the search's repeats, and from the verdicts of earlier generations.
RERUNS_APART = 1_000_000
GUARANTEE = (
    "Weaker than a program task's: the evaluator loads the program itself, so the two share one sandbox, and a "
    "program can read or mislead its evaluator. There are no fresh cases either. Read the champion before you use it."
)


class IdleEvaluators:
    info = TrackInfo(name=EVALUATOR, syntax="python", idle="the evaluator is external, and does not evolve")

    def seeds(self) -> Sequence[Candidate]:
        return []

    def plan(self, planning: Planning) -> Sequence[Proposal]:
        return []

    async def assess(self, attempts: Sequence[Attempt], context: Context) -> Assessment:
        return Assessment(population=[])

    async def rescore(self, context: Context) -> Assessment:
        return Assessment(population=[])

    def save(self) -> Json:
        return None

    def restore(self, state: Json, history: History) -> None:
        """It has no state."""


class ExternalJob:
    """For the verdict, the champion and the seed are each run `reruns` more times, in turn."""

    lead = PROGRAM

    def __init__(self, programs: ExternalTrack, reruns: int) -> None:
        self.programs, self.evaluator, self.cast, self.reruns = programs, programs.evaluator, programs.cast, reruns
        self.tracks: Sequence[Track] = self.cast.prompts, programs, IdleEvaluators()

    def fingerprint(self) -> Fingerprint:
        return Fingerprint(
            fixed={"seed program": content_id(list(self.evaluator.names), self.programs.start.id)},
            scoring=self.evaluator.fingerprint | {"repeats": str(self.programs.settings.repeats)},
        )

    def estimate(self) -> Estimate:
        slots, repeats, writer = self.programs.slots, self.programs.settings.repeats, self.cast.programs
        calls = self.cast.prompts.estimate() + (writer.estimate() * slots.model if writer else Usage())
        return Estimate(
            seeds=Usage(trials=len(self.programs.seeds()) * repeats),
            generation=calls + Usage(trials=(slots.model + slots.builtin) * repeats),
            proposals=slots.model + slots.builtin,
            verdict=Usage(trials=2 * self.reruns),
        )

    def reached(self, target: float) -> bool:
        score = self.programs.best.standing.fitness.score if self.programs.best else None
        return score is not None and score >= target

    async def check(self, context: Context, *, run_pipeline: bool) -> Sequence[str]:
        layout, start = self.evaluator.layout, self.programs.start.text
        seed = await self.evaluator.run(start)
        if seed.status == "error":
            raise InputError(f"{self.evaluator.script} fails on the seed. {seed.feedback}", key=["evaluator"])
        broken = await self.evaluator.run(layout.text(emptied(layout.draft(start))))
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
        best, start, isolation = self.programs.best, self.programs.start, self.evaluator.sandbox.isolation
        facts = {
            "Goal": f"the highest {SCORE} from {self.evaluator.script}",
            "Guarantee": GUARANTEE,
            "Isolation": f"{isolation.level}. {isolation.description}",
        }
        if isolation.level != "full":
            context.warn("weak_isolation", f"Programs ran with weak isolation here. {isolation.description}")
        if best is None or not best.standing.fitness.valid:
            reason = f"No program was valid. {best.feedback if best else ''}".strip()
            context.warn("all_failing", f"{reason} `coevolve check` tries the seed alone.")
            verdict = Verdict(kind="no_gain_shown", reason=reason)
            return Conclusion(verdict=verdict, best=None, start=start.id, tables=self.cast.tables(), facts=facts)
        champion, objectives = best.standing.candidate, dict(best.standing.fitness.objectives)
        first = RERUNS_APART * (context.generation + 2)
        laps = range(first, first + (0 if champion == start else self.reruns))
        before, after = await self.evaluator.in_turn(start, champion, laps, context)
        if champion == start:
            verdict = Verdict(kind="no_gain_shown", reason="No program beat the seed.")
        else:
            verdict = rerun_verdict(before, after, seeded=fixes_a_seed(self.evaluator))
        if shown_worse(before, after):
            champion, objectives = start, dict(next(filter(completed, before)).metrics)
            verdict = replace(verdict, reason=f"{verdict.reason} The champion did worse, so best/ holds the seed.")
        private = _private(before, after) if self.evaluator.protocol == "shinka" else []
        return Conclusion(
            verdict=verdict,
            best=champion.id,
            start=start.id,
            objectives=objectives,
            files={"prompt.txt": self.cast.prompts.best.text} | self._files(champion),
            tables=[*private, *self.cast.tables()],
            facts=facts,
        )

    def _files(self, program: Candidate) -> dict[str, str]:
        if len(self.evaluator.names) > 1:
            return self.evaluator.files_of(program.text)
        _, dot, suffix = self.evaluator.names[0].rpartition(".")
        return {f"program.{suffix}" if dot else "program": program.text}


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
