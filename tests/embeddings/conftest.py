from contextlib import ExitStack

import pytest

from tests.support.embedding_server import EmbeddingServer


@pytest.fixture(autouse=True)
def clean_surroundings(tmp_path, monkeypatch):
    monkeypatch.setenv("COEVOLVE_CACHE_DIR", str(tmp_path / "cache"))
    monkeypatch.chdir(tmp_path)
    for prefix in ("COEVOLVE", "MEMEVOLVE"):
        for name in ("MAX_TOKENS", "DIMENSION"):
            monkeypatch.delenv(f"{prefix}_EMBEDDING_{name}", raising=False)


@pytest.fixture
def serve():
    with ExitStack() as servers:
        yield lambda *kind, **options: servers.enter_context(EmbeddingServer(*kind, **options))
