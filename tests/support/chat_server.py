"""A stand-in chat server on loopback that speaks both APIs, for faults and timing.

    with chat_server(lambda call: "the reply") as server:
        models = {"default": server.spec()}        # or server.spec("anthropic"), or server.url

A script is a function of a Call, or a list whose last item repeats. It gives the reply's text, a Say or a Fail. It runs
on the request's own thread, so it may sleep or wait for an event.
"""

import json
import socket
import threading
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

STOP_REASONS = {"stop": "end_turn", "length": "max_tokens", "content_filter": "refusal"}


def text_of(content):
    return content if isinstance(content, str) else "".join(block.get("text", "") for block in content or ())


@dataclass(frozen=True)
class Call:
    """`number` counts from 1, in order of arrival. Header names are in lower case."""

    number: int
    path: str
    headers: dict
    body: dict

    @property
    def turns(self):
        return [text_of(message.get("content")) for message in self.body["messages"] if message["role"] != "system"]

    @property
    def system(self):
        first = self.body["messages"][0]
        return text_of(first["content"] if first["role"] == "system" else self.body.get("system"))

    @property
    def prompt(self):
        return self.turns[0]

    @property
    def text(self):
        return "\n\n".join([self.system, *self.turns])


@dataclass(frozen=True)
class Say:
    """`finish` is OpenAI's word. `usage` is (input, output) tokens, True for a quarter of the characters, or None."""

    text: str | None
    finish: str = "stop"
    usage: tuple | bool | None = True
    seconds: float = 0.0


@dataclass(frozen=True)
class Fail:
    """An answer as it is: `body` is JSON data, or bytes. Status 0 drops the connection."""

    status: int = 500
    body: object = field(default_factory=lambda: {"error": {"message": "scripted failure"}})
    headers: dict = field(default_factory=lambda: {"retry-after": "0"})


class ChatServer(ThreadingHTTPServer):
    """`calls` holds every request, and `most_at_once` the peak in flight. `script` may be replaced at any time."""

    request_queue_size = 256

    def __init__(self, script):
        super().__init__(("127.0.0.1", 0), Handler)
        self.script = script
        self.calls = []
        self.url = f"http://127.0.0.1:{self.server_port}/v1"
        self.at_once = self.most_at_once = 0
        self.changed = threading.Condition()
        self.closing = threading.Event()

    def spec(self, provider="openai", model="stand-in", **settings):
        """An entry for a task's `models`."""
        return {"name": f"{provider}:{model}", "base_url": self.url, **settings}

    def wait_for(self, count, timeout=120):
        with self.changed:
            assert self.changed.wait_for(lambda: len(self.calls) >= count, timeout), f"Only {len(self.calls)} calls."

    def answer(self, path, headers, body):
        with self.changed:
            call = Call(len(self.calls) + 1, path, headers, body)
            self.calls.append(call)
            self.at_once += 1
            self.most_at_once = max(self.most_at_once, self.at_once)
            self.changed.notify_all()
        try:
            script = self.script
            step = script(call) if callable(script) else script[min(call.number, len(script)) - 1]
            if isinstance(step, Fail):
                return step
            step = Say(step) if isinstance(step, str) else step
            self.closing.wait(step.seconds)
            return Fail(200, written(step, call), {})
        finally:
            with self.changed:
                self.at_once -= 1


def written(say, call):
    usage = (len(call.text) // 4 + 1, len(say.text or "") // 4 + 1) if say.usage is True else say.usage
    if call.path.endswith("/messages"):
        body = {"content": [{"type": "text", "text": say.text or ""}], "stop_reason": STOP_REASONS[say.finish]}
        names = ("input_tokens", "output_tokens")
    else:
        message = {"role": "assistant", "content": say.text}
        body = {"choices": [{"index": 0, "message": message, "finish_reason": say.finish}]}
        names = ("prompt_tokens", "completion_tokens")
    return {"id": f"call-{call.number}", **body} | ({"usage": dict(zip(names, usage, strict=True))} if usage else {})


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def handle(self):
        with suppress(ConnectionError):  # Tests kill clients on purpose.
            super().handle()

    def do_GET(self):
        self.send_error(404)

    def do_POST(self):
        size = int(self.headers["content-length"])
        if len(raw := self.rfile.read(size)) < size:
            raise ConnectionResetError
        answer = self.server.answer(self.path, {k.lower(): v for k, v in self.headers.items()}, json.loads(raw))
        if not answer.status:
            self.close_connection = True
            self.connection.shutdown(socket.SHUT_RDWR)
            return
        data = answer.body if isinstance(answer.body, bytes) else json.dumps(answer.body).encode()
        self.send_response(answer.status)
        for name, value in {"content-type": "application/json", "content-length": len(data), **answer.headers}.items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(data)

    def log_message(self, *arguments):
        pass


@contextmanager
def chat_server(script):
    with ChatServer(script) as server:
        threading.Thread(target=server.serve_forever, kwargs={"poll_interval": 0.01}, daemon=True).start()
        try:
            yield server
        finally:
            server.closing.set()
            server.shutdown()
