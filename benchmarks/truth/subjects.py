"""The functions, by name, with what a user would say of their parameters. No source is stored here."""

import ast
import importlib
import inspect
from dataclasses import dataclass

WASTE = "sum(map(abs, range(20000)))"  # Some tenths of a millisecond, in one line, and with no effect.


@dataclass(frozen=True)
class Subject:
    """`hints` is a parameter list. `pieces` are what the fuzz builds its strings from, besides letters and spaces."""

    name: str
    hints: str
    pieces: tuple[str, ...] = ()

    @property
    def module(self) -> str:
        return self.name.rpartition(".")[0]

    @property
    def function(self) -> str:
        return self.name.rpartition(".")[2]

    @property
    def annotations(self) -> dict[str, ast.expr | None]:
        return {each.arg: each.annotation for each in ast.parse(f"def f({self.hints}): pass").body[0].args.args}

    @property
    def has_c_twin(self) -> bool:
        return self.module in ("heapq", "bisect") and hasattr(importlib.import_module(f"_{self.module}"), self.function)

    def source(self, *, hinted: bool = True, slowed: bool = False) -> str:
        """The whole module. Raises LookupError where this Python does not write the function in it."""
        tree = ast.parse(inspect.getsource(importlib.import_module(self.module)))
        tree.body = [node for node in tree.body if not _imports_twin(node, self.module)]
        [*_, function] = [None, *(n for n in tree.body if isinstance(n, ast.FunctionDef) and n.name == self.function)]
        if function is None:
            raise LookupError(f"{self.module} does not define {self.function} in Python.")
        for parameter in ast.walk(function.args):
            if hinted and isinstance(parameter, ast.arg):
                parameter.annotation = self.annotations.get(parameter.arg)
        if hinted and "Literal[" in self.hints:
            tree.body.insert(tree.body.index(function), ast.parse("from typing import Literal").body[0])
        if slowed:
            function.body.insert(ast.get_docstring(function) is not None, ast.parse(WASTE).body[0])
        return ast.unparse(tree) + "\n"


def _imports_twin(node: ast.stmt, module: str) -> bool:
    return isinstance(node, ast.Try) and getattr(node.body[0], "module", None) == f"_{module}"


_HEAP = "heap: list[int], item: int"
_BISECT = "a: list[int], x: int, lo: int, hi: int | None"
_LINES = ("\n", "\n", "  ", "\t", "\r\n")
_SHELL = ("'", '"', "\\", "#", "$", "-", "/", "\n")
_PATHS = ("/", "/", ".", "..", "\\", ":", "//")

SUBJECTS = (
    Subject("heapq.heapify", "x: list[int]"),
    Subject("heapq.heappush", _HEAP),
    Subject("heapq.heappop", "heap: list[int]"),
    Subject("heapq.heapreplace", _HEAP),
    Subject("heapq.heappushpop", _HEAP),
    Subject("heapq.nsmallest", "n: int, iterable: list[int]"),
    Subject("heapq.nlargest", "n: int, iterable: list[int]"),
    Subject("heapq.merge", "iterables: list[int], reverse: bool"),
    Subject("bisect.bisect_left", _BISECT),
    Subject("bisect.bisect_right", _BISECT),
    Subject("bisect.insort_right", _BISECT),
    Subject("textwrap.dedent", "text: str", _LINES),
    Subject("textwrap.indent", "text: str, prefix: str", _LINES),
    Subject("textwrap.shorten", "text: str, width: int", ("-", ".", *_LINES)),
    Subject("string.capwords", "s: str, sep: str | None", ("-", "\t")),
    Subject("statistics.median", "data: list[float]"),
    Subject("statistics.median_low", "data: list[int]"),
    Subject("statistics.median_grouped", "data: list[int], interval: float"),
    Subject("statistics.multimode", "data: list[int]"),
    Subject("statistics.fmean", "data: list[float], weights: list[float] | None"),
    Subject("statistics.quantiles", "data: list[float], n: int, method: Literal['exclusive', 'inclusive']"),
    Subject("colorsys.rgb_to_hls", "r: float, g: float, b: float"),
    Subject("colorsys.rgb_to_hsv", "r: float, g: float, b: float"),
    Subject("colorsys.hsv_to_rgb", "h: float, s: float, v: float"),
    Subject("shlex.quote", "s: str", _SHELL),
    Subject("shlex.split", "s: str, comments: bool, posix: bool", _SHELL),
    Subject("genericpath.commonprefix", "m: list[str]", _PATHS),
    Subject("posixpath.dirname", "p: str", _PATHS),
    Subject("ntpath.splitdrive", "p: str", _PATHS),
    Subject("fnmatch.translate", "pat: str", ("*", "?", "[", "]", "[", "]", "!", "-", "^", "\\", "&")),
    Subject("html.escape", "s: str, quote: bool", ("&", "<", ">", "'", '"')),
    Subject("calendar.leapdays", "y1: int, y2: int"),
    Subject("difflib.restore", "delta: list[str], which: int", ("- ", "+ ", "? ", "  ")),
    Subject("urllib.parse.unquote_to_bytes", "string: str | bytes", ("%", "%41", "%c3", "%zz", "7")),
    Subject("email.utils.unquote", "str: str", ('"', '"', "<", ">", "\\")),
    Subject("quopri.unhex", "s: bytes", ("0", "9", "A", "F", "f", "g")),
)
