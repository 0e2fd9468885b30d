"""Port forwardings, while the ports, floating IPs and routers that they need change."""

import pytest
from support.routed import HEAT_ROUTED
from support.stack import ref, resource


def port(address="10.63.0.5"):
    return resource("Neutron::Port", network=ref("lan"), fixed_ips=[{"subnet": ref("subnet"), "ip_address": address}])


def forwarding(external=2222, internal=22, **more):
    address = {"get_attr": ["port", "fixed_ips", 0, "ip_address"]}
    target = {"internal_port": ref("port"), "internal_ip_address": address, "internal_port_number": internal}
    usual = {"floating_ip": ref("ip"), "protocol": "tcp", "external_port": external}
    return resource("Neutron::FloatingIPPortForward", **usual | target | more)


def floating_ip(**more):
    return resource("Neutron::FloatingIP", floating_network="public", **more)


BASE = HEAT_ROUTED | {"port": port(), "ip": floating_ip()}
FORWARDED = BASE | {"ssh": forwarding(), "web": forwarding(80, 8080)}


def without(template, *keys):
    return {key: each for key, each in template.items() if key not in keys}


def forwarded(stack):
    listed = stack.call("GET", f"/floatingips/{stack.ids['ip']}/port_forwardings")
    return {each["external_port"]: f"{each['internal_ip_address']}:{each['internal_port']}" for each in listed}


def forward_by_hand(stack):
    body = {"protocol": "tcp", "external_port": 2222, "internal_port": 23}
    body |= {"internal_port_id": stack.ids["port"], "internal_ip_address": "10.63.0.5"}
    path = f"/floatingips/{stack.ids['ip']}/port_forwardings"
    return f"{path}/{stack.call('POST', path, {'port_forwarding': body})['id']}"


def test_forwardings_follow_a_new_address_and_a_new_router(stack):
    stack.apply(FORWARDED)
    ip = stack.ids["ip"]
    stack.apply(FORWARDED | {"port": port("10.63.0.6")}, replace=["edge"])
    assert forwarded(stack) == {2222: "10.63.0.6:22", 80: "10.63.0.6:8080"}
    assert stack.get("floatingips", ip)["router_id"] == stack.ids["edge"]


def test_forwardings_follow_each_replacement(stack):
    stack.apply(FORWARDED)
    for key in ("port", "ip", "interface", "subnet"):
        stack.attempt(FORWARDED, replace=[key])
        assert (stack.plan().work, forwarded(stack)) == ([], {2222: "10.63.0.5:22", 80: "10.63.0.5:8080"}), key


def test_two_forwardings_swap_their_targets(stack):
    stack.apply(FORWARDED)
    stack.apply(BASE | {"ssh": forwarding(2222, 8080), "web": forwarding(80, 22)})
    assert forwarded(stack) == {2222: "10.63.0.5:8080", 80: "10.63.0.5:22"}


def test_a_binding_and_forwardings_take_each_others_place(stack):
    bound = BASE | {"ip": floating_ip(port_id=ref("port"))}
    stack.apply(bound)
    stack.apply(FORWARDED)
    assert forwarded(stack).keys() == {2222, 80}
    stack.apply(bound)
    assert (forwarded(stack), stack.get("floatingips", "ip")["port_id"]) == ({}, stack.ids["port"])


def test_a_port_gets_its_forwarding_before_its_own_floating_ip(stack):
    both = {"own": floating_ip(port_id=ref("port"))} | FORWARDED
    stack.apply(both)
    assert "is bound to its port" in stack.refused(both | {"dns": forwarding(53, 53)})


def test_someone_elses_forwarding_is_reported_and_stops_what_would_break_it(stack):
    stack.apply(BASE)
    theirs = forward_by_hand(stack)
    assert [each.message for each in stack.plan().drift] == ["someone added a forwarding of tcp port 2222 to 10.63.0.5"]
    for template, message in [
        (BASE | {"port": port("10.63.0.6")}, "which Neutron would delete"),
        (without(BASE, "ip"), "which this plan does not remove"),
        (without(BASE, "interface"), "which needs it"),
        (BASE | {"edge": resource("Neutron::Router")}, "which needs it"),
        (BASE | {"ip": floating_ip(port_id=ref("port"))}, "so it cannot also be bound"),
        (FORWARDED, "someone else has set its internal port to 23"),
        (BASE | {"other": forwarding(23, 23)}, "another forwarding leads to tcp port 23"),
    ]:
        assert message in stack.refused(template)
    stack.call("DELETE", theirs)


@pytest.mark.parametrize(
    ("template", "message"),
    [
        (without(FORWARDED, "interface"), "no router joins"),
        (BASE | {"ssh": forwarding(internal_ip_address="10.63.0.9")}, "lacks the address 10.63.0.9"),
        (FORWARDED | {"ip": floating_ip(port_id=ref("port"))}, "cannot also forward ports"),
        (FORWARDED | {"web": forwarding(2222, 8080)}, "has the same port_forwarding"),
        (BASE | {str(n): forwarding(n, internal_ip_address="10.63.0.5") for n in (1, 2)}, "another forwarding leads"),
    ],
)
def test_what_neutron_would_refuse_is_refused_before_any_write(stack, template, message):
    assert message in stack.refused(template)
