"""The properties that are edited with Heat and with trueup, and the reason for each that is not.

`<name>` stands for the id of an object in heat_surroundings.py. Properties share a case, and so a resource, only if
no edit of one hides what an edit of another does.
"""

import json

from differential.edits import Case
from differential.heat_surroundings import KEYS

CASES = {}
FOR_AN_OPERATOR = set()


def case(type, shows, base, values, *, operator=False):
    """Add a case, which is named after its type and its first property.

    `shows` is a collection of heat_views.py and the fields to compare. `COLLECTION:<name>` reads another object than
    the resource's own.
    """
    name = f"{type.removeprefix('OS::').removeprefix('AWS::').replace('::', '.')}.{next(iter(values))}"
    assert name not in CASES, name
    CASES[name] = Case(type, base, values, shows)
    if operator:
        FOR_AN_OPERATOR.add(name)


def each(type, shows, base, values, **options):
    """Add a case for each property, on a base that has the stated value of none of the others."""
    for path, pair in values.items():
        case(type, shows, base, {path: pair}, **options)


NAME, TAGS, UP = {"name": ("one", "two")}, {"tags": (["a", "b"], ["b", "c"])}, {"admin_state_up": (False, True)}
DESCRIPTION, SHARED = {"description": ("one", "two")}, {"shared": (True, False)}
QOS, SECURED = {"qos_policy": ("<qos#1>", "<qos#2>")}, {"port_security_enabled": (True, False)}
SPECS = {"value_specs": ({"description": "one"}, {"description": "two"})}
DOMAIN = {"dns_domain": ("one.example.", "two.example.")}
PAIRS = [{"ip_address": "10.9.0.1"}], [{"ip_address": "10.9.0.2"}]
MACS = "fa:16:3e:00:00:01", "fa:16:3e:00:00:02"

NET = "OS::Neutron::Net"
case(NET, "network name tags admin_state_up", {}, NAME | TAGS | UP)
case(NET, "network port_security_enabled", {}, SECURED)
case(NET, "network dns_domain", {}, DOMAIN)
case(NET, "network qos_policy_id", {}, QOS, operator=True)
case(NET, "network description mtu", {}, {"value_specs": tuple(each | {"mtu": 1400} for each in SPECS["value_specs"])})

PROVIDER, VXLAN = "OS::Neutron::ProviderNet", {"network_type": "vxlan", "shared": False}
case(PROVIDER, "network name tags admin_state_up", VXLAN, NAME | TAGS | UP, operator=True)
case(PROVIDER, "network provider:network_type", {"shared": False}, {"network_type": ("vxlan", "local")}, operator=True)

SUBNET = "OS::Neutron::Subnet"


def subnet(shows, values, **base):
    """Add a case for a subnet with a range of its own. In its values, `N` stands for the start of that range."""
    number = 10 + sum(each.type == SUBNET for each in CASES.values())
    base = {name: value for name, value in ({"network": "<net>", "cidr": "N.0/24"} | base).items() if value}
    base = {name: value for name, value in base.items() if name not in values}
    text = json.dumps([base, values]).replace("N.", f"10.{number}.0.").replace("N:", f"fd00:{number}:")
    base, values = json.loads(text)
    case(SUBNET, f"subnet {shows}", base, values)


POOLS = [{"start": "N.10", "end": "N.20"}], [{"start": "N.30", "end": "N.40"}]
ROUTES = [{"destination": "10.8.0.0/24", "nexthop": "N.5"}], [{"destination": "10.9.0.0/24", "nexthop": "N.6"}]
DNS = {"dns_nameservers": (["192.0.2.2", "192.0.2.1"], ["192.0.2.1", "192.0.2.2"])}
subnet("name tags enable_dhcp dns_nameservers", NAME | TAGS | DNS | {"enable_dhcp": (False, True)})
subnet("description", SPECS)
subnet("network_id", {"network": ("<net>", "<net#2>")})
subnet("cidr", {"cidr": ("N.0/25", "N.128/25")})
subnet("ip_version", {"ip_version": (6, 4)}, cidr="N::/64")
subnet("gateway_ip", {"gateway_ip": ("N.2", "N.3")}, allocation_pools=POOLS[0])
subnet("allocation_pools", {"allocation_pools": POOLS})
subnet("host_routes", {"host_routes": ROUTES})
MODES = dict.fromkeys(("ipv6_ra_mode", "ipv6_address_mode"), ("slaac", "dhcpv6-stateless"))
subnet("ipv6_ra_mode ipv6_address_mode", MODES, cidr="N::/64", ip_version=6)
subnet("subnetpool_id", {"subnetpool": ("<pool#1>", "<pool#2>")}, cidr=None, network="<net#3>")
subnet("prefixlen", {"prefixlen": (26, 27)}, cidr=None, network="<net#4>", subnetpool="<pool#1>")

PORT, ON_LAN = "OS::Neutron::Port", {"network": "<lan>"}
DEVICE = {"device_id": ("one", "two"), "device_owner": ("app:one", "app:two")}
case(PORT, "port name tags admin_state_up device_id device_owner", ON_LAN, NAME | TAGS | UP | DEVICE)
case(PORT, "port network_id", {}, {"network": ("<lan>", "<net>")})
case(PORT, "port fixed_ips", ON_LAN, {"fixed_ips": ([{"ip_address": "10.0.0.11"}], [{"ip_address": "10.0.0.12"}])})
ADDRESSED = ON_LAN | {"fixed_ips": [{"subnet": "<subnet>"}]}
case(PORT, "port fixed_ips", ADDRESSED, {"fixed_ips.0.ip_address": ("10.0.0.13", "10.0.0.14")})
ADDRESSED = ON_LAN | {"fixed_ips": [{"ip_address": "10.0.0.15"}]}
case(PORT, "port fixed_ips", ADDRESSED, {"fixed_ips.0.subnet": ("<subnet>", "<other_subnet>")})
case(PORT, "port fixed_ips", ON_LAN, {"no_fixed_ips": (True, False)})
case(PORT, "port mac_address", ON_LAN, {"mac_address": MACS})
case(PORT, "port security_groups", ON_LAN, {"security_groups": (["<group#1>"], ["<group#2>"])})
case(PORT, "port port_security_enabled", ON_LAN | {"security_groups": []}, SECURED)
case(PORT, "port allowed_address_pairs", ON_LAN, {"allowed_address_pairs": PAIRS})
PAIRED = ON_LAN | {"allowed_address_pairs": PAIRS[0]}
case(PORT, "port allowed_address_pairs", PAIRED, {"allowed_address_pairs.0.mac_address": MACS})
case(PORT, "port binding:vnic_type", ON_LAN, {"binding:vnic_type": ("direct", "macvtap")})
case(PORT, "port dns_name", ON_LAN, {"dns_name": ("one", "two")})
case(PORT, "port description", ON_LAN, SPECS)
case(PORT, "port qos_policy_id", ON_LAN, QOS, operator=True)

ROUTER, PUBLIC = "OS::Neutron::Router", {"network": "<public>"}
GATEWAY, GATED = "router external_gateway_info", {"external_gateway_info": PUBLIC}
case(ROUTER, "router name tags admin_state_up", {}, NAME | TAGS | UP)
case(ROUTER, "router description", {}, SPECS)
case(ROUTER, GATEWAY, {}, {"external_gateway_info": (PUBLIC, {"network": "public"})})
case(ROUTER, GATEWAY, GATED, {"external_gateway_info.enable_snat": (False, True)}, operator=True)
OUTSIDE = [{"ip_address": "198.18.250.241"}], [{"ip_address": "198.18.250.242"}]
case(ROUTER, GATEWAY, GATED, {"external_gateway_info.external_fixed_ips": OUTSIDE}, operator=True)
case(ROUTER, "router distributed", {}, {"distributed": (True, False)}, operator=True)

INTERFACE = "OS::Neutron::RouterInterface"
case(INTERFACE, "router:<router#1> subnets", {"router": "<router#1>"}, {"subnet": ("<spare#1>", "<spare#2>")})
case(INTERFACE, "router:<router#2> subnets", {"subnet": "<spare#3>"}, {"router": ("<router#2>", "<router#3>")})
LINK = {"router_id": ("<router#4>", "<router#5>"), "network": ("<public>", "public")}
case("OS::Neutron::RouterGateway", "router:<router#4> external_gateway_info", {}, LINK)
ROUTE = {"destination": ("10.8.0.0/24", "10.9.0.0/24"), "nexthop": ("10.0.0.5", "10.0.0.6")}
case("OS::Neutron::ExtraRoute", "router:<edge> routes", {}, ROUTE | {"router_id": ("<edge>", "<edge>")})
ROUTES = tuple([{"destination": each, "nexthop": "10.1.0.5"}] for each in ROUTE["destination"])
case("OS::Neutron::ExtraRouteSet", "router:<inner> routes", {"router": "<inner>"}, {"routes": ROUTES})

FLOATING, FROM_PUBLIC = "OS::Neutron::FloatingIP", {"floating_network": "<public>"}
case(FLOATING, "floating_ip floating_network_id", {}, {"floating_network": ("<public>", "public")})
case(FLOATING, "floating_ip description", FROM_PUBLIC, SPECS)
case(FLOATING, "floating_ip floating_network_id", FROM_PUBLIC, {"floating_subnet": ("<public_subnet>",) * 2})
case(FLOATING, "floating_ip port_id", FROM_PUBLIC, {"port_id": ("<port#1>", "<port#2>")})
BOUND = FROM_PUBLIC | {"port_id": "<port#3>"}
case(FLOATING, "floating_ip port_id fixed_ip_address", BOUND, {"fixed_ip_address": ("10.0.0.53", "10.0.0.53")})
OUTSIDE = {"floating_ip_address": ("198.18.250.243", "198.18.250.244")}
case(FLOATING, "floating_ip floating_ip_address", FROM_PUBLIC, OUTSIDE, operator=True)
ASSOCIATION = "OS::Neutron::FloatingIPAssociation"
ENDS = {"port_id": ("<port#4>", "<port#5>"), "floatingip_id": ("<address#1>", "<address#2>")}
case(ASSOCIATION, "floating_ip:<address#1> port_id", {}, ENDS)
ENDS = {"floatingip_id": "<address#3>", "port_id": "<port#6>"}
case(ASSOCIATION, "floating_ip:<address#3> port_id", ENDS, {"fixed_ip_address": ("10.0.0.56", "10.0.0.56")})
case("OS::Nova::FloatingIP", "floating_ip floating_network_id", {}, {"pool": ("public", "<public>")})

GROUP, SSH = "OS::Neutron::SecurityGroup", {"protocol": "tcp", "port_range_min": 22, "port_range_max": 22}
PORTS = {"port_range_min": (80, 81), "port_range_max": (90, 91)}
PREFIX = {"remote_ip_prefix": ("192.0.2.0/24", "198.51.100.0/24")}
WAY = {"direction": ("egress", "ingress"), "ethertype": ("IPv6", "IPv4")}
case(GROUP, "security_group name", {}, NAME)
case(GROUP, "security_group description", {}, DESCRIPTION)
case(GROUP, "security_group stateful", {}, {"stateful": (False, True)})
case(GROUP, "security_group rules", {}, {"rules": ([SSH | {"direction": "egress"}], [SSH])})
for rule, values in [
    (SSH, WAY),
    (SSH, PREFIX),
    (SSH, DESCRIPTION),
    ({"protocol": "tcp"}, PORTS),
    ({}, {"protocol": ("udp", "icmp")}),
    (SSH, {"remote_mode": ("remote_group_id", "remote_ip_prefix")}),
    (SSH | {"remote_mode": "remote_group_id"}, {"remote_group_id": ("<group#1>", "<group#2>")}),
]:
    case(GROUP, "security_group rules", {"rules": [rule]}, {f"rules.0.{name}": pair for name, pair in values.items()})

RULE = "OS::Neutron::SecurityGroupRule"
for number, (rule, values) in enumerate(
    [
        (SSH, WAY),
        (SSH, PREFIX),
        (SSH, DESCRIPTION),
        ({}, PORTS),
        ({}, {"protocol": ("udp", "icmp")}),
        (SSH, {"remote_group": ("<group#1>", "<group#2>")}),
    ],
    start=3,
):
    case(RULE, f"security_group:<group#{number}> rules", rule | {"security_group": f"<group#{number}>"}, values)
case(RULE, "security_group:<group#9> rules", SSH, {"security_group": ("<group#9>", "<group#10>")})

SCOPE, POOL, SPAN = "OS::Neutron::AddressScope", "OS::Neutron::SubnetPool", {"prefixes": ["10.64.0.0/16"]}
case(SCOPE, "address_scope name", {}, NAME)
case(SCOPE, "address_scope ip_version", {}, {"ip_version": (6, 4)})
case(SCOPE, "address_scope shared", {}, SHARED, operator=True)
case(POOL, "subnetpool name tags", SPAN, NAME | TAGS)
case(POOL, "subnetpool prefixes", {}, {"prefixes": (["10.64.0.0/16"], ["10.64.0.0/16", "10.66.0.0/16"])})
case(POOL, "subnetpool address_scope_id", {"prefixes": ["10.68.0.0/16"]}, {"address_scope": ("<scope#1>", "<scope#2>")})
LENGTHS = {"min_prefixlen": (20, 21), "default_prefixlen": (24, 25), "max_prefixlen": (28, 29)}
each(POOL, f"subnetpool {' '.join(LENGTHS)}", SPAN, LENGTHS)
case(POOL, "subnetpool default_quota", SPAN, {"default_quota": (256, 512)})
case(POOL, "subnetpool shared", SPAN, SHARED, operator=True)

POLICY, LIMIT = "OS::Neutron::QoSPolicy", "OS::Neutron::QoSBandwidthLimitRule"
case(POLICY, "qos_policy name shared", {}, NAME | SHARED, operator=True)
case(POLICY, "qos_policy description", {}, DESCRIPTION, operator=True)
for number, values in enumerate(
    [{"max_kbps": (1000, 2000)}, {"max_burst_kbps": (100, 200)}, {"direction": ("ingress", "egress")}], start=3
):
    base = {"policy": f"<qos#{number}>"} | ({} if "max_kbps" in values else {"max_kbps": 1000})
    case(LIMIT, f"qos_policy:<qos#{number}> rules", base, values, operator=True)
case(LIMIT, "qos_policy:<qos#6> rules", {"max_kbps": 1000}, {"policy": ("<qos#6>", "<qos#7>")}, operator=True)
SHARING = {"object_type": "network", "action": "access_as_shared"}
RBAC, SHOWN = "OS::Neutron::RBACPolicy", "rbac_policy object_type object_id action target_tenant"
case(RBAC, SHOWN, SHARING | {"object_id": "<net#5>"}, {"target_tenant": ("a" * 32, "b" * 32)})
OBJECT = {"object_id": ("<net#6>", "<group#1>"), "object_type": ("network", "security_group")}
case(RBAC, SHOWN, {"target_tenant": "a" * 32}, OBJECT | {"action": ("access_as_shared",) * 2})

KEYPAIR, SERVER_GROUP = "OS::Nova::KeyPair", "OS::Nova::ServerGroup"
case(KEYPAIR, "keypair name", {"public_key": KEYS[0]}, {"name": ("<stack>-a", "<stack>-b")})
case(KEYPAIR, "keypair public_key", {"name": "<stack>-c"}, {"public_key": KEYS})
case(KEYPAIR, "keypair type", {"name": "<stack>-d", "public_key": KEYS[0]}, {"type": ("ssh", "ssh")})
case(SERVER_GROUP, "server_group name", {}, NAME)
case(SERVER_GROUP, "server_group policy", {}, {"policies": (["affinity"], ["soft-affinity"])})
case(SERVER_GROUP, "server_group rules", {}, {"rules": ({"max_server_per_host": 2}, {"max_server_per_host": 3})})
case(SERVER_GROUP, "server_group rules", {"rules": {}}, {"rules.max_server_per_host": (2, 3)})

VOLUME, SMALL = "OS::Cinder::Volume", {"size": 1}
METADATA = {"metadata": ({"a": "1", "b": "2"}, {"b": "3", "c": "4"})}
case(VOLUME, "volume name description metadata", SMALL, NAME | DESCRIPTION | METADATA)
case(VOLUME, "volume size", {}, {"size": (1, 2)})
case(VOLUME, "volume volume_type", SMALL, {"volume_type": ("ssd", "__DEFAULT__")})
case(VOLUME, "volume availability_zone", SMALL, {"availability_zone": ("nova", "nova")})
case(VOLUME, "volume image", SMALL, {"image": ("cirros", "ubuntu")})
case(VOLUME, "volume snapshot_id", SMALL, {"snapshot_id": ("<snapshot>", "<snapshot>")})
case(VOLUME, "volume source_volid", SMALL, {"source_volid": ("<volume#1>", "<volume#2>")})
case(VOLUME, "volume read_only", SMALL, {"read_only": (True, False)})
case(VOLUME, "volume size", SMALL, {"scheduler_hints": ({"a": "1"}, {"a": "2"})})
ATTACHMENT = "OS::Cinder::VolumeAttachment"
ENDS = {"volume_id": ("<volume#3>", "<volume#4>"), "instance_uuid": ("<server>", "<server>")}
case(ATTACHMENT, "volume:<volume#3> servers", {}, ENDS)
ENDS = {"volume_id": "<volume#5>", "instance_uuid": "<server>"}
case(ATTACHMENT, "volume:<volume#5> servers", ENDS, {"mountpoint": ("/dev/vdx", "/dev/vdy")})

IMAGE, SOURCE = "OS::Glance::WebImage", {"location": "<url>", "disk_format": "qcow2", "container_format": "bare"}
EXTRA = {"extra_properties": ({"a": "1", "b": "2"}, {"b": "3", "c": "4"})}
DESCRIBED = {"os_distro": ("debian", "ubuntu"), "os_version": ("12", "13"), "architecture": ("x86_64", "aarch64")}
case(IMAGE, "image name", SOURCE, NAME)
case(IMAGE, "image min_disk min_ram", SOURCE, {"min_disk": (1, 2), "min_ram": (64, 128)})
case(IMAGE, "image tags protected a b c", SOURCE, TAGS | EXTRA | {"protected": (False, False)})
case(IMAGE, f"image {' '.join(DESCRIBED)}", SOURCE, DESCRIBED)
case(IMAGE, "image visibility", SOURCE, {"visibility": ("shared", "private")})
FORMATS = {"container_format": ("bare", "ovf"), "disk_format": ("qcow2", "qcow2"), "location": ("<url>", "<url>")}
case(IMAGE, "image disk_format container_format", {}, FORMATS)


def server(shows, values, **base):
    """Add a case for a server. Without a NIC, it is much quicker to replace."""
    usual = {"flavor": "m1.small", "image": "cirros", "networks": [{"allocate_network": "none"}]}
    usual["user_data_format"] = "RAW"
    base = {name: value for name, value in (usual | base).items() if value and name not in values}
    case("OS::Nova::Server", f"server {shows}", base, values)


def under(path, values):
    return {f"{path}.{name}": pair for name, pair in values.items()}


ROOT, DISK = {"image": "cirros", "volume_size": 1, "delete_on_termination": True}, "block_device_mapping_v2.0"
DATA = {"snapshot_id": "<snapshot>", "volume_size": 1, "delete_on_termination": True}
POLICIES = {f"{name}_update_policy": ("REPLACE", "REPLACE") for name in ("flavor", "image", "user_data")}
server("name metadata tags", NAME | METADATA | TAGS)
server("flavor", {"flavor": ("m1.small", "m1.medium")} | POLICIES)
server("image", {"image": ("cirros", "ubuntu")})
BOOT = {"key_name": ("<key#1>", "<key#2>"), "config_drive": (True, False), "availability_zone": ("nova", "nova")}
server("key_name config_drive OS-EXT-AZ:availability_zone", BOOT)
server("server_groups", {"scheduler_hints": ({"group": "<placement#1>"}, {"group": "<placement#2>"})})
server("image", {"user_data": ("one", "two")})
server(
    "disks", {"block_device_mapping_v2": ([DATA | {"boot_index": -1}], [DATA | {"boot_index": -1, "volume_size": 2}])}
)
server("disks", under(DISK, {"volume_type": ("ssd", "__DEFAULT__")}), image=None, block_device_mapping_v2=[ROOT])
server("nics", {"networks": ([ON_LAN], [{"network": "<other_lan>"}])})
server("security_groups", {"security_groups": (["<group#1>"], ["<group#2>"])}, networks=[ON_LAN])
for shows, nic, values in [
    ("nics", ON_LAN, {"fixed_ip": ("10.0.0.21", "10.0.0.22")}),
    ("nics", {}, {"network": ("<lan>", "<other_lan>")}),
    ("ports", {}, {"port": ("<port#7>", "<port#8>")}),
    ("nics", ON_LAN | {"fixed_ip": "10.0.0.23"}, {"subnet": ("<subnet>", "<subnet>")}),
    ("floating_ips", {"subnet": "<subnet>"}, {"floating_ip": ("<address#4>", "<address#5>")}),
    ("nics nic_tags", ON_LAN, {"tag": ("one", "two")}),
    ("nics", {}, {"allocate_network": ("none", "none")}),
]:
    server(shows, under("networks.0", values), networks=[nic])
server("OS-DCF:diskConfig", {"diskConfig": ("AUTO", "MANUAL")})
for values in [{"volume_size": (2, 3)}, {"delete_on_termination": (True, False)}]:
    disk = {name: value for name, value in DATA.items() if name not in values} | {"boot_index": -1}
    server("disks", under(DISK, values), block_device_mapping_v2=[disk])
OLD_DISK = DATA | {"device_name": "vdb"}
server("disks", {"block_device_mapping": ([OLD_DISK], [OLD_DISK | {"volume_size": 2}])})
ENDS = {"floating_ip": ("<address#6>", "<address#7>"), "server_id": ("<server>", "<server>")}
case("OS::Nova::FloatingIPAssociation", "server:<server> floating_ips", {}, ENDS)

EC2_TAGS = {"Tags": ([{"Key": "a", "Value": "1"}], [{"Key": "b", "Value": "2"}])}
EC2_RULE = {"IpProtocol": "tcp", "FromPort": 22, "ToPort": 22}
EC2_GROUP, DESCRIBED = "AWS::EC2::SecurityGroup", {"GroupDescription": "one"}
case("AWS::EC2::Volume", "volume metadata", {"AvailabilityZone": "nova", "Size": 1}, EC2_TAGS)
case("AWS::EC2::Volume", "volume size", {}, {"Size": (1, 2), "AvailabilityZone": ("nova", "nova")})
case(EC2_GROUP, "security_group description", {}, {"GroupDescription": ("one", "two")})
RULES = [EC2_RULE], [EC2_RULE | {"IpProtocol": "udp"}]
each(EC2_GROUP, "security_group rules", DESCRIBED, {"SecurityGroupIngress": RULES, "SecurityGroupEgress": RULES})
for rule, values in [
    (EC2_RULE, {"CidrIp": PREFIX["remote_ip_prefix"]}),
    (EC2_RULE, {"SourceSecurityGroupId": ("<group#1>", "<group#2>")}),
    ({"IpProtocol": "tcp"}, {"FromPort": (80, 81), "ToPort": (90, 91)}),
    ({}, {"IpProtocol": ("udp", "tcp")}),
]:
    base = DESCRIBED | {"SecurityGroupIngress": [rule]}
    case(EC2_GROUP, "security_group rules", base, under("SecurityGroupIngress.0", values))
case("AWS::EC2::EIP", "floating_ip port_id", {}, {"Domain": ("vpc", "vpc")})
FLAVORS = {"InstanceType": ("m1.small", "m1.medium")}
case("AWS::EC2::Instance", "server flavor", {"ImageId": "cirros", "NetworkInterfaces": ["<port>"]}, FLAVORS)
ENDS = {"VolumeId": ("<volume#6>", "<volume#7>"), "InstanceId": ("<server>",) * 2, "Device": ("/dev/vdb", "/dev/vdc")}
case("AWS::EC2::VolumeAttachment", "volume:<volume#6> servers", {}, ENDS)
ENDS = {"NetworkInterfaceId": ("<port#9>", "<port#0>"), "AllocationId": ("<address#8>", "<address#9>")}
case("AWS::EC2::EIPAssociation", "floating_ip:<address#8> port_id", {}, ENDS)
