"""The memory as a library."""

import logging
import threading
from collections import OrderedDict
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from copy import deepcopy
from datetime import UTC, date, datetime
from functools import cached_property
from pathlib import Path
from typing import Any, Self

from coevolve.authoring.templating import Templates
from coevolve.core.blocking import Blocking
from coevolve.core.errors import InputError
from coevolve.core.space import nested
from coevolve.memory.answering import Answer, answered
from coevolve.memory.config import complete, from_state, read_config
from coevolve.memory.facts import Fact, Revision, Source
from coevolve.memory.interpreter import Interpreter
from coevolve.memory.knowledge import Knowledge
from coevolve.memory.opening import embedder_of, named_state, roles_of
from coevolve.memory.retrieval.context import Context
from coevolve.memory.retrieval.packing import Packed
from coevolve.memory.retrieval.retriever import Retriever
from coevolve.memory.sources import as_batch, as_metadata, as_question, as_scope, as_time, matching
from coevolve.memory.storage.database import explained
from coevolve.memory.storage.file import MemoryFile

log = logging.getLogger("coevolve")

Given = str | Source | Mapping[str, Any]
Time = datetime | date | str | None
Scope = str | int | None
Where = Mapping[str, Any] | None

# The indexes of this many scopes stay loaded: those used last.
OPEN_SCOPES = 32


class Memory:
    """A knowledge memory in one SQLite file, which is made if it is not there. With no path, nothing is saved.

    The configuration is the first of: `config`; that of a memory task's evolved `state` (by default
    evolution_state.json in the working folder); the one that the file was last used with; the defaults. Whatever it
    outdates is made again from the stored sources, on first use.

    `models` has the form of a task's: `default` helps to read texts, `answer` answers, `embedding` embeds. Threads may
    share a memory, and processes its file.

    Each `scope` is a memory of its own within the file, and so is no scope. `where` keeps the sources whose metadata
    has, for each of its names, the value or one of a list of values.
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
        self._lock, self._turnstile, self._blocking = threading.Lock(), threading.Lock(), Blocking()
        self._open: OrderedDict[str, Knowledge] = OrderedDict()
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
        scope: Scope = None,
        metadata: Mapping[str, Any] | None = None,
        progress: Callable[[int, int], None] | None = None,
    ) -> list[str]:
        """Store a text or a chat message, or several, and give their ids. The keywords fill the fields left empty.

        All are saved, or none, before any is interpreted: after an interruption, the next use finishes the work.
        A source is stored once, and adding another under its id replaces it. `progress` is called now and then with the
        characters that have been read, and their total.
        """
        labels = {"author": author, "title": title, "section": section, "scope": as_scope(scope), "metadata": metadata}
        sources = as_batch(texts, {**labels, "time": time, "experience": experience})
        with self._using():
            self._file.store(sources)
        for each in dict.fromkeys(source.scope for source in sources) or [as_scope(scope)]:
            self._read_all(each, progress)
        return [source.id for source in sources]

    def retrieve(
        self,
        question: str,
        *,
        token_budget: int | None = None,
        time: Time = None,
        author: str = "",
        scope: Scope = None,
        where: Where = None,
    ) -> Context:
        """What bears on the question, within the token budget. No chat model is asked about the question.

        `time` is when it is asked, which gives "last week" a meaning, and `author` is who asks, and so who "I" is.
        """
        settings = self._settings(token_budget)
        with self._retriever(question, time, author, scope, where) as retriever:
            return retriever.retrieve(settings).context() if retriever else Context()

    def ask(
        self,
        question: str,
        *,
        token_budget: int | None = None,
        time: Time = None,
        author: str = "",
        scope: Scope = None,
        where: Where = None,
    ) -> Answer:
        """Retrieve, and have the `answer` model answer from the context. With no model, the best line is the answer."""
        settings, model = self._settings(token_budget), next(iter(self._roles.chat("answer")), None)
        with self._retriever(question, time, author, scope, where) as retriever:
            packed = retriever.retrieve(settings) if retriever else Packed()
            known = retriever is not None and retriever.answers(packed)
        if model is None or not packed.lines:
            return Answer(text=packed.lines[0].text if known else "", context=packed.context(), known=known)
        with self._using():
            return self._blocking.run(answered(question, packed.context(), model, asker=author))

    def history(self, question: str, *, author: str = "", scope: Scope = None, where: Where = None) -> list[Revision]:
        """Every version of the fact that best answers the question, oldest first."""
        with self._retriever(question, None, author, scope, where) as retriever:
            return retriever.history(self._config["retrieval"]) if retriever else []

    def forget(
        self,
        ids: str | Iterable[str] | None = None,
        *,
        author: str | None = None,
        section: str | None = None,
        before: Time = None,
        scope: Scope = None,
        where: Where = None,
    ) -> int:
        """Erase the scope's sources that meet every condition given, with all that was drawn from them, and count them.

        What they had outdated holds again. A source with no time is never `before` anything. A scope alone is no
        condition: to erase all of one, give the ids of its `sources`.
        """
        limit, within, wanted = as_time(before, "before"), as_scope(scope), as_metadata(where, "where")
        if ids is None and author is None and section is None and limit is None and not wanted:
            raise InputError("forget was given no condition. Give ids, author, section, before or where.")
        named = None if ids is None else [ids] if isinstance(ids, str) else [str(each) for each in ids]
        with self._using():
            found = self._file.sources(within) if named is None else self._file.find(within, named).values()
            doomed = [
                source.id
                for source in matching(found, wanted)
                if author in (None, source.author) and section in (None, source.section)
                if limit is None or (source.time is not None and _aware(source.time) < _aware(limit))
            ]
            self._file.remove(within, doomed)
            if doomed:
                self._open.pop(within, None)
        return len(doomed)

    def sources(self, *, scope: Scope = None, where: Where = None) -> list[Source]:
        """As they were given, in the order in which they were last told."""
        with self._using():
            return matching(self._file.sources(as_scope(scope)), as_metadata(where, "where"))

    def scopes(self) -> list[str]:
        """Those that hold a source. "" is no scope."""
        with self._using():
            return self._file.scopes()

    def facts(self, source: str | None = None, *, scope: Scope = None) -> list[Fact]:
        """The facts that hold, each once: all, or those of the source with this id. `history` has the rest."""
        knowledge = self._read_all(as_scope(scope))
        with self._using():
            return knowledge.beliefs().facts(source)

    def close(self) -> None:
        with self._lock:
            if not self._closed:
                self._closed = True
                self._open.clear()
                self._blocking.run(self._roles.aclose())
                self._blocking.close()
                self._file.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    @contextmanager
    def _using(self) -> Iterator[None]:
        with ExitStack() as held:
            # Whoever waits holds the turnstile, so an add cannot take the lock again between its steps.
            with self._turnstile:
                held.enter_context(self._lock)
            if self._closed:
                raise InputError("This memory is closed. Open it again with Memory(path).")
            with explained(self._path):
                yield

    @contextmanager
    def _knowledge(self, scope: str) -> Iterator[Knowledge]:
        # Work that is cut short may leave the index half grown, so it is only put back once it is whole.
        with self._using():
            knowledge = self._open.pop(scope, None)
            if knowledge is None or knowledge.removals != self._file.removals(scope):
                knowledge = Knowledge(self._file, scope, self._interpreter)
            knowledge.look()
            yield knowledge
            self._open[scope] = knowledge
            if len(self._open) > OPEN_SCOPES:
                self._open.popitem(last=False)

    def _read_all(self, scope: str, progress: Callable[[int, int], None] | None = None) -> Knowledge:
        """Other threads have their turn between the steps."""
        total = 0
        while True:
            with self._knowledge(scope) as knowledge:
                total = max(total, knowledge.unread)
                if not self._blocking.run(knowledge.step(long_sources=True)):
                    return knowledge
            if progress and total:
                progress(total - knowledge.unread, total)

    @contextmanager
    def _retriever(self, text: str, time: Time, asker: str, scope: Scope, where: Where) -> Iterator[Retriever | None]:
        """None for a scope that is empty."""
        question, asked, wanted = as_question(text), as_time(time, "time"), as_metadata(where, "where")
        with self._knowledge(as_scope(scope)) as knowledge:
            yield self._blocking.run(knowledge.retriever(question, asked and asked.date(), str(asker or ""), wanted))

    def _settings(self, token_budget: int | None) -> dict[str, Any]:
        if token_budget is not None and (type(token_budget) is not int or token_budget < 1):
            raise InputError(f"token_budget is {token_budget!r}. Give a whole number of 1 or more.")
        return self._config["retrieval"] | ({"token_budget": token_budget} if token_budget else {})

    @cached_property
    def _interpreter(self) -> Interpreter:
        return Interpreter(
            config=self._config,
            embedder=embedder_of(self._file, self._roles, self._state, self._config),
            chat={model.name: model.complete for model in self._roles.chat("default")},
            stage_cache=self._file.derived,
            templates=Templates(),
            warn=self._warn,
        )

    def _warn(self, message: str) -> None:
        if message not in self._warned:
            self._warned.add(message)
            log.warning(message)


def _aware(time: datetime) -> datetime:
    return time.replace(tzinfo=time.tzinfo or UTC)
