"""A real llama.cpp server on loopback, with small models that are converted once and cached."""

import fcntl
import json
import shutil
import socket
import subprocess
import tempfile
import time
from contextlib import contextmanager
from http.client import HTTPConnection
from pathlib import Path

import pytest

CACHE = Path(__file__).resolve().parents[2] / ".cache" / "gguf"
CHAT_MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
EMBEDDING_MODEL = "sentence-transformers/all-MiniLM-L6-v2"
INSTALL = "micromamba create -y -p .cache/tools/llama -c conda-forge 'llama.cpp=*=cpu*'"
ARGUMENTS = {"chat": ("-c", "4096"), "embedding": ("--embeddings", "-c", "512", "-ub", "512")}


def program(name):
    found = shutil.which(name) or shutil.which(name, path=CACHE.parent / "tools" / "llama" / "bin")
    return found or pytest.skip(f"{name} is missing. Install it: {INSTALL}")


def chat_gguf():
    return _cached(CHAT_MODEL, quantise=True)


def embedding_gguf():
    return _cached(EMBEDDING_MODEL, quantise=False)


@contextmanager
def llama_server(kind, *arguments):
    """Serve the "chat" or the "embedding" model, and give its base URL. Later arguments override the defaults."""
    executable = program("llama-server")
    model = chat_gguf() if kind == "chat" else embedding_gguf()
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    command = [executable, "-m", model, "--alias", kind, "--host", "127.0.0.1", "--port", str(port), "--offline"]
    # Two threads collapse on a loaded machine.
    command += ["-np", "1", "-t", "1", *ARGUMENTS[kind], *arguments]
    with tempfile.TemporaryFile("w+", errors="replace") as log:
        server = subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=log, stderr=log)
        try:
            while not _healthy(port):
                if server.poll() is not None:
                    log.seek(0)
                    raise RuntimeError(f"llama-server ended as it started:\n{log.read()[-2000:]}")
                time.sleep(0.1)
            yield f"http://127.0.0.1:{port}/v1"
        finally:
            server.kill()
            server.wait()


def _healthy(port):
    connection = HTTPConnection("127.0.0.1", port, timeout=30)
    try:
        connection.request("GET", "/health")
        return json.load(connection.getresponse()).get("status") == "ok"
    except OSError:
        return False
    finally:
        connection.close()


def _cached(repository, *, quantise):
    target = CACHE / f"{repository.partition('/')[2]}.gguf"
    CACHE.mkdir(parents=True, exist_ok=True)
    with target.with_suffix(".lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not target.exists():
            _build(repository, target, quantise=quantise)
    return target


def _build(repository, target, *, quantise):
    from huggingface_hub import hf_hub_download

    from tests.support.to_gguf import convert

    quantiser = program("llama-quantize") if quantise else None
    names = ("config.json", "tokenizer.json", "tokenizer_config.json", "model.safetensors")
    files = [Path(hf_hub_download(repository, name)) for name in names]
    with tempfile.TemporaryDirectory(dir=CACHE) as scratch:
        built = Path(scratch) / "f16.gguf"
        convert(files[0].parent, built)
        if quantiser:
            subprocess.run([quantiser, built, built.with_stem("q8"), "Q8_0", "1"], check=True, capture_output=True)
            built = built.with_stem("q8")
        built.rename(target)
