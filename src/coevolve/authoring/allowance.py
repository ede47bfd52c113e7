"""How far one piece of writing may go."""

from dataclasses import dataclass, fields

from coevolve.core.errors import InputError


@dataclass(frozen=True, kw_only=True)
class Allowance:
    """`repairs` is how often an unusable reply goes back with its error. `turns` is how often the model may delegate or
    consult Lean before it answers. It may delegate `width` subtasks at once, and they in turn, `depth` levels down.
    A 0 switches that part off."""

    repairs: int = 3
    turns: int = 3
    depth: int = 1
    width: int = 3

    def __post_init__(self) -> None:
        for limit in fields(self):
            if (value := getattr(self, limit.name)) < 0:
                raise InputError(f"authoring.{limit.name} is {value}, but it must be 0 or more.")
