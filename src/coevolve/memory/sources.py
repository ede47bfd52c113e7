"""Sources from what a user gives: texts, mappings, or sources."""

from collections.abc import Mapping
from dataclasses import fields, replace
from datetime import date, datetime
from typing import Any

from coevolve.core.errors import InputError, did_you_mean
from coevolve.core.identity import content_id
from coevolve.core.parameter import shown
from coevolve.memory.facts import Source

FIELDS = [field.name for field in fields(Source)]
# A source is parsed and saved in one piece, so this bounds the memory in use, and the work that an interruption loses.
LONGEST = 2_000_000


def as_source(given: object, place: str, defaults: Mapping[str, Any] | None = None) -> Source:
    """A checked source with an id. `defaults` fill the fields that are left empty. Errors begin with `place`."""
    if isinstance(given, Source):
        given = {name: getattr(given, name) for name in FIELDS}
    elif isinstance(given, str):
        given = {"text": given}
    elif not isinstance(given, Mapping):
        raise InputError(f"{place} is {type(given).__name__}. Give a text, a Source, or a mapping with a text.")
    if unknown := [name for name in given if name not in FIELDS]:
        raise InputError(f"{place} has the unknown field {unknown[0]}. {did_you_mean(str(unknown[0]), FIELDS)}")
    values = {**(defaults or {}), **{name: value for name, value in given.items() if _is_set(value)}}
    text = _text(values.get("text", ""), f"{place}: text")
    if not text.strip() or len(text) > LONGEST:
        fault = f"{len(text):,} characters, above {LONGEST:,}. Add it in parts" if text.strip() else "no text. Give one"
        raise InputError(f"{place} has {fault}.")
    if not isinstance(experience := values.get("experience", False), bool):
        raise InputError(f"{place}: experience is {shown(experience)}. Write true or false.")
    labels = {name: _text(values.get(name) or "", f"{place}: {name}") for name in ("author", "title")}
    labels |= {name: _text(_key(values.get(name)), f"{place}: {name}") for name in ("id", "section")}
    source = Source(text, **labels, time=as_time(values.get("time"), f"{place}: time"), experience=experience)
    return source if source.id else replace(source, id=content_id([str(getattr(source, name)) for name in FIELDS]))


def as_time(given: object, place: str) -> datetime | None:
    if given is None or isinstance(given, datetime):
        return given
    if isinstance(given, date):
        return datetime(given.year, given.month, given.day)
    try:
        if isinstance(given, str):
            return datetime.fromisoformat(given.strip())
    except ValueError:
        pass
    raise InputError(f"{place} is {shown(given)}, which is no ISO date. Write it like 2024-03-09 or 2024-03-09T14:30.")


def as_question(given: object) -> str:
    text = _text(given, "The question")
    if not text.strip() or len(text) > LONGEST:
        raise InputError(f"The question has {len(text.strip()):,} characters. Give from 1 to {LONGEST:,}.")
    return text


def _is_set(value: object) -> bool:
    return value is not None and value is not False and value != ""


def _key(value: object) -> object:
    """Records often number their ids and sections."""
    return "" if value is None else str(value) if type(value) is int else value


def _text(value: object, place: str) -> str:
    if not isinstance(value, str):
        raise InputError(f"{place} is {shown(value)}, but it must be a string.")
    return value.encode(errors="replace").decode().replace("\0", " ")
