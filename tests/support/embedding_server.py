"""A loopback stand-in for embedding servers, each of which reports and enforces its limits in its own way.

A token is a word or a mark, and a text has two special tokens more. A vector is the sum of its tokens' own vectors, so
texts that share words lie near each other, and a token that was not read leaves no trace.
"""

import json
import re
import threading
import zlib
from functools import cache
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import numpy as np

from coevolve.embeddings.factory import open_embedder
from coevolve.models.embedding_spec import EmbeddingSpec

KINDS = ("openai", "llama.cpp", "vllm", "ollama", "lm studio", "tei")
CUTTING = ("ollama", "lm studio", "tei")
MODEL = "embedder"


@cache
def _token_vector(token, weights, dimension):
    return np.random.default_rng([zlib.crc32(token.encode()), weights]).normal(size=dimension)


class EmbeddingServer:
    """It reports `reported` tokens and reads `limit`. Other `weights` make another model. Attributes may be changed
    while it runs. `failures` are (status, body) pairs that answer the next requests for embeddings."""

    def __init__(self, kind="llama.cpp", *, reported=512, limit=None, dimension=64, weights=0, batch=2048, **quirks):
        self.kind, self.reported, self.limit = kind, reported, limit or reported
        self.dimension, self.weights, self.batch = dimension, weights, batch
        self.shortens, self.served = quirks.pop("shortens", False), quirks.pop("served", None)
        self.tokenizes = quirks.pop("tokenizes", True)
        assert not quirks
        self.failures, self.requests, self.read = [], [], []

    def __enter__(self):
        self._http = ThreadingHTTPServer(("127.0.0.1", 0), type("Handler", (_Handler,), {"owner": self}))
        threading.Thread(target=self._http.serve_forever, args=(0.01,), daemon=True).start()
        self.url = f"http://127.0.0.1:{self._http.server_port}/v1"
        return self

    def __exit__(self, *error):
        self._http.shutdown()
        self._http.server_close()

    def spec(self, **more):
        return {"name": f"openai:{MODEL}", "base_url": self.url, **more}

    @property
    def batches(self):
        return [body["input"] for path, _, body in self.requests if path == "/v1/embeddings"]

    def tokens(self, text, *, special=True):
        pattern = r"\w{1,3}|\S" if self.kind == "lm studio" else r"\w+|\S"  # One that outruns any estimate.
        return ["<s>"] * special + re.findall(pattern, text.lower()) + ["</s>"] * special

    def vector(self, text):
        total = sum(_token_vector(token, self.weights, self.dimension) for token in self.tokens(text)[: self.limit])
        return total / np.linalg.norm(total)

    def answer(self, path, body):
        if path == "/v1/embeddings":
            return self.failures.pop(0) if self.failures else self._embeddings(body)
        if path == "/tokenize" and self.tokenizes and self.kind in ("llama.cpp", "vllm", "tei"):
            text = body[{"llama.cpp": "content", "vllm": "prompt", "tei": "inputs"}[self.kind]]
            tokens = self.tokens(
                text, special=body["add_special" if self.kind == "llama.cpp" else "add_special_tokens"]
            )
            return 200, [tokens] if self.kind == "tei" else {"tokens": tokens}
        report = self._reports().get(path)
        return (200, report) if report else (404, {"error": "not found"})

    def _reports(self):
        def listed(**fields):
            other = {"id": "chat", "meta": {"n_ctx_train": 131072}, "max_model_len": 131072}
            return {"/v1/models": {"data": [other, {"id": MODEL, **fields}]}}

        length, served = self.reported, self.served
        info = {"general.architecture": "bert", "bert.context_length": length}
        return {
            "openai": listed(),
            "llama.cpp": listed(meta=length and {"n_ctx_train": length, "n_ctx": served or length}),
            "vllm": listed(max_model_len=length),
            "ollama": listed() | {"/api/show": {"model_info": info, "parameters": f"num_ctx   {served or length}"}},
            "lm studio": listed()
            | {
                "/api/v0/models": {
                    "data": [{"id": MODEL, "max_context_length": length, "loaded_context_length": served}]
                }
            },
            "tei": {"/info": {"max_input_length": length, "max_client_batch_size": self.batch}},
        }[self.kind]

    def _embeddings(self, body):
        texts, longest = body["input"], max(len(self.tokens(text)) for text in body["input"])
        if "dimensions" in body and self.kind == "vllm":
            return 400, {"message": "Model does not support matryoshka representation"}
        if not all(texts):
            return 400, {"error": {"message": "input cannot be an empty string"}}
        if len(texts) > self.batch:
            return 413, {"error": f"batch size {len(texts)} > maximum allowed batch size {self.batch}"}
        if longest > self.limit and self.kind == "llama.cpp":
            return 500, {"error": {"code": 500, "message": f"input ({longest} tokens) is too large to process"}}
        if longest > self.limit and self.kind not in CUTTING:
            said = f"This model's maximum context length is {self.limit} tokens, however you requested {longest} tokens"
            return 400, {"error": {"message": said}}
        self.read += [self.tokens(text)[: self.limit] for text in texts]
        size = body.get("dimensions") if self.shortens else None
        rows = [{"index": n, "embedding": self.vector(text)[:size].tolist()} for n, text in enumerate(texts)]
        used = 0 if self.kind == "lm studio" else sum(map(len, self.read[-len(texts) :]))
        return 200, {"data": rows[::-1], "usage": {"prompt_tokens": used}}


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers.get("content-length", 0))) or "null")
        self.owner.requests.append((self.path, dict(self.headers), body))
        status, answer = self.owner.answer(self.path, body)
        content = json.dumps(answer).encode()
        self.send_response(status)
        self.send_header("content-type", "application/json")
        self.send_header("content-length", str(len(content)))
        self.send_header("retry-after", "0")
        self.end_headers()
        self.wfile.write(content)

    do_GET = do_POST

    def log_message(self, *arguments):
        pass


def embedder_on(server, *, state=None, **settings):
    return open_embedder(EmbeddingSpec(**server.spec(**settings)), state=state)


def numbered(count):
    """A text in which every word is different, so that a lost one shows."""
    return " ".join(f"w{n}" + "." * (n % 9 == 8) for n in range(count))
