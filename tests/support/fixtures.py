"""Fixtures for tests that run whole stacks."""

import functools

import aiohttp
import pytest
from os_service_types import ServiceTypes
from support.postgresql import Server
from support.services import services_of
from support.stack import Stack
from support.stage import Stage

from trueup.cloud import TIMING
from trueup.executor import PACING
from trueup.state import sqlite

QUICK_TIMING = {"first_poll": 0.001, "longest_poll": 0.005, "batch_window": 0.002, "first_retry": 0.002}
QUICK_TIMING |= {"route_patience": 0.01}
QUICK_PACING = {"grace": 0.2, "retries": (0.01, 0.01, 0.02, 0.05), "rereads": (0.02, 0.05), "deadline": 20}


ALIASES = functools.cache(ServiceTypes().get_all_types)


def hurry(monkeypatch):
    # Only a loss of power could tell the difference, and it is a sixth of a test's time.
    monkeypatch.setattr(sqlite, "PRAGMAS", (*sqlite.PRAGMAS, "synchronous=OFF"))
    # Each call copies the whole table of service types, which is most of what a login costs.
    monkeypatch.setattr(ServiceTypes, "get_all_types", lambda self, name: ALIASES(name))
    for target, values in [(TIMING, QUICK_TIMING), (PACING, QUICK_PACING)]:
        for name, value in values.items():
            monkeypatch.setattr(target, name, value)


def record_writes(monkeypatch):
    """Every request of trueup's that could change the cloud, as it goes on the wire."""
    writes, send = [], aiohttp.ClientSession._request

    def spy(session, method, url, **options):
        if method not in ("GET", "HEAD"):
            writes.append(f"{method} {url}")
        return send(session, method, url, **options)

    monkeypatch.setattr(aiohttp.ClientSession, "_request", spy)
    return writes


@pytest.fixture(scope="session")
def postgresql(request):
    """A running `Server`. Tests that ask for it are skipped without --postgresql."""
    if not request.config.getoption("--postgresql"):
        pytest.skip("only with --postgresql")
    with Server() as server:
        yield server


@pytest.fixture
def database_url(postgresql):
    yield (url := postgresql.fresh_database())
    postgresql.drop_database(url)


@pytest.fixture
def state_place(request, tmp_path):
    """Where a state may be made: a file, or with --postgresql an empty database."""
    if request.config.getoption("--postgresql"):
        return request.getfixturevalue("database_url")
    return str(tmp_path / "state.db")


@pytest.fixture
def stack(request, tmp_path, api, monkeypatch, state_place):
    """Afterwards it is destroyed, and the project must hold just what it held before."""
    monkeypatch.delenv("TRUEUP_STATE_KEY", raising=False)
    if request.config.getoption("--postgresql"):  # A database holds no secret in the clear, such as a generated key.
        monkeypatch.setenv("TRUEUP_STATE_KEY", "a key for the tests")
    if not request.config.getoption("--cloud"):
        hurry(monkeypatch)
    under_test = Stack(tmp_path, api, record_writes(monkeypatch), state=state_place)
    under_test.services = services_of(request.node)
    before = under_test.inventory()
    yield under_test
    if under_test.exists:
        under_test.destroy()
    assert under_test.inventory() - before == under_test.left_behind


@pytest.fixture
def backed_up(request, api):
    """A function that backs a volume up, and returns the backup's id. It skips the test if the cloud cannot."""
    if not request.config.getoption("--cloud"):
        request.getfixturevalue("sandbox").settings.backup_service = True
    stage = Stage(api)

    def back_up(volume):
        id = stage.make("backups", volume_id=volume)["id"]
        if stage.wait(f"/backups/{id}", "available", "error")["status"] == "error":
            pytest.skip("needs a backup service")
        stage.wait(f"/volumes/{volume}", "available")
        return id

    yield back_up
    stage.clear()


@pytest.fixture
def image_url(request):
    return request.config.getoption("--image-url")
