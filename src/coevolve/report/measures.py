"""What each of a run's numbers is, and what it was measured on."""

from collections.abc import Callable
from dataclasses import dataclass

from coevolve.core.conclusion import Verdict
from coevolve.core.generation import TrackInfo
from coevolve.report.words import counted, number, percent, rough

TRAINING, CURRENT_TESTS, EXTERNAL = "on training cases", "on the current tests", "by your evaluator"


@dataclass(frozen=True)
class Measure:
    """A track's fitness. `seen` says what its search measures on, where that is cases. `member` is what one of its
    candidates is called, `note` tells how to read its curve, and `form` writes a value."""

    name: str
    member: str
    note: str
    seen: str = ""
    form: Callable[[float], str] = number

    def on_both(self, seen: float, held_out: float | None) -> str:
        """Such as "recall 0.75 on training cases, 0.7 on held-out cases"."""
        unseen = "" if held_out is None else f", {self.form(held_out)} on held-out cases"
        return f"{self.name} {self.form(seen)} {self.seen}".rstrip() + unseen


def measure_of(info: TrackInfo) -> Measure:
    names = [objective.name for objective in info.objectives]
    if info.syntax is None:
        note = "The search sees only the training cases, so a gain that the held-out cases lack is overfitting or luck."
        return Measure(info.measure or (names[0] if len(names) == 1 else "score"), "configuration", note, TRAINING)
    if info.name == "prompt":
        return Measure(info.measure or "mean gain", "prompt", "What the programs written with a prompt gained.")
    if names == ["killed"]:
        note = "Mutants are small faults put into the code. These are the ones that the project's own tests miss."
        return Measure(info.measure or names[0], "test set", note, form=percent)
    if info.name == "evaluator":
        note = "An evaluator is a set of tests. It scores high while it breaks the best programs, and else near 0."
        if names == ["killed"]:
            note = "An evaluator is a set of tests. The mutants are those that the project's own tests let live."
        return Measure(info.measure or "challenge score", "evaluator", note)
    if names == ["combined_score"]:
        return Measure(info.measure or names[0], info.name, "As your evaluator reports it.", EXTERNAL)
    name, form = _program_measure(names)
    note = "The tests evolve too, so scores on them do not compare one generation with another."
    return Measure(info.measure or name, info.name, note, CURRENT_TESTS, form)


def _program_measure(objectives: list[str]) -> tuple[str, Callable[[float], str]]:
    first = objectives[0] if objectives else "score"
    if "gain" in objectives:
        return "gain over the seed", lambda gain: f"{100 * gain:+.3g}%"
    if first == "speedup":
        return "speed-up", lambda ratio: f"{rough(ratio, 3)}×"
    return ("pass rate", percent) if first == "passed" else (first, number)


def verdict_basis(verdict: Verdict, lead: TrackInfo, *, tested: bool) -> str:
    """What the headline's figures were measured on. `tested`: a tuning task had a file of test cases."""
    if verdict.before is None or verdict.after is None or not verdict.cases:
        return ""
    if measure_of(lead).seen == EXTERNAL:
        return f"The start → the champion, each run {counted(verdict.cases, 'more time')} by your evaluator."
    if [objective.name for objective in lead.objectives] == ["speedup"]:
        return f"The start → the champion, both timed at the end, on {counted(verdict.cases, 'case')}."
    kind = "fresh case" if lead.syntax else "test case" if tested else "held-out case"
    return f"The start → the champion, both measured at the end, on {counted(verdict.cases, kind)}."
