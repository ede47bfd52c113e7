"""What a model is asked to write, and what comes of it."""

from collections.abc import Awaitable, Callable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, TypeAlias

from coevolve.core.context import Context
from coevolve.core.identity import normalise
from coevolve.core.usage import Usage

PROSE = "text"


@dataclass(frozen=True)
class Draft:
    """Texts by file name. A lone text needs no name. `language` is a fence's word, such as "python" or "text"."""

    files: Mapping[str, str]
    language: str

    @classmethod
    def of(cls, text: str, language: str) -> "Draft":
        return cls({"": text}, language)

    @property
    def text(self) -> str:
        """The first file's."""
        return next(iter(self.files.values()))

    @cached_property
    def normalised(self) -> str:
        """Equal for drafts that count as one candidate."""
        return "\n\f\n".join(normalise(text, self.syntax(name)) for name, text in self.files.items())

    def syntax(self, name: str) -> str:
        """Beside a program in Python there may be files of other kinds."""
        return "python" if name.endswith(".py") else "other" if name and self.language == "python" else self.language


Check: TypeAlias = Callable[[Draft, Context], Awaitable[None]]
"""Raises Unusable for a draft that must go back to the model."""


@dataclass(frozen=True, kw_only=True)
class Brief:
    """`template` names the file that words the request; it is given `values`, `parent` and `language`.

    `parent` is what the model changes, and is an empty text where it starts from nothing. `check` sees only drafts that
    differ from the parent, keep its markers and, in Python, compile. Where a reply holds several fenced texts, the last
    that contains `hallmark`, such as "def merge(", is the answer.

    `purpose` is all that the writer of a subtask learns of the whole, and `check_part` is the check of what it writes.
    """

    template: str
    values: Mapping[str, Any] = field(default_factory=dict)
    parent: Draft
    check: Check | None = None
    system: str = ""
    hallmark: str = ""
    purpose: str = ""
    check_part: Check | None = None


@dataclass(frozen=True, kw_only=True)
class Written:
    """`draft` is None where no reply was usable; `detail` then says why the last was not.

    `unusable` holds the cause of each reply that was not, those of subtasks included. `usage` covers every call.
    """

    draft: Draft | None
    cause: str = ""
    detail: str = ""
    unusable: tuple[str, ...] = ()
    usage: Usage = field(default_factory=Usage)
