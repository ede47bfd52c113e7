"""Special methods as the syntax that calls them."""

_OPERATORS = {
    "add": "+",
    "sub": "-",
    "mul": "*",
    "truediv": "/",
    "floordiv": "//",
    "mod": "%",
    "pow": "**",
    "matmul": "@",
    "and": "&",
    "or": "|",
    "xor": "^",
    "lshift": "<<",
    "rshift": ">>",
}
_COMPARISONS = {"eq": "==", "ne": "!=", "lt": "<", "le": "<=", "gt": ">", "ge": ">="}
_BUILTINS = ("len", "iter", "next", "str", "repr", "bool", "int", "float", "abs", "reversed", "bytes")

# {0} is the receiver.
TEMPLATES = {
    **{f"__{name}__": f"({{0}}) {sign} ({{1}})" for name, sign in {**_OPERATORS, **_COMPARISONS}.items()},
    **{f"__r{name}__": f"({{1}}) {sign} ({{0}})" for name, sign in _OPERATORS.items()},
    **{f"__{name}__": f"{name}({{0}})" for name in _BUILTINS},
    "__getitem__": "{0}[{1}]",
    "__setitem__": "{0}[{1}] = {2}",
    "__delitem__": "del {0}[{1}]",
    "__contains__": "({1}) in {0}",
    "__format__": "format({0}, {1})",
    "__neg__": "-{0}",
    "__invert__": "~{0}",
    "__getattr__": "getattr({0}, {1})",
    "__setattr__": "setattr({0}, {1}, {2})",
    "__enter__": "{0}.__enter__()",
    "__exit__": "{0}.__exit__(None, None, None)",
}
