"""What reruns of an external evaluator show about a champion. `before` are the seed's trials, `after` its own."""

import re
from collections.abc import Sequence
from dataclasses import replace

from coevolve.core.conclusion import Verdict
from coevolve.core.trial import Trial
from coevolve.programs.external.harness import ExternalHarness
from coevolve.programs.external.readings import SCORE, completed
from coevolve.search.intervals import FEWEST
from coevolve.search.verdict import compared, shown_worse

# A call that starts a generator of Python, numpy, torch or jax from a given value.
SEEDING = re.compile(rb"^[^#\n]*\b(\w*seed(_\w+)?|default_rng|RandomState|Random|PRNGKey)\((?!\)|None)", re.MULTILINE)
NOT_FRESH = "These were runs of the evaluator that the search used, not fresh cases."


def fixes_a_seed(evaluator: ExternalHarness) -> bool:
    """Whether the evaluator's own Python code seeds a random generator."""
    own = [name for name in evaluator.files if name.endswith(".py") and name not in evaluator.names]
    return any(SEEDING.search(evaluator.files[name]) for name in own)


def rerun_verdict(before: Sequence[Trial], after: Sequence[Trial], *, seeded: bool) -> Verdict:
    """A paired comparison of the reruns. Identical reruns of a `seeded` evaluator are one draw, and verify nothing."""
    if failed := _failures(after):
        return Verdict(kind="no_gain_shown", reason=f"Run again, the champion failed {failed} of {len(after)} times.")
    if len(after) < FEWEST:
        reason = f"To rule out luck, the champion and the seed need {FEWEST} more runs each: see reruns and budget."
        return Verdict(kind="unverified", reason=reason)
    if _failures(before):
        measure, old, new = "share of valid runs", [float(completed(each)) for each in before], [1.0] * len(after)
    else:
        measure, old, new = SCORE, _scores(before), _scores(after)
    verdict = compared(measure, old, new)
    change = (
        f"In {len(after)} more runs each, in turn, {measure} went from {verdict.before:.6g} to {verdict.after:.6g}."
    )
    if verdict.kind != "improved":
        return replace(verdict, reason=f"{change} That shows no gain beyond chance. {NOT_FRESH}")
    if len(set(old)) > 1 or len(set(new)) > 1:
        return replace(verdict, reason=f"{change} {NOT_FRESH}")
    identical = f"{change} The reruns were identical, and identical reruns show nothing about luck:"
    if seeded:
        advice = "the evaluator fixes its random seed, so the champion may only suit that one draw. Let the seed vary."
        return replace(verdict, kind="unverified", low=None, high=None, reason=f"{identical} {advice}")
    return replace(verdict, reason=f"{identical} the gain holds for the inputs that this evaluator always uses.")


def did_worse(before: Sequence[Trial], after: Sequence[Trial]) -> bool:
    """Whether the champion failed more often than the seed, lost every comparison, or lost beyond chance."""
    if not after or _failures(before) or _failures(after):
        return _failures(after) > _failures(before)
    old, new = _scores(before), _scores(after)
    return max(new) < min(old) or shown_worse(compared(SCORE, old, new))


def _failures(trials: Sequence[Trial]) -> int:
    return sum(not completed(trial) for trial in trials)


def _scores(trials: Sequence[Trial]) -> list[float]:
    return [trial.metrics[SCORE] for trial in trials]
