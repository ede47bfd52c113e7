"""No sequence of answers, retries and kills passes a cap, by the bill that the server itself keeps."""

import asyncio
import sqlite3
import tempfile
from collections import Counter
from contextlib import closing, suppress
from functools import partial
from pathlib import Path

from hypothesis import example, given, settings
from hypothesis import strategies as st

from coevolve.core.chat import Request
from coevolve.core.errors import BudgetReached, InputError, Outage
from coevolve.core.settings import Settings
from coevolve.core.usage import Budget
from coevolve.engine.budget import Quota
from coevolve.engine.context import RunContext, RunHistory
from coevolve.engine.replay import Replay
from coevolve.models.refusals import Refusal
from coevolve.models.retry import Throttle, Transient
from coevolve.models.served import ServedModel
from coevolve.models.spec import ModelSpec
from coevolve.store.journal import Journal
from tests.support.engine import ignore

NO_WAIT = {"retry-after": "0"}
FREE = {
    "busy": Refusal(429, "Slow down", NO_WAIT),
    "down": Transient("cannot reach it", wait=0),
    "no such field": Refusal(400, "Unsupported parameter: stream_options"),
    "blocked": Refusal(400, "content_filter"),
}
BILLED = {"timeout": Transient("no answer", wait=0, billed=True), "gateway timeout": Refusal(504, "", NO_WAIT)}
ANSWERS = ("short", "longest", "no usage", "hidden thinking", "only thinking", "kill", *FREE, *BILLED)
CAPS = st.fixed_dictionaries(
    {}, optional={"calls": st.integers(0, 15), "tokens": st.integers(0, 100_000), "dollars": st.floats(0, 0.3)}
).filter(bool)


class Server:
    """Stands in for the network. A kill copies the journal as it is at that moment, for the next process to open."""

    def __init__(self, script, root):
        self.script, self.root = list(script), root
        self.bill, self.kills, self.life = Counter(), 0, None

    @property
    def folder(self):
        return self.root / str(self.kills)

    async def stream(self, path, body):
        if self.life.cancelling():
            await asyncio.Future()
        answer, delay = self.script.pop(0) if self.script else ("longest", 0)
        if answer in FREE:
            raise FREE[answer]
        read, written = len(body["messages"][0]["content"]), 1 if answer == "short" else body["max_tokens"]
        self.bill.update(calls=1, tokens=read + written, dollars=(read + 3 * written) / 1e6)
        for _ in range(delay):
            await asyncio.sleep(0)
        if answer == "kill" and not self.life.cancelling():
            self.kill()
            await asyncio.Future()
        if answer in BILLED:
            raise BILLED[answer]
        usage = {"prompt_tokens": read, "total_tokens": read + written}
        usage["completion_tokens"] = 1 if answer == "hidden thinking" else written
        choice = {"message": {"content": "Hi"}, "finish_reason": "stop"}
        if answer == "only thinking":
            choice = {"message": {"reasoning": "Hmm"}, "finish_reason": "length"}
        return {"choices": [choice], "usage": None if answer == "no usage" else usage}

    def kill(self):
        old = self.folder / "run.db"
        self.kills += 1
        self.folder.mkdir()
        with closing(sqlite3.connect(old)) as source, closing(sqlite3.connect(self.folder / "run.db")) as copy:
            source.backup(copy)
        self.life.cancel()


async def live(server, budget, max_tokens, width):
    """One process, which asks for twelve replies, `width` at a time."""
    price = {"input": 1, "output": 3}
    spec = ModelSpec(name="openai:m", base_url="http://127.0.0.1/v1", price=price, max_tokens=max_tokens, retries=3)
    model = ServedModel(spec, Throttle(width), budget=budget)
    model.endpoint.stream, model.endpoint.connect = server.stream, lambda: None

    async def ask(number, context):
        return await context.ask(model, Request(("?" * 40 * number,)))

    with Journal(server.folder) as journal:
        replay = Replay(journal, Settings(), budget, ignore, 0)
        quota = Quota.of(budget, journal.charged(up_to=0))
        context = RunContext(replay, quota, RunHistory(journal, {}, 0), 1, "test/1")

        async def work():
            for first in range(1, 13, width):
                await context.gather([partial(ask, number) for number in range(first, first + width)])

        server.life = asyncio.create_task(work())
        with suppress(BudgetReached, Outage, InputError, asyncio.CancelledError):
            await server.life
        await replay.land(0)


@settings(max_examples=settings.default.max_examples // 2)
@given(
    script=st.lists(st.tuples(st.sampled_from(ANSWERS), st.integers(0, 20)), max_size=20),
    caps=CAPS,
    max_tokens=st.sampled_from([None, 300, 5000]),
    width=st.sampled_from([1, 3, 6]),
)
@example(script=[("timeout", 3)] * 9, caps={"calls": 7}, max_tokens=300, width=3)
@example(script=[("longest", 20), ("kill", 5)] * 4, caps={"dollars": 0.1}, max_tokens=5000, width=3)
@example(script=[("only thinking", 1)] * 6, caps={"tokens": 70_000}, max_tokens=None, width=6)
def test_no_sequence_of_answers_retries_and_kills_passes_a_cap(script, caps, max_tokens, width):
    with tempfile.TemporaryDirectory() as root:
        server = Server(script, Path(root))
        for _ in range(2 + sum(answer == "kill" for answer, _ in script)):
            asyncio.run(live(server, Budget(**caps), max_tokens, width))
    for name, cap in caps.items():
        assert server.bill[name] <= cap + 1e-9, name


def test_requests_that_are_turned_away_cost_nothing_so_the_cap_is_used_in_full(tmp_path):
    server = Server([("busy", 0), ("down", 0), ("short", 0)] * 3, tmp_path)
    asyncio.run(live(server, Budget(calls=8), 300, 1))
    assert server.bill["calls"] == 8
