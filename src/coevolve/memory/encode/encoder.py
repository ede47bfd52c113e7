"""The encode stage: lessons, skills and tools from each experience."""

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass

from coevolve.authoring.templating import Templates
from coevolve.core.chat import Request
from coevolve.memory.encode.units import KINDS, Unit, Units, units_by_rule
from coevolve.memory.facts import Source
from coevolve.memory.stages import Settings, Tools

_LINE = re.compile(r"^\W*(?:(\d{1,4})\W+)?(lesson|skill|tool)[*_ ]*:[*_ ]*(\S.*)$", re.IGNORECASE | re.MULTILINE)


@dataclass(frozen=True)
class ExperienceEncoder:
    """A stage, which takes its sources in one request."""

    templates: Templates
    name = "encode"
    revision = 1
    embeds = False
    result = Units

    def relevant(self, settings: Settings, *, chat: bool) -> Settings:
        kinds = {"kinds": [kind for kind in KINDS if kind in settings["encoding_strategies"]]}
        asking = {name: settings[name] for name in ("temperature", "max_output_tokens", "batch_size")}
        return kinds | asking | {"template": self.templates.fingerprint("encode")} if chat else kinds

    async def run(self, sources: Sequence[Source], settings: Settings, tools: Tools) -> list[Units]:
        kinds = {kind: meaning for kind, meaning in KINDS.items() if kind in settings["encoding_strategies"]}
        if tools.ask and kinds:
            prompt = self.templates.render("encode", experiences=[source.text for source in sources], kinds=kinds)
            reply = await tools.ask(request(prompt, settings))
            units = read_units(reply.text, len(sources), kinds) if reply.finish == "complete" else None
            if units is not None:
                return units
            fault = "not in the form asked for" if reply.finish == "complete" else reply.finish.replace("_", " ")
            tools.warn(
                f"A reply to the encode stage was {fault}, so rules distilled those experiences instead. "
                "Raise encode.max_output_tokens, lower encode.batch_size, or use a stronger model."
            )
        return [units_by_rule(source.text, kinds) for source in sources]


def request(prompt: str, settings: Settings) -> Request:
    return Request((prompt,), max_tokens=settings["max_output_tokens"], temperature=settings["temperature"])


def read_units(reply: str, experiences: int, kinds: Collection[str]) -> list[Units] | None:
    """The units of each experience, or None for a reply that neither gives one nor says that there is none."""
    found: list[list[Unit]] = [[] for _ in range(experiences)]
    readable = reply.strip(' \n."').casefold() == "none"
    for number, kind, text in _LINE.findall(reply):
        place = int(number) - 1 if experiences > 1 and number else 0 if experiences == 1 else -1
        if 0 <= place < experiences:
            readable = True
            found[place] += [Unit(kind.lower(), text.strip())] if kind.lower() in kinds else []
    return [Units(tuple(units)) for units in found] if readable else None
