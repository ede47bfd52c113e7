"""The evaluators of a repository task. Their `cases(rng)` yields scripts, as text."""

import ast
from collections.abc import Iterable, Sequence
from contextlib import suppress

from coevolve.core.execution import Call, Execution, Limits, Sandbox
from coevolve.core.trial import Trial
from coevolve.programs.cases import Case, Suite, abbreviated, distinct
from coevolve.programs.repository.script import Script
from coevolve.programs.repository.task.anchor import Anchor, case_of, show
from coevolve.programs.repository.task.pieces import parse
from coevolve.programs.repository.task.threads import in_thread

REFUSALS_TOLD = 3


def listing(cases: Iterable[Case]) -> str:
    """An evaluator that yields these cases."""
    lines = [f"    yield {_quoted(case.args)}\n" for case in cases]
    return "def cases(rng):\n" + ("".join(lines) or "    yield from ()\n")


async def draw(source: str, seed: int, anchor: Anchor, sandbox: Sandbox, *, most: int) -> Suite:
    """The first `most` scripts that the evaluator yields, without those that the anchor refuses."""
    texts = _listed(source)
    if texts is None:
        execution = Execution(
            source, [Call("cases", rng=seed)], Limits(seconds=5.0, items=most), "evaluator", seed=seed
        )
        executed = await sandbox.execute(execution)
        outcome = executed.outcomes[0] if executed.load.ok else executed.load
        if not outcome.ok:
            return Suite(Trial(outcome.status, feedback=f"cases(rng) fails: {outcome.traceback or outcome.message}"))
        texts = outcome.value
    if not isinstance(texts, list | tuple) or not texts or not all(isinstance(text, str) for text in texts):
        return Suite(Trial("no_cases", feedback="cases(rng) must yield scripts, each as one string."))
    cases, refusals = await in_thread(admitted, texts[:most], anchor)
    told = " ".join(refusals[:REFUSALS_TOLD])
    return (
        Suite.of(cases, dropped=told) if cases else Suite(Trial("invalid", feedback=f"No script can be used. {told}"))
    )


def admitted(texts: Sequence[str], anchor: Anchor) -> tuple[list[Case], list[str]]:
    """The cases, and a sentence on each script that is none."""
    scripts, refusals = [], []
    for text in texts:
        try:
            scripts.append(Script.parse(text))
        except ValueError as error:
            refusals.append(f"{abbreviated(repr(text), 120)}: {error}.")
    reasons = anchor.refusals(scripts)
    refusals += [f"{abbreviated(show(each), 120)}: {why}." for each, why in zip(scripts, reasons, strict=True) if why]
    return distinct(case_of(each) for each, why in zip(scripts, reasons, strict=True) if not why), refusals


def _listed(source: str) -> list[str] | None:
    """The scripts of an evaluator that only lists them, which then need not be run."""
    with suppress(SyntaxError, ValueError):
        texts = [str(node.value) for node in ast.walk(parse(source)) if isinstance(node, ast.Constant)]
        if listing(map(Case, texts := [text.strip("\n") for text in texts])) == source:
            return texts
    return None


def _quoted(text: str) -> str:
    is_plain = '"""' not in text and text.replace("\n", "").isprintable()
    return ("r" if "\\" in text else "") + f'"""\n{text}\n"""' if is_plain else repr(text)
