"""A plan says that the cloud lacks a service, or that the user may not use it, and nothing is written."""

import pytest
from support.stack import resource, volume

from trueup.model.diagnostics import TrueupError

# By catalog type: a resource that needs the service.
NEEDING = {
    "block-storage": volume(),
    "network": resource("Neutron::Net"),
}


@pytest.mark.parametrize("service", NEEDING)
def test_a_service_that_the_catalog_lacks_is_a_plan_error(stack, sandbox, service):
    stack.session.login.settings[f"{service.replace('-', '_')}_service_name"] = "not-in-the-catalog"
    with pytest.raises(TrueupError) as caught:
        stack.attempt({"needy": NEEDING[service], "key": resource("Nova::ServerGroup")})
    assert [(each.address, each.code) for each in caught.value.diagnostics if each.severity == "error"] == [
        ("needy", "no-service")
    ]
    assert f"no {service} service" in str(caught.value)
    assert stack.writes == []
