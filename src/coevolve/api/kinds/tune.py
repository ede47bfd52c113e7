"""A tuning task: a pipeline's settings and prompts evolve against fixed cases."""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial
from glob import glob
from hashlib import file_digest
from pathlib import Path
from typing import Annotated, Any, Literal, TypeAlias

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, PlainValidator

from coevolve.api.files.cases import read_cases
from coevolve.api.files.text import read_text
from coevolve.api.kinds.capabilities import DefaultEmbedder, ceilings, open_embedding
from coevolve.api.kinds.components import Components, Direction, Names
from coevolve.api.task import Resources, Task
from coevolve.authoring.templating import Templates
from coevolve.core.chat import identity_of
from coevolve.core.errors import InputError
from coevolve.core.identity import content_id
from coevolve.core.space import Space
from coevolve.core.trial import FREE
from coevolve.embeddings.evolution import EmbeddingRun
from coevolve.engine.job import Job
from coevolve.models.roles import typical_usage
from coevolve.tuning.baseline import Baseline
from coevolve.tuning.cases import DataCase, make_cases
from coevolve.tuning.executor import PipelineExecutor
from coevolve.tuning.fingerprint import fingerprint_of
from coevolve.tuning.goal import Objectives, usual_direction
from coevolve.tuning.invocation import Pipeline, takes_run
from coevolve.tuning.job import TuningJob
from coevolve.tuning.judge.component import refuse_own_judge
from coevolve.tuning.judge.judges import appoint
from coevolve.tuning.judge.rubric import Rubric, load_rubric
from coevolve.tuning.pipeline import Judging, PipelineScorer
from coevolve.tuning.reruns import split_without_cases
from coevolve.tuning.rewriter import Rewriter
from coevolve.tuning.source import SourceFunction
from coevolve.tuning.split import HOLDOUT, Split, split_cases

# For estimates: the tokens that a pipeline's one call reads and writes.
TYPICAL_READ, TYPICAL_WRITTEN = 800, 150


def _function(value: Any) -> Any:
    if callable(value) or (isinstance(value, str) and re.fullmatch(r".+\.py:[\w.]+", value)):
        return value
    raise ValueError(f"{value!r} names no function. Write FILE.py:FUNCTION, such as pipeline.py:answer")


def _cases(value: Any) -> Any:
    """An iterator is drawn out at once, so that the task can be run twice."""
    return list(value) if isinstance(value, Iterator) else value


Function: TypeAlias = Annotated[str | Callable[..., Any], PlainValidator(_function, json_schema_input_type=str)]
Cases: TypeAlias = Annotated[Any, PlainValidator(_cases, json_schema_input_type=str | list[dict[str, Any]])]


class BaselineSpec(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)

    name: str = "baseline"
    pipeline: Function | None = Field(None, description="Another pipeline. Left out, the task's own.")
    config: dict[str, Any] = Field({}, description="Nested values. Those left out are as in the start.")


def _baseline(value: Any) -> Any:
    return {"pipeline": value} if isinstance(value, str) or callable(value) else value


class TuningKeys(Task):
    """The keys of every task that tunes against cases."""

    description: str = Field("", description="What the pipeline is for. A model that rewrites a prompt reads it.")
    cases: Cases = Field(description="A file of cases, or the cases themselves.")
    holdout: float = Field(HOLDOUT, description="The share of the cases that is kept for the verdict.")
    split_seed: int | None = Field(None, description="The seed of the split. Left out, search.seed.")
    test: Cases = Field(None, description="More cases, scored only at the end. The verdict then rests on them.")
    constraints: Names = Field([], description="Inequalities between parameters, such as a.x + b.y <= 1.")
    evolve: Names | None = Field(None, description="The components or parameters that are free. Left out, all.")
    objectives: dict[str, Direction] | Names | None = Field(None, description="Metrics with their directions.")
    weights: dict[str, float] | Literal["equal"] | None = Field(None, description="Rank by a weighted mean.")
    scales: dict[str, float] = Field({}, description="What each weighted objective is divided by.")
    judge: Rubric | Path | None = Field(None, description="The judge's rubric, or a calibration's judge.json.")
    state: Path | None = Field(None, description="Where evolution_state.json is read from and saved to.")

    def _split(self, resources: Resources) -> Split:
        seed = resources.settings.seed if self.split_seed is None else self.split_seed
        test = () if self.test is None else _read(self.test, "test", resources.folder)
        cases, held = (
            _read(self.cases, "cases", resources.folder),
            resources.recorded.get("split", {}).get("holdout", ()),
        )
        split = split_cases(cases, seed=seed, holdout=self.holdout, test=test, held=held)
        parts = {"train": split.train, "holdout": split.holdout, "test": split.test}
        resources.recorded["split"] = {part: {case.id: case.name for case in cases} for part, cases in parts.items()}
        return split

    def _goal(self, space: Space) -> Objectives:
        """With no objectives of its own, a task takes the metrics of the components that it frees."""
        stated: dict[str, str] = {}
        for metrics in (space.components[name].metrics for name in free_components(space)):
            stated |= metrics if isinstance(metrics, Mapping) else {name: usual_direction(name) for name in metrics}
        objectives = (stated or ["score"]) if self.objectives is None else self.objectives
        return Objectives.of(objectives, weights=self.weights, scales=self.scales)

    def _templates(self, resources: Resources) -> Templates:
        return Templates(self.templates and resources.folder / self.templates)

    def _judging(self, space: Space, resources: Resources) -> Judging:
        rubric, always = load_rubric(self.judge, resources.folder), bool(self.judge or self.models.judge)
        if always:
            refuse_own_judge(free_components(space))
        judge = partial(appoint, resources.roles.chat("judge"), rubric, self._templates(resources))
        return Judging(appoint=judge, always=always, dimensions=list(rubric.dimensions), free=free_components(space))

    def _rewriter(self, split: Split, resources: Resources) -> Rewriter | None:
        models = resources.roles.chat("prompt")
        if resources.searching and not models:
            return None
        return Rewriter(models, split.train, self._templates(resources), self.description)


class TuneTask(TuningKeys):
    """`pipeline` is called with a nested configuration, with a case if there are any, and with a `Run` if it takes one.

    It returns a number, a mapping of metrics, or an answer to judge. docs/tuning-tasks.md describes every key.
    """

    pipeline: Function = Field(description="The function to tune, as FILE.py:FUNCTION.")
    cases: Cases = Field(None, description="A file of cases, or the cases. Left out, the pipeline takes only config.")
    components: Components = Field(description="The parameters, in named groups.")
    baseline: Annotated[
        BaselineSpec | None, BeforeValidator(_baseline, json_schema_input_type=BaselineSpec | str | None)
    ] = Field(None, description="Another pipeline or configuration to compare the champion with.")
    files: Names = Field([], description="Patterns of the data that the pipeline reads. A change scores again.")
    timeout: float | None = Field(None, gt=0, allow_inf_nan=False, description="Seconds for one call of the pipeline.")
    processes: bool | None = Field(None, description="Run the pipeline in worker processes. Left out, where it can.")

    async def _build(self, resources: Resources) -> Job:
        split = self._no_cases(resources) if self.cases is None else self._split(resources)
        components = {name: spec.component() for name, spec in self.components.items()}
        if embedding := await open_embedding(components, self.state, resources):
            components = embedding.bind(components)
        limits = ceilings(components, embedding, resources)
        space = Space(components, constraints=self.constraints, evolve=self.evolve, ceilings=limits)
        goal = self._goal(space)
        scorer = partial(self._scorer, goal, self._judging(space, resources), embedding, resources)
        baseline = None
        if rival := self.baseline:
            other = scorer(rival.pipeline, ("baseline",)) if rival.pipeline else None
            baseline = Baseline(name=rival.name, scorer=other, config=rival.config)
        return TuningJob(
            space=space,
            split=split,
            scorer=scorer(self.pipeline, ("pipeline",), prompts=space.prompts),
            goal=goal,
            settings=resources.settings,
            budget=resources.budget,
            seeds=resources.seeds,
            baseline=baseline,
            rewriter=self._rewriter(split, resources),
            files=embedding.finish if embedding else None,
            facts=embedding.facts if embedding else None,
        )

    def _no_cases(self, resources: Resources) -> Split:
        if self.test is not None:
            raise InputError("The task has test cases, but no cases to tune on. Add cases.", key=("test",))
        return split_without_cases(resources.budget.trials)

    def _scorer(
        self,
        goal: Objectives,
        judging: Judging,
        embedding: EmbeddingRun | None,
        resources: Resources,
        given: str | Callable[..., Any],
        key: tuple[str, ...],
        *,
        prompts: Sequence[str] = (),
    ) -> PipelineScorer:
        target = _source(given, key, resources) if isinstance(given, str) else given
        takes_case = self.cases is not None
        if isinstance(target, SourceFunction):
            code, has_run = target.fingerprint, target.seems_to_take_run(takes_case=takes_case)
        else:
            code, has_run = fingerprint_of(target), takes_run(target, takes_case=takes_case)
        fingerprint = {"pipeline": code, "files": _digest(self.files, resources.folder)}
        asked = resources.roles.chat("answer") if has_run else ()
        if asked:
            fingerprint["answer model"] = content_id(sorted(map(identity_of, asked)))
        if embedding:
            fingerprint["embedding model"] = embedding.fingerprint
        pipeline = Pipeline(target, embedding.embedder_for if embedding else DefaultEmbedder(), takes_case)
        executor = PipelineExecutor(
            pipeline,
            resources.roles,
            resources.workers,
            processes=self.processes,
            remote=resources.remote,
            timeout=self.timeout,
            capped=resources.budget.caps_calls,
        )
        return PipelineScorer(
            executor,
            fingerprint=fingerprint,
            goal=goal,
            judging=judging,
            seed=resources.settings.seed,
            budget=resources.budget,
            asking=typical_usage(asked[0], read=TYPICAL_READ, written=TYPICAL_WRITTEN) if asked else FREE,
            prompts=prompts,
        )


def free_components(space: Space) -> list[str]:
    return list(dict.fromkeys(name.partition(".")[0] for name in space.free))


def _read(given: Any, key: str, folder: Path) -> list[DataCase]:
    try:
        records = read_cases(folder / given if isinstance(given, str | Path) else given)
    except InputError as error:
        raise InputError(str(error), key=error.key or (key,)) from None
    return make_cases(records, key=key)


def _source(given: str, key: tuple[str, ...], resources: Resources) -> SourceFunction:
    file, _, name = given.rpartition(":")
    if not (resources.folder / file).is_file():
        raise InputError(f"{key[0]} names {file}, but there is no such file in {resources.folder}.", key=key)
    source = SourceFunction(
        Path(file), name, read_text(resources.folder / file), resources.folder, key, resources.remote
    )
    source.check()
    resources.cleanup.enter_context(source.contained())
    return source


def _digest(patterns: Sequence[str], folder: Path) -> str:
    digests = {}
    for place, pattern in enumerate(patterns):
        names = [name for name in glob(pattern, root_dir=folder, recursive=True) if (folder / name).is_file()]
        if not names:
            raise InputError(
                f"files lists {pattern}, which matches no file in {folder}. Correct it.", key=("files", place)
            )
        for name in names:
            with (folder / name).open("rb") as file:
                digests[name] = file_digest(file, "blake2b").hexdigest()
    return content_id(digests)
