"""`coevolve doctor`."""

import os
import platform
import shutil
from collections.abc import Iterator
from importlib.util import find_spec
from pathlib import Path
from typing import Annotated

import typer

from coevolve import __version__
from coevolve.cli.output import exit_status, say
from coevolve.core.errors import CoevolveError, InputError

EXTRAS = {
    "retrieval": ("Stemmer", "onnxruntime", "tokenizers", "huggingface_hub"),
    "memory": ("nltk", "spacy", "lemminflect"),
    "dask": ("distributed",),
    "bedrock": ("boto3",),
    "vertex": ("google", "google.auth"),
}
USUAL_PROVIDERS = ("anthropic", "openai")
PROGRAMS = {
    "lean": ("for tasks that consult Lean", "conda install -c conda-forge lean4"),
    "llama-server": ("to serve a model on this machine", "conda install -c conda-forge llama.cpp"),
    "cc": ("for imported tasks in C", "apt install gcc"),
}


def doctor(
    folder: Annotated[
        Path | None,
        typer.Argument(metavar="[DIR]", help="A task, each of whose models gets one tiny call."),
    ] = None,
) -> None:
    """Show the isolation level, models and optional parts, and how to get what is missing."""
    from coevolve.workers.local import cores

    say(f"coevolve {__version__}, Python {platform.python_version()}, {platform.system()}, {cores()} cores", "heading")
    for present, name, note in (*_isolation(), *_models(), *_extras(), *_resources(), *_programs()):
        say(f"{'ok' if present else 'missing':8}{name:22}{note}", "" if present else "warning")
    if folder:
        _call_models(folder)
    else:
        say("To try each model of a task with one tiny call: coevolve doctor DIR")


def _call_models(folder: Path) -> None:
    from coevolve.api.model_calls import call_each_model
    from coevolve.core.blocking import wait_for

    outcomes = wait_for(call_each_model(folder))
    say(f"The models of {folder.resolve()}" if outcomes else f"{folder.resolve()} names no model.", "heading")
    for outcome in outcomes:
        failed = isinstance(outcome, CoevolveError)
        say(f"{'failed' if failed else 'ok':8}{outcome}", "warning" if failed else "")
    if errors := [outcome for outcome in outcomes if isinstance(outcome, CoevolveError)]:
        raise typer.Exit(min(map(exit_status, errors)))


def _isolation() -> Iterator[tuple[bool, str, str]]:
    from coevolve.sandbox.pool import isolation_here

    isolation = isolation_here()
    yield isolation.level == "full", f"isolation: {isolation.level}", isolation.description


def _models() -> Iterator[tuple[bool, str, str]]:
    from coevolve.models.providers import PROVIDERS

    for name, provider in PROVIDERS.items():
        if (variable := provider.key_variable) and os.environ.get(variable):
            yield True, variable, f"for {name}:MODEL"
        elif variable and name in USUAL_PROVIDERS:
            yield False, variable, f"Set it to use {name}:MODEL. A local server needs no key."


def _extras() -> Iterator[tuple[bool, str, str]]:
    for extra, modules in EXTRAS.items():
        present = all(find_spec(module) for module in modules)
        yield present, f"extra: {extra}", "" if present else f'In coevolve\'s folder: pip install ".[{extra}]"'


def _resources() -> Iterator[tuple[bool, str, str]]:
    if not all(find_spec(module) for module in EXTRAS["memory"]):
        return
    from coevolve.memory.language.parsing import pipeline
    from coevolve.memory.language.wordnet import wordnet

    for name, load in (("WordNet", wordnet), ("spaCy's English", pipeline)):
        try:
            load()
        except InputError as error:
            yield False, name, str(error)
        else:
            yield True, name, "for the memory"


def _programs() -> Iterator[tuple[bool, str, str]]:
    for name, (purpose, command) in PROGRAMS.items():
        path = shutil.which(name)
        yield path is not None, name, path or f"Optional, {purpose}: {command}"
