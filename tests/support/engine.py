"""Run a job, or lend a real context, on a journal in a test's folder."""

import asyncio
from contextlib import contextmanager

from coevolve.core.settings import Settings
from coevolve.core.usage import Budget, Usage
from coevolve.engine.budget import Quota
from coevolve.engine.context import RunContext, RunHistory
from coevolve.engine.loop import Loop
from coevolve.engine.replay import Replay
from coevolve.store.journal import Journal
from coevolve.store.reader import Reader


def ignore(event):
    pass


async def evolve_job(job, folder, settings=None, budget=None, listen=ignore):
    """Run or resume the job in `folder`, and give a Reader of the result."""
    with Journal(folder) as journal:
        await Loop(job, journal, settings or Settings(), budget or Budget(), listen).run()
    return Reader.open(folder)


def run_job(job, folder, settings=None, budget=None, listen=ignore):
    return asyncio.run(evolve_job(job, folder, settings, budget, listen))


@contextmanager
def lent_context(folder, *, settings=None, budget=None, path="test/1/0", listen=ignore):
    """A context at generation 1. Lending it again on the same folder is a resume."""
    budget = budget or Budget()
    with Journal(folder) as journal:
        replay = Replay(journal, settings or Settings(), budget, listen, 0)
        yield RunContext(replay, Quota.of(budget, Usage()), RunHistory(journal, journal.discoveries(), 0), 1, path)


def record(folder):
    """All that rule 5 promises to repeat: everything but measured time."""
    tables = {
        "candidates": "id, track, generation, operator, parents_json, prompt_id, values_json",
        "attempts": "generation, track, slot, status, candidate_id, operator, cause",
        "generations": "generation, track, best_fitness, mean_fitness, holdout_fitness, best_id, population_json",
        "trials": "candidate_id, opponent, repeat, status",
        "replies": "key, text",
    }
    with Reader.open(folder) as reader:
        rows = {
            name: sorted(reader.query(f"SELECT {columns} FROM {name}"), key=repr) for name, columns in tables.items()
        }
        conclusion = reader.conclusion()
        return rows | {"stop": reader.meta("stop_reason"), "best": conclusion.best, "verdict": conclusion.verdict}
