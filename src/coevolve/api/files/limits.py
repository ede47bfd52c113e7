"""How large and how deep a user's file may be. Each is far above real use, so that a refusal means a mistake."""

from coevolve.core.errors import InputError

MEGABYTE = 2**20

FILE_BYTES = 256 * MEGABYTE
# The YAML parser reads about half a megabyte a second. Large sets of cases belong in JSON Lines or CSV.
YAML_BYTES = 16 * MEGABYTE
# Values that aliases may repeat. Ten lines of aliases can otherwise stand for a billion.
REPEATED_VALUES = 1_000_000
# Well inside the interpreter's recursion limit, which later code that walks a value depends on.
DEPTH = 100
CASES = 1_000_000
COLUMNS = 2_000
SHEET_CELLS = 5_000_000
# A JSON array is parsed whole, so its cases cannot be counted until then. This many objects take about a gigabyte.
JSON_OBJECTS = 5_000_000


def too_many_cases(name: object) -> InputError:
    return InputError(f"{name} holds more than {CASES:,} cases. Use a sample of them.")
