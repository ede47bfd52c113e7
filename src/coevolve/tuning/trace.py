"""The trace of a trial: what each module of a pipeline was given, and what it gave."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, replace

from coevolve.core.identity import Json
from coevolve.core.text import clipped

# What a trial keeps of each text, and how many calls of each module: its first, and its last ones.
LONGEST_TEXT, MOST_CALLS = 4000, 6
# Placeholders, and the braces that `str.format` would undouble.
FILLED_IN = re.compile(r"\{\{?\s*\w+\s*\}\}?|[{}]")
# A request uses a prompt if it holds this share of the prompt's own text.
USED_SHARE = 0.8
# Shorter pieces of a prompt stay in the request, where they label what was filled in.
SHORTEST_OMITTED = 60
OMITTED = "[...the prompt's text...]"


@dataclass(frozen=True, slots=True)
class ModuleCall:
    """`prompt` is the dotted name of the prompt that the call used, and is empty where that is not known."""

    prompt: str = ""
    input: str = ""
    output: str = ""
    feedback: str = ""


def stored(calls: Sequence[ModuleCall], prompts: Mapping[str, str]) -> list[Json]:
    """The calls as a trial's detail holds them, each under the name of its prompt. `prompts` are texts by name."""
    named = [each for call in calls for each in _attributed(call, prompts)]
    kept: set[int] = set()
    for name in {call.prompt for call in named}:
        places = [place for place, call in enumerate(named) if call.prompt == name]
        kept |= {places[0], *places[1 - MOST_CALLS :]}
    return [{key: clipped(text, LONGEST_TEXT) for key, text in asdict(named[at]).items()} for at in sorted(kept)]


def calls_of(detail: Json, prompt: str) -> list[ModuleCall]:
    """The calls in a trial's detail that used this prompt, and those whose prompt is not known."""
    trace = detail.get("trace", ()) if isinstance(detail, dict) else ()
    return [ModuleCall(**call) for call in trace if call["prompt"] in (prompt, "")]


def _attributed(call: ModuleCall, prompts: Mapping[str, str]) -> list[ModuleCall]:
    """The call once for each prompt that it used, without that prompt's own text. A call may name its prompt in full,
    or by its component or its parameter alone. Otherwise the text of its input tells."""
    named = [name for name in prompts if call.prompt in (name, *name.split(".", 1))]
    used = named or [name for name, text in prompts.items() if _uses(call.input, text)]
    if not named:
        # A short prompt may be part of a longer one, whose calls are not its own.
        texts = [prompts[name] for name in used]
        used = [name for name in used if not any(prompts[name] != text and prompts[name] in text for text in texts)]
    own = [replace(call, prompt=name, input=_without(call.input, prompts[name])) for name in used]
    return own or [replace(call, prompt="")]


def _pieces(prompt: str) -> list[str]:
    return [piece.strip() for piece in FILLED_IN.split(prompt) if piece.strip()]


def _uses(request: str, prompt: str) -> bool:
    pieces = _pieces(prompt)
    found = sum(len(piece) for piece in pieces if piece in request)
    return found > 0 and found >= USED_SHARE * sum(map(len, pieces))


def _without(request: str, prompt: str) -> str:
    for piece in _pieces(prompt):
        if len(piece) >= SHORTEST_OMITTED:
            request = request.replace(piece, OMITTED, 1)
    return request
