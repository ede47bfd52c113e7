"""Checks a parameter as the user declared it, and fills in what was left out."""

import json
from collections.abc import Callable
from dataclasses import replace
from typing import TypeAlias

from coevolve.core.errors import InputError, did_you_mean
from coevolve.core.parameter import LISTS, ParameterDef, is_number, placeholders_in, shown

Refusal: TypeAlias = Callable[[str, str], InputError]

KEYS = {
    "float": ("min", "max", "log", "step", "capped_by"),
    "int": ("min", "max", "log", "step", "capped_by"),
    "bool": (),
    "choice": ("choices", "capped_by"),
    "list": ("choices", "min", "max"),
    "subset": ("choices", "min", "max"),
    "examples": ("choices", "min", "max", "fields"),
    "prompt": ("placeholders", "max_chars"),
}
# Without a stated limit a prompt may double, and a short one may still grow into a page.
PROMPT_GROWTH, PROMPT_FLOOR = 2, 2000
USUAL_EXAMPLES = 4


def settle(name: str, parameter: ParameterDef) -> ParameterDef:
    """The parameter of this dotted name with its bounds, choices and default all set. Raises InputError."""
    component, _, short = name.partition(".")

    def refuse(key: str, problem: str) -> InputError:
        return InputError(f"{name} {problem}", key=("components", component, "parameters", short, key))

    _check_keys(parameter, refuse)
    if parameter.numeric:
        parameter = _number(parameter, refuse)
    elif parameter.type == "prompt":
        parameter = _prompt(parameter, refuse)
    elif parameter.type in LISTS:
        parameter = _list(parameter, refuse)
    else:
        parameter = _choice(parameter, refuse)
    if parameter.type == "examples" and not parameter.choices:
        return parameter
    if fault := parameter.fault(parameter.default):
        fix = "Change the default."
        if fault.startswith(("above", "below")):
            fix = "Lower the default or raise the max." if fault[0] == "a" else "Raise the default or lower the min."
        raise refuse("default", f"has default {shown(parameter.default)}, {fault}. {fix}")
    return replace(parameter, default=parameter.nearest(parameter.default))


def _check_keys(parameter: ParameterDef, refuse: Refusal) -> None:
    if parameter.type not in KEYS:
        raise refuse("type", f"has the unknown type {parameter.type}. {did_you_mean(str(parameter.type), KEYS)}")
    blank = ParameterDef(type=parameter.type)
    for key in sorted({key for keys in KEYS.values() for key in keys} - set(KEYS[parameter.type])):
        value = getattr(parameter, key)
        implied = parameter.type == "bool" and key == "choices" and list(value) == [False, True]
        if value not in (getattr(blank, key), []) and not implied:
            raise refuse(
                key, f"has {key}, which means nothing for type {parameter.type}. Remove it, or change the type."
            )


def _number(parameter: ParameterDef, refuse: Refusal) -> ParameterDef:
    for key in ("min", "max", "step"):
        value = getattr(parameter, key)
        if value is None and key == "step":
            continue
        if not is_number(value) or abs(value) > 1e300:
            raise refuse(key, f"has {key} {shown(value)}, but a {parameter.type} needs a finite {key}. Give one.")
        if parameter.type == "int" and value != int(value):
            raise refuse(key, f"has {key} {value}, which is not whole. Round it, or use type float.")
    if parameter.low > parameter.high:
        raise refuse("min", f"has min {parameter.low:g}, above its max {parameter.high:g}. Swap them.")
    if parameter.step is not None and (parameter.step <= 0 or parameter.log):
        raise refuse("step", f"has step {parameter.step:g}, but a step is above 0 and cannot go with log. Remove it.")
    if parameter.log and parameter.low <= 0:
        raise refuse("min", f"has min {parameter.low:g} on a log scale, which starts above 0. Raise it, or drop log.")
    return parameter if parameter.default is not None else replace(parameter, default=parameter.from_unit(0.5))


def _prompt(parameter: ParameterDef, refuse: Refusal) -> ParameterDef:
    text = parameter.default
    if not isinstance(text, str):
        raise refuse("default", f"has default {shown(text)}, but a prompt starts from text. Give the text as default.")
    if parameter.placeholders is None:
        parameter = replace(parameter, placeholders=placeholders_in(text))
    if parameter.max_chars is None:
        parameter = replace(parameter, max_chars=max(PROMPT_GROWTH * len(text), PROMPT_FLOOR))
    return parameter


def _distinct_choices(parameter: ParameterDef, refuse: Refusal) -> ParameterDef:
    if not parameter.choices or isinstance(parameter.choices, str):
        raise refuse("choices", "has no list of choices. Give one, such as choices: [a, b].")
    try:
        choices, default = json.loads(json.dumps([list(parameter.choices), parameter.default], allow_nan=False))
    except (TypeError, ValueError):
        raise refuse(
            "choices", "has a choice that is not plain data. List names, and let the pipeline look each one up."
        ) from None
    parameter = replace(parameter, choices=choices, default=default)
    for place, choice in enumerate(choices if parameter.type != "examples" else ()):
        if parameter.index(choice) != place:
            raise refuse("choices", f"lists the choice {shown(choice)} twice. Remove one.")
    return parameter


def _choice(parameter: ParameterDef, refuse: Refusal) -> ParameterDef:
    if parameter.type == "bool":
        parameter = replace(parameter, choices=[False, True])
    parameter = _distinct_choices(parameter, refuse)
    if parameter.capped_by and not all(map(is_number, parameter.choices)):
        raise refuse("capped_by", "is capped, but not all of its choices are numbers. Remove capped_by.")
    if parameter.default is None and parameter.index(None) is None:
        return replace(parameter, default=parameter.choices[0])
    return parameter


def _list(parameter: ParameterDef, refuse: Refusal) -> ParameterDef:
    """Examples have no choices until the training cases are known."""
    examples = parameter.type == "examples"
    if not examples and not parameter.choices and isinstance(parameter.default, list | tuple):
        parameter = replace(parameter, choices=parameter.default)
    if parameter.choices or not examples:
        parameter = _distinct_choices(parameter, refuse)
    count = len(parameter.choices)
    whole = parameter.type == "list" and parameter.min is None and parameter.max is None
    low = parameter.min if parameter.min is not None else count if whole else 0 if examples else 1
    high = parameter.max if parameter.max is not None else max(USUAL_EXAMPLES, low) if examples else count
    if not (is_number(low) and is_number(high) and 0 <= low <= high and low % 1 == high % 1 == 0):
        raise refuse("min", f"has lengths from {low} to {high}. Give whole numbers with 0 <= min <= max.")
    if count and low > count:
        raise refuse("min", f"needs {low:g} items, but there are only {count} to choose from. Lower the min.")
    high = min(high, count) if count else high
    default = parameter.default
    if default is None and count:
        default = list(parameter.choices[: int(low if examples else high)])
    return replace(parameter, min=int(low), max=int(high), default=default)
