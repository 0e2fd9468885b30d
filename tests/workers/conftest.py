import uuid

import pytest
from support.heat import Processes
from support.people import people  # noqa: F401
from support.postgresql import Server
from support.proxy import Proxy
from support.site import QUICK, QUICK_TEMPORAL, Site
from support.temporal import Temporal


@pytest.fixture
def alone(stack, people, tmp_path):  # noqa: F811
    """Nothing is started yet. The state is a file."""
    if people.member.config["auth"]["auth_url"].startswith("https"):
        pytest.skip("the proxy speaks no TLS")
    service = people.service.config
    with Proxy(people.member) as proxy, Processes(tmp_path, tmp_path / "served.db", service, QUICK) as processes:
        processes.environment |= proxy.environment
        yield Site(processes, proxy, stack, people.member)
        for process in processes.started:
            print(f"--- {process.log.name}", *(it for it in process.log.open() if '"request"' not in it), sep="")
            assert "Traceback" not in process.log.read_text()


@pytest.fixture(scope="session")
def temporal(request):
    if not request.config.getoption("--temporal"):
        pytest.skip("only with --temporal")
    with Temporal() as server:
        yield server


@pytest.fixture(scope="session")
def database(temporal):
    with Server() as server:
        yield server


@pytest.fixture
def shared(temporal, database, alone):
    """Likewise, on PostgreSQL and Temporal."""
    alone.processes.state = database.fresh_database()
    alone.processes.prelude += QUICK_TEMPORAL
    alone.sharing = ["--temporal", temporal.address, "--temporal-queue", uuid.uuid4().hex]
    return alone
