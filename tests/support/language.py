"""Reading texts with the language stages alone, with no store."""

import asyncio
from functools import cache

from coevolve.core.chat import Reply
from coevolve.core.usage import Usage
from coevolve.embeddings.factory import open_embedder
from coevolve.memory.facts import Source
from coevolve.memory.language.components import COMPONENTS
from coevolve.memory.language.english import English
from coevolve.memory.language.stage_metrics import STAGE_METRICS
from coevolve.memory.stages import Tools

embedder = cache(open_embedder)


class Bench:
    """The default settings, but for those given. `reply` maps a request to a chat model's text, or to a whole Reply."""

    def __init__(self, reply=None, **changed):
        self.config = {
            name: {key: changed.pop(key, parameter.default) for key, parameter in component.parameters.items()}
            for name, component in COMPONENTS.items()
        }
        assert not changed
        self.requests, self.warnings, self._reply = [], [], reply
        self.tools = Tools(embedder(), reply and self._ask, self.warnings.append)

    async def _ask(self, request):
        self.requests.append(request)
        reply = self._reply(request)
        return reply if isinstance(reply, Reply) else Reply(reply, "complete", Usage(calls=1), seconds=5.0)

    async def _results(self, stage, sources):
        return await stage.run(sources, self.config[stage.name], self.tools)

    def run(self, stage, *texts):
        return asyncio.run(self._results(stage, list(map(_source, texts))))

    def read(self, *texts):
        """The reading of the last text, after those before it."""
        english, reading = English(), None
        background = english.background()
        stages = self.run(english.wsd, *texts), self.run(english.decomposition, *texts)
        for source, senses, parts in zip(map(_source, texts), *stages, strict=True):
            reading = background.weigh(source, senses, parts, self.config["weighting"], self.tools)
            background.note(source, reading)
        return reading

    def score(self, component, case):
        STAGE_METRICS[component].check(case)
        return asyncio.run(STAGE_METRICS[component].score(case, self.config, self.tools, self._results))


def _source(text):
    return Source(text, section="thread") if isinstance(text, str) else text
