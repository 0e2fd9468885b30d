import pytest
from support.fixtures import hurry
from support.heat_stack import HeatStack


@pytest.fixture
def offline(tmp_path):
    """A stack that can only be validated."""
    return HeatStack(tmp_path)


@pytest.fixture
def stack(tmp_path, sandbox, monkeypatch):
    hurry(monkeypatch)
    return HeatStack(tmp_path, sandbox.cloud_config())
