"""A floating IP keeps its address and its place while the network around it changes."""

import itertools
import time

import pytest
from support.crashes import killed_at, killed_on
from support.routed import (
    FLOATING_IP,
    HEAT_ROUTED,
    LAN,
    PORT,
    ROUTED,
    block,
    fixed_ip,
    floating_ip,
    interface,
    port,
    router,
    subnet,
)
from support.stack import ref, resource, server

from trueup import stacks

BOUND = floating_ip(f"port_id = {PORT}.id")
TO_FIRST_ADDRESS = floating_ip(f"port_id = {PORT}.id", f"fixed_ip = {PORT}.all_fixed_ips[0]")
TWO_ROUTERS = LAN + router("edge") + router("core")


def place(stack, key=FLOATING_IP):
    found = stack.get("floatingips", key)
    return found["floating_ip_address"], found["port_id"], found["fixed_ip_address"]


def outputs(stack):
    return {name: each.value for name, each in stacks.show(stack.session, stack.name).stack.outputs.items()}


@pytest.mark.lab
def test_a_subnet_moves_to_another_router_and_its_floating_ip_follows(stack):
    stack.apply(stack.terraform(TWO_ROUTERS + interface("lan", "edge") + port() + BOUND))
    before, moved = place(stack), stack.terraform(TWO_ROUTERS + interface("lan", "core") + port() + BOUND)
    assert stack.plan(moved).released_addresses == {}
    stack.apply(moved)
    assert place(stack) == before
    assert stack.get("floatingips", FLOATING_IP)["router_id"] == stack.ids["openstack_networking_router_v2.core"]


@pytest.mark.parametrize("replaced", ["edge", "edge/gateway", "interface"])
def test_a_servers_floating_ip_outlives_what_routes_it(stack, replaced):
    template = HEAT_ROUTED | {
        "app": server(networks=[{"subnet": ref("subnet")}]),
        "ip": resource("Neutron::FloatingIP", floating_network="public"),
        "bound": resource("Nova::FloatingIPAssociation", floating_ip=ref("ip"), server_id=ref("app")),
    }
    stack.apply(template)
    before = place(stack, "ip")
    stack.apply(replace=[replaced])
    assert place(stack, "ip") == before


@pytest.mark.parametrize(
    ("before", "after", "replace"),
    [
        pytest.param({"subnet": ref("subnet")}, {"subnet": ref("subnet")}, ["app/port1"], marks=pytest.mark.lab),
        ({"port": ref("one")}, {"port": ref("one")}, ["one"]),
        ({"port": ref("one")}, {"port": ref("two")}, []),
    ],
    ids=["inline port replaced", "declared port replaced", "ports swapped"],
)
def test_a_servers_floating_ip_follows_it_to_another_port(stack, before, after, replace):
    def template(nic):
        return HEAT_ROUTED | {
            "one": resource("Neutron::Port", network=ref("lan")),
            "two": resource("Neutron::Port", network=ref("lan")),
            "app": server(networks=[nic]),
            "ip": resource("Neutron::FloatingIP", floating_network="public"),
            "bound": resource("Nova::FloatingIPAssociation", floating_ip=ref("ip"), server_id=ref("app")),
        }

    stack.apply(template(before))
    public = place(stack, "ip")[0]
    stack.apply(template(after), replace=replace)
    assert place(stack, "ip")[:2] == (public, stack.ports("app")[0]["id"])


def test_a_floating_ip_is_not_given_to_a_port_that_is_being_unplugged(stack):
    template = HEAT_ROUTED | {name: resource("Neutron::Port", network=ref("lan")) for name in ("one", "two")}
    template["ip"] = resource("Neutron::FloatingIP", floating_network="public")
    stack.apply(template | {"app": server(networks=[{"port": ref("one")}, {"port": ref("two")}])})
    bound = resource("Nova::FloatingIPAssociation", floating_ip=ref("ip"), server_id=stack.ids["app"])
    stack.apply(template | {"app": server(networks=[{"port": ref("two")}]), "bound": bound})
    assert place(stack, "ip")[1] == stack.ids["two"]


def test_a_floating_ip_returns_to_the_same_one_of_several_addresses(stack):
    stack.apply(stack.terraform(TWO_ROUTERS + interface("lan", "edge") + port(fixed_ip("10.63.0.50")) + BOUND))
    before, both = place(stack), port(fixed_ip("10.63.0.10"), fixed_ip("10.63.0.50"))
    stack.apply(stack.terraform(TWO_ROUTERS + interface("lan", "core") + both + BOUND))
    assert place(stack) == before


@pytest.mark.parametrize(
    "routers",
    [router("edge"), router("edge") + block("networking_router_v2", "core") + interface("lan", "core")],
    ids=["no interface", "no gateway"],
)
def test_a_floating_ip_is_not_unbound_if_it_could_not_be_bound_again(stack, routers):
    stack.apply(stack.terraform(ROUTED + port() + BOUND))
    refusal = stack.refused(stack.terraform(LAN + routers + port() + BOUND))
    assert f"floating IP {place(stack)[0]} needs it" in refusal
    assert "--replace" not in refusal


def test_someone_elses_floating_ip_stops_the_move_and_the_hint_keeps_its_address(stack):
    stack.apply(stack.terraform(TWO_ROUTERS + interface("lan", "edge") + port()))
    public = stack.call("GET", "/networks?name=public")[0]["id"]
    theirs = stack.call(
        "POST", "/floatingips", {"floatingip": {"floating_network_id": public, "port_id": stack.ids[PORT]}}
    )
    moved = stack.terraform(TWO_ROUTERS + interface("lan", "core") + port())
    assert f"`openstack floating ip unset --port {theirs['floating_ip_address']}`" in stack.refused(moved)
    stack.call("PUT", f"/floatingips/{theirs['id']}", {"floatingip": {"port_id": None}})
    stack.apply(moved)
    stack.remove("floatingips", theirs["id"])


def test_a_floating_ip_given_to_a_server_lands_on_its_first_nic(stack):
    """The second NIC's port is the older one, and its network has the lower range and name."""
    networks = ROUTED + subnet("back", "10.62.0.0/24") + interface("back", "edge") + port(on="back")
    stack.apply(stack.terraform(networks))
    time.sleep(1)  # Neutron tells a port's age in whole seconds.
    instance = block(
        "compute_instance_v2",
        "gw",
        'name = "gw"\nflavor_name = "m1.tiny"\nimage_name = "cirros"',
        "network { uuid = openstack_networking_subnet_v2.lan.network_id }",
        f"network {{ port = {PORT}.id }}",
    )
    ends = (f"floating_ip = {FLOATING_IP}.address", "instance_id = openstack_compute_instance_v2.gw.id")
    stack.apply(
        stack.terraform(networks + instance + floating_ip() + block("compute_floatingip_associate_v2", "a", *ends))
    )
    assert place(stack)[2].startswith("10.63.0.")


def test_a_floating_ip_given_to_a_server_takes_the_first_of_its_nics_addresses(stack):
    addresses = [{"ip_address": "10.63.0.50"}, {"ip_address": "10.63.0.10"}]
    stack.apply(
        HEAT_ROUTED
        | {
            "port": resource("Neutron::Port", network=ref("lan"), fixed_ips=addresses),
            "app": server(networks=[{"port": ref("port")}]),
            "ip": {"type": "AWS::EC2::EIP", "properties": {"InstanceId": ref("app")}},
        }
    )
    assert place(stack, "ip")[2] == "10.63.0.50"


@pytest.mark.lab
def test_more_addresses_on_a_port_leave_its_floating_ip_and_first_address_alone(stack):
    def configuration(*addresses):
        output = f'output "all" {{ value = {PORT}.all_fixed_ips }}'
        return stack.terraform(ROUTED + port(*map(fixed_ip, addresses)) + TO_FIRST_ADDRESS + output)

    stack.apply(configuration(""))
    before = place(stack)
    more = [each for each in ("10.63.0.253", "10.63.0.10", "10.63.0.100") if each != before[2]]
    outcome = stack.apply(configuration("", *more))
    assert [step.key for step in outcome.done] == [PORT]
    assert place(stack) == before
    assert outputs(stack)["all"] == [before[2], *more]


@pytest.mark.lab
def test_the_first_address_stays_first_when_the_cloud_chooses_the_others(stack):
    """As text, each address that Neutron can pick sorts before the first one."""
    stack.apply(stack.terraform(ROUTED + port(fixed_ip("10.63.0.99")) + TO_FIRST_ADDRESS))
    before = place(stack)
    for count in (3, 2, 1):
        outcome = stack.apply(stack.terraform(ROUTED + port(*[fixed_ip()] * count) + TO_FIRST_ADDRESS))
        assert {step.action for step in outcome.done} == {"update"}
        assert place(stack) == before
        assert len(stack.get("ports", PORT)["fixed_ips"]) == count


def test_a_heat_ports_first_address_stays_first(stack):
    def template(*more):
        first = {"get_attr": ["port", "fixed_ips", 0, "ip_address"]}
        return HEAT_ROUTED | {
            "port": resource("Neutron::Port", network=ref("lan"), fixed_ips=[{"subnet": ref("subnet")}, *more]),
            "ip": resource(
                "Neutron::FloatingIP", floating_network="public", port_id=ref("port"), fixed_ip_address=first
            ),
        }

    stack.apply(template())
    before, revision = place(stack, "ip"), stack.get("floatingips", "ip")["revision_number"]
    stack.apply(template({"ip_address": "10.63.0.100"}))
    assert (place(stack, "ip"), stack.get("floatingips", "ip")["revision_number"]) == (before, revision)


def test_a_servers_floating_ip_follows_a_change_of_its_fixed_address(stack):
    def template(address):
        return HEAT_ROUTED | {
            "port": resource("Neutron::Port", network=ref("lan"), fixed_ips=[{"ip_address": address}]),
            "app": server(networks=[{"port": ref("port")}]),
            "ip": {"type": "AWS::EC2::EIP", "properties": {"InstanceId": ref("app")}},
        }

    stack.apply(template("10.63.0.50"))
    public, port_id, _ = place(stack, "ip")
    stack.apply(template("10.63.0.60"))
    assert place(stack, "ip") == (public, port_id, "10.63.0.60")


def test_a_floating_ip_moves_to_another_port_while_their_subnet_moves_to_another_router(stack):
    stack.apply(stack.terraform(TWO_ROUTERS + interface("lan", "edge") + port() + BOUND))
    public = place(stack)[0]
    stack.apply(stack.terraform(TWO_ROUTERS + interface("lan", "core") + port() + BOUND), replace=[PORT])
    assert place(stack)[:2] == (public, stack.ids[PORT])


def test_an_external_network_that_is_unknown_in_the_plan_and_turns_out_the_same_changes_nothing(stack):
    def configuration(version):
        lookup = f"""
            resource "terraform_data" "version" {{ input = {version} }}
            data "openstack_networking_network_v2" "public" {{
              name       = "public"
              depends_on = [terraform_data.version]
            }}
        """
        found = "data.openstack_networking_network_v2.public.id"
        return stack.terraform(lookup + (ROUTED + port() + BOUND).replace('"public"', found))

    stack.apply(configuration(1))
    stack.apply(configuration(2))
    assert stack.writes == []


@pytest.mark.parametrize("ends_on", ["core", "edge"])
def test_a_move_to_another_router_that_is_killed_at_any_instant_keeps_the_floating_ip(stack, ends_on):
    def on(name):
        return stack.terraform(TWO_ROUTERS + interface("lan", name) + port() + BOUND)

    stack.apply(on("edge"))
    before = place(stack)
    for instant in itertools.count():
        with killed_at(instant) as killer:
            stack.attempt(on("core"))
        stack.apply(on(ends_on))
        router_id = stack.get("floatingips", FLOATING_IP)["router_id"]
        assert (place(stack), router_id) == (before, stack.ids[f"openstack_networking_router_v2.{ends_on}"])
        if not killer.has_struck:
            break
        stack.attempt(on("edge"))


@pytest.mark.parametrize("targets", [("port", "server"), ("server", "port")], ids="-to-".join)
def test_a_binding_whose_update_was_killed_is_removed_from_its_new_place(stack, targets):
    bindings = {
        "port": resource("Neutron::FloatingIPAssociation", floatingip_id=ref("ip"), port_id=ref("port")),
        "server": resource("Nova::FloatingIPAssociation", floating_ip=ref("ip"), server_id=ref("app")),
    }
    unbound = HEAT_ROUTED | {
        "port": resource("Neutron::Port", network=ref("lan"), fixed_ips=[{"subnet": ref("subnet")}]),
        "app": server(networks=[{"subnet": ref("subnet")}]),
        "ip": resource("Neutron::FloatingIP", floating_network="public"),
    }
    stack.apply(unbound | {"bound": bindings[targets[0]]})
    with killed_on("PUT", "/floatingips/"):
        stack.attempt(unbound | {"bound": bindings[targets[1]]})
    stack.apply(unbound)
    assert place(stack, "ip")[1] is None
