"""`coevolve doctor`."""

import os
import platform
import shutil
from collections.abc import Iterator
from importlib.util import find_spec

from coevolve import __version__
from coevolve.cli.output import say
from coevolve.core.errors import InputError

EXTRAS = {
    "retrieval": ("Stemmer", "onnxruntime", "tokenizers", "huggingface_hub"),
    "memory": ("nltk", "spacy", "lemminflect"),
    "dask": ("distributed",),
}
KEYS = {"ANTHROPIC_API_KEY": "anthropic:MODEL", "OPENAI_API_KEY": "openai:MODEL"}
PROGRAMS = {
    "lean": ("for tasks that consult Lean", "conda install -c conda-forge lean4"),
    "llama-server": ("to serve a model on this machine", "conda install -c conda-forge llama.cpp"),
    "cc": ("for imported tasks in C", "apt install gcc"),
}


def doctor() -> None:
    """Show the isolation level, models and optional parts, and how to get what is missing."""
    from coevolve.workers.local import cores

    say(f"coevolve {__version__}, Python {platform.python_version()}, {platform.system()}, {cores()} cores", "heading")
    for present, name, note in (*_isolation(), *_models(), *_extras(), *_resources(), *_programs()):
        say(f"{'ok' if present else 'missing':8}{name:20}{note}", "" if present else "warning")


def _isolation() -> Iterator[tuple[bool, str, str]]:
    from coevolve.sandbox.pool import isolation_here

    isolation = isolation_here()
    yield isolation.level == "full", f"isolation: {isolation.level}", isolation.description


def _models() -> Iterator[tuple[bool, str, str]]:
    for variable, models in KEYS.items():
        present = bool(os.environ.get(variable))
        yield present, variable, f"for {models}" if present else f"Set it to use {models}. A local server needs no key."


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
