"""From an external task to its job."""

import os
from collections.abc import Sequence
from pathlib import Path

from coevolve.api.files.program_sources import declared_files, neighbours, read_source
from coevolve.api.kinds.external import ExternalTask
from coevolve.api.kinds.operators import require_full_isolation, slots_of, uses_model
from coevolve.api.task import Workshop
from coevolve.arena.briefs import Statement
from coevolve.arena.external.evaluator import Evaluator
from coevolve.arena.external.job import ExternalJob
from coevolve.arena.external.track import ExternalTrack
from coevolve.arena.layout import Layout
from coevolve.arena.problem import PROGRAM
from coevolve.arena.writers.cast import cast
from coevolve.authoring.brief import Draft
from coevolve.authoring.fault import Unusable
from coevolve.authoring.markers import regions
from coevolve.core.candidate import Candidate
from coevolve.core.errors import InputError
from coevolve.core.execution import Limits

# Where a fence's word is not the file's suffix.
LANGUAGES = {"py": "python", "h": "c", "cc": "cpp", "cu": "cuda", "jl": "julia", "js": "javascript", "rs": "rust"}
PROCESSES, OUTPUT_KB = 256, 16_384


def build(task: ExternalTask, workshop: Workshop) -> ExternalJob:
    folder, settings = workshop.folder, workshop.settings
    names = [_inside(name, "program") for name in ([task.program] if isinstance(task.program, str) else task.program)]
    if not names or len(set(names)) < len(names):
        raise InputError("program lists no file, or one of them twice. Name each file once.", key=["program"])
    sources = {name: read_source(folder, name, "program", python=name.endswith(".py")).text for name in names}
    script = _inside(task.evaluator, "evaluator")
    code = read_source(folder, script, "evaluator").text
    suffix = Path(names[0]).suffix.removeprefix(".").lower()
    layout = Layout(task.language or LANGUAGES.get(suffix, suffix or "text"), tuple(names) if names[1:] else ())
    slots = slots_of(task.tracks.program, PROGRAM, workshop, settings.population_size)
    if slots.model and not task.allow_weak_isolation:
        require_full_isolation(workshop)
    modules = {name: content for name, content in neighbours(code, folder).items() if name.endswith(".py")}
    texts = {name: text.encode() for name, text in (sources | {script: code}).items()}
    evaluator = Evaluator(
        sandbox=workshop.sandbox,
        protocol=task.protocol,
        script=script,
        names=names,
        layout=layout,
        files=modules | declared_files(folder, task.files, ()) | texts,
        limits=Limits(**task.limits.model_dump(), processes=PROCESSES, output_kb=OUTPUT_KB),
        tools=[os.path.expanduser(path) for path in task.tools],
        cascade=task.cascade,
        arguments=task.arguments,
        gated=bool(slots.model),
    )
    statement = Statement(
        description=task.description,
        function="",
        signature="",
        goal="score",
        seconds=task.limits.seconds,
        memory_mb=task.limits.memory_mb,
        layout=layout,
    )
    writers = cast(
        statement,
        roles=workshop.roles,
        settings=settings,
        sandbox=workshop.sandbox,
        seed_prompt=read_source(folder, task.prompt, "prompt", python=False).text if task.prompt else None,
        prompt_models=uses_model(task.tracks.prompt, "prompt", workshop),
        program_models=bool(slots.model),
        evaluator_models=False,
        templates=folder / task.templates if task.templates else None,
        options=task.authoring,
        prompt_population=task.tracks.prompt.population,
    )
    seeds = _seeds(Draft(sources, layout.language), layout, [seed.get("text") for seed in workshop.seeds])
    return ExternalJob(ExternalTrack(evaluator, seeds, statement, writers, slots, settings), task.reruns)


def _inside(name: str, key: str) -> str:
    path = Path(name)
    if path.is_absolute() or ".." in path.parts or "\n" in name:
        raise InputError(f"{key} has {name!r}, which is not a file inside the task's folder. Copy it there.", key=[key])
    return path.as_posix()


def _seeds(start: Draft, layout: Layout, others: Sequence[object]) -> list[Candidate]:
    for name, text in start.files.items():
        try:
            regions(text)
        except Unusable as error:
            raise InputError(f"{name}: {error}", key=["program"]) from None
    if not all(isinstance(other, str) for other in others):
        raise InputError("The seeds of this task are programs of an earlier run, each with its source as text.")
    try:
        texts = [layout.text(start), *map(str, others)]
        return list(dict.fromkeys(Candidate.of_text(PROGRAM, text, layout.draft(text).normalised) for text in texts))
    except Unusable as error:
        raise InputError(f"A seed cannot be used. {error}") from None
