"""Record a run whose replies come from a model that can only be reached through files.

    python -m benchmarks.relay serve FOLDER --port 8321     an OpenAI-compatible server on loopback
    python -m benchmarks.relay keep RUN FILE.jsonl          the run's requests and replies, for reading and replay

The server writes each request to FOLDER/NNN.request.md, and answers with FOLDER/NNN.reply.md once that exists. It
reports no usage, since it knows none. Give the model a long `timeout` in the task file.
"""

import argparse
import itertools
import json
import sqlite3
import threading
import time
from contextlib import closing, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

POLL_SECONDS = 0.5
HEADINGS = {"system": "SYSTEM", "user": "USER", "assistant": "ASSISTANT (you, earlier)"}


class Relay(ThreadingHTTPServer):
    def __init__(self, folder: Path, port: int = 0) -> None:
        super().__init__(("127.0.0.1", port), Handler)
        folder.mkdir(parents=True, exist_ok=True)
        self.folder = folder
        self._lock = threading.Lock()

    def ask(self, messages: list[dict[str, str]]) -> str:
        text = "".join(f"======== {HEADINGS[each['role']]} ========\n{each['content']}\n\n" for each in messages)
        with self._lock:
            paths = (self.folder / f"{number:03}.request.md" for number in itertools.count(1))
            request = next(path for path in paths if not path.exists())
            partial = self.folder / ".partial"
            partial.write_text(text, encoding="utf-8")
            partial.rename(request)
        reply, seen = request.with_name(request.name.replace("request", "reply")), None
        while True:
            # A file that two looks find alike is no longer being written.
            now = reply.read_bytes() if reply.exists() else None
            if now and now == seen:
                return now.decode(errors="replace")
            seen = now
            time.sleep(POLL_SECONDS)


class Handler(BaseHTTPRequestHandler):
    server: Relay

    def do_POST(self) -> None:
        request = json.loads(self.rfile.read(int(self.headers["content-length"])))
        message = {"role": "assistant", "content": self.server.ask(request["messages"])}
        body = json.dumps({"choices": [{"index": 0, "message": message, "finish_reason": "stop"}]}).encode()
        with suppress(ConnectionError):
            self.send_response(200)
            self.send_header("content-type", "application/json")
            self.send_header("content-length", str(len(body)))
            self.end_headers()
            self.wfile.write(body)


def keep(run: Path, target: Path, model: str) -> int:
    """Write the calls to the model of this name, in order of generation and place, and say how many there are."""
    sql = "SELECT place, request_json, text, finish FROM replies WHERE model = ? ORDER BY generation, place"
    with closing(sqlite3.connect(f"{(run / 'run.db').resolve().as_uri()}?mode=ro", uri=True)) as database:
        rows = database.execute(sql, [model]).fetchall()
    with target.open("w", encoding="utf-8") as lines:
        for place, request, reply, finish in rows:
            asked = json.loads(request)
            call = {"place": place, "label": "model-written", "system": asked["system"], "turns": asked["turns"]}
            lines.write(json.dumps(call | {"reply": reply, "finish": finish}, ensure_ascii=False) + "\n")
    return len(rows)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    commands = parser.add_subparsers(dest="command", required=True)
    serving, keeping = commands.add_parser("serve"), commands.add_parser("keep")
    serving.add_argument("folder", type=Path)
    serving.add_argument("--port", type=int, default=8321)
    keeping.add_argument("run", type=Path)
    keeping.add_argument("file", type=Path)
    keeping.add_argument("--model", default="openai:relay", help="the relay's name in the task")
    given = parser.parse_args()
    if given.command == "keep":
        print(f"Kept {keep(given.run, given.file, given.model)} calls in {given.file}")
        return
    with Relay(given.folder, given.port) as relay, suppress(KeyboardInterrupt):
        print(f"Serving http://127.0.0.1:{relay.server_port}/v1 through {given.folder}", flush=True)
        relay.serve_forever()


if __name__ == "__main__":
    main()
