"""The task as a model is told it, and how a program's files make up the one text of its candidate."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from coevolve.authoring.brief import Draft
from coevolve.authoring.fault import Unusable
from coevolve.authoring.markers import regions
from coevolve.core.candidate import Candidate
from coevolve.core.errors import InputError
from coevolve.programs.problem import PROGRAM


@dataclass(frozen=True, slots=True)
class Layout:
    """`names` are given only for a program of several files, where a heading line comes before each."""

    language: str
    names: tuple[str, ...] = ()

    def text(self, draft: Draft) -> str:
        if not self.names:
            return draft.text
        for name in self.names:
            if any(_heading(name) in f"\n{text}" for text in draft.files.values()):
                raise Unusable("heading", f"The line {_heading(name).strip()} may not stand inside a file.")
        return "".join(_heading(name) + draft.files[name] for name in self.names)[1:]

    def program(self, draft: Draft) -> Candidate:
        return Candidate.of_text(PROGRAM, self.text(draft), draft.normalised)

    def seeds(self, own: Mapping[str, str], others: Sequence[Mapping[str, Any]]) -> tuple[Candidate, ...]:
        """The task's `own` seed, by file name, and then programs of an earlier run. Raises InputError."""
        for name, text in own.items():
            try:
                regions(text)
            except Unusable as error:
                raise InputError(f"{name}: {error}", key=["program"]) from None
        if not all(isinstance(other.get("text"), str) for other in others):
            raise InputError("The seeds of this task are programs of an earlier run, each with its source as text.")
        try:
            texts = [self.text(Draft(own, self.language))] if own else []
            texts += [other["text"] for other in others]
            return tuple(dict.fromkeys(self.program(self.draft(text)) for text in texts))
        except Unusable as error:
            raise InputError(f"A seed cannot be used. {error}") from None

    def draft(self, text: str) -> Draft:
        """Raises Unusable for a text that lacks one of the files."""
        if not self.names:
            return Draft.of(text, self.language)
        files, rest = {}, f"\n{text}"
        for name in reversed(self.names):
            rest, found, files[name] = rest.rpartition(_heading(name))
            if not found:
                raise Unusable("no_file", f"It has no file {name}.")
        return Draft({name: files[name] for name in self.names}, self.language)


PYTHON = Layout("python")


@dataclass(frozen=True, slots=True, kw_only=True)
class Surroundings:
    """Of a function in a repository. `context` is what else of its file the `original` relies on, and `scripts` are
    some cases."""

    path: str
    module: str
    context: str
    original: str
    scripts: Sequence[str]
    workload: str


@dataclass(frozen=True, slots=True, kw_only=True)
class Statement:
    """The templates' `statement`.

    `signature` is such as "merge(intervals)", and `goal` is the goal's name. `seconds` and `memory_mb` limit one call.
    `files` are the paths that a program may import or open. Without an anchor (`anchored` is false), `examples` are the
    only truth. A program that an external evaluator runs has no `function`.
    """

    description: str
    function: str
    signature: str
    goal: str
    seconds: float
    memory_mb: int
    anchored: bool = True
    files: Sequence[str] = ()
    examples: Sequence[str] = ()
    layout: Layout = PYTHON
    repository: Surroundings | None = None

    @property
    def subject(self) -> str:
        return f"`{self.signature}`" if self.signature else f"a program in {self.layout.language}"


def _heading(name: str) -> str:
    return f"\n==> {name} <==\n"
