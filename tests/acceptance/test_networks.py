"""Neutron's objects change in place, and are made and removed in the order that Neutron needs."""

from support.stack import ref, resource, server

SSH = {"protocol": "tcp", "port_range_min": 22, "port_range_max": 22}
PING = {"protocol": "icmp", "remote_ip_prefix": "10.0.0.5/24"}
ALL_OUT = {"direction": "egress", "remote_ip_prefix": "0.0.0.0/0"}


def rules_of(stack, key):
    rules = stack.get("security-groups", key)["security_group_rules"]
    return sorted((rule["direction"], rule["ethertype"], rule["protocol"] or "") for rule in rules)


def test_groups_and_rules_can_be_reordered_and_respelt(stack):
    def template(rules, groups):
        return {
            "web": resource("Neutron::SecurityGroup", name=f"{stack.name}-web", rules=rules),
            "ops": resource("Neutron::SecurityGroup", name=f"{stack.name}-ops"),
            "own": resource("Neutron::SecurityGroup"),
            "out": resource("Neutron::SecurityGroupRule", security_group=ref("ops"), protocol="any", **ALL_OUT),
            "port": resource("Neutron::Port", network="shared", security_groups=[ref("own")]),
            "inline": server(security_groups=groups),
            "app": server(networks=[{"port": ref("port")}]),
        }

    stack.apply(template([SSH, PING, ALL_OUT], [f"{stack.name}-web", ref("ops")]))
    ids = stack.ids
    assert sorted(stack.ports("inline")[0]["security_groups"]) == sorted([ids["web"], ids["ops"]])
    assert rules_of(stack, "ops") == [("egress", "IPv4", ""), ("egress", "IPv6", "")]

    stack.apply(template([ALL_OUT, PING, SSH | {"protocol": 6}], [f"{stack.name}-ops", ids["web"]]))
    assert stack.writes == []
    assert stack.get("ports", "port")["security_groups"] == [ids["own"]]


def test_default_egress_goes_when_the_template_states_its_own_and_comes_back(stack):
    def template(*rules):
        return {"web": resource("Neutron::SecurityGroup", rules=list(rules))}

    default = [("egress", "IPv4", ""), ("egress", "IPv6", "")]
    stack.apply(template(SSH))
    assert rules_of(stack, "web") == [*default, ("ingress", "IPv4", "tcp")]
    stack.apply(template(ALL_OUT))
    assert rules_of(stack, "web") == [("egress", "IPv4", "")]
    stack.apply(template())
    assert rules_of(stack, "web") == default
    assert stack.plan().drift == []


def test_every_field_that_a_member_may_update_changes_in_place_and_back(stack):
    def template(net=(), subnet=(), port=(), router=()):
        return {
            "net": resource("Neutron::Net", **dict(net)),
            "subnet": resource("Neutron::Subnet", network=ref("net"), cidr="10.3.0.0/24", **dict(subnet)),
            "web": resource("Neutron::SecurityGroup"),
            "port": resource("Neutron::Port", network=ref("net"), **dict(port)),
            "router": resource("Neutron::Router", **dict(router)),
        }

    def held():
        shown = [
            stack.get(f"{kind}s", key)
            for kind, key in [("network", "net"), ("subnet",) * 2, ("port",) * 2, ("router",) * 2]
        ]
        unstable = ("revision_number", "updated_at", "fixed_ips", "dns_assignment")  # The port keeps its new address.
        return [{k: v for k, v in each.items() if k not in unstable} for each in shown]

    stack.apply(template())
    before = held()
    stack.apply(
        template(
            net={"name": "n", "admin_state_up": False, "tags": ["a b"]},
            subnet={
                "dns_nameservers": ["192.0.2.2", "192.0.2.1"],
                "enable_dhcp": False,
                "host_routes": [{"destination": "10.9.0.0/16", "nexthop": "10.3.0.9"}],
                "allocation_pools": [{"start": "10.3.0.2", "end": "10.3.0.200"}],
                "gateway_ip": "10.3.0.254",
            },
            port={
                "fixed_ips": [{"ip_address": "10.3.0.77"}],
                "security_groups": [ref("web")],
                "allowed_address_pairs": [{"ip_address": "10.3.0.99"}],
            },
            router={"name": "r", "external_gateway_info": {"network": "public"}},
        )
    )
    net, subnet, port, router = held()
    assert (net["name"], net["admin_state_up"], net["tags"]) == ("n", False, ["a b"])
    assert (subnet["dns_nameservers"], subnet["gateway_ip"]) == (["192.0.2.2", "192.0.2.1"], "10.3.0.254")
    assert (port["security_groups"], len(port["allowed_address_pairs"])) == ([stack.ids["web"]], 1)
    assert stack.get("ports", "port")["fixed_ips"][0]["ip_address"] == "10.3.0.77"
    assert router["external_gateway_info"]

    stack.apply(template())
    assert held() == before


def routed(target, cidr="10.4.0.0/24"):
    ports = {
        name: resource("Neutron::Port", network=ref("net"), fixed_ips=[{"subnet": ref("subnet")}]) for name in "ab"
    }
    return {
        "ip": resource(
            "Neutron::FloatingIP", floating_network="public", **({"port_id": ref(target)} if target else {})
        ),
        "route": resource(
            "Neutron::ExtraRoute", router_id=ref("router"), destination="10.8.0.0/16", nexthop="10.4.0.9"
        ),
        "net": resource("Neutron::Net"),
        "subnet": resource("Neutron::Subnet", network=ref("net"), cidr=cidr),
        "router": resource("Neutron::Router", external_gateway_info={"network": "public"}),
        "uplink": resource("Neutron::RouterInterface", router=ref("router"), subnet=ref("subnet")),
        **ports,
    }


def test_a_floating_ip_moves_between_ports_and_a_failover_is_not_undone(stack):
    def bound_to():
        return {id: key for key, id in stack.ids.items() if key in "ab"}.get(stack.get("floatingips", "ip")["port_id"])

    stack.apply(routed("a"))
    assert [step.action for step in stack.apply(routed("b")).done] == ["update"]
    assert bound_to() == "b"

    stack.call("PUT", f"/floatingips/{stack.ids['ip']}", {"floatingip": {"port_id": stack.ids["a"]}})
    assert [drift.repaired for drift in stack.plan().drift] == [False]
    stack.apply()
    assert bound_to() == "a"
    stack.apply(repair=["ip"])
    assert bound_to() == "b"

    stack.apply(routed(None))
    assert bound_to() is None


def test_a_subnet_that_overlaps_its_successor_goes_first_and_all_that_stands_on_it_follows(stack):
    stack.apply(routed("a"))
    ids = stack.ids
    stack.apply(routed("a", "10.4.0.0/16"))
    assert [each["subnet_id"] for each in stack.get("ports", ids["a"])["fixed_ips"]] == [stack.ids["subnet"]]
    assert stack.get("subnets", "subnet")["cidr"] == "10.4.0.0/16"
    assert stack.get("floatingips", ids["ip"])["port_id"] == stack.ids["a"]
    assert len(stack.get("routers", ids["router"])["routes"]) == 1


def test_a_port_that_a_router_takes_with_it_is_made_again(stack):
    base = routed(None)
    base = {key: base[key] for key in ("net", "subnet", "router", "a")}
    stack.apply(base | {"leg": resource("Neutron::RouterInterface", router=ref("router"), port=ref("a"))})
    stack.apply(base)
    assert stack.get("ports", "a")["device_id"] == ""


def test_a_failover_stands_even_when_the_port_that_it_left_is_made_again(stack):
    stack.apply(routed("a"))
    stack.call("PUT", f"/floatingips/{stack.ids['ip']}", {"floatingip": {"port_id": stack.ids["b"]}})
    stack.remove("ports", "a")
    stack.apply()
    assert stack.get("floatingips", "ip")["port_id"] == stack.ids["b"]


def test_a_new_address_is_an_interruption_and_keeps_the_floating_ip(stack):
    def template(address):
        port = resource("Neutron::Port", network=ref("net"), fixed_ips=[{"ip_address": address}])
        return routed("a") | {"a": port, "b": resource("Heat::None"), "app": server(networks=[{"port": ref("a")}])}

    stack.apply(template("10.4.0.50"))
    assert "would interrupt app" in stack.refused(template("10.4.0.51"), no_interrupt=True)
    stack.apply(template("10.4.0.51"))
    assert stack.get("floatingips", "ip")["fixed_ip_address"] == "10.4.0.51"


def test_outputs_show_what_later_steps_did_and_hide_a_secret_that_the_cloud_hands_back(stack):
    net = resource("Neutron::Net", name={"get_param": "word"})
    template = {
        "parameters": {"word": {"type": "string", "hidden": True}},
        "resources": {"net": net, "subnet": resource("Neutron::Subnet", network=ref("net"), cidr="10.5.0.0/24")},
        "outputs": {name: {"value": {"get_attr": ["net", name]}} for name in ("subnets", "show")},
    }
    outputs = stack.attempt(template, {"word": "hunter22"}).outputs
    assert (outputs["subnets"].value, outputs["show"].secret) == ([stack.ids["subnet"]], True)
    assert "hunter22" not in repr(stack.plan())


def test_inline_ports_keep_their_place_and_may_be_named_by_id(stack):
    def resources(*networks):
        subnet = resource("Neutron::Subnet", network=ref("net"), cidr="10.9.0.0/24")
        first = {"value": {"get_attr": ["app", "addresses", "own", 0, "port"]}}
        app = server(networks=list(networks)) | {"depends_on": "subnet"}
        net = resource("Neutron::Net", name="own")
        return {"resources": {"net": net, "subnet": subnet, "app": app}, "outputs": {"first": first}}

    plain, on_subnet = {"network": ref("net")}, {"subnet": ref("subnet")}
    first = stack.apply(resources(plain, on_subnet)).outputs["first"].value
    ports = {port["id"] for port in stack.ports("app")}
    assert first == stack.ids["app/port1"]
    for networks in [(on_subnet, plain), (on_subnet, {"port": first})]:
        assert stack.apply(resources(*networks)).outputs["first"].value == first
        assert ({port["id"] for port in stack.ports("app")}, stack.writes) == (ports, [])
