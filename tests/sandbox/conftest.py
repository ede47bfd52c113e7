import pytest

from coevolve.sandbox.pool import LocalSandbox


@pytest.fixture(scope="session")
def sandbox():
    with LocalSandbox(concurrency=4) as box:
        yield box


@pytest.fixture
def confined(sandbox):
    if sandbox.isolation.level != "full":
        pytest.skip(sandbox.isolation.description)
    return sandbox
