"""Facts about Neutron, and about every service's conventions, that also hold on a real cloud."""

import uuid

import pytest

pytestmark = pytest.mark.lab


def error(reply):
    return reply.status, reply.body["NeutronError"]["type"]


def test_marks_bulk_paging_and_revisions(stage):
    networks = stage("POST", "/networks", {"networks": [{"description": stage.mark}] * 3})
    stage.made += [("networks", each["id"]) for each in networks]
    assert stage.attempt("networks", tags=["a"]).status == stage.attempt("networks", id=str(uuid.uuid4())).status == 400
    assert stage.status("POST", "/routers", {"routers": [{}, {}]}) == 400
    assert stage.make("ports", network_id=networks[0]["id"], tags=["a"])["tags"] == []
    assert stage.get(f"/networks?description={stage.mark[:-1]}") == []
    first = stage.reply("GET", f"/networks?description={stage.mark}&limit=2&fields=id").body
    links = {link["rel"]: link["href"] for link in first["networks_links"]}
    rest = stage.api("network", "GET", links["next"])["networks"]
    assert first["networks"] + rest == [{"id": each} for each in sorted(each["id"] for each in networks)]
    assert [stage.status("GET", f"/networks?{key}=x") for key in ("colour", "changed_since", "updated_at")] == [400] * 3
    ids = [f"id={uuid.uuid4()}" for _ in range(220)]
    assert [stage.status("GET", "/ports?" + "&".join(ids[:count])) for count in (150, 220)] == [200, 414]

    path, stale = f"/networks/{networks[1]['id']}", {"If-Match": f"revision_number={networks[1]['revision_number']}"}
    assert stage("PUT", f"{path}/tags", {"tags": ["a"]}) == ["a"]
    assert error(stage.reply("DELETE", path, headers=stale)) == (412, "RevisionNumberConstraintFailed")
    assert stage.status("PUT", f"/networks/{stage.named('networks', 'shared')}", {"network": {"name": "shared"}}) == 403


def test_subnets_and_ports(stage):
    subnet = stage.subnet("10.0.0.5/29")
    network = subnet["network_id"]
    assert (subnet["cidr"], subnet["gateway_ip"]) == ("10.0.0.0/29", "10.0.0.1")
    assert subnet["allocation_pools"] == [{"start": "10.0.0.2", "end": "10.0.0.6"}]
    assert stage.attempt("subnets", network_id=network, cidr="10.0.0.0/24", ip_version=4).status == 400
    empty = {"network_id": stage.make("networks")["id"], "ip_version": 4}
    for cidr, dhcp in (("0.0.0.0/0", False), ("0.0.0.0/8", True), ("127.0.0.0/24", True), ("224.0.0.0/24", True)):
        assert stage.attempt("subnets", cidr=cidr, enable_dhcp=dhcp, **empty).status == 400
    address = [{"ip_address": "10.0.0.4"}]
    port = stage.make(
        "ports", network_id=network, fixed_ips=address, allowed_address_pairs=[{"ip_address": "10.1.0.0/24"}]
    )
    assert port["allowed_address_pairs"][0]["mac_address"] == port["mac_address"]
    assert error(stage.attempt("ports", network_id=network, fixed_ips=address)) == (409, "IpAddressAlreadyAllocated")
    assert error(stage.reply("POST", "/ports", {"ports": [{"network_id": network}] * 5})) == (
        409,
        "IpAddressGenerationFailure",
    )
    assert [each["id"] for each in stage.get(f"/ports?network_id={network}")] == [port["id"]]
    path = f"/ports/{port['id']}"
    assert stage("PUT", path, {"port": {"fixed_ips": [{"subnet_id": subnet["id"]}]}})["fixed_ips"] == port["fixed_ips"]
    assert stage.status("PUT", path, {"port": {"port_security_enabled": False}}) == 409
    assert stage.status("PUT", path, {"port": {"mac_address": "fa:16:3e:00:00:01"}}) == 403
    assert error(stage.reply("DELETE", f"/subnets/{subnet['id']}")) == (409, "SubnetInUse")
    assert error(stage.reply("DELETE", f"/networks/{network}")) == (409, "NetworkInUse")
    shared = stage.named("networks", "shared")
    assert stage.attempt("ports", network_id=shared, fixed_ips=[{"ip_address": "198.19.200.1"}]).status == 403
    assert stage.attempt("ports", network_id=shared, allowed_address_pairs=[]).status == 403
    assert stage.attempt("ports", network_id=stage.named("networks", "public")).status == 403


def test_subnet_pools(stage):
    scope = stage.make("address-scopes", name=stage.mark, ip_version=4)["id"]
    pool = stage.make(
        "subnetpools", name="p", prefixes=["10.8.0.0/25", "10.8.0.128/25"], default_prefixlen=26, address_scope_id=scope
    )
    assert (pool["prefixes"], pool["default_prefixlen"]) == (["10.8.0.0/24"], "26")
    fields = {"network_id": stage.make("networks")["id"], "subnetpool_id": pool["id"], "ip_version": 4}
    assert [stage.make("subnets", **fields)["cidr"] for _ in range(2)] == ["10.8.0.0/26", "10.8.0.64/26"]
    assert stage.get(f"/networks/{fields['network_id']}")["ipv4_address_scope"] == scope
    assert stage.status("DELETE", f"/address-scopes/{scope}") == 409
    assert set(stage.get(f"/address-scopes/{scope}")) == {
        "id",
        "name",
        "shared",
        "ip_version",
        "project_id",
        "tenant_id",
    }
    assert stage.attempt("address-scopes", ip_version=4, description="x").status == 400

    path = f"/subnetpools/{pool['id']}"
    for change in ({"prefixes": ["10.8.0.0/25"]}, {"default_quota": None}, {"shared": False}, {"min_prefixlen": 27}):
        assert stage.status("PUT", path, {"subnetpool": change}) == 400, change
    assert stage.status("DELETE", path) == stage.attempt("subnetpools", prefixes=["10.9.0.0/24"]).status == 400

    def draw_from_another(prefix, **more):
        made = stage.attempt("subnetpools", name="p", prefixes=[prefix], default_prefixlen=26, **more)
        if made.status != 201:
            return made.status
        return stage.attempt("subnets", **fields | {"subnetpool_id": made.body["subnetpool"]["id"]}).status

    assert [draw_from_another(each, address_scope_id=scope) for each in ("10.8.0.0/16", "10.9.0.0/24")] == [409, 201]
    assert draw_from_another("10.10.0.0/24") == 400
    assert stage.attempt("subnets", network_id=fields["network_id"], ip_version=4, cidr="10.11.0.0/24").status == 400


def test_rules(stage):
    group, other = (stage.make("security-groups", name=stage.mark) for _ in range(2))
    assert [(each["direction"], each["description"]) for each in group["security_group_rules"]] == [
        ("egress", None)
    ] * 2

    def rule(**fields):
        return stage.attempt(
            "security-group-rules", **{"security_group_id": group["id"], "direction": "ingress", **fields}
        )

    for sent, stored in (
        (
            {"protocol": "TCP", "port_range_min": 1, "port_range_max": 65535},
            {"protocol": "tcp", "port_range_min": None},
        ),
        ({"protocol": "any", "remote_ip_prefix": "10.0.0.1"}, {"protocol": None, "remote_ip_prefix": "10.0.0.1/32"}),
        ({"protocol": "icmp", "ethertype": "IPv6"}, {"protocol": "ipv6-icmp"}),
        ({"protocol": "17", "remote_ip_prefix": "0.0.0.0/0"}, {"protocol": "17", "remote_ip_prefix": "0.0.0.0/0"}),
        ({"remote_ip_prefix": "10.0.0.5/24"}, {"remote_ip_prefix": "10.0.0.5/24", "normalized_cidr": "10.0.0.0/24"}),
        ({"remote_ip_prefix": "10.0.0.0/24"}, {"normalized_cidr": "10.0.0.0/24"}),
    ):
        assert stored.items() <= rule(**sent).body["security_group_rule"].items(), sent
    for twin in ({"protocol": "6"}, {"protocol": "udp", "description": "x"}, {"direction": "egress"}):
        assert error(rule(**twin)) == (409, "SecurityGroupRuleExists"), twin
    assert rule(remote_ip_prefix="::/0").status == rule(port_range_min=1, port_range_max=2).status == 400
    remote = "/security-group-rules/" + rule(remote_group_id=other["id"]).body["security_group_rule"]["id"]
    assert stage.status("DELETE", f"/security-groups/{other['id']}") == 204
    assert stage.status("GET", remote) == 404
    stage.make("ports", network_id=stage.named("networks", "shared"), security_groups=[group["id"]])
    assert error(stage.reply("DELETE", f"/security-groups/{group['id']}")) == (409, "SecurityGroupInUse")


def test_routers_and_floating_ips(stage):
    public, subnet = stage.named("networks", "public"), stage.subnet()
    port = stage.make("ports", network_id=subnet["network_id"])["id"]
    binding, by_subnet = {"floating_network_id": public, "port_id": port}, {"subnet_id": subnet["id"]}
    assert error(stage.attempt("floatingips", **binding)) == (404, "ExternalGatewayForFloatingIPNotFound")
    assert stage.attempt("floatingips", floating_network_id=public, floating_ip_address="198.18.9.9").status == 403
    assert stage.attempt("routers", external_gateway_info={"network_id": public, "enable_snat": True}).status == 403
    assert stage.attempt("routers", routes=[]).status == 400
    router = "/routers/" + stage.make("routers", external_gateway_info={"network_id": public})["id"]
    interface = stage("PUT", f"{router}/add_router_interface", by_subnet)["port_id"]
    assert stage.status("PUT", f"{router}/add_router_interface", by_subnet) == 400
    assert error(stage.reply("PUT", f"{router}/add_router_interface", {"port_id": interface})) == (409, "PortInUse")
    floating = "/floatingips/" + stage.make("floatingips", **binding)["id"]
    assert stage("PUT", floating, {"floatingip": {"description": "x"}})["port_id"] == port
    assert stage.attempt("floatingips", **binding).status == 409
    for request, kind in (
        (("DELETE", router), "RouterInUse"),
        (("PUT", f"{router}/remove_router_interface", by_subnet), "RouterInterfaceInUseByFloatingIP"),
        (("PUT", router, {"router": {"external_gateway_info": {}}}), "RouterExternalGatewayInUseByFloatingIp"),
    ):
        assert error(stage.reply(*request)) == (409, kind)
    stage("DELETE", f"/ports/{port}")
    assert stage.get(floating)["port_id"] is None

    routes = {"router": {"routes": [{"destination": "10.5.0.0/16", "nexthop": "10.0.0.9"}]}}
    for _ in range(2):
        assert stage("PUT", f"{router}/add_extraroutes", routes)["routes"] == routes["router"]["routes"]
    assert stage.status("PUT", f"{router}/remove_router_interface", by_subnet) == 409
    assert stage("PUT", f"{router}/remove_extraroutes", routes)["routes"] == []
    assert [stage.status("PUT", f"{router}/remove_router_interface", by_subnet) for _ in range(2)] == [200, 404]


@pytest.mark.parametrize(
    ("service", "collection", "root_status", "error_key"),
    [
        ("compute", "servers", 200, "itemNotFound"),
        ("volume", "volumes", 300, "itemNotFound"),
        ("network", "ports", 200, "NeutronError"),
        ("image", "images", 300, "title"),
    ],
)
def test_discovery_and_errors(api, service, collection, root_status, error_key):
    endpoint = api.endpoint(service)
    root = api.send("GET", endpoint.removesuffix(f"/{api.project_id}").rpartition("/")[0] + "/")
    assert root.status == root_status
    assert [each["status"] for each in root.body["versions"]].count("CURRENT") == 1
    missing = api.reply(service, "GET", f"/{collection}/{uuid.uuid4()}")
    assert (missing.status, error_key in missing.body) == (404, True)
    assert missing.headers["x-openstack-request-id"].startswith("req-")
    assert api.send("GET", f"{endpoint}/{collection}").status == 401


def test_microversion_bounds(api):
    assert api.reply("compute", "GET", "/servers", version="2.999").status == 406
    assert api.reply("volume", "GET", "/volumes", version="3.999").status == 406
    assert api.reply("volume", "GET", "").status == 404
    assert api.reply("compute", "GET", "/servers").headers["OpenStack-API-Version"] == "compute 2.87"


def test_automatic_addresses_router_ports_and_zones(stage):
    four = stage.subnet("10.77.0.0/24")
    slaac = {"network_id": four["network_id"], "ip_version": 6, "ipv6_address_mode": "slaac", "ipv6_ra_mode": "slaac"}
    sixes = [stage("POST", "/subnets", {"subnet": slaac | {"cidr": f"fd00:77:{n}::/64"}}) for n in (1, 2)]
    port = stage.make("ports", network_id=four["network_id"], fixed_ips=[{"subnet_id": four["id"]}])
    assert sorted("ff:fe" in each["ip_address"] for each in port["fixed_ips"]) == [False, True, True]
    path = f"/routers/{stage.make('routers')['id']}/add_router_interface"
    ports = [stage("PUT", path, {"subnet_id": each["id"]})["port_id"] for each in (four, *sixes)]
    assert ports[0] != ports[1] == ports[2]
    assert stage.status("PUT", f"/ports/{ports[0]}", {"port": {"fixed_ips": [{"ip_address": "10.77.0.9"}]}}) == 400
    assert error(stage.attempt("networks", availability_zone_hints=["moon"])) == (404, "AvailabilityZoneNotFound")
