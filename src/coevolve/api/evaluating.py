"""`coevolve eval`, and the same from Python: configurations as users give them, scored outside any run."""

import json
import os
import tempfile
from collections.abc import Mapping
from contextlib import chdir
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, TypeAlias

from coevolve.api.assembly import RunRequest, assembled
from coevolve.api.configs import FORMAT, load_candidate_configs
from coevolve.api.files.text import read_text
from coevolve.api.kinds.calibrate import CalibrateTask
from coevolve.api.kinds.tune import TuningKeys
from coevolve.api.result import EvolutionResult
from coevolve.core.errors import InputError
from coevolve.core.usage import Usage
from coevolve.engine.budget import Quota
from coevolve.engine.context import RunContext, RunHistory
from coevolve.engine.replay import Replay
from coevolve.store.journal import Journal
from coevolve.store.reader import Reader
from coevolve.tuning.evaluating import Evaluation
from coevolve.tuning.job import TuningJob

ConfigSource: TypeAlias = Mapping[str, Any] | EvolutionResult | str | os.PathLike[str]
FORMS = 'Give a run folder, or JSON such as {"retrieval": {"top_k": 5}}, in a file or as it is.'


@dataclass(frozen=True)
class Given:
    """A configuration, and what messages call it. `trained_on` are the ids of the cases that chose a run's best."""

    name: str
    config: Mapping[str, Any]
    trained_on: frozenset[str] = frozenset()


async def evaluation_of(request: RunRequest, config: ConfigSource, against: ConfigSource | None) -> Evaluation:
    if not isinstance(request.task, TuningKeys | CalibrateTask):
        raise InputError("eval scores configurations, so it takes a task of the kind tune, memory or calibrate.")
    sides = [_given(config, "The configuration"), *([] if against is None else [_given(against, "the other")])]
    with (
        chdir(Path.cwd()),
        request.source.locating(),
        tempfile.TemporaryDirectory() as scratch,
        Journal(Path(scratch)) as journal,
    ):
        async with assembled(request, journal, None, searching=False) as (job, resources):
            assert isinstance(job, TuningJob)
            replay = Replay(journal, resources.settings, resources.budget, lambda event: None, -1)
            context = RunContext(replay, Quota.of(resources.budget, Usage()), RunHistory(journal, {}, -1), 0, "eval")
            evaluation = await job.evaluate([(side.name, side.config) for side in sides], context)
            split = resources.recorded.get("split", {"train": (), "holdout": ()})
            for side in sides:
                if seen := len(side.trained_on & {*split["train"], *split["holdout"]}):
                    flattery = (
                        f"{side.name} was tuned on {seen} of these cases, which flatter it. Fresh cases would not."
                    )
                    context.warn(f"trained {side.name}", flattery)
            return replace(evaluation, warnings=list(journal.warnings().values()), usage=replay.usage)


def _given(source: ConfigSource, name: str) -> Given:
    if isinstance(source, Mapping):
        return Given(name, source)
    if isinstance(source, EvolutionResult):
        return _best_of(source, str(source.folder))
    if not isinstance(source, str | os.PathLike):
        raise InputError(f"{name} is a {type(source).__name__}. {FORMS}")
    if isinstance(source, str) and source.lstrip().startswith("{"):
        return Given(name, _parsed(source, name))
    path = Path(source)
    if not os.path.exists(path):
        raise InputError(f"{path} does not exist. {FORMS}")
    if path.name == "run.db" or (path.is_dir() and not (path / "config.json").is_file()) or (path / "run.db").is_file():
        return _best_of(EvolutionResult(path), str(path))
    file = path / "config.json" if path.is_dir() else path
    document = _parsed(read_text(file), str(file))
    return Given(str(path), load_candidate_configs(file)[0] if document.get("format") == FORMAT else document)


def _best_of(result: EvolutionResult, name: str) -> Given:
    if result.best_config is None or result.best_config.track != "config":
        raise InputError(f"The run in {name} has no best configuration. Give a run of a tuning task that found one.")
    with Reader.open(result.folder) as reader:
        return Given(name, result.best_config, frozenset(reader.split().get("train", ())))


def _parsed(text: str, name: str) -> dict[str, Any]:
    try:
        document = json.loads(text)
    except (ValueError, RecursionError) as error:
        raise InputError(f"{name} is not JSON: {error}. {FORMS}") from None
    if not isinstance(document, dict):
        raise InputError(f"{name} holds no JSON object. {FORMS}")
    return document
