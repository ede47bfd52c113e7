"""Recognising a folder, and writing its task file."""

import io
import os
from dataclasses import dataclass
from glob import escape
from pathlib import Path
from typing import Any

from ruamel.yaml import YAML
from ruamel.yaml.scalarstring import walk_tree

from coevolve.api.files.program_sources import FILES_BYTES, read_source
from coevolve.api.files.yaml import read_yaml
from coevolve.api.importing import openevolve, shinka
from coevolve.api.importing.translation import Translation
from coevolve.api.kinds.external import ExternalTask
from coevolve.api.task_file import FILE_NAME
from coevolve.arena.problem import parse
from coevolve.core.errors import InputError

TOOLS = {"openevolve": "OpenEvolve", "shinka": "ShinkaEvolve"}
LAYOUTS = {"openevolve": ("initial_program", "evaluator.py"), "shinka": ("initial", "evaluate.py")}
NOT_FOR_PROGRAMS = ("openevolve_output", "results", "runs", "__pycache__", "venv", "README", "coevolve.y")


@dataclass(frozen=True)
class Imported:
    """`mapped` pairs each setting with the key that it became."""

    path: Path
    tool: str
    mapped: list[tuple[str, str]]
    unmapped: list[str]
    files: list[str]
    has_model: bool


def import_folder(folder: Path, config: Path | None = None) -> Imported:
    protocol, program = _recognise(folder)
    if os.path.lexists(target := folder / FILE_NAME):
        raise InputError(f"{target} exists. Nothing was written. Remove it to import again.")
    config, settings = _settings(folder, protocol, config)
    translation = Translation(settings, str(config))
    (openevolve if protocol == "openevolve" else shinka).translate(translation)
    evaluator = LAYOUTS[protocol][1]
    files = _files(folder, besides={program, evaluator, config.name if config else ""})
    task = {"protocol": protocol, "program": program, "evaluator": evaluator, "files": files, **translation.task}
    try:
        ExternalTask(**task)
    except InputError as error:
        raise InputError(f"{config} has a setting that cannot be used: {error}") from None
    unmapped = list(translation.theirs)
    try:
        target.write_text(_text({"kind": "external", **task}, TOOLS[protocol], unmapped), encoding="utf-8")
    except OSError as error:
        raise InputError(f"{target} cannot be written: {error.strerror}. Copy the folder elsewhere.") from None
    return Imported(target, TOOLS[protocol], translation.mapped, unmapped, files, "models" in task)


def _recognise(folder: Path) -> tuple[str, str]:
    for protocol, (stem, evaluator) in LAYOUTS.items():
        programs = sorted(folder.glob(f"{stem}.*"), key=lambda path: (path.suffix in (".h", ".hpp", ".o"), path.name))
        if programs and (folder / evaluator).is_file():
            return protocol, programs[0].name
    raise InputError(
        f"{folder} is not a task of OpenEvolve (initial_program.* and evaluator.py) or of ShinkaEvolve (initial.* and "
        "evaluate.py). Name the folder that holds those files."
    )


def _settings(folder: Path, protocol: str, given: Path | None) -> tuple[Path | None, dict[str, Any]]:
    """The first file that holds any. A folder with none is imported with the defaults."""
    patterns = ("config.y*ml", "config*.y*ml") if protocol == "openevolve" else ("*.y*ml", "run*.py")
    for path in [given] if given else [path for pattern in patterns for path in sorted(folder.glob(pattern))]:
        if path.suffix == ".py":
            data: Any = shinka.settings_in(parse(read_source(path.parent, path.name, "config").text))
        else:
            data = read_yaml(path).data or {}
        if not isinstance(data, dict) and (given or protocol == "openevolve"):
            raise InputError(f"{path} holds no settings by name. Name the right file with --config.")
        if given or protocol == "openevolve" or (isinstance(data, dict) and data.keys() & shinka.SECTIONS.values()):
            return path, data
    return None, {}


def _files(folder: Path, besides: set[str]) -> list[str]:
    """What an evaluator may need. Hidden files and settings are left out, since they may hold keys."""

    def size(path: Path) -> int:
        return sum(each.stat().st_size for each in (path, *path.rglob("*")) if each.is_file())

    def is_settings(path: Path) -> bool:
        return path.suffix in (".yaml", ".yml", ".env") and path.name.startswith(("config", "shinka", "secret"))

    paths = [path for path in folder.iterdir() if path.name not in besides and not is_settings(path)]
    sizes = {path.name: size(path) for path in paths if not path.name.startswith((".", *NOT_FOR_PROGRAMS))}
    kept, total = [], 0
    for name in sorted(sizes, key=sizes.__getitem__):
        if 0 < (total := total + sizes[name]) <= FILES_BYTES:
            kept.append(escape(name))
    return sorted(kept)


def _text(task: dict[str, Any], tool: str, unmapped: list[str]) -> str:
    stream, writer = io.StringIO(), YAML()
    walk_tree(task)  # Texts of several lines become blocks.
    writer.dump(task, stream)
    left_out = "".join(f"#   {' '.join(name.split())}\n" for name in unmapped)
    return f"# Imported from {tool}.\n{stream.getvalue()}" + f"\n# Settings that were not mapped:\n{left_out}" * bool(
        unmapped
    )
