"""The modules of the user's own that a function needs, once it is lifted out of its file."""

import ast
import re
import sysconfig
from pathlib import Path

from coevolve.api.files.program_sources import neighbours
from coevolve.authoring.markers import lines_of
from coevolve.programs.function.problem import parse


def standalone(program: str, file: Path) -> tuple[str, dict[str, bytes]]:
    """The program with its relative imports made absolute, and the files that must go with it.

    A module of the standard library or of an installed package needs none: the sandbox can import those.
    """
    relative = [node for node in ast.walk(parse(program)) if isinstance(node, ast.ImportFrom) and node.level]
    root, packages, depth = file.resolve().parent, list[str](), max((node.level for node in relative), default=0)
    while root.name and (len(packages) < depth or (root / "__init__.py").is_file()):
        root, packages = root.parent, [root.name, *packages]
    lines = list(lines_of(program))
    for node in relative:
        name = ".".join([*packages[: len(packages) - node.level + 1], *filter(None, [node.module])])
        if all(part.isidentifier() for part in name.split(".")):  # Otherwise it stays, and is refused on loading.
            lines[node.lineno - 1] = re.sub(r"\bfrom\s*\.[\w.]*\s*", f"from {name} ", lines[node.lineno - 1], count=1)
    program = "".join(lines)
    if root in {Path(sysconfig.get_path(name)).resolve() for name in ("stdlib", "purelib", "platlib")}:
        return program, {}
    files = {name: content for name, content in neighbours(program, file.parent).items() if name != file.name}
    return program, files | (neighbours(program, root) if packages else {})


def first_relative(program: str) -> str:
    """A relative import that is left in the program, or ""."""
    nodes = ast.walk(parse(program))
    return next((ast.unparse(node) for node in nodes if isinstance(node, ast.ImportFrom) and node.level), "")
