"""Few-shot examples, which are drawn from the training cases and from nowhere else."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import replace

from coevolve.core.errors import InputError, did_you_mean
from coevolve.core.identity import Json, content_id
from coevolve.core.parameter import ParameterDef
from coevolve.core.space import Space, Values
from coevolve.tuning.cases import DataCase

BOOKKEEPING = frozenset({"id", "case_id", "group", "category", "difficulty", "is_holdout", "knowledge_base"})


def with_examples(space: Space, train: Sequence[DataCase]) -> Space:
    """Each `examples` parameter that lists no choices gets the training cases, and whatever its default holds."""
    filled = {}
    for name, parameter in space.parameters.items():
        if parameter.type == "examples" and not parameter.choices:
            _check_fields(name, parameter, train)
            own = parameter.default if isinstance(parameter.default, list | tuple) else []
            distinct = {content_id(each): each for each in (*own, *(_example(case, parameter) for case in train))}
            filled[name] = replace(parameter, choices=list(distinct.values()))
    return space.replacing(filled) if filled else space


def without_own(values: Values, parameters: Mapping[str, ParameterDef], case: DataCase) -> Values:
    """A case is never shown itself as an example, or the search would choose examples for giving answers away."""
    kept = {name: [each for each in values[name] if each != _example(case, p)] for name, p in parameters.items()}
    return {**values, **kept}


def _example(case: DataCase, parameter: ParameterDef) -> Json:
    names = parameter.fields or [name for name in case.fields if name not in BOOKKEEPING]
    return json.loads(json.dumps({name: case.fields[name] for name in names if name in case.fields}))


def _check_fields(name: str, parameter: ParameterDef, train: Sequence[DataCase]) -> None:
    known = {field for case in train for field in case.fields}
    component, _, short = name.partition(".")
    for field in parameter.fields:
        if field not in known:
            raise InputError(
                f"{name} takes the field {field}, which no training case has. {did_you_mean(field, known)}",
                key=("components", component, "parameters", short, "fields"),
            )
