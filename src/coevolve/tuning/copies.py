"""Which cases are copies of each other: the same input under different ids."""

from collections.abc import Mapping

from coevolve.core.identity import Json
from coevolve.tuning.expectation import states_expectation

IDS = frozenset({"id", "case_id", "is_holdout"})
# Beside a question these only number the rows. Without one, they may be what the pipeline looks up.
ROW_NUMBERS = frozenset({"uid", "uuid", "qid", "idx", "index", "row", "row_id", "question_id", "example_id"})
QUESTIONS = ("query", "question")
NO_INPUT = frozenset({"group", "category", "difficulty", "expected", "label", "target", "human_rating"})


def without_ids(fields: Mapping[str, Json]) -> dict[str, Json] | None:
    """What copies have in common, spacing and the case of a question's letters aside.

    None for a case that holds no input, such as an id and a label: its id must be what the pipeline goes by.
    """
    asked = {name: " ".join(text.casefold().split()) for name in QUESTIONS if isinstance(text := fields.get(name), str)}
    ids = IDS | ROW_NUMBERS if asked else IDS
    kept = {name: value for name, value in {**fields, **asked}.items() if name not in ids}
    inputs = [name for name, value in kept.items() if name not in NO_INPUT and not states_expectation(name, value)]
    return kept if any(kept[name] not in (None, "") for name in inputs) else None
