import pytest

from coevolve.sandbox.pool import LocalSandbox


@pytest.fixture(scope="session")
def sandbox():
    with LocalSandbox(concurrency=2) as box:
        yield box
