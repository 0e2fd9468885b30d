import pytest
from support.guests import listener


@pytest.fixture
def heard(stack):
    """A stack whose guests have somebody to call."""
    with listener(stack.session):
        yield stack
