"""What a rewrite may reach for: nothing that adds a dependency, and nothing that could tamper with its own trial."""

import ast
import sys

from coevolve.authoring.fault import Unusable
from coevolve.programs.repository.task.pieces import parse

# A rewrite is timed and observed inside its own process. These reach the clocks, the files and the frames there.
INTRUSIVE = frozenset(
    {"builtins", "ctypes", "gc", "importlib", "inspect", "multiprocessing", "os", "signal", "subprocess", "sys"}
    | {
        "_thread",
        "concurrent",
        "threading",
        "time",
        "__import__",
        "__builtins__",
        "__globals__",
        "eval",
        "exec",
        "globals",
        "open",
    }
)


def require_modest(old: str, new: str) -> None:
    """Both are versions of one file. Raises Unusable where the new reaches for more than the old."""
    before, after = parse(old), parse(new)
    for name in sorted(_packages(after) - _packages(before)):
        if name not in sys.stdlib_module_names:
            raise Unusable("import", f"It imports {name}. Use only the standard library and what the file imports.")
    if gained := (_packages(after) | _names(after)) & INTRUSIVE - _packages(before) - _names(before, bound=True):
        raise Unusable("import", f"It uses {min(gained)}, which a rewrite may not bring in. Do without it.")


def _packages(tree: ast.Module) -> set[str]:
    modules = []
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            modules += [alias.name for alias in node.names]
        elif isinstance(node, ast.ImportFrom) and node.module and not node.level:
            modules.append(node.module)
    return {module.partition(".")[0] for module in modules}


def _names(tree: ast.Module, *, bound: bool = False) -> set[str]:
    """The names and special attributes that it uses. Its own variables count only with `bound`."""
    nodes = list(ast.walk(tree))
    own = {node.id for node in nodes if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store)}
    used = {node.id for node in nodes if isinstance(node, ast.Name)}
    special = {node.attr for node in nodes if isinstance(node, ast.Attribute) and node.attr.startswith("__")}
    return special | (used if bound else used - own)
