"""The cases for Neutron's types. A case's name is its type's short name and its arguments."""

from differential.terraform_helpers import UPLINKED, Case, on, pair, ref
from differential.terraform_source import Schema

CASES = {}
AB, ON, OFF = ("a", "b"), (True, False), (False, True)
LABELS = {"name": AB, "description": AB, "tags": (["a", "b"], ["b", "c"])}
UNNAMED = {name: LABELS[name] for name in ("description", "tags")}
OPERATOR = {"is_operators": True}
CLOUD_WIDE = {"is_operators": True, "cloud": "sandbox"}


def cases_of(short, type, usual, into=CASES, **defaults):
    """Return a function that adds a case of a type. `base` is laid over `usual`, where None takes an argument out."""

    def add(values, shows="", base=None, name="", **options):
        whole = {key: value for key, value in (usual | (base or {})).items() if value is not None and key not in values}
        for path in values:
            if path.count(".") == 2 and (block := path.partition(".")[0]) not in whole:
                whole[block] = [{}]
        name = f"{short}.{name or '+'.join(path.replace('.0.', '.') for path in values)}"
        assert name not in into, name
        into[name] = Case(type, whole, values, shows or " ".join(values), **defaults | options)

    return add


def specs(key, *values):
    """Return the values and paths of a case for value_specs. The provider would undo a key that is not Computed."""
    return {"value_specs": tuple({key: each} for each in values)}, key


network = cases_of("network", "networking_network_v2", {})
network(LABELS, name="labels")
network({"admin_state_up": OFF, "port_security_enabled": OFF}, name="switches")
network({"mtu": (1300, 1200)})
DOMAINS = "a.example.", "b.example."
network({"dns_domain": DOMAINS}, cloud="lab", source=Schema("Computed", *DOMAINS, ""))
network({"qos_policy_id": pair("policy")}, **OPERATOR)
network({"availability_zone_hints": (["nova"], ["nova"])}, cloud="sandbox")
network(*specs("mtu", "1300", "1200"))
network({"shared": ON, "external": ON}, "shared router:external", **CLOUD_WIDE)

subnet = cases_of("subnet", "networking_subnet_v2", {"network_id": ref("net_@"), "cidr": "10.@.0.0/24"})
SIX = {"cidr": "fd00:@::/64", "ip_version": 6}
POOLED = {"cidr": None, "subnetpool_id": ref("pool1")}
POOLS = [{"start": "10.@.0.10", "end": "10.@.0.20"}], [{"start": "10.@.0.30", "end": "10.@.0.40"}]
ROUTES = tuple([{"destination_cidr": f"192.0.2.{n}/32", "next_hop": f"10.@.0.{n}"}] for n in (5, 6))
SERVICES = ["compute:nova"], ["network:dhcp"]
subnet(LABELS | {"dns_nameservers": (["192.0.2.2", "192.0.2.1"], ["192.0.2.1"])}, name="labels")
subnet({"enable_dhcp": OFF})
subnet({"host_routes": ROUTES})
subnet({"network_id": (ref("net1_@"), ref("net2_@"))})
subnet({"cidr": ("10.@.0.0/24", "10.@.1.0/24")})
subnet({"ip_version": (4, 4)})
subnet({"gateway_ip": ("10.@.0.253", "10.@.0.254")}, base={"allocation_pool": POOLS[0]})
subnet({"no_gateway": ON}, "gateway_ip", {"allocation_pool": POOLS[0]})
subnet({"allocation_pool": POOLS}, "allocation_pools")
subnet({"allocation_pools": POOLS})
subnet({"ipv6_address_mode": ("slaac", "dhcpv6-stateful")}, base=SIX)
subnet({"ipv6_ra_mode": ("slaac", "dhcpv6-stateful")}, base=SIX)
subnet({"subnetpool_id": pair("pool")}, base=POOLED)
subnet({"prefix_length": (26, 27)}, "prefix_length", POOLED)
subnet(*specs("gateway_ip", "10.@.0.253", "10.@.0.254"), {"allocation_pool": POOLS[0]}, cloud="sandbox")
subnet({"service_types": SERVICES}, source=Schema("Computed", *SERVICES, [], empty=[]))
subnet({"dns_publish_fixed_ip": (False, False)}, "cidr", source=Schema("", *["10.@.0.0/24"] * 3))  # No extension.

port = cases_of("port", "networking_port_v2", on("lan1"))
GROUPS = tuple([each] for each in pair("group"))
PAIRS = tuple([{"ip_address": f"192.0.2.{n}"}] for n in (1, 2))
OPTIONS = [{"name": "mtu", "value": "1300"}], [{"name": "bootfile-name", "value": "b"}]
MACS = "fa:16:3e:00:00:01", "fa:16:3e:00:00:02"
NIC_TYPES = "direct", "macvtap"
IPS = tuple(on("lan1", f"10.251.@.{n}")["fixed_ip"] for n in (1, 2))
port(LABELS, name="labels")
port({"admin_state_up": OFF})
port({"network_id": pair("sublan", "network_id")})
port({"mac_address": MACS})
port({"device_id": AB})
port({"device_owner": AB})
port({"security_group_ids": GROUPS}, "security_groups")
port({"no_security_groups": ON}, "security_groups")
port({"port_security_enabled": OFF}, "port_security_enabled security_groups", {"no_security_groups": True})
port({"fixed_ip": IPS}, "fixed_ips")
port(
    {"fixed_ip.0.ip_address": ("10.251.@.1", "10.251.@.2")}, "fixed_ips", {"fixed_ip": [{"subnet_id": ref("sublan1")}]}
)
port(
    {"fixed_ip.0.subnet_id": pair("own_@")},
    "fixed_ips.subnet_id",
    {"network_id": ref("own1_@", "network_id")},
    source=Schema("", ["own1"], ["own2"], []),
)
port({"no_fixed_ip": ON}, "fixed_ips")
port({"allowed_address_pairs": PAIRS, "extra_dhcp_option": OPTIONS}, "allowed_address_pairs extra_dhcp_opts")
port({"allowed_address_pairs.0.mac_address": MACS}, "allowed_address_pairs", {"allowed_address_pairs": PAIRS[0]})
port({"extra_dhcp_option.0.ip_version": (6, 4)}, "extra_dhcp_opts", {"extra_dhcp_option": OPTIONS[0]})
port({"dns_name": AB}, cloud="lab", source=Schema("Computed", *AB, ""))
port({"qos_policy_id": pair("policy")}, source=Schema("Computed", "policy1", "policy2", None), **OPERATOR)
port(*specs("device_owner", *AB), cloud="sandbox")
port(
    {"binding": ([{"vnic_type": "direct"}], [{"vnic_type": "macvtap"}])},
    "binding:vnic_type",
    source=Schema("Computed", *NIC_TYPES, "normal"),
)
port({"binding.0.vnic_type": NIC_TYPES}, "binding:vnic_type", source=Schema("", *NIC_TYPES, "normal"))
port(
    {"binding.0.profile": ('{"a": "b"}', '{"c": "d"}')},
    "binding:profile",
    source=Schema("", {"a": "b"}, {"c": "d"}, {}),
    **CLOUD_WIDE,
)
port({"binding.0.host_id": AB}, "binding:host_id", source=Schema("Computed", *AB, ""), **CLOUD_WIDE)

router = cases_of("router", "networking_router_v2", {})
GATEWAY = "external_gateway_info"
OUTSIDE = {"external_network_id": ref("outside"), "depends_on": list(pair("uplinks"))}
EXTERNAL_SUBNETS = f"{GATEWAY}.external_fixed_ips.subnet_id"
UPLINKS = tuple([each] for each in pair("uplinks"))
EXTERNAL_IPS = tuple([{"subnet_id": ref("uplinks1"), "ip_address": f"172.23.@.{n}"}] for n in (1, 2))
router(LABELS, name="labels")
router({"admin_state_up": OFF})
router({"availability_zone_hints": (["nova"], ["nova"])}, cloud="sandbox")
router(*specs("admin_state_up", "false", "true"), cloud="sandbox")
router({"external_network_id": (ref("public"), ref("public"))}, f"{GATEWAY}.network_id")
router(
    {"external_network_id": pair("suboutside", "network_id")},
    f"{GATEWAY}.network_id",
    name="other_gateway",
    **CLOUD_WIDE,
)
router({"external_gateway": pair("suboutside", "network_id")}, f"{GATEWAY}.network_id", **CLOUD_WIDE)
router({"enable_snat": OFF}, f"{GATEWAY}.enable_snat", {"external_network_id": ref("public")}, **OPERATOR)
router({"external_fixed_ip": EXTERNAL_IPS}, f"{GATEWAY}.external_fixed_ips.ip_address", OUTSIDE, **CLOUD_WIDE)
router(
    {"external_fixed_ip.0.ip_address": ("172.23.@.1", "172.23.@.2")},
    f"{GATEWAY}.external_fixed_ips.ip_address",
    OUTSIDE | {"external_fixed_ip": [{"subnet_id": ref("uplinks1")}]},
    **CLOUD_WIDE,
)
router(
    {"external_fixed_ip.0.subnet_id": (ref("uplinks1"), ref("uplinks1"))},
    EXTERNAL_SUBNETS,
    OUTSIDE | {"external_fixed_ip": [{"ip_address": "172.23.@.1"}]},
    source=Schema("Computed", ["uplinks1"], ["uplinks1"], ["uplinks1"]),
    **CLOUD_WIDE,
)
router(
    {"external_subnet_ids": UPLINKS},
    EXTERNAL_SUBNETS,
    OUTSIDE,
    source=Schema("Computed", ["uplinks1"], ["uplinks1"], ["uplinks1"]),
    **CLOUD_WIDE,
)

interface = cases_of("interface", "networking_router_interface_v2", {"router_id": ref("router_@")})
interface({"router_id": pair("router_@")}, "device_id", {"subnet_id": ref("own_@")})
interface({"subnet_id": pair("own_@")}, "fixed_ips.subnet_id")
interface({"port_id": pair("own_port_@")}, "id")

ROUTE = {"router_id": ref("link_@", "router_id"), "destination_cidr": "192.0.2.0/24", "next_hop": "10.@.0.5"}
route = cases_of("route", "networking_router_route_v2", ROUTE)
route({"destination_cidr": ("192.0.2.0/24", "192.0.2.0/25")}, "router_@: routes")
route({"next_hop": ("10.@.0.5", "10.@.0.6")}, "router_@: routes")
route({"router_id": (ROUTE["router_id"], ROUTE["router_id"])}, "router_@: routes")

floating = cases_of("floatingip", "networking_floatingip_v2", {"pool": "public"})
FIXED = {"fixed_ip": ("10.250.@.2", "10.250.@.1")}
ELSEWHERE = {"pool": ref("outside", "name"), "depends_on": list(pair("uplinks"))}
POOL_NAMES = {"pool": pair("outside", "name")}, "floating_network_id", {"depends_on": list(pair("suboutside"))}
floating(UNNAMED, name="labels")
floating(*specs("qos_policy_id", *pair("policy")), **CLOUD_WIDE)
floating({"port_id": pair("port_@")}, base=UPLINKED)
floating(FIXED, "fixed_ip_address", UPLINKED | {"port_id": ref("routed_port_@")})
floating(*POOL_NAMES, **CLOUD_WIDE)
floating({"address": ("172.23.@.1", "172.23.@.2")}, "floating_ip_address", ELSEWHERE, **CLOUD_WIDE)
floating(
    {"subnet_id": pair("uplinks")},
    "subnet_id",
    ELSEWHERE,
    source=Schema("Computed", "uplinks1", "uplinks1", "uplinks1"),
    **CLOUD_WIDE,
)
floating(
    {"subnet_ids": UPLINKS},
    "subnet_id",
    ELSEWHERE,
    source=Schema("Computed", "uplinks1", "uplinks1", "uplinks1"),
    **CLOUD_WIDE,
)

BOUND = UPLINKED | {"floating_ip": ref("address_@", "address"), "port_id": ref("port1_@")}
associate = cases_of("associate", "networking_floatingip_associate_v2", BOUND)
associate({"floating_ip": pair("address_@", "address")}, "address1_@: port_id")
associate({"port_id": pair("port_@")}, "address_@: port_id")
associate(FIXED, "address_@: fixed_ip_address", {"port_id": ref("routed_port_@")})

policy = cases_of("qos_policy", "networking_qos_policy_v2", {}, **OPERATOR)
policy({"name": AB, "description": AB}, name="texts")
policy({"tags": LABELS["tags"]}, cloud="sandbox")
policy({"shared": ON}, **CLOUD_WIDE)

LIMIT = {"qos_policy_id": ref("policy_@"), "max_kbps": 100}
limit = cases_of("limit", "networking_qos_bandwidth_limit_rule_v2", LIMIT, **OPERATOR)
limit({"qos_policy_id": pair("policy_@")})
limit({"max_kbps": (100, 200)})
limit({"max_burst_kbps": (100, 200)})
limit({"direction": ("ingress", "egress")})

SHARE = {"object_type": "network", "object_id": ref("net_@"), "action": "access_as_shared", "target_tenant": "a" * 32}
share = cases_of("rbac", "networking_rbac_policy_v2", SHARE)
share({"object_id": (ref("net1_@"), ref("net2_@"))})
share({"object_type": ("network", "network")})
share({"action": ("access_as_shared", "access_as_external")}, **CLOUD_WIDE)
share({"target_tenant": ("a" * 32, "b" * 32)})

scope = cases_of("scope", "networking_addressscope_v2", {"name": "a"})
scope({"name": AB})
scope({"ip_version": (6, 4)})
scope({"shared": (True, True)}, **CLOUD_WIDE)

pool = cases_of("pool", "networking_subnetpool_v2", {"name": "a", "prefixes": ["10.@.0.0/16"]})
pool(UNNAMED, name="labels")
pool({"name": AB})
pool({"prefixes": (["10.@.0.0/16"], ["10.@.0.0/16", "172.16.@.0/24"])})
pool({"address_scope_id": pair("scope")})
pool({"min_prefixlen": (18, 17), "default_prefixlen": (24, 25), "max_prefixlen": (28, 29)}, name="lengths")
pool({"default_quota": (512, 1024)})
pool({"ip_version": (4, 4)})
pool(*specs("default_prefixlen", "24", "25"), cloud="sandbox")
pool({"is_default": ON}, **CLOUD_WIDE)
pool({"shared": ON}, **CLOUD_WIDE)

group = cases_of("secgroup", "networking_secgroup_v2", {"name": "a"})
group(UNNAMED, name="labels")
group({"name": AB})
group({"delete_default_rules": ON}, "security_group_rules.direction")
group({"stateful": OFF}, source=Schema("Computed", False, True, True, empty=False))

RULE = {"security_group_id": ref("group_@"), "direction": "ingress", "ethertype": "IPv4", "protocol": "tcp"}
rule = cases_of("rule", "networking_secgroup_rule_v2", RULE)
PORTS = {"port_range_min": (22, 80), "port_range_max": (23, 81)}
rule({"security_group_id": pair("group")})
rule({"direction": ("ingress", "egress")})
rule({"ethertype": ("IPv4", "IPv6")})
rule({"description": AB})
rule({"remote_ip_prefix": ("192.0.2.0/24", "192.0.2.0/25")})
rule({"remote_group_id": pair("group")})
rule({"protocol": ("tcp", "udp")}, source=Schema("ForceNew", "tcp", "udp", None, empty=None))
rule(PORTS, name="ports", source=Schema("ForceNew", (22, 23), (80, 81), (None, None)))

WEB = {"ip_protocol": "tcp", "from_port": 80, "to_port": 81}
RULES = tuple([WEB | {"ip_protocol": each, "cidr": "192.0.2.0/24"}] for each in ("tcp", "udp"))
INGRESS = "ingress.protocol ingress.port_range_min ingress.port_range_max ingress.remote_ip_prefix"
REMOTE = "ingress.remote_ip_prefix ingress.remote_group_id"
nova_group = cases_of("nova_secgroup", "compute_secgroup_v2", {"name": "nova@", "description": "a"})
nova_group({"name": ("nova_a", "nova_b")})
nova_group({"description": AB})
nova_group({"rule": RULES}, INGRESS)
nova_group({"rule.0.cidr": ("192.0.2.0/24", "192.0.2.0/25")}, REMOTE, {"rule": [WEB]})
nova_group({"rule.0.from_group_id": pair("group")}, REMOTE, {"rule": [WEB]})
nova_group({"rule.0.self": ON}, REMOTE, {"rule": [WEB]})

GROUPED = {"port_id": ref("port1_@"), "security_group_ids": GROUPS[0]}
port_groups = cases_of("port_groups", "networking_port_secgroup_associate_v2", GROUPED)
port_groups({"port_id": pair("port_@")}, "port1_@: security_groups")
port_groups(
    {"security_group_ids": GROUPS},
    "port1_@: security_groups",
    source=Schema("Required", ["default", "group1"], ["default", "group2"], empty=["default"]),
)
port_groups({"enforce": ON}, "port1_@: security_groups")
