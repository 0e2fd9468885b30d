"""A stack's ports, routes and floating IPs follow a change of subnet, network or router, and its servers stay."""

import itertools
from ipaddress import ip_address, ip_network

import pytest
from support.crashes import killed_at, killed_on
from support.instances import LATE, known_late
from support.routed import (
    FLOATING_IP,
    HEAT_ROUTED,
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

APP = "openstack_compute_instance_v2.app"
NETWORK, SUBNET = "openstack_networking_network_v2.lan", "openstack_networking_subnet_v2.lan"
EDGE = "openstack_networking_router_v2.edge"
ON_LAN = f"network {{ uuid = {NETWORK}.id }}"
BOUND = floating_ip(f"port_id = {PORT}.id")


def instance(*lines):
    return block("compute_instance_v2", "app", 'name = "app"\nflavor_name = "m1.tiny"\nimage_name = "cirros"', *lines)


def route(next_hop):
    ends = f"router_id = {EDGE}.id", 'destination_cidr = "172.30.0.0/16"', f"next_hop = {next_hop}"
    return block("networking_router_route_v2", "vpn", *ends)


def lan(cidr, *lines):
    lines = f"network_id = {NETWORK}.id", f'cidr = "{cidr}"', *lines
    return block("networking_network_v2", "lan") + block("networking_subnet_v2", "lan", *lines)


def terraform_site(cidr):
    """A server with an inline port, a declared port that is a next hop, and a floating IP on each. No port names a
    subnet, and they come before the subnet."""
    ends = "floating_ip = openstack_networking_floatingip_v2.app.address", f"instance_id = {APP}.id"
    return (
        instance(ON_LAN)
        + block("networking_port_v2", "p", f"network_id = {NETWORK}.id")
        + block("networking_floatingip_v2", "app", 'pool = "public"')
        + block("compute_floatingip_associate_v2", "app", *ends)
        + BOUND
        + route(f"{PORT}.all_fixed_ips[0]")
        + lan(cidr)
        + router("edge")
        + interface("lan", "edge")
    )


def heat_site(cidr, subnet="subnet"):
    """The same, but the ports name their subnet, and the router has a port of the stack as its interface."""
    on_subnet = {"network": ref("lan"), "fixed_ips": [{"subnet": ref(subnet)}]}
    gateway = [{"subnet": ref(subnet), "ip_address": str(ip_network(cidr)[1])}]
    hop = {"get_attr": ["p", "fixed_ips", 0, "ip_address"]}
    return {
        "lan": resource("Neutron::Net"),
        subnet: resource("Neutron::Subnet", network=ref("lan"), cidr=cidr),
        "edge": resource("Neutron::Router", external_gateway_info={"network": "public"}),
        "leg": resource("Neutron::Port", network=ref("lan"), fixed_ips=gateway),
        "interface": resource("Neutron::RouterInterface", router=ref("edge"), port=ref("leg")),
        "p": resource("Neutron::Port", **on_subnet) | {"depends_on": "interface"},
        "app": server(networks=[{"subnet": ref(subnet)}]) | {"depends_on": "interface"},
        "f": resource("Neutron::FloatingIP", floating_network="public", port_id=ref("p")),
        "ip": resource("Neutron::FloatingIP", floating_network="public"),
        "bound": resource("Nova::FloatingIPAssociation", floating_ip=ref("ip"), server_id=ref("app")),
        "vpn": resource("Neutron::ExtraRoute", router_id=ref("edge"), destination="172.30.0.0/16", nexthop=hop),
    }


class Site:
    """One of those two stacks, with what must outlast every change to it."""

    def __init__(self, stack, language, cidr="10.63.0.0/24"):
        self.stack, self.language = stack, language
        keys = (APP, PORT, EDGE, SUBNET, NETWORK) if language == "terraform" else ("app", "p", "edge", "subnet", "lan")
        self.app, self.port, self.edge, self.subnet, self.network = keys
        assert stack.attempt(self.template(cidr)).succeeded
        self.lasting = self.check(cidr)

    def template(self, cidr):
        return self.stack.terraform(terraform_site(cidr)) if self.language == "terraform" else heat_site(cidr)

    def ports(self):
        return [*self.stack.ports(self.app), self.stack.get("ports", self.port)]

    def addresses(self):
        return [each["ip_address"] for port in self.ports() for each in port["fixed_ips"]]

    def check(self, cidr):
        """Check that all is joined up on this range, and return the server's id and each port's public address."""
        stack, ports, addresses = self.stack, self.ports(), self.addresses()
        assert [ip_address(each) in ip_network(cidr) for each in addresses] == [True, True]
        edge = stack.get("routers", self.edge)
        assert [each["nexthop"] for each in edge["routes"]] == addresses[1:]
        bound = [each for port in ports for each in stack.call("GET", f"/floatingips?port_id={port['id']}")]
        assert [(each["fixed_ip_address"], each["router_id"]) for each in bound] == [(a, edge["id"]) for a in addresses]
        return stack.ids[self.app], [each["floating_ip_address"] for each in bound]

    def change(self, cidr, template=None, **options):
        template = template or self.template(cidr)
        steps = self.stack.apply(template, **options).done
        assert {step.interrupts for step in steps} == {"", self.app}
        assert {step.kind for step in steps if step.releases_address} <= {"gateway"}
        assert self.check(cidr) == self.lasting


@pytest.mark.parametrize("language", ["terraform", "heat"])
def test_ports_stay_in_their_servers_while_their_subnet_is_replaced(stack, language):
    site = Site(stack, language)
    macs, addresses = [each["mac_address"] for each in site.ports()], site.addresses()
    site.change("10.63.0.0/23")
    assert site.addresses() == addresses
    site.change("10.64.0.0/24")
    assert [each["mac_address"] for each in site.ports()] == macs


@pytest.mark.parametrize("language", ["terraform", "heat"])
def test_all_follows_a_subnet_router_or_network_that_is_replaced_as_it_is(stack, language):
    site = Site(stack, language)
    addresses = site.addresses()
    for key in (site.subnet, site.edge):
        site.change("10.63.0.0/24", replace=[key])
        assert site.addresses() == addresses
    site.change("10.63.0.0/24", replace=[site.network])


def test_ports_follow_a_subnet_that_is_renamed(stack):
    site = Site(stack, "heat")
    addresses = site.addresses()
    site.change("10.63.0.0/24", heat_site("10.63.0.0/24", subnet="other"))
    assert site.addresses() == addresses


@pytest.mark.parametrize(
    ("language", "goes_back"), [("terraform", False), ("heat", True)], ids=["resumed", "called off"]
)
def test_a_change_of_range_converges_after_a_crash(request, sandbox, stack, language, goes_back):
    site, ranges = Site(stack, language), ["10.63.0.0/24", "10.63.0.0/23"]
    addresses = site.addresses()
    for instant in itertools.count() if request.config.getoption("--thorough") else [35]:
        with killed_at(instant) as killer:
            stack.attempt(site.template(ranges[1]))
        ranges = ranges if goes_back else ranges[::-1]
        assert stack.attempt(site.template(ranges[0])).succeeded, instant
        assert (site.check(ranges[0]), site.addresses()) == (site.lasting, addresses), instant
        if not killer.has_struck:
            break


def test_a_range_that_the_plan_does_not_know_may_be_the_same_or_overlap(stack):
    def configuration(cidr, run):
        text = lan(cidr + "${substr(terraform_data.run.id, 0, 0)}") + router("edge") + interface("lan", "edge")
        return stack.terraform(
            text + port() + BOUND + f'resource "terraform_data" "run" {{ triggers_replace = {run} }}'
        )

    stack.attempt(configuration("10.63.0.0/24", 1))
    before = address_of(stack, PORT)
    assert (stack.attempt(configuration("10.63.0.0/24", 2)).succeeded, stack.writes) == (True, [])
    stack.apply(configuration("10.63.0.0/23", 3))
    assert [stack.get("floatingips", FLOATING_IP)["fixed_ip_address"]] == before


def test_a_gateway_that_the_plan_does_not_know_takes_the_interface_only_if_it_changes(stack):
    def configuration(gateway, run):
        late = lan("10.63.0.0/24", f'gateway_ip = "{gateway}${{substr({LATE}, 0, 0)}}"') + known_late(run)
        return stack.terraform(late + router("edge") + interface("lan", "edge") + port() + BOUND)

    stack.apply(configuration("10.63.0.1", 1))
    assert (stack.attempt(configuration("10.63.0.1", 2)).succeeded, stack.writes) == (True, [])
    stack.apply(configuration("10.63.0.254", 3))
    assert "10.63.0.254" in [each["ip_address"] for leg in stack.ports(EDGE) for each in leg["fixed_ips"]]
    assert stack.get("floatingips", FLOATING_IP)["port_id"] == stack.ids[PORT]


def test_a_routers_port_follows_a_router_that_the_plan_does_not_know(stack):
    def configuration(name, run):
        joint = leg("10.63.0.50", name).replace(f"= openstack_networking_router_v2.{name}.id", "= local.router")
        late = f'"${{openstack_networking_router_v2.{name}.id}}${{substr(terraform_data.run.id, 0, 0)}}"'
        return joint + f'resource "terraform_data" "run" {{ triggers_replace = {run} }}\nlocals {{ router = {late} }}\n'

    public, _, _ = routed_through(stack, configuration("edge", 1))
    assert (routed_through(stack, configuration("edge", 2)), stack.writes) == ((public, "edge", "10.63.0.50"), [])
    assert routed_through(stack, configuration("core", 3)) == (public, "core", "10.63.0.50")


def test_servers_that_wait_for_their_turn_keep_their_router(stack):
    def configuration(cidr):
        return stack.terraform(lan(cidr) + router("edge") + interface("lan", "edge") + instance("count = 2", ON_LAN))

    stack.attempt(configuration("10.63.0.0/24"))
    stack.attempt(configuration("10.64.0.0/24"))
    changes = [each for each in stack.writes if each.startswith("PUT")]
    ends = ["port" if "/ports/" in each else each.rpartition("/")[2] for each in changes]
    assert ends == ["add_router_interface", "port", "port", "remove_router_interface"]


def address_of(stack, key):
    return [each["ip_address"] for each in stack.get("ports", key)["fixed_ips"]]


def pair(one, two):
    return ROUTED + port(fixed_ip(one)) + port(fixed_ip(two), name="q") + BOUND


@pytest.mark.lab
def test_two_ports_swap_addresses_and_a_floating_ip_stays_with_its_port(stack):
    other = "openstack_networking_port_v2.q"
    stack.attempt(stack.terraform(pair("10.63.0.21", "10.63.0.22")))
    ids = stack.ids
    stack.apply(stack.terraform(pair("10.63.0.22", "10.63.0.21")))
    assert (address_of(stack, PORT), address_of(stack, other), stack.ids) == (["10.63.0.22"], ["10.63.0.21"], ids)
    assert stack.get("floatingips", FLOATING_IP)["fixed_ip_address"] == "10.63.0.22"


def test_servers_swap_the_addresses_that_the_cloud_gave_them_even_after_a_crash(stack):
    def template(one=None, two=None):
        nics = [{"network": ref("lan")} | ({"fixed_ip": each} if each else {}) for each in (one, two)]
        return {
            "lan": resource("Neutron::Net"),
            "subnet": resource("Neutron::Subnet", network=ref("lan"), cidr="10.63.0.0/24"),
        } | {name: server(networks=[nic]) for name, nic in zip(("one", "two"), nics, strict=True)}

    stack.attempt(template())
    ids, (one,), (two,) = stack.ids, address_of(stack, "one/port1"), address_of(stack, "two/port1")
    assert "is taken by port two/port1" in stack.refused(template(two))
    assert sorted(stack.plan(template(two, one)).interrupted) == ["one", "two"]
    with killed_on("PUT", "/ports/"):
        stack.attempt(template(two, one))
    stack.apply(template(two, one))
    assert (address_of(stack, "one/port1"), address_of(stack, "two/port1"), stack.ids) == ([two], [one], ids)


@pytest.mark.lab
def test_a_subnets_gateway_changes_under_its_router_and_comes_back_into_its_pool(stack):
    def gateway_after(*lines):
        rest = router("edge") + interface("lan", "edge") + route('"10.63.0.9"') + port(fixed_ip("10.63.0.9")) + BOUND
        stack.apply(stack.terraform(lan("10.63.0.0/24", *lines) + rest))
        assert len(stack.get("routers", EDGE)["routes"]) == 1
        legs = [each for each in stack.ports(EDGE) if each["network_id"] == stack.ids[NETWORK]]
        return [each["ip_address"] for leg in legs for each in leg["fixed_ips"]]

    stack.attempt(stack.terraform(lan("10.63.0.0/24", "no_gateway = true")))
    assert gateway_after() == ["10.63.0.1"]
    assert gateway_after('gateway_ip = "10.63.0.100"') == ["10.63.0.100"]


def leg(address, on):
    ends = f"router_id = openstack_networking_router_v2.{on}.id", "port_id = openstack_networking_port_v2.leg.id"
    return port(fixed_ip(address), name="leg") + block("networking_router_interface_v2", "lan", *ends)


def routed_through(stack, joint):
    """Apply two routers with this interface. Return the public address, its router, and that router's own address."""
    routers = router("edge") + router("core")
    stack.apply(stack.terraform(lan("10.63.0.0/24") + routers + port(fixed_ip("10.63.0.9")) + BOUND + joint))
    found = stack.get("floatingips", FLOATING_IP)
    (leg,) = (each for each in stack.ports(found["router_id"]) if each["network_id"] == stack.ids[NETWORK])
    name = "edge" if found["router_id"] == stack.ids[EDGE] else "core"
    return found["floating_ip_address"], name, leg["fixed_ips"][0]["ip_address"]


@pytest.mark.lab
def test_a_routers_own_port_changes_its_address_and_its_router(stack):
    public, _, _ = routed_through(stack, leg("10.63.0.50", "edge"))
    assert routed_through(stack, leg("10.63.0.51", "edge")) == (public, "edge", "10.63.0.51")
    assert routed_through(stack, leg("10.63.0.51", "core")) == (public, "core", "10.63.0.51")


@pytest.mark.parametrize("address", ["10.63.0.1", "10.63.0.50"])
def test_an_interface_changes_between_a_subnet_and_a_port_on_another_router(stack, address):
    public, _, _ = routed_through(stack, interface("lan", "core"))
    assert routed_through(stack, leg(address, "edge")) == (public, "edge", address)
    assert routed_through(stack, interface("lan", "core")) == (public, "core", "10.63.0.1")


@pytest.mark.lab
def test_a_network_with_a_router_a_port_and_a_floating_ip_is_renamed_and_replaced(stack):
    text, new = ROUTED + port(fixed_ip("10.63.0.9")) + BOUND, "openstack_networking_network_v2.new"
    stack.attempt(stack.terraform(text))
    public = stack.get("floatingips", FLOATING_IP)["floating_ip_address"]
    renamed = stack.terraform(text.replace('network_v2" "lan', 'network_v2" "new').replace(NETWORK, new))
    for old, replace in ((NETWORK, []), (new, [new])):
        old_id = stack.ids[old]
        stack.apply(renamed, replace=replace)
        found = stack.get("floatingips", FLOATING_IP)
        assert (found["floating_ip_address"], found["port_id"]) == (public, stack.ids[PORT])
        assert found["port_details"]["network_id"] == stack.ids[new] != old_id


def test_each_port_moves_to_its_own_subnets_successor_and_keeps_its_other_addresses(stack):
    def configuration(cidr):
        more = [("six", "fd00:63::/64", 6), ("four", cidr, 4)]
        subnets = (
            block("networking_subnet_v2", name, f"network_id = {NETWORK}.id", f'cidr = "{each}"', f"ip_version = {v}")
            for name, each, v in more
        )
        return "".join(subnets)

    pinned = instance(f'network {{\nuuid = {NETWORK}.id\nfixed_ip_v6 = "fd00:63::5"\n}}')
    base = (
        block("networking_network_v2", "lan") + pinned + block("networking_port_v2", "p", f"network_id = {NETWORK}.id")
    )
    stack.attempt(stack.terraform(base + configuration("10.62.0.0/24")))
    six = [each for each in address_of(stack, PORT) if ":" in each]
    other = block("networking_subnet_v2", "a", f"network_id = {NETWORK}.id", 'cidr = "10.60.0.0/24"')
    stack.apply(stack.terraform(other + base + configuration("10.61.0.0/24")))
    assert sorted(each[:6] if "." in each else each for each in address_of(stack, PORT)) == ["10.61.", *six]
    four, pinned_six = sorted(address_of(stack, f"{APP}/port1"))
    assert (four[:6] in ("10.60.", "10.61."), pinned_six) == (True, "fd00:63::5")


@pytest.mark.parametrize(
    ("users", "after", "message"),
    [
        (port(fixed_ip("10.63.0.9")), lan("10.64.0.0/24"), "10.63.0.9 is not a host address"),
        (route('"10.63.0.9"'), lan("10.64.0.0/24"), "the next hop 10.63.0.9 is on none of the router's subnets"),
        (port(fixed_ip("10.63.0.9")), lan("10.63.0.0/24", 'gateway_ip = "10.63.0.9"'), "is taken by port"),
    ],
    ids=["stated address", "stated next hop", "gateway in use"],
)
def test_what_cannot_follow_is_refused_before_any_write(stack, users, after, message):
    routing = router("edge") + interface("lan", "edge")
    stack.attempt(stack.terraform(lan("10.63.0.0/24") + routing))
    assert stack.attempt(stack.terraform(lan("10.63.0.0/24") + routing + users)).succeeded
    assert message in stack.refused(stack.terraform(after + routing + users))


def test_a_port_that_nova_chose_follows_once_its_server_states_the_network(stack, people):
    (shared,) = stack.call("GET", "/networks?name=shared")
    people.admin("network", "PUT", f"/networks/{shared['id']}", {"network": {"shared": False}})
    stack.attempt(stack.terraform(lan("10.63.0.0/24") + instance()))
    id = stack.ids[APP]
    assert "State its server's network" in stack.refused(stack.terraform(lan("10.63.0.0/23") + instance()))
    stack.apply(stack.terraform(lan("10.63.0.0/23") + instance(ON_LAN)))
    assert [each["fixed_ips"][0]["subnet_id"] for each in stack.ports(id)] == [stack.ids[SUBNET]]


def test_a_route_to_the_outside_follows_its_gateway_or_stops_its_removal(stack):
    (public,) = stack.call("GET", "/subnets?network_id=" + stack.call("GET", "/networks?name=public")[0]["id"])
    template = {
        "edge": resource("Neutron::Router", external_gateway_info={"network": "public"}),
        "out": resource(
            "Neutron::ExtraRoute", router_id=ref("edge"), destination="172.30.0.0/16", nexthop=public["gateway_ip"]
        ),
    }
    stack.attempt(template)
    stack.apply(replace=["edge/gateway"])
    assert len(stack.get("routers", "edge")["routes"]) == 1
    assert "is on none of the router's subnets" in stack.refused(template | {"edge": resource("Neutron::Router")})


def test_a_floating_ip_that_someone_else_bound_stops_a_swap(stack):
    def configuration(*addresses):
        return stack.terraform(pair(*addresses).replace(BOUND, floating_ip()))

    stack.attempt(configuration("10.63.0.21", "10.63.0.22"))
    stack.call("PUT", f"/floatingips/{stack.ids[FLOATING_IP]}", {"floatingip": {"port_id": stack.ids[PORT]}})
    assert "bound to it outside this stack" in stack.refused(configuration("10.63.0.22", "10.63.0.21"))


def test_a_server_that_reads_an_address_stays_if_a_wider_subnet_keeps_it(stack):
    def template(cidr):
        address = {"get_attr": ["p", "fixed_ips", 0, "ip_address"]}
        return heat_site(cidr) | {"app": server(networks=[{"network": ref("lan")}], user_data=address)}

    site = Site(stack, "heat")
    stack.attempt(template("10.63.0.0/24"), lose=["app"])
    site.lasting = site.check("10.63.0.0/24")
    stack.apply(template("10.63.0.0/23"), lose=["app"])
    assert site.check("10.63.0.0/23") == site.lasting


def test_a_successor_that_boots_first_keeps_off_the_subnet_that_leaves(stack):
    def configuration(cidr):
        app = instance(ON_LAN, f'user_data = "{cidr}"', "lifecycle { create_before_destroy = true }")
        return stack.terraform(lan(cidr) + app)

    stack.attempt(configuration("10.63.0.0/24"))
    stack.apply(configuration("10.64.0.0/24"), lose=[APP])
    assert address_of(stack, f"{APP}/port1")[0].startswith("10.64.")


def test_a_port_keeps_its_ipv4_address_while_its_slaac_subnet_is_replaced(stack):
    def template(*subnets):
        six = {"cidr": "fd00:63::/64", "ip_version": 6, "ipv6_address_mode": "slaac", "ipv6_ra_mode": "slaac"}
        return HEAT_ROUTED | {
            "six": resource("Neutron::Subnet", network=ref("lan"), **six),
            "leg": resource("Neutron::RouterInterface", router=ref("edge"), subnet=ref("six")),
            "p": resource("Neutron::Port", network=ref("lan"), fixed_ips=[{"subnet": ref(each)} for each in subnets]),
            "ip": resource("Neutron::FloatingIP", floating_network="public", port_id=ref("p")),
        }

    for subnets in (["subnet"], ["subnet", "six"]):
        stack.attempt(template(*subnets))
        before = sorted(address_of(stack, "p"))
        done = {step.key for step in stack.apply(replace=["six"]).done}
        assert (sorted(address_of(stack, "p")), done - {"p"}) == (before, {"six", "leg"})


def test_a_gateway_changes_under_a_router_port_that_has_it(stack):
    for lines in ((), ('gateway_ip = "10.63.0.254"',)):
        stack.apply(stack.terraform(lan("10.63.0.0/24", *lines) + router("edge") + leg("10.63.0.1", "edge")))
    assert stack.get("ports", "openstack_networking_port_v2.leg")["device_id"] == stack.ids[EDGE]


def test_a_router_and_its_floating_ips_move_to_another_external_network(stack, people):
    network = people.admin("network", "POST", "/networks", {"network": {"name": "other", "router:external": True}})
    block = {"network_id": network["network"]["id"], "cidr": "198.51.100.0/24", "ip_version": 4}
    people.admin("network", "POST", "/subnets", {"subnet": block})
    stack.attempt(stack.terraform(ROUTED + port() + BOUND))
    moved = ROUTED.replace('"public"', '"other"') + port()
    assert "needs it" in stack.refused(stack.terraform(moved + BOUND))
    stack.apply(stack.terraform(moved + BOUND.replace('"public"', '"other"')))
    assert stack.get("floatingips", FLOATING_IP)["port_id"] == stack.ids[PORT]


def test_someone_elses_route_or_router_port_stops_the_change(stack):
    base = subnet("lan", "10.63.0.0/24") + router("edge") + router("core")
    stack.attempt(stack.terraform(base))
    theirs = stack.call("POST", "/ports", {"port": {"network_id": stack.ids[NETWORK]}})["id"]

    def on(name):
        ends = f"router_id = openstack_networking_router_v2.{name}.id", f'port_id = "{theirs}"'
        return stack.terraform(base + block("networking_router_interface_v2", "lan", *ends))

    stack.attempt(on("edge"))
    routes = [{"destination": "172.31.0.0/16", "nexthop": "10.63.0.200"}]
    stack.call("PUT", f"/routers/{stack.ids[EDGE]}", {"router": {"routes": routes}})
    refusal = stack.refused(on("core"))
    assert "the route to 172.31.0.0/16 needs it" in refusal
    assert f"Neutron deletes port {theirs}" in refusal
    stack.call("PUT", f"/routers/{stack.ids[EDGE]}", {"router": {"routes": []}})
