"""A plan says that the cloud lacks a service, or that the user may not use it, and nothing is written."""

import pytest
from support.adoption import lose_state
from support.stack import ref, resource, server, volume

from trueup import stacks
from trueup.model.diagnostics import TrueupError
from trueup.sandbox import Fault

# By catalog type: a resource that needs the service.
NEEDING = {
    "block-storage": volume(),
    "load-balancer": resource("Octavia::LoadBalancer", vip_subnet=ref("subnet")),
    "object-store": resource("Swift::Container"),
    "shared-file-system": resource("Manila::Share", share_protocol="NFS", size=1),
    "dns": resource("Designate::Zone", name="example.org.", email="a@example.org"),
    "key-manager": resource("Barbican::Secret", payload="text", payload_content_type="text/plain"),
}
NETWORK = {
    "net": resource("Neutron::Net"),
    "subnet": resource("Neutron::Subnet", network=ref("net"), cidr="10.1.0.0/24"),
}
BASIC = {"identity", "compute", "volume", "network", "image"}


def refusal(stack, service):
    """Return the code and the message of the only error."""
    with pytest.raises(TrueupError) as caught:
        stack.attempt({"needy": NEEDING[service]} | NETWORK)
    [error] = [each for each in caught.value.diagnostics if each.severity == "error"]
    assert (error.address, stack.writes) == ("needy", [])
    return error.code, error.message


@pytest.mark.parametrize("service", NEEDING)
def test_a_service_that_the_catalog_lacks_is_a_plan_error(stack, sandbox, service):
    stack.session.login.settings[f"{service.replace('-', '_')}_service_name"] = "not-in-the-catalog"
    assert refusal(stack, service) == ("no-service", f"this cloud has no {service} service in the region")


@pytest.mark.parametrize("service", list(NEEDING)[1:])
def test_a_service_that_refuses_the_user_is_a_plan_error(stack, sandbox, service):
    sandbox.inject(Fault(where=lambda request: request.service not in BASIC, status=403, times=None))
    code, message = refusal(stack, service)
    assert (code, message.partition(":")[0]) == ("forbidden", f"this user may not use the {service} service")


def test_a_stack_of_the_basic_kinds_asks_for_nothing_else(stack, sandbox):
    sandbox.requests.clear()
    stack.apply({"app": server(networks=[{"subnet": ref("subnet")}]), "data": volume()} | NETWORK)
    stack.destroy()
    asked = {(each.service, each.path.split("/")[1]) for each in sandbox.requests}
    assert {service for service, _ in asked} == BASIC
    assert {path for service, path in asked if service == "identity"} == {"auth"}
    assert not asked & {("network", "trunks"), ("volume", "types")}


def test_a_user_who_may_use_only_the_basic_services_recovers_a_stack(stack, sandbox):
    sandbox.inject(Fault(where=lambda request: request.service not in BASIC, status=403, times=None))
    stack.apply(template := {"data": volume()})
    ids = stack.ids
    lose_state(stack)
    stack.run(stacks.recover, stack.source(template))
    assert stack.ids == ids
