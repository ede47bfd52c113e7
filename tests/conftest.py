"""Rules for the whole suite: connections go to loopback only, and under CI a skip is a failure."""

import ipaddress
import os
import socket

import pytest
from hypothesis import HealthCheck, settings

from coevolve import InputError

os.environ["LITELLM_LOCAL_MODEL_COST_MAP"] = "true"  # DSPy would otherwise download a price list.

settings.register_profile("quick", deadline=None, derandomize=True, suppress_health_check=[HealthCheck.too_slow])
settings.register_profile("long", settings.get_profile("quick"), derandomize=False, max_examples=20_000)
settings.load_profile("quick")


def pytest_configure(config):
    config.addinivalue_line("markers", "downloads: may fetch a named model from the hub")


def is_loopback(host):
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


@pytest.fixture(autouse=True)
def loopback_only(request, monkeypatch):
    if request.node.get_closest_marker("downloads"):
        return
    connect = socket.socket.connect

    def guarded(self, address):
        if self.family in (socket.AF_INET, socket.AF_INET6) and not is_loopback(address[0]):
            pytest.fail(f"The test tried to reach {address[0]}, which is not loopback.")
        return connect(self, address)

    monkeypatch.setattr(socket.socket, "connect", guarded)


@pytest.fixture(scope="session")
def english():
    """What the memory needs besides Python packages."""
    from coevolve.memory.language.parsing import pipeline
    from coevolve.memory.language.wordnet import wordnet

    try:
        wordnet(), pipeline()
    except InputError as error:
        pytest.skip(str(error))


def fail_skip_under_ci(report):
    if report.skipped and os.environ.get("CI"):
        report.outcome = "failed"
        report.longrepr = f"Skipped under CI: {report.longrepr}"
    return report


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    return fail_skip_under_ci((yield))


@pytest.hookimpl(wrapper=True)
def pytest_make_collect_report():
    return fail_skip_under_ci((yield))
