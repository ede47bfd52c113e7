"""A pipeline named as FILE.py:FUNCTION. Reading it runs nothing; loading it imports it."""

import ast
import sys
import traceback
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from importlib.machinery import ModuleSpec
from importlib.util import module_from_spec
from pathlib import Path
from typing import Any

from coevolve.core.errors import InputError, did_you_mean
from coevolve.core.identity import content_id, normalise_code


@dataclass(frozen=True)
class SourceFunction:
    """`file` is relative to `folder`. With `remote`, a worker finds the task's files in its working folder instead."""

    file: Path
    name: str
    text: str
    folder: Path
    key: tuple[str, ...] = ("pipeline",)
    remote: bool = False

    def __reduce__(self) -> tuple[Any, ...]:
        return SourceFunction, (self.file, self.name, self.text, Path() if self.remote else self.folder, self.key)

    @property
    def path(self) -> Path:
        return self.folder.absolute() / self.file

    @property
    def roots(self) -> list[Path]:
        """Where its imports are looked for first."""
        return list(dict.fromkeys([self.path.parent, self.folder.absolute()]))

    def check(self) -> None:
        """Raises InputError unless the file is Python and seems to define the name."""
        try:
            tree = ast.parse(self.text)
        except (SyntaxError, ValueError) as error:
            where = f"{self.file}:{getattr(error, 'lineno', None) or 1}"
            raise InputError(f"{where} is not valid Python: {getattr(error, 'msg', error)}.", key=self.key) from None
        names = set(_bound(tree))
        if not names & {self.name.partition(".")[0], "*"}:
            functions = [node.name for node in tree.body if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef)]
            hint = did_you_mean(self.name, functions) if functions else "Define it, taking (config, case)."
            raise InputError(f"{self.file} defines no {self.name}. {hint}", key=self.key)

    def seems_to_take_run(self, *, takes_case: bool) -> bool:
        definitions = (
            node for node in ast.parse(self.text).body if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef)
        )
        return any(node.name == self.name and len(node.args.args) > (2 if takes_case else 1) for node in definitions)

    def neighbours(self) -> dict[Path, str]:
        """The task's own modules that it imports, directly or not, with their texts."""
        found: dict[Path, str] = {}
        waiting = [(self.path, self.text)]
        while waiting:
            for path in _imported(*waiting.pop(), self.roots):
                if path not in found and path != self.path:
                    found[path] = path.read_text(encoding="utf-8-sig", errors="replace")
                    waiting.append((path, found[path]))
        return found

    @property
    def fingerprint(self) -> str:
        """Comments and layout make no difference."""
        return content_id(self.name, normalise_code(self.text), sorted(map(normalise_code, self.neighbours().values())))

    def load(self) -> Callable[..., Any]:
        # The module keeps a name of its own, so that it displaces nothing, and classes in it can find their module.
        module = module_from_spec(ModuleSpec(self._module_name, None))
        module.__file__ = str(self.path)
        sys.path[:0] = [str(root) for root in self.roots]
        sys.modules[module.__name__] = module
        try:
            exec(compile(self.text, self.path, "exec", dont_inherit=True), vars(module))
            function: Any = module
            for part in self.name.split("."):
                function = getattr(function, part)
        except (Exception, SystemExit) as error:
            story = "".join(
                traceback.format_exception(type(error), error, error.__traceback__ and error.__traceback__.tb_next)
            )
            raise InputError(f"{self.file} cannot be imported:\n{story.strip()}", key=self.key) from None
        if not callable(function):
            raise InputError(f"{self.name} in {self.file} is not a function. Name one.", key=self.key)
        return function  # type: ignore[no-any-return]

    @property
    def _module_name(self) -> str:
        return f"_coevolve_{self.file.stem}_{content_id(self.text)}"

    @contextmanager
    def contained(self) -> Iterator[None]:
        """While it may be loaded, no bytecode is written beside it. Afterwards its modules are forgotten, so that
        the next task in this process may have others of the same names."""
        before, writing = set(sys.modules), sys.dont_write_bytecode
        sys.dont_write_bytecode = True
        try:
            yield
        finally:
            sys.dont_write_bytecode = writing
            own = {str(path) for path in (self.path, *self.neighbours())}
            for root in map(str, self.roots if self._module_name in sys.modules else ()):
                with suppress(ValueError):
                    sys.path.remove(root)
            for name in sys.modules.keys() - before:
                if getattr(sys.modules[name], "__dict__", {}).get("__file__") in own:
                    del sys.modules[name]


def _bound(tree: ast.Module) -> Iterator[str]:
    for node in ast.walk(tree):
        if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef):
            yield node.name
        elif isinstance(node, ast.alias):
            yield node.asname or node.name.partition(".")[0]
        elif isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store):
            yield node.id


def _imported(path: Path, text: str, roots: list[Path]) -> Iterator[Path]:
    try:
        nodes = list(ast.walk(ast.parse(text)))
    except (SyntaxError, ValueError):
        return
    for node in (node for node in nodes if isinstance(node, ast.Import | ast.ImportFrom)):
        package, level = getattr(node, "module", None) or "", getattr(node, "level", 0)
        for root in path.parents[level - 1 : level] if level else roots:
            for alias in node.names:
                parts = [part for part in f"{package}.{alias.name}".split(".") if part]
                places = (root.joinpath(*parts[:depth]) for depth in range(1, len(parts) + 1))
                yield from (
                    f for each in places for f in (each.with_suffix(".py"), each / "__init__.py") if f.is_file()
                )
