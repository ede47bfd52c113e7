"""From proposals to one track's step: making attempts, finding duplicates, and summing up."""

from collections.abc import Sequence
from dataclasses import replace
from statistics import fmean

from coevolve.core.candidate import Attempt, Candidate, Origin
from coevolve.core.context import Context, History
from coevolve.core.errors import BudgetReached
from coevolve.core.generation import Assessment, GenerationStats, Proposal, Step, TrackInfo
from coevolve.core.usage import Usage


async def attempt(proposal: Proposal, context: Context) -> Attempt:
    if isinstance(proposal, Attempt):
        return proposal
    try:
        return await proposal(context)
    except BudgetReached:
        return Attempt.failed(Origin("model"), "budget", "The budget could not cover this slot's next call.")


def within_budget(plan: Sequence[Proposal], affordable: float) -> list[Proposal]:
    """The plan without the slow proposals beyond the first `affordable`, which could be bought but not scored."""
    slow = [slot for slot, proposal in enumerate(plan) if callable(proposal)]
    left_out = {slot for rank, slot in enumerate(slow) if rank >= affordable}
    unbought = Attempt.failed(Origin("model"), "budget", "The budget could not cover scoring this slot's proposal.")
    return [unbought if slot in left_out else proposal for slot, proposal in enumerate(plan)]


def mark_duplicates(attempts: Sequence[Attempt], history: History) -> list[Attempt]:
    """A duplicate keeps its own origin, and points to the candidate as it was first made."""
    first: dict[str, Candidate] = {}
    marked = []
    for each in attempts:
        if (made := each.candidate) is not None:
            earlier = history.candidate(made.id) if history.tried(made.id) else first.get(made.id)
            if earlier:
                each = replace(each, status="duplicate", candidate=earlier)
            first.setdefault(made.id, made)
        marked.append(each)
    return marked


def summarise(
    info: TrackInfo, generation: int, attempts: Sequence[Attempt], assessment: Assessment, usage: Usage, seconds: float
) -> Step:
    population = assessment.population
    scores = [info.sign * each.fitness.score for each in population if each.fitness.score is not None]
    statuses = [each.status for each in attempts]
    stats = GenerationStats(
        generation=generation,
        track=info.name,
        best_fitness=scores[0] if scores else None,
        mean_fitness=fmean(scores) if scores else None,
        holdout_fitness=None if assessment.holdout is None else info.sign * assessment.holdout,
        best_config_id=population[0].candidate.id if scores else None,
        panel=population[0].fitness.panel if population else None,
        population=tuple(each.candidate.id for each in population),
        new=statuses.count("new"),
        duplicates=statuses.count("duplicate"),
        failed=statuses.count("failed"),
        usage=usage,
        seconds=seconds,
        notes=assessment.notes,
    )
    return Step(attempts, assessment, stats, info)
