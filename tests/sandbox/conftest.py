import pytest
from support.stage import Stage


@pytest.fixture
def stage(api):
    staged = Stage(api)
    yield staged
    staged.clear()
