import pytest
from support.heat_api import RealHeat, StandInHeat


@pytest.fixture
def heat(request, stack):
    made = (RealHeat if request.config.getoption("--cloud") else StandInHeat)(stack)
    yield made
    try:
        if stack.exists:
            stack.destroy()
    finally:
        made.close()
