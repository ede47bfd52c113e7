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
from coevolve.api.files.text import read_bytes
from coevolve.api.files.yaml import read_yaml
from coevolve.api.importing import openevolve, shinka
from coevolve.api.importing.translation import Translation
from coevolve.api.kinds.external import ExternalTask
from coevolve.api.task_file import FILE_NAME
from coevolve.core.errors import InputError
from coevolve.programs.external.readings import SCORE
from coevolve.programs.function.problem import parse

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
    warnings: list[str]


def import_folder(
    folder: Path, config: Path | None = None, *, program: Path | None = None, evaluator: Path | None = None
) -> Imported:
    """`program` and `evaluator` name files that do not have the tool's usual names."""
    protocol, seed, script = _recognise(folder, _inside(folder, program), _inside(folder, evaluator))
    if os.path.lexists(target := folder / FILE_NAME):
        raise InputError(f"{target} exists. Nothing was written. Remove it to import again.")
    config, settings = _settings(folder, protocol, config)
    translation = Translation(settings, str(config))
    (openevolve if protocol == "openevolve" else shinka).translate(translation)
    files = _files(folder, besides={seed, script, config.name if config else ""})
    task = {"protocol": protocol, "program": seed, "evaluator": script, "files": files, **translation.task}
    try:
        ExternalTask(**task)
    except InputError as error:
        raise InputError(f"{config} has a setting that cannot be used: {error}") from None
    unmapped, warnings = list(translation.theirs), translation.warnings
    if protocol == "openevolve" and SCORE.encode() not in read_bytes(folder / script):
        warnings.append(
            f"{script} never names {SCORE}. Without one the search raises the mean of all its metrics, which is wrong "
            "if lower is better for one of them."
        )
    try:
        target.write_text(_text({"kind": "external", **task}, TOOLS[protocol], unmapped), encoding="utf-8")
    except OSError as error:
        raise InputError(f"{target} cannot be written: {error.strerror}. Copy the folder elsewhere.") from None
    return Imported(target, TOOLS[protocol], translation.mapped, unmapped, files, "models" in task, warnings)


def _inside(folder: Path, given: Path | None) -> str | None:
    """The file's name within the folder. It may be given from there, or from the working folder."""
    if given is None:
        return None
    for path in (folder / given, given):
        if path.is_file() and path.resolve().is_relative_to(folder.resolve()):
            return path.resolve().relative_to(folder.resolve()).as_posix()
    raise InputError(f"{given} is not a file inside {folder}. Check the name, or copy the file there.")


def _recognise(folder: Path, program: str | None, evaluator: str | None) -> tuple[str, str, str]:
    """The protocol, and the names of the program and the evaluator."""
    protocols = list(LAYOUTS)
    if evaluator:  # Only ShinkaEvolve's evaluator is a script, which is told where to write.
        protocols = ["shinka" if b"results_dir" in read_bytes(folder / evaluator) else "openevolve"]
    for protocol in protocols:
        stem, usual = LAYOUTS[protocol]
        found = sorted(folder.glob(f"{stem}.*"), key=lambda path: (path.suffix in (".h", ".hpp", ".o"), path.name))
        if (program or found) and (folder / (evaluator or usual)).is_file():
            return protocol, program or found[0].name, evaluator or usual
    raise InputError(
        f"{folder} is not a task of OpenEvolve (initial_program.* and evaluator.py) or of ShinkaEvolve (initial.* and "
        "evaluate.py). Name the folder that holds those files, or name yours with --program and --evaluator."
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
