"""Fixtures that give a test a cloud: a fresh sandbox, or with `--cloud NAME` a real one."""

import gc
import os
import sys

import pytest
from support.api import Api
from support.services import services_of

pytest_plugins = ["support.fixtures", "support.people"]

# Many images turn bytecode off, and then each process that a test starts compiles all of trueup again.
os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
sys.dont_write_bytecode = False
gc.set_threshold(100_000)  # As the command line does.


def pytest_addoption(parser):
    help = "run against this clouds.yaml entry instead of the sandbox; with -n, one for each worker: A,B"
    parser.addoption("--thorough", action="store_true", help="crash at every instant, not at a sample of them")
    parser.addoption("--postgresql", action="store_true", help="keep state in a PostgreSQL server that is started here")
    parser.addoption("--temporal", action="store_true", help="run the tests that start a Temporal server")
    parser.addoption("--outage", action="append", metavar="COMMAND", help="restarts a service of the cloud under test")
    parser.addoption("--cloud", metavar="NAME", help=help)
    parser.addoption(
        "--image-url", default="http://127.0.0.1:18080/disk.qcow2", help="a qcow2 that the cloud can fetch"
    )


@pytest.fixture(autouse=True)
def no_state_key(monkeypatch):
    """Each test starts without a key, and a key that a helper sets ends with the test."""
    monkeypatch.setenv("TRUEUP_STATE_KEY", "")
    monkeypatch.delenv("TRUEUP_STATE_KEY")


@pytest.fixture
def sandbox(request):
    """A fresh sandbox whose transitions cost no time. Tests that ask for it are skipped on a real cloud."""
    if request.config.getoption("--cloud"):
        pytest.skip("needs the sandbox")
    from trueup.sandbox import Sandbox, Settings

    with Sandbox(Settings(speed=0)) as running:
        yield running
    assert not running.crashes, running.crashes[0]


@pytest.fixture
def cloud_config(request):
    """The clouds.yaml entry of the cloud under test."""
    if names := request.config.getoption("--cloud"):
        from openstack.config import OpenStackConfig

        # Tests count what a project holds, so no two may share one at a time.
        name = names.split(",")[int(os.environ.get("PYTEST_XDIST_WORKER", "gw0").removeprefix("gw"))]
        entry = OpenStackConfig().get_one(name).config
        keys = ("auth", "auth_type", "region_name", "interface", "cacert", "verify")
        config = {key: entry[key] for key in keys if entry.get(key) not in (None, "")}
        for service in services_of(request.node):
            if not service.is_offered(Api(config)):
                pytest.skip(f"the cloud lacks {service.extension or service.api_name}")
        return config
    return request.getfixturevalue("sandbox").cloud_config()


@pytest.fixture
def api(cloud_config):
    return Api(cloud_config)
