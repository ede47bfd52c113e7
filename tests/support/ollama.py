"""A real Ollama on loopback, with its cloud features off and a home of its own, serving a small model."""

import os
import shutil
import signal
import socket
import subprocess
import tempfile
from contextlib import contextmanager
from pathlib import Path

import pytest

from tests.support.command import wait_until
from tests.support.llama import CACHE, embedding_gguf

INSTALL = "micromamba create -y -p .cache/tools/ollama -c conda-forge 'ollama=*=cpu*'"


@contextmanager
def ollama_server(model, gguf=None, context=128):
    """Serves `gguf`, by default the embedding model, under the name `model`. Gives its base URL."""
    program = shutil.which("ollama") or shutil.which("ollama", path=CACHE.parent / "tools" / "ollama" / "bin")
    program = program or pytest.skip(f"ollama is missing. Install it: {INSTALL}")
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    with tempfile.TemporaryDirectory() as home:
        recipe = Path(home) / "Modelfile"
        recipe.write_text(f"FROM {gguf or embedding_gguf()}\nPARAMETER num_thread 1\n")
        env = {"HOME": home, "PATH": os.environ["PATH"], "OLLAMA_HOST": f"127.0.0.1:{port}", "OLLAMA_NO_CLOUD": "1"}
        env["OLLAMA_CONTEXT_LENGTH"] = str(context)  # The model still reports its own.
        quiet = {"stdin": subprocess.DEVNULL, "stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
        server = subprocess.Popen([program, "serve"], env=env, start_new_session=True, **quiet)
        try:
            wait_until(lambda: _listens(port) or server.poll() is not None)
            subprocess.run([program, "create", model, "-f", recipe], env=env, check=True, capture_output=True)
            yield f"http://127.0.0.1:{port}/v1"
        finally:
            os.killpg(server.pid, signal.SIGKILL)  # Its model runs in a child.
            server.wait()


def _listens(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0
