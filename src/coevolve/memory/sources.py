"""Sources from what a user gives: texts, mappings, chat messages, or sources."""

import json
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import fields, replace
from datetime import date, datetime
from typing import Any, TypeGuard

from coevolve.core.errors import InputError, did_you_mean
from coevolve.core.identity import content_id
from coevolve.core.parameter import shown
from coevolve.memory.facts import ASSISTANT, MACHINES, USER, Source

FIELDS = [field.name for field in fields(Source)]
# A source is saved and cut into parts in one piece, so this bounds the memory in use.
LONGEST = 2_000_000
# The section of messages that name none: one running conversation.
CHAT = "chat"
_ROLES = {"human": USER, "ai": ASSISTANT, "model": ASSISTANT}


def as_batch(given: object, defaults: Mapping[str, Any]) -> list[Source]:
    """One source or several, of which no two differ under one id."""
    if isinstance(given, Iterable) and not isinstance(given, str | bytes | Mapping):
        sources = [source for n, each in enumerate(given, 1) for source in as_sources(each, f"Source {n}", defaults)]
    else:
        sources = as_sources(given, "The source", defaults)
    by_id = {(source.scope, source.id): source for source in sources}
    if clash := next((source for source in sources if by_id[source.scope, source.id] != source), None):
        raise InputError(f"Two different sources have the id {clash.id!r}. Give each its own. Nothing was added.")
    return sources


def as_sources(given: object, place: str, defaults: Mapping[str, Any] | None = None) -> list[Source]:
    """One source, or one for each message of a conversation that is given as `{"messages": [...]}`.

    A message with no text, such as a call of a tool, gives none.
    """
    if isinstance(given, Mapping) and isinstance(messages := given.get("messages"), list):
        shared = {name: value for name, value in given.items() if name in FIELDS and _is_set(value)}
        name = shared.pop("id", None) or content_id(str(messages[:1]))
        inner = {**(defaults or {}), "section": f"{CHAT} {name}", **shared}
        return [s for n, each in enumerate(messages, 1) for s in as_sources(each, f"{place}, message {n}", inner)]
    if _is_message(given) and not _content(given, place).strip():
        return []
    return [as_source(given, place, defaults)]


def as_source(given: object, place: str, defaults: Mapping[str, Any] | None = None) -> Source:
    """A checked source with an id. `defaults` fill the fields that are left empty. Errors begin with `place`."""
    defaults, own = defaults or {}, _fields(given, place, defaults or {})
    values = {**defaults, **{name: value for name, value in own.items() if _is_set(value)}}
    text = _text(values.get("text", ""), f"{place}: text")
    if not text.strip() or len(text) > LONGEST:
        fault = f"{len(text):,} characters, above {LONGEST:,}. Add it in parts" if text.strip() else "no text. Give one"
        raise InputError(f"{place} has {fault}.")
    if not isinstance(experience := values.get("experience", False), bool):
        raise InputError(f"{place}: experience is {shown(experience)}. Write true or false.")
    if (scope := as_scope(values.get("scope"), place)) != (wanted := as_scope(defaults.get("scope")) or scope):
        raise InputError(
            f"{place} has the scope {scope!r}, but is added to the scope {wanted!r}. Leave one of them out."
        )
    labels = {name: _text(values.get(name) or "", f"{place}: {name}") for name in ("author", "title")}
    labels |= {name: _text(_key(values.get(name)), f"{place}: {name}") for name in ("id", "section")}
    metadata = as_metadata(defaults.get("metadata"), "metadata") | as_metadata(
        own.get("metadata"), f"{place}: metadata"
    )
    time = as_time(values.get("time"), f"{place}: time")
    source = Source(text, **labels, time=time, experience=experience, scope=scope, metadata=metadata)
    return source if source.id else replace(source, id=hashed_id(source))


def hashed_id(source: Source) -> str:
    """The id of a source that is given none. Stored ids must stay, so an empty scope or metadata adds nothing."""
    parts = [source.text, "", source.author, source.title, source.section, str(source.time), str(source.experience)]
    return content_id(parts, *filter(None, [source.scope, dict(source.metadata)]))


def retellings(sources: Sequence[Source], known: Mapping[str, Source]) -> Iterator[tuple[Source, bool]]:
    """The sources that are new, with True, and those that are told again, with False. `known` are the stored, by id.

    A note with no time and no id of its own can only be dated by when it came, so saying it again makes it the latest.
    Several sources that are all stored are a file that is added twice, which changes nothing.
    """
    if len(sources) > 1 and all(known.get(source.id) == source for source in sources):
        return
    seen = dict(known)
    for source in sources:
        if seen.get(source.id) != source:
            seen[source.id] = source
            yield source, True
        elif source.time is None and source.id == hashed_id(source):
            yield source, False


def as_record(source: Source) -> dict[str, Any]:
    """As JSON data that `as_source` reads back, without the empty fields."""
    record = {name: getattr(source, name) for name in FIELDS} | {"time": source.time and source.time.isoformat()}
    return {name: value for name, value in record.items() if value}


def as_scope(given: object, place: str = "") -> str:
    return _text(_key(given), f"{place}: scope" if place else "scope")


def as_metadata(given: object, place: str) -> dict[str, Any]:
    if given is None or given == "":
        return {}
    try:
        if isinstance(given, Mapping):
            return dict(json.loads(json.dumps(dict(given), allow_nan=False, default=date.isoformat)))
    except (TypeError, ValueError, RecursionError):
        pass
    raise InputError(f'{place} is {shown(given)}. Give a mapping of JSON data, like {{"project": "atlas"}}.')


def labels_of(name: str, value: object) -> list[str]:
    """What a filter compares: the name with its value, or with each value of a list. 7 and "7" are alike."""
    values = value if isinstance(value, list) else [value]
    return [content_id(name, each if isinstance(each, str) else json.dumps(each, sort_keys=True)) for each in values]


def all_labels(source: Source) -> Iterator[str]:
    return (label for name, value in source.metadata.items() for label in labels_of(name, value))


def matching(sources: Iterable[Source], where: Mapping[str, Any]) -> list[Source]:
    """Those whose metadata has, for every name in `where`, one of its values."""
    wanted = [set(labels_of(name, value)) for name, value in where.items()]
    return [source for source in sources if all(each.intersection(all_labels(source)) for each in wanted)]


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


def _fields(given: object, place: str, defaults: Mapping[str, Any]) -> Mapping[str, Any]:
    if isinstance(given, Source):
        return {name: getattr(given, name) for name in FIELDS}
    if isinstance(given, str):
        return {"text": given}
    if not isinstance(given, Mapping):
        raise InputError(f"{place} is {type(given).__name__}. Give a text, a Source, or a mapping with a text.")
    if _is_message(given):
        return _message(given, place, defaults)
    if unknown := [name for name in given if name not in FIELDS]:
        hint = did_you_mean(str(unknown[0]), FIELDS)
        raise InputError(f"{place} has the unknown field {unknown[0]}. {hint} Fields of your own go under metadata.")
    return given


def _is_message(given: object) -> TypeGuard[Mapping[str, Any]]:
    return isinstance(given, Mapping) and "role" in given and "text" not in given


def _message(message: Mapping[str, Any], place: str, defaults: Mapping[str, Any]) -> dict[str, Any]:
    """A person's message is by its `name`, or the given author, or else its role. Other fields become metadata."""
    role = _text(message["role"], f"{place}: role").strip()
    role = _ROLES.get(role.lower()) or (role.lower() if role.lower() in {USER, *MACHINES} else role)
    person = message.get("author") or message.get("name") or (role == USER and defaults.get("author")) or role
    others = {name: value for name, value in message.items() if name not in (*FIELDS, "content") and _is_set(value)}
    return {
        **{name: value for name, value in message.items() if name in FIELDS},
        "text": _content(message, place),
        "author": role if role in MACHINES else person,
        "section": message.get("section") or defaults.get("section") or CHAT,
        "metadata": others | as_metadata(message.get("metadata"), f"{place}: metadata"),
    }


def _content(message: Mapping[str, Any], place: str) -> str:
    """Of content in parts, the parts that are text."""
    if "content" not in message and "tool_calls" not in message:
        raise InputError(f"{place} has a role, but no content. Give the message's text as content.")
    content = message.get("content") or ""
    parts = content if isinstance(content, list) else [content]
    texts = (
        part.get("text", "") if isinstance(content, list) and isinstance(part, Mapping) else part for part in parts
    )
    return "\n\n".join(filter(None, (_text(text, f"{place}: content") for text in texts)))


def _is_set(value: object) -> bool:
    return value is not None and value is not False and value != ""


def _key(value: object) -> object:
    """Records often number their ids and sections."""
    return "" if value is None else str(value) if type(value) is int else value


def _text(value: object, place: str) -> str:
    if not isinstance(value, str):
        raise InputError(f"{place} is {shown(value)}, but it must be a string.")
    # Half of a surrogate pair, as a cut-off emoji leaves, is no character.
    return value.encode("utf-16-le", "surrogatepass").decode("utf-16-le", "ignore").replace("\0", " ")
