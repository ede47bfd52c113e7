"""A space: all components, and the constraints between their parameters.

Inside coevolve a configuration is flat, `{"retrieval.top_k": 5}`, and always holds every parameter. A pipeline and a
result see it nested, `{"retrieval": {"top_k": 5}}`.
"""

import math
from collections.abc import Mapping, Sequence
from copy import deepcopy
from dataclasses import replace
from functools import cached_property
from graphlib import CycleError, TopologicalSorter
from typing import TypeAlias

from coevolve.core.component import SUITED, CrossoverStrategy, EvolvableComponent, MutationStrategy
from coevolve.core.constraint import Constraint, parse
from coevolve.core.declaration import settle
from coevolve.core.errors import InputError, did_you_mean
from coevolve.core.identity import Json, content_id
from coevolve.core.parameter import ParameterDef, is_number, same, shown

__all__ = [
    "CrossoverStrategy",
    "EvolvableComponent",
    "MutationStrategy",
    "ParameterDef",
    "Space",
    "Values",
    "flat",
    "nested",
]

Values: TypeAlias = Mapping[str, Json]

# How much of a move is kept, in turn, until its constraints hold. Fine at first, as optima often lie on the border.
RETREAT = (0.95, 0.9, 0.8, 0.7, 0.6, 0.5, 0.35, 0.2, 0.1, 0.0)


class Space:
    """Checked components. `evolve` names the components, or single parameters, that are free; None frees them all.

    `ceilings` are models' capabilities by name: a parameter that is `capped_by` one is cut down to it.
    Raises InputError for whatever cannot be searched.
    """

    def __init__(
        self,
        components: Mapping[str, EvolvableComponent],
        *,
        constraints: Sequence[str] = (),
        evolve: Sequence[str] | None = None,
        ceilings: Mapping[str, float] | None = None,
    ) -> None:
        self.components = dict(components)
        self.ceilings = dict(ceilings or {})
        self._shared, self._evolve = tuple(constraints), evolve
        self.parameters = self._settled()
        self._conditions = self._ordered_conditions()
        self.free = self._freed(evolve)
        self.defaults = {name: parameter.default for name, parameter in self.parameters.items()}
        self.constraints = self._parsed_constraints()
        self.defaults = self._lowered_defaults()

    def freeing(self, names: Sequence[str]) -> "Space":
        """This space with just these components or parameters free."""
        return Space(self.components, constraints=self._shared, evolve=names, ceilings=self.ceilings)

    def replacing(self, parameters: Mapping[str, ParameterDef]) -> "Space":
        """This space with other definitions for these dotted names."""
        components = {
            name: replace(c, parameters={k: parameters.get(f"{name}.{k}", p) for k, p in c.parameters.items()})
            for name, c in self.components.items()
        }
        return Space(components, constraints=self._shared, evolve=self._evolve, ceilings=self.ceilings)

    @cached_property
    def prompts(self) -> list[str]:
        """The names of the parameters that are prompts."""
        return [name for name, parameter in self.parameters.items() if parameter.type == "prompt"]

    @property
    def size(self) -> float:
        """At most this many configurations can be reached."""
        return math.prod(float(self.parameters[name].size) for name in self.free)

    @property
    def fingerprint(self) -> str:
        """Changes with the configurations that are allowed, and not with how they are described or searched."""
        parameters = {name: vars(replace(each, description="")) for name, each in self.parameters.items()}
        return content_id(parameters, sorted(self.free), sorted(each.text for each in self.constraints))

    def mutations(self, name: str) -> MutationStrategy:
        suited = SUITED[self.parameters[name].type]
        asked = self.components[name.partition(".")[0]].mutation
        return (asked and asked & suited) or suited

    def inactive(self, values: Values) -> set[str]:
        """The parameters whose conditions these values do not meet."""
        off: set[str] = set()
        for name, needs in self._conditions.items():
            if any(
                other in off or not any(same(values[other], v) for v in allowed) for other, allowed in needs.items()
            ):
                off.add(name)
        return off

    def canonical(self, values: Values) -> dict[str, Json]:
        """Inactive parameters go back to their defaults, so that changing one makes no new candidate."""
        return {**values, **{name: self.parameters[name].default for name in self.inactive(values)}}

    def allows(self, values: Values) -> bool:
        return (
            values.keys() == self.parameters.keys()
            and not any(parameter.fault(values[name]) for name, parameter in self.parameters.items())
            and all(constraint.holds(values) for constraint in self.constraints)
        )

    def repaired(self, values: Values, origin: Values) -> dict[str, Json]:
        """Values within their bounds, drawn back towards the allowed `origin` until every constraint holds."""
        current = self.canonical(values)
        blamed: set[str] = set()
        while broken := {name for c in self.constraints if not c.holds(current) for name in c.terms}:
            if broken <= blamed:
                return dict(origin)
            blamed |= broken
            for kept in RETREAT:
                moved = {name: self._between(name, origin[name], values[name], kept) for name in blamed}
                current = self.canonical({**values, **moved})
                if all(c.holds(current) for c in self.constraints if c.terms.keys() <= blamed):
                    break
        return current

    def _between(self, name: str, start: float, end: float, kept: float) -> Json:
        parameter = self.parameters[name]
        if kept == 0 or start == end:
            return start
        point = start + kept * (end - start)
        return parameter.from_unit(parameter.to_unit(point)) if parameter.numeric else parameter.nearest(point)

    def adopt(self, values: Values, start: Values | None = None) -> dict[str, Json]:
        """The allowed configuration nearest to flat values from another space, which may lack parameters or have more.

        With `start`, the parameters that are not free keep the values that they have there.
        """
        base = start or self.defaults
        taken = [name for name in (self.parameters if start is None else self.free) if name in values]
        return self.repaired({**base, **{name: self.parameters[name].nearest(values[name]) for name in taken}}, base)

    def _settled(self) -> dict[str, ParameterDef]:
        parameters = {}
        for name, component in self.components.items():
            for short, declared in component.parameters.items():
                if not name or not short or "." in name + short:
                    raise InputError(
                        f"{name}.{short} cannot be a name: each part is a word with no dot in it. Rename it.",
                        key=("components", name),
                    )
                parameter = settle(f"{name}.{short}", declared)
                if parameter.capped_by in self.ceilings:
                    parameter = parameter.capped(self.ceilings[parameter.capped_by])
                parameters[f"{name}.{short}"] = parameter
        if not parameters:
            raise InputError("There is no parameter to tune. Declare one under components.", key=("components",))
        return parameters

    def _resolve(self, name: str, component: str) -> str:
        """The dotted form of a name. A short one is looked for in `component`, then anywhere if it is unique."""
        matches = [full for full in self.parameters if full.partition(".")[2] == name]
        for full in (name, f"{component}.{name}", *(matches if len(matches) == 1 else ())):
            if full in self.parameters:
                return full
        hint = did_you_mean(f"{component}.{name}" if component and "." not in name else name, self.parameters)
        raise ValueError(f"names {name}, which is {'in several components' if matches else 'no parameter'}. {hint}")

    def _ordered_conditions(self) -> dict[str, dict[str, list[Json]]]:
        conditions = {name: self._condition(name) for name, parameter in self.parameters.items() if parameter.when}
        try:
            order = list(TopologicalSorter(conditions).static_order())
        except CycleError as error:
            circle = " -> ".join(error.args[1])
            raise InputError(f"These conditions go in a circle: {circle}. Remove one.", key=("components",)) from None
        return {name: conditions[name] for name in order if name in conditions}

    def _condition(self, name: str) -> dict[str, list[Json]]:
        component, _, short = name.partition(".")
        needs = {}
        try:
            for other, allowed in self.parameters[name].when.items():
                full = self._resolve(other, component)
                needs[full] = list(allowed) if isinstance(allowed, list | tuple) else [allowed]
                parent = self.parameters[full]
                for value in needs[full] or [[]]:
                    if not parent.capped_by and (fault := parent.fault(value)):
                        raise ValueError(f"waits for {full} to be {shown(value)}, {fault}. Give a value it can take.")
        except ValueError as error:
            key = ("components", component, "parameters", short, "when")
            raise InputError(f"The condition of {name} {error}", key=key) from None
        return needs

    def _freed(self, evolve: Sequence[str] | None) -> tuple[str, ...]:
        known = [*self.components, *self.parameters]
        for place, name in enumerate(evolve or ()):
            if name not in known:
                raise InputError(
                    f"evolve names {name}, which is no component or parameter. {did_you_mean(name, known)}",
                    key=("evolve", place),
                )
        return tuple(
            name
            for name, parameter in self.parameters.items()
            if (evolve is None or name in evolve or name.partition(".")[0] in evolve) and parameter.size != 1
        )

    def _parsed_constraints(self) -> tuple[Constraint, ...]:
        constraints: list[Constraint] = []
        for component, texts in [*((name, c.constraints) for name, c in self.components.items()), ("", self._shared)]:
            for place, text in enumerate([texts] if isinstance(texts, str) else texts):
                try:
                    constraints += self._checked(text, component)
                except ValueError as error:
                    key = (*(("components", component) if component else ()), "constraints", place)
                    raise InputError(f'The constraint "{text}" {error}', key=key) from None
        return tuple(constraints)

    def _checked(self, text: str, component: str) -> list[Constraint]:
        constraints = parse(text, lambda name: self._resolve(name, component))
        for constraint in constraints:
            if not constraint.holds(self._easiest(constraint)):
                raise ValueError("can never hold within its parameters' bounds. Widen them, or loosen the constraint.")
            lowered = any(self.parameters[name].capped_by in self.ceilings for name in constraint.terms)
            if not lowered and not constraint.holds(self.defaults):
                given = ", ".join(f"{name} = {self.defaults[name]}" for name in constraint.terms)
                raise ValueError(f"does not hold for the defaults ({given}). Give defaults that meet every constraint.")
        return constraints

    def _easiest(self, constraint: Constraint) -> dict[str, float]:
        """The values of its parameters that come nearest to meeting a constraint."""
        easiest = {}
        for name, weight in constraint.terms.items():
            parameter = self.parameters[name]
            if not parameter.numeric and not (parameter.type == "choice" and all(map(is_number, parameter.choices))):
                raise ValueError(f"names {name}, which is not a number. Use `when` to tie a parameter to a choice.")
            ends = (parameter.snap(parameter.low), parameter.snap(parameter.high)) if parameter.numeric else None
            easiest[name] = (min if weight > 0 else max)(ends or parameter.choices)
        return easiest

    def _lowered_defaults(self) -> dict[str, Json]:
        """A ceiling that lowers one default may break a constraint, and then the other defaults give way."""
        defaults = self.defaults
        for constraint in self.constraints:
            if not constraint.holds(defaults):
                easiest = self._easiest(constraint)
                tries = ({n: self._between(n, v, defaults[n], kept) for n, v in easiest.items()} for kept in RETREAT)
                defaults = {**defaults, **next(moved for moved in tries if constraint.holds(moved))}
        if broken := [constraint.text for constraint in self.constraints if not constraint.holds(defaults)]:
            raise InputError(
                f'Under the ceilings {shown(self.ceilings)}, the defaults break "{broken[0]}". Lower the defaults.',
                key=("components",),
            )
        self.parameters = {name: replace(p, default=defaults[name]) for name, p in self.parameters.items()}
        return defaults


def nested(values: Values) -> dict[str, dict[str, Json]]:
    """A copy of flat values, as a pipeline receives them."""
    config: dict[str, dict[str, Json]] = {}
    for name, value in values.items():
        component, _, short = name.partition(".")
        config.setdefault(component, {})[short] = deepcopy(value) if isinstance(value, list | dict) else value
    return config


def flat(config: Mapping[str, Json]) -> dict[str, Json]:
    """Nested values by their dotted names. What is already flat stays so."""
    values = {}
    for name, inner in config.items():
        if "." in name or not isinstance(inner, Mapping):
            values[name] = inner
        else:
            values.update({f"{name}.{short}": value for short, value in inner.items()})
    return values
