"""The expressions of a script. Plain data stands for itself, and all else is a node, whose repr is its source."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from coevolve.mutators.inputs.literals import literal, ordered

Path = tuple[int, ...]
COLLECTIONS = (list, tuple, set, dict)


@dataclass(frozen=True, slots=True, repr=False, eq=False)
class Name:
    """A variable or a builtin; or with `needs`, a name that those imports and definitions bind."""

    id: str
    needs: tuple[str, ...] = ()

    def __repr__(self) -> str:
        return self.id


@dataclass(frozen=True, slots=True, repr=False, eq=False)
class Member:
    owner: Any
    name: str

    def __repr__(self) -> str:
        return f"{_operand(self.owner, True)}.{self.name}"


@dataclass(frozen=True, slots=True, repr=False, eq=False)
class Call:
    """The last of `arguments` are passed by `keywords`."""

    function: Any
    arguments: tuple[Any, ...] = ()
    keywords: tuple[str, ...] = ()

    def __repr__(self) -> str:
        texts = list(map(source, self.arguments))
        for at, keyword in enumerate(self.keywords, self.positional):
            texts[at] = f"{keyword}={texts[at]}"
        return f"{_operand(self.function, True)}({', '.join(texts)})"

    @property
    def positional(self) -> int:
        return len(self.arguments) - len(self.keywords)

    @property
    def name(self) -> str:
        """Of the function, class or method."""
        return self.function.id if isinstance(self.function, Name) else getattr(self.function, "name", "")

    def with_keyword(self, keyword: str, value: Any) -> "Call":
        return Call(self.function, (*self.arguments, value), (*self.keywords, keyword))

    def without(self, at: int) -> "Call":
        keywords = tuple(each for place, each in enumerate(self.keywords, self.positional) if place != at)
        return Call(self.function, self.arguments[:at] + self.arguments[at + 1 :], keywords)


@dataclass(frozen=True, slots=True, repr=False, eq=False)
class Form:
    """Any other syntax, such as an operator or a lambda: `texts` with one of `parts` between each two."""

    texts: tuple[str, ...]
    parts: tuple[Any, ...]

    def __repr__(self) -> str:
        pieces = [self.texts[0]]
        for part, text in zip(self.parts, self.texts[1:], strict=True):
            pieces += (_operand(part, text.startswith((".", "[", " **"))), text)
        return "".join(pieces)


NODES = (Name, Member, Call, Form)
_BY_REPR = frozenset({*NODES, str, bytes, bool, type(None)})
_HUGE = 10**100


def source(value: Any) -> str:
    """`literal`, but quicker for what scripts mostly hold."""
    kind = type(value)
    if kind in _BY_REPR or (kind is int and -_HUGE < value < _HUGE):
        return repr(value)
    if kind is list:
        return f"[{', '.join(map(source, value))}]"
    return literal(value)


def children(value: Any) -> Sequence[Any]:
    """Of a dictionary, keys and values in turn."""
    kind = type(value)
    if kind is list or kind is tuple:
        return value  # type: ignore[no-any-return]
    if kind is Call:
        return (value.function, *value.arguments)
    if kind is dict:
        return [each for pair in value.items() for each in pair]
    if kind is set:
        return ordered(value)
    return value.parts if kind is Form else (value.owner,) if kind is Member else ()


def rebuilt(value: Any, parts: Sequence[Any]) -> Any:
    """The value with other children. Raises TypeError for a key or a member of a set that cannot be hashed."""
    match value:
        case Call():
            return Call(parts[0], tuple(parts[1:]), value.keywords)
        case Form():
            return Form(value.texts, tuple(parts))
        case Member():
            return Member(parts[0], value.name)
        case dict():
            return dict(zip(parts[::2], parts[1::2], strict=True))
    return type(value)(parts)


def replaced(value: Any, path: Path, new: Any) -> Any:
    if not path:
        return new
    parts = list(children(value))
    parts[path[0]] = replaced(parts[path[0]], path[1:], new)
    return rebuilt(value, parts)


def walk(value: Any, path: Path = ()) -> Iterator[tuple[Path, Any]]:
    """The value and all inside it, outermost first."""
    yield path, value
    for at, child in enumerate(children(value)):
        yield from walk(child, (*path, at))


def names_in(value: Any) -> list[Name]:
    found, stack = [], [value]
    while stack:
        each = stack.pop()
        if type(each) is Name:
            found.append(each)
        elif type(each) not in (str, int, float):
            stack += children(each)
    return found[::-1]


def substituted(value: Any, variables: dict[str, Any]) -> Any:
    if type(value) is Name:
        return value if value.needs else variables.get(value.id, value)
    parts = children(value)
    return rebuilt(value, [substituted(part, variables) for part in parts]) if parts else value


def _operand(value: Any, tightly: bool) -> str:
    """In brackets, where it would otherwise bind differently."""
    text = source(value)
    loose = type(value) is Form and not (value.texts[-1] == "]" and value.texts[0] == "" and value.texts[1][0] == "[")
    return f"({text})" if loose or (tightly and type(value) in (int, float)) else text
