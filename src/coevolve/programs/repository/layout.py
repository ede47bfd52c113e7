"""Which of a repository's files are the package, which are its tests, and where imports start."""

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from pathlib import PurePosixPath

STANDARD_TEST = re.compile(r"(.*/)?(test_[^/]*|[^/]*_test)\.py")
_TEST_FILE = re.compile(r"(.*/)?(tests?|conftest|[^/]*_tests)\.py|(.*/)?(tests?|unit_?tests)/.*|testing/.*")
_BESIDE = re.compile(
    r"(docs?|examples?|bench|benchmarks?|scripts?|tools|tasks|build|dist|\.[^/]*)/.*"
    r"|(.*/)?(setup|noxfile|__main__)\.py|(tasks|fabfile|manage|conf|bench|benchmarks?)\.py"
)
_CONTAINERS = ("src", "lib", "python")


@dataclass(frozen=True, slots=True)
class Layout:
    """`roots` go on the import path, "" being the repository's own. `sources` are the package's Python files."""

    roots: tuple[str, ...]
    sources: tuple[str, ...]
    tests: tuple[str, ...]

    @classmethod
    def of(cls, paths: Collection[str], named_tests: Sequence[str] = ()) -> "Layout":
        code = sorted(path for path in paths if path.endswith(".py"))
        named = [each.partition("::")[0] for each in named_tests]
        # A named folder that is itself a package may hold the sources too, with tests among them.
        named = [each for each in named if each != "." and f"{each}/__init__.py" not in paths]
        tests = [path for path in code if _is_test(path) or any(is_under(path, each) for each in named)]
        others = sorted(set(code) - set(tests))
        inside = [path for path in others if not _BESIDE.fullmatch(path)]
        inside = inside or [path for path in others if f"{path.partition('/')[0]}/__init__.py" in paths]
        roots = {path: _root(path, paths) for path in inside}
        sources = [path for path in inside if all(map(str.isidentifier, _parts(path, roots[path])))]
        sources = [path for path in sources if _parts(path, roots[path]) != ("__init__",)]
        found = sorted({"", *(roots[path] for path in sources)}, key=lambda root: (-len(root), root))
        return cls(tuple(found), tuple(sources), tuple(tests))

    def module(self, path: str) -> str:
        return ".".join(_parts(path, self._root_of(path))).removesuffix(".__init__")

    @property
    def packages(self) -> list[str]:
        """The top-level names that the sources are imported by."""
        return sorted({self.module(path).partition(".")[0] for path in self.sources})

    @property
    def folders(self) -> list[str]:
        """Of the top-level packages."""
        tops = {PurePosixPath(root := self._root_of(path), _parts(path, root)[0]) for path in self.sources}
        return sorted(str(top) for top in tops if f"{top}.py" not in self.sources)

    def _root_of(self, path: str) -> str:
        return next(root for root in self.roots if is_under(path, root))


def is_under(path: str, folder: str) -> bool:
    return folder in ("", ".", path) or path.startswith(f"{folder}/")


def _is_test(path: str) -> bool:
    return bool(STANDARD_TEST.fullmatch(path) or _TEST_FILE.fullmatch(path))


def _root(path: str, paths: Collection[str]) -> str:
    """The nearest folder above all its packages that is a `src` or holds a project; or else the repository."""
    folders = [str(folder) for folder in reversed(PurePosixPath(path).parents)][1:]
    root = ""
    for folder in folders:
        if f"{folder}/__init__.py" in paths and not _only_holds_packages(folder, paths):
            break
        is_project = any(f"{folder}/{name}" in paths for name in ("pyproject.toml", "setup.py", "setup.cfg"))
        if is_project or PurePosixPath(folder).name in _CONTAINERS or not PurePosixPath(folder).name.isidentifier():
            root = folder
    return root


def _only_holds_packages(folder: str, paths: Collection[str]) -> bool:
    """Some projects leave a stray `__init__.py` in their `src`."""
    if PurePosixPath(folder).name != "src":
        return False
    modules = (path.removeprefix(f"{folder}/") for path in paths if is_under(path, folder) and path.endswith(".py"))
    return all("/" in module or module == "__init__.py" for module in modules)


def _parts(path: str, root: str) -> tuple[str, ...]:
    return PurePosixPath(path.removesuffix(".py")).relative_to(root).parts
