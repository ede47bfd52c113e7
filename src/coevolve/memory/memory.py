"""The memory as a library."""

import logging
import threading
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from copy import deepcopy
from datetime import UTC, date, datetime
from functools import cached_property
from pathlib import Path
from typing import Any, Self

from coevolve.authoring.templating import Templates
from coevolve.core.blocking import Blocking
from coevolve.core.errors import InputError, Outage
from coevolve.core.space import nested
from coevolve.memory.answering import Answer, answer_request
from coevolve.memory.config import complete, from_state, read_config
from coevolve.memory.facts import Fact, Source
from coevolve.memory.interpreter import Interpreter
from coevolve.memory.knowledge import Knowledge
from coevolve.memory.opening import embedder_of, named_state, roles_of
from coevolve.memory.retrieval.context import Context
from coevolve.memory.retrieval.retriever import Retriever
from coevolve.memory.sources import as_question, as_source, as_time
from coevolve.memory.storage.database import explained
from coevolve.memory.storage.file import MemoryFile

log = logging.getLogger("coevolve")

Given = str | Source | Mapping[str, Any]
Time = datetime | date | str | None


class Memory:
    """A knowledge memory in one SQLite file, which is made if it is not there. With no path, nothing is saved.

    The configuration is the first of: `config`; that of a memory task's evolved `state` (by default
    evolution_state.json in the working folder); the one that the file was last used with; the defaults. Whatever it
    outdates is made again from the stored sources, on first use.

    `models` has the form of a task's: `default` helps to read texts, `answer` answers, `embedding` embeds. Threads may
    share a memory, and processes its file.
    """

    def __init__(
        self,
        path: str | Path | None = None,
        *,
        config: Any = None,
        state: str | Path | None = None,
        models: Mapping[str, Any] | None = None,
    ) -> None:
        self._path = None if path is None or path == ":memory:" else Path(path).expanduser()
        self._roles, self._state = roles_of(models), named_state(state)
        names = [model.name for model in self._roles.chat("default")]
        chosen = read_config(config) if config is not None else from_state(self._state)
        self._config = complete(chosen or {}, names)
        with explained(self._path):
            self._file = MemoryFile(self._path)
            if chosen is None:
                self._config = complete(read_config(self._file.meta("config") or {}), names)
            else:
                self._file.set_meta("config", nested(chosen))
        self._lock, self._blocking = threading.RLock(), Blocking()
        self._knowledge: Knowledge | None = None
        self._warned: set[str] = set()
        self._closed = False

    @property
    def config(self) -> dict[str, dict[str, Any]]:
        """A copy of the configuration in force, with every parameter."""
        return deepcopy(self._config)

    def add(
        self,
        texts: Given | Iterable[Given],
        *,
        author: str = "",
        title: str = "",
        section: str = "",
        time: Time = None,
        experience: bool = False,
    ) -> list[str]:
        """Store a text, or several, and give their ids. The keywords fill the fields that a source leaves empty.

        All are saved, or none, before any is interpreted: after an interruption, the next use finishes the work.
        Adding a source again changes nothing, and adding another under its id replaces it.
        """
        several = isinstance(texts, Iterable) and not isinstance(texts, str | bytes | Mapping)
        defaults = {"author": author, "title": title, "section": section, "time": time, "experience": experience}
        given = enumerate(texts if several else [texts], 1)  # type: ignore[arg-type]
        sources = [as_source(each, f"Source {n}" if several else "The source", defaults) for n, each in given]
        by_id = {source.id: source for source in sources}
        if clash := next((source for source in sources if by_id[source.id] != source), None):
            raise InputError(f"Two different sources have the id {clash.id!r}. Give each its own. Nothing was added.")
        with self._using():
            self._file.store(list(by_id.values()))
            self._current()
        return [source.id for source in sources]

    def retrieve(self, question: str, *, token_budget: int | None = None, time: Time = None) -> Context:
        """What bears on the question, within the token budget. No chat model is asked about the question.

        `time` is when it is asked, which gives "last week" a meaning.
        """
        question, asked, settings = as_question(question), as_time(time, "time"), self._config["retrieval"]
        if token_budget is not None:
            if type(token_budget) is not int or token_budget < 1:
                raise InputError(f"token_budget is {token_budget!r}. Give a whole number of 1 or more.")
            settings = settings | {"token_budget": token_budget}
        with self._using():
            knowledge, interpreter = self._current(), self._interpreter
            if not len(knowledge.index):
                return Context()
            read = self._blocking.run(interpreter.question(question, knowledge.index, asked and asked.date()))
            return Retriever(read, knowledge.beliefs, interpreter.embedder).retrieve(settings).context()

    def ask(self, question: str, *, token_budget: int | None = None, time: Time = None) -> Answer:
        """Retrieve, and have the `answer` model answer from the context. With no model, the best line is the answer."""
        context = self.retrieve(question, token_budget=token_budget, time=time)
        model = next(iter(self._roles.chat("answer")), None)
        if model is None or not context.excerpts:
            return Answer(text=context.excerpts[0].text if context.excerpts else "", context=context)
        with self._using():
            reply = self._blocking.run(model.complete(answer_request(question, context.text, Templates())))
        if reply.finish == "rejected":
            raise InputError(f"{model.name} would not take the question: {reply.text} Try a smaller token_budget.")
        if reply.finish == "refused":
            raise Outage(f"{model.name} refused to answer. Word the question otherwise, or use another model.")
        if reply.finish == "cut_off":
            log.warning(f"The answer of {model.name} was cut off. Raise the model's max_tokens.")
        return Answer(text=reply.text.strip(), context=context, model=model.name)

    def forget(
        self,
        ids: str | Iterable[str] | None = None,
        *,
        author: str | None = None,
        section: str | None = None,
        before: Time = None,
    ) -> int:
        """Erase the sources that meet every condition given, with all that was drawn from them, and give their count.

        What they had outdated holds again. A source with no time is never `before` anything.
        """
        if ids is None and author is None and section is None and before is None:
            raise InputError("forget was given no condition. Give ids, author, section or before.")
        limit = as_time(before, "before")
        with self._using():
            wanted = None if ids is None else [ids] if isinstance(ids, str) else [str(each) for each in ids]
            doomed = [
                source.id
                for source in (self.sources() if wanted is None else self._file.find(wanted).values())
                if author in (None, source.author) and section in (None, source.section)
                if limit is None or (source.time is not None and _aware(source.time) < _aware(limit))
            ]
            self._file.remove(doomed)
            if doomed:
                self._knowledge = None
        return len(doomed)

    def sources(self) -> list[Source]:
        """As they were given, in the order of storing."""
        with self._using():
            return [source for _, source in self._file.sources()]

    def facts(self, source: str | None = None) -> list[Fact]:
        """The facts that can be recalled, each once: all, or those drawn from the source with this id."""
        with self._using():
            return self._current().beliefs.facts(source)

    def close(self) -> None:
        with self._lock:
            if not self._closed:
                self._closed, self._knowledge = True, None
                self._blocking.run(self._roles.aclose())
                self._blocking.close()
                self._file.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    @contextmanager
    def _using(self) -> Iterator[None]:
        with self._lock, explained(self._path):
            if self._closed:
                raise InputError("This memory is closed. Open it again with Memory(path).")
            yield

    def _current(self) -> Knowledge:
        # Work that is cut short may leave the index half grown, so it is only put back once it is whole.
        knowledge, self._knowledge = self._knowledge, None
        if knowledge is None or knowledge.removals != self._file.removals:
            knowledge = Knowledge(self._file, self._interpreter)
        self._blocking.run(knowledge.catch_up())
        self._knowledge = knowledge
        return knowledge

    @cached_property
    def _interpreter(self) -> Interpreter:
        return Interpreter(
            config=self._config,
            embedder=embedder_of(self._file, self._roles, self._state, self._config),
            chat={model.name: model.complete for model in self._roles.chat("default")},
            stage_cache=self._file,
            templates=Templates(),
            warn=self._warn,
        )

    def _warn(self, message: str) -> None:
        if message not in self._warned:
            self._warned.add(message)
            log.warning(message)


def _aware(time: datetime) -> datetime:
    return time.replace(tzinfo=time.tzinfo or UTC)
