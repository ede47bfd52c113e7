"""What the installed coevolve offers to programs, observed from outside as sets of lines.

Each observer takes an empty folder. None names an internal module, so that those can move freely.
"""

import enum
import importlib
import inspect
import json
import os
import shutil
import socket
from collections.abc import Mapping
from contextlib import contextmanager
from functools import cached_property
from http.client import HTTPConnection
from importlib.metadata import entry_points
from pathlib import Path
from typing import get_args, get_type_hints
from unittest import mock

import jinja2
import typer.main
from typer.testing import CliRunner

import coevolve
import coevolve.memory
from tests.release.runs import KINDS, STORED, stand_in, task_folder
from tests.support.chat_server import Fail, chat_server
from tests.support.command import start, wait_until
from tests.support.lean import LEAN
from tests.support.paths import ROOT
from tests.support.scripted import verdict

PROTOCOLS = ("__init__", "__enter__", "__exit__", "__getitem__", "__iter__", "__len__")
NOT_OURS = ("pydantic", "builtins", "enum")


def python_names(folder):
    """Both `__all__`, with the members of each class and the parameters of all that can be called."""
    for module in (coevolve, coevolve.memory):
        for name in module.__all__:
            path, value = f"{module.__name__}.{name}", getattr(module, name)
            yield path
            yield from _class(path, value) if inspect.isclass(value) else _parameters(path, value)


def _class(path, cls):
    if issubclass(cls, enum.Enum):
        yield from (f"{path}.{name} = {member.value!r}" for name, member in cls.__members__.items())
        return
    yield from (f"{path}.{name}" for name in getattr(cls, "model_fields", ()))
    for base in cls.__mro__:
        if base.__module__.partition(".")[0] in NOT_OURS:
            continue
        for name in {*vars(base), *inspect.get_annotations(base)}:
            if name in PROTOCOLS or not name.startswith(("_", "model_")):
                yield f"{path}.{name}"
                if inspect.isroutine(member := getattr(cls, name, None)) and not isinstance(member, cached_property):
                    yield from _parameters(f"{path}.{name}", member)


def _parameters(path, function):
    yield f"{path}() is {'async' if inspect.iscoroutinefunction(function) else 'plain'}"
    for position, each in enumerate(inspect.signature(function).parameters.values()):
        if each.name == "self":
            continue
        if each.kind in (each.VAR_POSITIONAL, each.VAR_KEYWORD):
            yield f"{path}() takes {each.kind.description}"
            continue
        if each.kind != each.KEYWORD_ONLY:
            yield f"{path}() takes {each.name} at {position}"
        if each.kind != each.POSITIONAL_ONLY:
            yield f"{path}() takes {each.name}="
        if each.default is each.empty:
            yield f"{path}() needs {each.name}"


def results(folder):
    """The fields of a result, and of what it holds."""
    for kind in ("program", "tune"):
        result = coevolve.EvolutionResult(shutil.copytree(ROOT / "tests/fixtures/format_1" / kind, folder / kind))
        for name, value in vars(result).items():
            if not name.startswith("_"):
                yield from _paths(f"result.{name}", value, depth=1)


def _paths(path, value, depth):
    """The path, and those of the keys and attributes below it. The items of a list share one path."""
    yield path
    if isinstance(value, list | tuple) and not hasattr(value, "_fields"):
        for item in value:
            yield from (each for each in _paths(f"{path}[]", item, depth) if each != f"{path}[]")
    elif depth:
        for name, member in _members(value).items():
            if not callable(member):
                yield from _paths(f"{path}.{name}", member, depth - 1)


def _members(value):
    if type(value).__module__.startswith("coevolve") and not isinstance(value, enum.Enum):
        names = dir(value)
        return {name: getattr(value, name) for name in names if not name.startswith("_")}
    return {name: each for name, each in value.items() if name} if isinstance(value, Mapping) else {}


def _app():
    [script] = entry_points(group="console_scripts", name="coevolve")
    return importlib.import_module(script.module).app


def _printed(*arguments, status=0):
    done = CliRunner().invoke(_app(), list(map(str, arguments)), catch_exceptions=False)
    assert done.exit_code == status, done.output
    return json.loads(done.stdout.splitlines()[-1] if "--json" in arguments else done.stdout)


def commands(folder):
    """Commands, their arguments in order, their flags, and the words that each takes."""
    return _command("coevolve", typer.main.get_command(_app()))


def _command(path, command):
    yield f"{path}: exists"
    arguments = [each for each in command.params if each.param_type_name == "argument"]
    for each in command.params:
        names = [f"argument {arguments.index(each)}"] if each in arguments else [*each.opts, *each.secondary_opts]
        for name in names:
            yield f"{path}: takes {name}{' alone' if getattr(each, 'is_flag', False) else ''}"
            yield from (f"{path}: takes {name} {choice}" for choice in _choices(command, each))
        if each.required:
            yield f"{path}: needs {names[0]}"
    for name, below in getattr(command, "commands", {}).items():
        yield from _command(f"{path} {name}", below)


def _choices(command, parameter):
    hint = get_type_hints(command.callback).get(parameter.name) if command.callback else None
    return [word.value for each in (hint, *get_args(hint)) if isinstance(each, enum.EnumType) for word in each]


def task_keys(folder):
    """The keys of each kind of task, and the words that they take."""
    schema = _printed("schema")
    for branch in schema["allOf"]:
        yield from _keys(branch["if"]["properties"]["kind"]["const"], branch["then"], schema["$defs"], ())


def _keys(path, node, definitions, within):
    if not isinstance(node, dict):
        return
    if (name := node.get("$ref", "").rpartition("/")[2]) and name not in within:
        yield from _keys(path, definitions[name], definitions, (*within, name))
    yield from (f"{path} = {word}" for word in node.get("enum", [node["const"]] if "const" in node else []))
    yield from (f"{path} needs {key}" for key in node.get("required", ()))
    for key, below in node.get("properties", {}).items():
        yield f"{path} takes {key}"
        yield from _keys(f"{path}.{key}", below, definitions, within)
    for below in (*node.get("anyOf", ()), *node.get("oneOf", ()), node.get("items")):
        yield from _keys(path, below, definitions, within)
    yield from _keys(f"{path}.*", node.get("additionalProperties"), definitions, within)


def routes(folder):
    """What the live view answers."""
    run = shutil.copytree(ROOT / "tests/fixtures/format_1/tune", folder / "run")
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]

    def status(route):
        connection = HTTPConnection("127.0.0.1", port)
        try:
            connection.request("GET", route)
            return connection.getresponse().status
        except ConnectionError:
            return None
        finally:
            connection.close()

    with start("view", run, "--port", port, env={"BROWSER": "true"}) as view:
        try:
            return [f"GET {route}: {wait_until(lambda route=route: status(route))}" for route in ("/", "/version")]
        finally:
            view.kill()


@contextmanager
def _template_values():
    """Collects what each of the user's templates is given. One that is included gets its includer's values."""
    seen, render = set(), jinja2.Template.render

    def watched(template, *arguments, **keywords):
        if template.name and (STORED / "templates" / template.name).exists():
            for name, value in dict(*arguments, **keywords).items():
                seen.update(_paths(f"{template.name}: {name}", value, depth=3))
        return render(template, *arguments, **keywords)

    with mock.patch.object(jinja2.Template, "render", watched):
        yield seen


def _roundabout(call):
    """Asked for a program, it delegates, then gives a reply that has to be repaired, and then answers."""
    if "Your part" in call.prompt:
        return "```python\ndef part(): ...\n```"
    detours = ['<subtask name="part">Write part().</subtask>', "No idea."] if call.system else []
    return detours[len(call.turns) // 2] if len(call.turns) // 2 < len(detours) else stand_in(call)


def runs(folder):
    """With the release's templates as the user's own: their values, the keys of `run --json`, and the files left."""
    with _template_values() as seen, chat_server(_roundabout) as server:
        for kind in KINDS:
            run = folder / kind
            summary = _printed("run", task_folder(kind, folder, server), "--out", run, "--json")
            seen.update(_paths(f"run {kind} --json: ", summary, depth=3))
            seen.update(f"run {kind} writes {path.relative_to(run)}" for path in run.glob("best/*"))
        server.script = [Fail(503)]
        stopped = _printed("run", folder / "external_task", "--out", folder / "stopped", "--json", status=3)
        seen.update(_paths("stopped run --json: ", stopped, depth=1))
    return seen


def _answer(config, case):
    return {"answer": "Yes.", "context": "It is so."}


def judge(folder):
    """The values of the judge's templates."""
    task = coevolve.TuneTask(
        pipeline=_answer,
        cases=[{"query": "Is it so?", "gold_answer": "Yes."}],
        holdout=0,
        components={"reply": {"parameters": {"short": {"type": "bool", "default": True}}}},
        objectives=["quality"],
        models={"judge": lambda messages: verdict() if len(messages) > 2 else "No idea."},
        templates=STORED / "templates",
    )
    with _template_values() as seen:
        coevolve.EvolutionEngine(max_generations=0).run(task, out=folder / "run")
    return seen


def lean(folder):
    """The values of the template that gives Lean's answer."""

    def proving(call):
        return "<lean>theorem t : 1 = 1 := rfl</lean>" if call.system and len(call.turns) == 1 else stand_in(call)

    changes = ["authoring.lean=true", "search.max_generations=1", "tracks.program.population=1"]
    path = {"PATH": f"{Path(LEAN).parent}:{os.environ['PATH']}"}
    with _template_values() as seen, chat_server(proving) as server, mock.patch.dict(os.environ, path):
        task = task_folder("external", folder, server)
        _printed("run", task, "--out", folder / "run", "--json", *(f"--set={each}" for each in changes))
    return {line for line in seen if line.startswith("lean_result")}


def memory(folder):
    """The keys that the memory's commands and `embedding` print, and the values of the memory's templates."""
    asked = {"add": ["Ana moved to Porto."], "ask": ["Where did Ana move?"], "forget": ["--before", "2999-01-01"]}
    for name, arguments in asked.items():
        printed = _printed("memory", name, *arguments, "--db", folder / "memory.db", "--json")
        yield from _paths(f"memory {name} --json: ", printed, depth=2)
    yield from _paths("embedding --json: ", _printed("embedding", "--json"), depth=2)

    def model(prompt):
        return "\n".join(f"1. lesson: Always back up the database before migration {n}." for n in range(1, 7))

    with _template_values() as seen, coevolve.memory.Memory(folder / "taught.db", models={"default": model}) as taught:
        taught.add([f"Migration {n} failed, and the database had no backup." for n in range(6)], experience=True)
        taught.ask("What comes before a migration?")
    yield from seen


OBSERVERS = {
    each.__name__: each for each in (python_names, results, commands, task_keys, routes, runs, judge, lean, memory)
}
