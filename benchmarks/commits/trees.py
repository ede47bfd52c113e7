"""A row as a repository whose working tree has the commit's source, and a check of the tests that are exported."""

import ast
import re
import subprocess
from pathlib import Path

from coevolve.core.execution import Command
from coevolve.programs.repository.changes import definitions
from coevolve.programs.repository.project import Project
from coevolve.sandbox.pool import run_here


def parent_of(row: dict, repos: Path, folder: Path, python: Path) -> Project:
    clone = repos / row["repo"].replace("/", "+") / "repo"
    if not clone.is_dir():
        raise SystemExit(f"{clone} is missing. Clone {row['repo']} there.")
    subprocess.run(["git", "clone", "--quiet", "--shared", "--no-checkout", clone, folder], check=True)
    subprocess.run(["git", "-C", folder, "checkout", "--quiet", "--detach", f"{row['commit']}^"], check=True)
    return Project.open(folder, python)


def lay_commit_over(parent: Project, commit: str) -> None:
    after = parent.at(commit)
    for path in set(parent.layout.sources) - set(after.files):
        (parent.root / path).unlink()
    for path in after.layout.sources:
        (parent.root / path).parent.mkdir(parents=True, exist_ok=True)
        (parent.root / path).write_bytes(after.files[path])


def rename_locals(parent: Project, functions: list[str]) -> bool:
    """Whether there were any. Parameters keep their names, since callers can use those."""
    places: dict[str, list[tuple[int, int]]] = {}
    for path, name in (each.split(":") for each in functions):
        definition = definitions(parent, path).get(name)
        for node in definition.nodes if definition else ():
            places.setdefault(path, []).extend(_ends_of_locals(node))
    for path, ends in places.items():
        lines = parent.text(path).encode().split(b"\n")
        for line, column in sorted(ends, reverse=True):
            lines[line - 1] = lines[line - 1][:column] + b"_renamed" + lines[line - 1][column:]
        (parent.root / path).write_bytes(b"\n".join(lines))
    return any(places.values())


def passing(project: Project, tests: str) -> set[str]:
    arguments = [project.python.path, "-m", "pytest", "-rp", "--tb=no", "-o", "addopts=", "../test_differences.py"]
    files = {f"repo/{path}": content for path, content in project.files.items()}
    shell = ["sh", "-c", 'cd repo && exec "$@"', "sh", *arguments]
    done = run_here(Command(shell, {**files, "test_differences.py": tests.encode()}, readable=project.python.readable))
    if done.exit_code not in (0, 1):
        raise RuntimeError(f"pytest did not run the exported tests: {done.message}\n{done.stdout}{done.stderr}")
    return set(re.findall(r"^PASSED \S*::(\w+)", done.stdout, re.MULTILINE))


def _ends_of_locals(function: ast.AST) -> list[tuple[int, int]]:
    nodes = list(ast.walk(function))
    names = [node for node in nodes if isinstance(node, ast.Name)]
    kept = {node.arg for node in nodes if isinstance(node, ast.arg)}
    kept |= {name for node in nodes for name in getattr(node, "names", ()) if isinstance(name, str)}
    kept |= {getattr(node, "asname", None) or getattr(node, "name", None) for node in nodes}
    for node in nodes:
        # Within a class a name is an attribute, and within a comprehension it may hide one from outside.
        if isinstance(node, ast.ClassDef | ast.comprehension | ast.JoinedStr):
            inside = node.target if isinstance(node, ast.comprehension) else node
            kept |= {each.id for each in ast.walk(inside) if isinstance(each, ast.Name)}
    own = {node.id for node in names if isinstance(node.ctx, ast.Store)} - kept
    return [(node.end_lineno, node.end_col_offset) for node in names if node.id in own and "locals" not in kept]
