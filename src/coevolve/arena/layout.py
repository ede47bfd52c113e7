"""How a program's files make up the one text of its candidate."""

from dataclasses import dataclass

from coevolve.authoring.brief import Draft
from coevolve.authoring.fault import Unusable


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


def _heading(name: str) -> str:
    return f"\n==> {name} <==\n"
