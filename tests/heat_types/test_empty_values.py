"""Null and empty values where a stack has a history that tests/differential does not give it."""

import pytest
from support.adoption import lose_state, take
from support.stack import ref, resource, server

from trueup import stacks

SSH = {"protocol": "tcp", "port_range_min": 22, "port_range_max": 22}


def group(**rule):
    return {"group": resource("Neutron::SecurityGroup", rules=[SSH | rule])}


@pytest.mark.parametrize("blank", [None, ""])
def test_a_blank_address_opens_no_port_but_an_existing_rule_stays(stack, blank):
    assert "would admit every address" in stack.refused(group(remote_ip_prefix=blank))
    stack.apply(group())
    plan = stack.plan(group(remote_ip_prefix=blank))
    assert not plan.work
    assert [each.severity for each in plan.diagnostics if "every address" in each.message] == ["warning"]


def test_a_port_in_use_is_not_replaced_when_its_vnic_type_is_taken_out(stack):
    def template(**options):
        port = resource("Neutron::Port", network="shared", **options)
        return {"port": port, "server": server(networks=[{"port": ref("port")}])}

    stack.apply(template(**{"binding:vnic_type": "macvtap"}))
    before = stack.ids
    stack.apply(template())
    assert stack.ids == before
    assert stack.get("ports", "port")["device_id"] == before["server"]


def switches(**stated):
    """A template that states each of these properties wherever a type has it."""

    def only(*names):
        return {name: stated[name] for name in names if name in stated}

    secured = only("port_security_enabled")
    nics = [{"network": "shared", "port_extra_properties": secured | {"admin_state_up": True}}]
    return {
        "lan": resource("Neutron::Net", **secured),
        "group": resource("Neutron::SecurityGroup", **only("stateful")),
        "port": resource("Neutron::Port", network="shared", **secured, **only("security_groups")),
        "router": resource("Neutron::Router", external_gateway_info={"network": "public", **only("enable_snat")}),
        "server": server(networks=nics, security_groups=[ref("group")]),
    }


def test_a_null_changes_nothing_that_was_never_given_a_value(stack):
    """Earlier releases applied a null as if the property were not stated."""
    stack.apply(switches())
    nulls = switches(port_security_enabled=None, stateful=None, security_groups=None, enable_snat=None)
    assert stack.apply(nulls).done == []
    stack.apply(nulls, replace=["port"])
    assert stack.get("ports", "port")["port_security_enabled"] and stack.get("ports", "port")["security_groups"]


@pytest.mark.parametrize("way", ["recover", "import"])
def test_a_null_changes_nothing_that_is_taken_over_without_it(stack, way):
    stack.apply(switches())
    ids = stack.ids
    nulls = switches(port_security_enabled=None, stateful=None, security_groups=None, enable_snat=None)
    if way == "recover":
        lose_state(stack)
        take(stack, stacks.recover, stack.source(nulls))
    else:
        addresses = ["lan", "group", "port", "router", "server"]
        for address in reversed(addresses):
            stack.run(stacks.forget, address)
        for address in addresses:
            take(stack, stacks.import_object, address, ids[address], stack.source(nulls))
    assert stack.plan(nulls).work == [] and stack.ids == ids
    stack.apply(nulls, replace=["group", "port"])
    assert stack.get("security-groups", "group")["stateful"] and stack.get("ports", "port")["port_security_enabled"]


def test_a_null_turns_off_a_new_object_and_a_stated_value(stack):
    def template(value):
        nics = [{"subnet": ref("subnet"), "port_extra_properties": {"port_security_enabled": value}}]
        return {
            "lan": resource("Neutron::Net", port_security_enabled=value),
            "subnet": resource("Neutron::Subnet", network=ref("lan"), cidr="10.66.0.0/24"),
            "server": server(networks=nics),
        }

    for value in (None, True, None):
        stack.apply(template(value))
        shown = [stack.get("networks", "lan"), *stack.call("GET", f"/ports?device_id={stack.ids['server']}")]
        assert [each["port_security_enabled"] for each in shown] == [bool(value)] * 2
