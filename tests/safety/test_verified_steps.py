"""A step succeeds only if the cloud then shows what it asked for."""

import pytest
from support.stack import ref, resource, volume

from trueup.sandbox import Fault

PAIR = {"ip_address": "10.9.9.9"}


def port(**properties):
    return resource("Neutron::Port", network=ref("net"), **properties)


def template(it):
    subnet = resource("Neutron::Subnet", network=ref("net"), cidr="10.9.9.0/24")
    return {"net": resource("Neutron::Net"), "subnet": subnet, "it": it}


def ignoring(sandbox, key):
    """Make the cloud accept every write, and overlook this key in it."""

    def strip(value):
        if isinstance(value, dict):
            value.pop(key, None)
        for each in value.values() if isinstance(value, dict) else value if isinstance(value, list) else ():
            strip(each)

    return sandbox.inject(Fault(where=lambda request: request.is_write, hook=lambda r: strip(r.body), times=None))


IGNORED = {
    "mtu": (resource("Neutron::Net"), resource("Neutron::Net", value_specs={"mtu": 1300})),
    "admin_state_up": (resource("Neutron::Router"), resource("Neutron::Router", admin_state_up=False)),
    "description": (volume(name="a"), volume(name="b", description="ledger")),
    "name": (port(), port(name="front")),
}


@pytest.mark.parametrize("action", ["create", "update"])
@pytest.mark.parametrize("field", IGNORED)
def test_a_field_that_the_cloud_ignores_fails_the_step_until_it_is_taken(stack, sandbox, field, action):
    before, after = IGNORED[field]
    if action == "update":
        stack.apply(template(before))
    fault = ignoring(sandbox, field)
    (error,) = stack.attempt(template(after) | {"later": volume() | {"depends_on": "it"}}).errors
    assert (error.address, error.code) == ("it", "unverified")
    assert f"shows its {field.replace('_', ' ')} as" in error.message
    assert not stack.attempt().succeeded and "later" not in stack.ids
    id, fault.times = stack.ids["it"], fault.hits
    stack.apply(template(after))
    assert stack.ids["it"] == id


def test_a_member_that_stays_in_a_shared_list_fails_the_step(stack, sandbox):
    stack.apply(template(port(allowed_address_pairs=[PAIR])))
    ignoring(sandbox, "allowed_address_pairs")
    (error,) = stack.attempt(template(port())).errors
    assert "allowed address pairs" in error.message and "10.9.9.9" in error.message


def test_a_field_that_only_some_clouds_show_is_verified_where_it_is_shown(stack, sandbox):
    ignoring(sandbox, "stateful")
    (error,) = stack.attempt({"it": resource("Neutron::SecurityGroup", stateful=False)}).errors
    assert "shows its stateful as true and not false" in error.message


def test_a_link_that_the_cloud_does_not_make_fails_the_step(stack, sandbox):
    ignoring(sandbox, "external_gateway_info")
    errors = stack.attempt({"it": resource("Neutron::Router", external_gateway_info={"network": "public"})}).errors
    assert [each.code for each in errors] == ["unverified"]


def test_a_secret_that_the_cloud_does_not_take_is_not_shown(stack, sandbox):
    ignoring(sandbox, "description")
    secret = {"parameters": {"word": {"type": "string", "hidden": True, "default": 'sesa"me'}}}
    (error,) = stack.attempt(secret | {"resources": {"it": volume(description={"get_param": "word"})}}).errors
    assert "another value" in error.message and "sesa" not in error.message


def test_a_value_that_shows_up_late_is_waited_for(stack, sandbox):
    stack.apply(template(port()))
    fault, path = ignoring(sandbox, "name"), f"/ports/{stack.ids['it']}"

    def catch_up(request):
        fault.times = fault.hits
        stack.call("PUT", path, {"port": {"name": "front"}})

    sandbox.inject(Fault(method="GET", path="/ports", where=lambda request: fault.hits, skip=1, hook=catch_up))
    assert stack.attempt(template(port(name="front"))).succeeded
