"""Null and empty values where a stack has a history that tests/differential does not give it."""

import pytest
from support.stack import ref, resource, server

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
