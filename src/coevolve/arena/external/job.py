"""An external task as a job for the engine: prompts and programs evolve, and the evaluator does not."""

from collections.abc import Sequence
from dataclasses import replace
from statistics import fmean

from coevolve.arena.audit import compared
from coevolve.arena.external.editing import emptied
from coevolve.arena.external.readings import SCORE
from coevolve.arena.external.track import ExternalTrack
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
from coevolve.search.intervals import FEWEST

FIRST_RERUN = 1_000_000  # The verdict's runs are numbered apart from the search's repeats.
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
    """For the verdict, the champion and the seed are each run `reruns` more times."""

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
        if broken.ok and seed.ok and broken.metrics[SCORE] >= seed.metrics[SCORE]:
            context.warn(
                "blind_scorer",
                "A program with its evolving lines removed scores as well as the seed, so the search may reward "
                f"nonsense. Check that {self.evaluator.script} runs the program at the path that it is given.",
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
        champion = best.standing.candidate
        laps = range(FIRST_RERUN, FIRST_RERUN + (0 if champion == start else self.reruns))
        trials = await self.evaluator.meet(list(dict.fromkeys([champion, start])), laps, context)
        files = self.evaluator.files_of(champion.text)
        if len(files) == 1:
            _, dot, suffix = self.evaluator.names[0].rpartition(".")
            files = {f"program.{suffix}" if dot else "program": champion.text}
        return Conclusion(
            verdict=self._verdict(champion, trials.get(start, []), trials.get(champion, [])),
            best=champion.id,
            start=start.id,
            objectives=dict(best.standing.fitness.objectives),
            files={"prompt.txt": self.cast.prompts.best.text} | files,
            tables=[*_private(trials.get(start, []), trials.get(champion, [])), *self.cast.tables()],
            facts=facts,
        )

    def _verdict(self, champion: Candidate, before: Sequence[Trial], after: Sequence[Trial]) -> Verdict:
        if champion == self.programs.start:
            return Verdict(kind="no_gain_shown", reason="No program beat the seed.")
        if min(len(before), len(after)) < FEWEST:
            reason = f"To rule out luck, the champion and the seed need {FEWEST} more runs each: see reruns and budget."
            return Verdict(kind="unverified", reason=reason)
        if failed := sum(not trial.ok for trial in after):
            return Verdict(
                kind="no_gain_shown", reason=f"Run again, the champion failed {failed} of {len(after)} times."
            )
        if all(trial.ok for trial in before):
            verdict = compared(SCORE, *([trial.metrics[SCORE] for trial in row] for row in (before, after)))
        else:
            verdict = compared("share of valid runs", *([float(trial.ok) for trial in row] for row in (before, after)))
        doubt = "" if verdict.kind == "improved" else " That shows no gain beyond chance."
        return replace(
            verdict,
            reason=f"In {len(after)} more runs each, {verdict.measure} went from {verdict.before:.6g} to "
            f"{verdict.after:.6g}.{doubt} These were runs of the evaluator that the search used, not fresh cases.",
        )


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
