from contextlib import closing

import pytest

from trueup.state import Store


@pytest.fixture(autouse=True)
def no_keys(monkeypatch):
    for variable in ("TRUEUP_STATE_KEY", "TRUEUP_STATE_NEW_KEY"):
        monkeypatch.delenv(variable, raising=False)


@pytest.fixture
def store(state_place):
    with closing(Store(state_place)) as opened:
        yield opened
