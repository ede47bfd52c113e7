"""Cases: test inputs with any fields, of which a few have a meaning here."""

import json
from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace

from coevolve.core.errors import InputError
from coevolve.core.identity import Json, content_id
from coevolve.core.parameter import shown
from coevolve.tuning.copies import without_ids
from coevolve.tuning.expectation import EXPECTATION_FIELDS, states_expectation

EXPECTATION = frozenset({"expectation", *EXPECTATION_FIELDS})
MARKS = {"true": True, "yes": True, "1": True, "false": False, "no": False, "0": False, "": None, "none": None}


@dataclass(frozen=True, slots=True)
class DataCase:
    """`id` follows the content, and `name` is what the user calls the case. `held` is its `is_holdout` mark, if any.

    Cases of one `group` are never parted by a split. A case that names none shares a group only with its copies.
    Copies have the same `original`, whatever their ids, and `content` is equal only where every field is.
    """

    id: str
    name: str
    fields: Mapping[str, Json]
    group: str
    category: str = ""
    held: bool | None = None
    original: str = ""
    content: str = ""

    @property
    def question(self) -> dict[str, Json]:
        """The fields without what is expected of the answer."""
        return {name: value for name, value in self.fields.items() if not states_expectation(name, value)}

    def shown(self) -> str:
        return f"{self.name} {json.dumps(dict(self.fields), ensure_ascii=False)}"

    @property
    def stated_group(self) -> str:
        return _word(self.fields.get("group"))

    @property
    def difficulties(self) -> list[str]:
        """The kinds of difficulty that it has, from a word, a grade, a list of words or a mapping of flags."""
        stated = self.fields.get("difficulty")
        if isinstance(stated, Mapping):
            return [kind if has is True else f"{kind}: {has}" for kind, has in stated.items() if has]
        return [str(kind) for kind in (stated if isinstance(stated, list) else [stated]) if kind not in (None, "")]


def make_cases(records: Iterable[Mapping[str, Json]], *, key: str = "cases") -> list[DataCase]:
    """Raises InputError, under the task's `key`, for no cases, an id used twice, or a field that is not plain data."""
    cases: list[DataCase] = []
    places: dict[str, int] = {}
    copies: Counter[str] = Counter()
    for number, record in enumerate(records, 1):
        fields = _plain(record, number, key)
        name = _word(fields.get("case_id")) or _word(fields.get("id"))
        if name and places.setdefault(name, number) != number:
            raise InputError(
                f"{key}: cases {places[name]} and {number} both have the id {shown(name)}. Give each its own.",
                key=(key,),
            )
        content = content_id(_loose({**fields, "is_holdout": None}))
        identity = content_id(content, copies[content]) if copies[content] else content
        copies[content] += 1
        name = name or f"#{number}"
        original = identity if (shared := without_ids(fields)) is None else content_id(_loose(shared))
        group, category = _word(fields.get("group")) or original, _word(fields.get("category"))
        cases.append(DataCase(identity, name, fields, group, category, _mark(fields, name, key), original, content))
    if not cases:
        raise InputError(f"{key} holds no case. Give at least one; a verdict needs about 30.", key=(key,))
    if len({case.original for case in cases}) == 1:
        # Rows that are all alike can only be meant as so many draws of a pipeline that is random.
        return [replace(case, original=case.id, group=case.stated_group or case.id) for case in cases]
    return cases


def _plain(record: Mapping[str, Json], number: int, key: str) -> dict[str, Json]:
    try:
        json.dumps(fields := dict(record), sort_keys=True)
    except (TypeError, ValueError) as error:
        raise InputError(
            f"{key}: case {number} is not a mapping of plain data ({error}). Keep to text, numbers, lists and "
            "mappings, and let the pipeline look up anything else by name.",
            key=(key,),
        ) from None
    return fields


def _loose(value: Json) -> Json:
    """The form in which a case is the same from any kind of file: a table has no types, and no absent fields."""
    if isinstance(value, Mapping):
        return {str(name): _loose(each) for name, each in value.items() if each is not None and each != ""}
    if isinstance(value, list | tuple):
        return [_loose(each) for each in value]
    if isinstance(value, bool):
        return str(value).lower()
    return str(int(value) if isinstance(value, float) and value.is_integer() else value)


def _word(value: Json) -> str:
    return "" if value is None else str(value)


def _mark(fields: Mapping[str, Json], name: str, key: str) -> bool | None:
    mark = fields.get("is_holdout")
    word = str(mark).strip().lower().removesuffix(".0")
    if word not in MARKS:
        raise InputError(f"{key}: case {name} has is_holdout {shown(mark)}. Write true or false.", key=(key,))
    return MARKS[word]
