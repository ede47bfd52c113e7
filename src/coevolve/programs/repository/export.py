"""Differences as a file of tests that pass on the base, and need only pytest."""

import ast
import builtins
import re
import textwrap
from collections.abc import Collection, Sequence
from contextlib import suppress
from typing import Any

from coevolve.programs.repository.comparison import HANGS, Difference, kind_of
from coevolve.programs.repository.findings import is_literal
from coevolve.programs.repository.layout import Layout
from coevolve.programs.repository.project import GUESTS
from coevolve.programs.repository.script import PRIVATE_MARK, Script

_FROM_HERE = """\
# The package comes from the folder that pytest is run in, even if another copy is installed or imported.
sys.path[:0] = [os.path.abspath(folder) for folder in {roots}]
for name, module in list(sys.modules.items()):
    top = name.partition(".")[0]
    if top in {packages}:
        here = tuple(os.path.abspath(os.path.join(folder, top)) for folder in {roots})
        if not str(getattr(module, "__file__", "")).startswith(here):
            del sys.modules[name]
"""
_IMPORTS = {
    "os.path.": "os",
    "sys.path": "sys",
    "asyncio.run(": "asyncio",
    "signal.": "signal",
    "warnings.catch": "warnings",
    "pytest.": "pytest",
}
_ALARM = [
    'signal.signal(signal.SIGPROF, lambda *_: pytest.fail("It does not finish."))',
    "signal.setitimer(signal.ITIMER_PROF, 1.0)",
    "request.addfinalizer(lambda: signal.setitimer(signal.ITIMER_PROF, 0))",
]


def test_file(
    tests: Sequence[tuple[str, Script, Difference]],
    docstring: str,
    *,
    ignored: Collection[str] = (),
    exact: Collection[str] = (),
    layout: Layout | None = None,
) -> str:
    """Each test has a name, and asserts what the base does at the difference. Plain data is compared with ==, and
    an object by its repr where that is enough, or else by its description, without the `ignored` attributes. The tests
    named in `exact` describe every value on the way, as the worker did, which matters where looking at an object
    changes it. With a `layout`, the file imports the package from the folder that pytest is run in, whatever is
    installed."""
    code = "\n\n\n".join(_Test(script, found, name in exact).written(name) for name, script, found in tests)
    if any("\nwarns" in outcome for _, _, found in tests for outcome in found.old.outcomes):
        code = f'pytestmark = pytest.mark.filterwarnings("ignore")\n\n\n{code}'
    if layout:
        code = f"{_FROM_HERE.format(roots=[root or '.' for root in layout.roots], packages=layout.packages)}\n\n{code}"
    imports = [f"import {module}" for mark, module in _IMPORTS.items() if mark in code]
    helper = []
    if "_describe(" in code:
        source = (GUESTS / "describing.py").read_text(encoding="utf-8")
        heading, _, body = source.partition("\n\nMOST_ITEMS")
        imports = [*heading.splitlines()[2:], *imports]
        default = f"= {tuple(sorted(ignored))!r},"
        helper = ["MOST_ITEMS" + body.replace("def describe(", "def _describe(").replace("= (),", default, 1).rstrip()]
    opening = "\n\n".join(
        filter(None, [ast.unparse(ast.Module([ast.Expr(ast.Constant(docstring))], [])), "\n".join(imports)])
    )
    return "\n\n\n".join([opening, code, *helper]) + "\n"


test_file.__test__ = False  # type: ignore[attr-defined]


class _Test:
    def __init__(self, script: Script, found: Difference, exact: bool) -> None:
        self.script, self.found = script, found
        self.hangs = HANGS in found.kinds
        self.exact = exact or self.hangs

    def written(self, name: str) -> str:
        script, at = self.script, self.found.at
        preamble = "\n".join(each.removesuffix(PRIVATE_MARK) for each in script.preamble)
        lines = [*_ALARM * self.hangs, *([preamble, ""] if at and preamble else [])]
        lines += [line for number in range(1, min(at, len(script.steps) + 1)) for line in self._passed(number)]
        if at > len(script.steps) and self.exact:
            lines += [f"_describe({each})" for each in script.variables[: at - len(script.steps) - 1]]
        lines += self._checked(preamble)
        if self.hangs:
            lines += [f"_describe({each})" for each in script.variables]
        body = "\n".join(lines)
        fixture = "request" if self.hangs else "capsys" if "capsys." in body else ""
        return f"def {name}({fixture}):\n{_indented(body)}"

    def _source(self, number: int) -> str:
        step = self.script.steps[number - 1]
        is_awaited = self.found.old.types[number - 1].startswith("coroutine ")
        return f"asyncio.run({step.source})" if is_awaited else step.source

    def _passed(self, number: int) -> list[str]:
        """A step on the way to the difference."""
        step, outcome, source = self.script.steps[number - 1], self.found.old.outcomes[number], self._source(number)
        if step.target or step.is_statement:
            line = f"{step.target} = {source}" if step.target else source
        else:
            line = f"_describe({source})" if self.exact or outcome.startswith("iter(") else source
        return [line] if kind_of(outcome) == "returns" else ["with pytest.raises(BaseException):", _indented(line)]

    def _checked(self, preamble: str) -> list[str]:
        at, steps = self.found.at, self.script.steps
        (old, *old_effects), (new, *new_effects) = (outcome.split("\n") for outcome in self.found.outcomes)
        step = steps[at - 1] if 0 < at <= len(steps) else None
        source = self._source(at) if step else self.found.call if at else preamble
        is_value = at > len(steps) or bool(step and not step.target and not step.is_statement)
        if kind_of(old) != "returns":
            is_lazy = self.exact or "iter(" in new or not is_literal(new)
            lines = _raises(kind_of(old), f"_describe({source})" if is_value and is_lazy else source, new)
        elif is_value:
            lines = [_assertion(source, old, new, self.exact)]
        else:
            lines = [f"{step.target} = {source}" if step and step.target else source]
        return lines if old != new else _effects(lines, old_effects, new_effects)


def _assertion(source: str, old: str, new: str, exact: bool) -> str:
    if not exact and (shown := _own_repr(old)) and shown not in new:
        return f"assert repr({source}) == {shown!r}"
    if exact or not is_literal(old) or " at 0x" in old:
        return f"assert _describe({source}) == {old!r}"
    is_iterator = old.startswith("iter(")
    if kind_of(new) == "returns" and old != new:
        is_alike = new.startswith("iter(") == is_iterator
        if not is_alike or (is_literal(new) and _value(old) == _value(new)) or (is_iterator and "<more>" in new):
            return (
                f"assert _describe({source}) == {old!r}"
                if "iter(" in old + new
                else f"assert repr({source}) == {old!r}"
            )
    if is_iterator:
        return f"assert list({source}) == {old[5:-1]}"
    is_loose = not isinstance(ast.parse(source, mode="eval").body, ast.Call | ast.Name | ast.Attribute | ast.Subscript)
    return f"assert {f'({source})' if is_loose else source} {'is' if old in ('None', 'True', 'False') else '=='} {old}"


def _own_repr(outcome: str) -> str:
    """The repr that an object's description starts with, if it reads as `Class(plain data)`. Otherwise nothing."""
    if match := re.match(r"[A-Z]\w*\(.*?\)(?= \w+=|$)", outcome):
        with suppress(SyntaxError, ValueError, TypeError):
            if isinstance(call := ast.parse(match[0], mode="eval").body, ast.Call) and "0x" not in match[0]:
                ast.literal_eval(ast.Tuple([*call.args, *(each.value for each in call.keywords)]))
                return match[0]
    return ""


def _value(outcome: str) -> Any:
    return ast.literal_eval(outcome[5:-1] if outcome.startswith("iter(") else outcome)


def _raises(name: str, source: str, new: str) -> list[str]:
    if isinstance(getattr(builtins, name, None), type) and kind_of(new) == "returns":
        return [f"with pytest.raises({name}):", _indented(source)]
    return ["with pytest.raises(Exception) as caught:", _indented(source), f"assert caught.typename == {name!r}"]


def _effects(lines: list[str], old: list[str], new: list[str]) -> list[str]:
    """Where only what the step warns or prints differs."""
    before, after = ({kind: text for kind, _, text in (each.partition(" ") for each in side)} for side in (old, new))
    if before.get("warns") != after.get("warns"):
        recording = ["with warnings.catch_warnings(record=True) as warned:", '    warnings.simplefilter("always")']
        check = f"assert sorted({{each.category.__name__ for each in warned}}) == {before.get('warns', '[]')}"
        return [*recording, *map(_indented, lines), check]
    printed = before.get("prints", "''")
    check = (
        f"capsys.readouterr().out == {printed}"
        if is_literal(printed)
        else f"_describe(capsys.readouterr().out) == {printed!r}"
    )
    return ["capsys.readouterr()", *lines, f"assert {check}"]


def _indented(text: str) -> str:
    return textwrap.indent(text, "    ")
