"""Types for parameters that nothing describes: common ones are tried, and those that run most of the function win."""

import ast
from collections.abc import Sequence
from itertools import product

from coevolve.api.from_function.parameters import Parameter, draws
from coevolve.api.from_function.probing import GLANCE, SampleRun
from coevolve.api.from_function.shapes import COLLECTIONS, Shape
from coevolve.core.execution import Outcome

INT, FLOAT, STR, BOOL = (Shape(kind) for kind in ("int", "float", "str", "bool"))
INTS, FLOATS = Shape("list", (INT,)), Shape("list", (FLOAT,))
WORDS, ROWS = Shape("list", (STR,)), Shape("list", (INTS,))
COMMON = (INTS, INT, WORDS, STR, FLOATS, FLOAT, Shape("bytes"), ROWS, Shape("dict", (STR, INT)), Shape("set", (INT,)))
TEXT_NAMES = frozenset({"s", "text", "string", "word", "line", "name", "path", "prefix", "sep", "pat", "pattern"})
SIZES = (1, 2, 3, 5, 8, 12)
NEARLY = 0.8  # Of the most lines run. A smaller lead is the luck of the draw.
MOST_TRIED = 150  # Combinations of types. Beyond it, all parameters but the first get one type.


def guessed(function: ast.FunctionDef, parameters: Sequence[Parameter], probe: SampleRun) -> list[Parameter]:
    """The required parameters are settled together, and then each optional one. Those that stay open have no shape."""
    found = list(parameters)
    required = [at for at, each in enumerate(found) if each.shape is None and not each.default]
    if required:
        options = [_candidates(function, found[at]) for at in required]
        combinations = _combinations(options)
        trials = [_with(found, required, shapes) for shapes in combinations]
        merits = _merits([[_as_default(each) for each in trial] for trial in trials], probe)
        if not trials or not max(merits)[0] or _indifferent(merits):
            return found
        found = trials[_best(combinations, merits)]
    for at, each in enumerate(found):
        if each.shape is None and (shapes := _candidates(function, each)):
            usual = [_as_default(other) for other in found]
            tried = [[*usual[:at], Parameter(name=each.name, shape=shape), *usual[at + 1 :]] for shape in shapes]
            merits = _merits(tried, probe)
            if max(merits)[0]:
                found[at] = each.taking(
                    BOOL if _indifferent(merits) else shapes[_best([(one,) for one in shapes], merits)]
                )
    return found


def _candidates(function: ast.FunctionDef, parameter: Parameter) -> list[Shape]:
    """The likeliest first. A hint that says too little, such as `list`, still rules the others out."""
    nodes = list(ast.walk(function))
    real = any(isinstance(node, ast.Div) or type(getattr(node, "value", None)) is float for node in nodes)
    likely = [*[STR] * (parameter.name in TEXT_NAMES), *[FLOATS, FLOAT] * real]
    shapes = list(dict.fromkeys([*likely, *COMMON]))
    hint = parameter.hint.value if isinstance(parameter.hint, ast.Subscript) else parameter.hint
    name = ast.unparse(hint).rpartition(".")[2].lower() if hint else "any"
    return [shape for shape in shapes if name in ("any", "object") or shape.kind == COLLECTIONS.get(name)]


def _combinations(options: Sequence[Sequence[Shape]]) -> list[tuple[Shape, ...]]:
    if len(COMMON) ** len(options) <= MOST_TRIED:
        return list(product(*options))
    first, *others = options
    rest = [[shape if shape in each else each[0] for each in others] for shape in others[0] if all(others)]
    return [(one, *more) for one in first for more in rest]


def _with(parameters: Sequence[Parameter], places: Sequence[int], shapes: Sequence[Shape]) -> list[Parameter]:
    chosen = dict(zip(places, shapes, strict=True))
    return [each.taking(chosen[at]) if at in chosen else each for at, each in enumerate(parameters)]


def _as_default(parameter: Parameter) -> Parameter:
    if not parameter.default:
        return parameter
    return Parameter(name=parameter.name, shape=Shape("source", choices=(parameter.default,)))


def _merits(trials: Sequence[Sequence[Parameter]], probe: SampleRun) -> list[tuple[bool, bool, int]]:
    outcomes = probe.run([(draws(trial), size) for trial in trials for size in SIZES], GLANCE)
    return [_merit(outcomes[at : at + len(SIZES)]) for at in range(0, len(outcomes), len(SIZES))]


def _best(combinations: Sequence[tuple[Shape, ...]], merits: Sequence[tuple[bool, bool, int]]) -> int:
    """The place of the likeliest that is nearly as good as any. A float admits integers, so it runs their lines too."""
    fits, returns, lines = max(merits)
    best = next(at for at, merit in enumerate(merits) if merit >= (fits, returns, NEARLY * lines))
    widened = tuple({INT: FLOAT, INTS: FLOATS}.get(shape, shape) for shape in combinations[best])
    return next((at for at in range(best) if combinations[at] == widened and merits[at][:2] == (fits, returns)), best)


def _indifferent(merits: Sequence[object]) -> bool:
    """A function that takes every type alike says nothing of what its callers pass."""
    return len(merits) >= len(COMMON) and len(set(merits)) == 1


def _merit(outcomes: Sequence[Outcome]) -> tuple[bool, bool, int]:
    """Whether the types fit, whether most calls returned, and how many lines those ran."""
    returned = [each for each in outcomes if each.status in ("ok", "unsendable")]
    misfit = any(each.exception in ("TypeError", "AttributeError") for each in outcomes)
    lines = {line for each in returned for line in each.lines}
    return bool(returned) and not misfit, 2 * len(returned) >= len(outcomes), len(lines)
