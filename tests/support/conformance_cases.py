"""The conformance suite's sample values, by kind. Those of optional services are in `services/`."""

import hashlib

from support.conformance import Case
from support.services import optional_services

KEY = "ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIOMqqnkVzrm0SdG6UOoqKLsabgH5C9okWi0dh2l9GKJl"
STANDARD = {"description": "said", "tags": ["a", "b"]}
NO_EXTRA = {"what it takes depends on the cloud's extensions": "extra"}


def net(key="net", cidr="10.1.0.0/24"):
    return {key: ("network", {}), f"{key}_subnet": ("subnet", {"network": f"@{key}", "cidr": cidr})}


def port(key, network="net"):
    return {key: ("port", {"network": f"@{network}", "fixed_ips": [{"subnet": f"@{network}_subnet"}]})}


def several(kind, fields, *keys):
    return dict.fromkeys(keys, (kind, fields))


def file(text):
    return {"content": text, "sha256": hashlib.sha256(text.encode()).hexdigest()}


SERVER = {"name": "NAME", "flavor": "m1.small", "image": "cirros"}
TWO_NETS = net() | net("other", "10.2.0.0/24")
ROUTED = net() | {
    "router": ("router", {}),
    "gateway": ("gateway", {"router": "@router", "network": "public"}),
    "leg": ("router_interface", {"router": "@router", "subnet": "@net_subnet"}),
}

CORE_CASES = {
    "server": Case(
        SERVER,
        {
            "name": "NAME-2",
            "description": "said",
            "image": "ubuntu",
            "user_data": "#!/bin/sh\n",
            "config_drive": True,
            "disk_config": "AUTO",
            "metadata": {"a": "b"},
            "tags": ["a"],
            "power": "stopped",
        },
        untried={
            "tests/acceptance and tests/guests try them, in the combinations that the languages give": "root_volume "
            "local_disks stop_before_delete key_name boot_parts user_data_base64 personality zone server_group "
            "force_delete scheduler_hints admin_pass auto_network security_groups",
            "its local disk cannot shrink again": "flavor",
        },
    ),
    "keypair": Case(
        {"name": "NAME", "public_key": KEY},
        {"name": "NAME-2"},
        untried={
            "a key pair keeps its id when these replace it, as tests/safety checks": "public_key type",
            "it concerns only a generated key, as tests/safety checks": "discard_private_key",
        },
    ),
    "server_group": Case(
        {"name": "NAME", "policy": "anti-affinity"},
        {"name": "NAME-2", "policy": "affinity", "rules": {"max_server_per_host": 2}},
        is_unmarked=True,
    ),
    "volume": Case(
        {"size": 1},
        {
            "name": "NAME",
            "description": "said",
            "type": "ssd",
            "near_zone": "nova",
            "image": "cirros",
            "source_volume": "@source",
            "metadata": {"a": "b"},
            "read_only": True,
            "scheduler_hints": {"a": "b"},
        },
        needs={"source": ("volume", {"size": 1})},
        untried={
            "it cannot shrink again": "size",
            "there is one zone": "zone",
            "no kind makes them": "snapshot backup",
            "they only say how later steps are done": "migration_policy online_resize",
        },
    ),
    "attachment": Case(
        {"server": "@server", "volume": "@disk"},
        {"server": "@second", "volume": "@spare", "delete_on_termination": True, "device": "/dev/vdc", "tag": "a"},
        needs=several("server", SERVER, "server", "second") | several("volume", {"size": 1}, "disk", "spare"),
        untried={"only a server's create takes them": "boot_index disk_bus device_type"},
    ),
    "image": Case(
        {"source": "IMAGE_URL", "disk_format": "qcow2", "container_format": "bare"},
        {
            "name": "NAME",
            "source": "IMAGE_URL?again",
            "min_disk": 1,
            "min_ram": 64,
            "visibility": "private",
            "protected": True,
            "hidden": True,
            "tags": ["a"],
            "properties": {"os_distro": "cirros"},
            "web_download": True,
            "verify_checksum": False,
        },
        untried={"Glance never gives an id out twice": "id", "the file has one format": "disk_format container_format"},
    ),
    "network": Case(
        {},
        {"name": "NAME", "admin_state_up": False, "port_security_enabled": False, "mtu": 1400, "qos_policy": "slow"}
        | STANDARD,
        as_operator=[{"shared": True}, {"external": True}, {"network_type": "vxlan", "segmentation_id": 7}],
        on_a_cloud={"dns_domain": "example.test."},
        untried={
            "the cloud has no such networks or zones": "physical_network transparent_vlan availability_zone_hints",
            **NO_EXTRA,
        },
    ),
    "subnet": Case(
        {"network": "@net", "cidr": "10.1.0.0/24"},
        {
            "network": "@other",
            "name": "NAME",
            "cidr": "10.2.0.0/24",
            "enable_dhcp": False,
            "dns_nameservers": ["10.1.0.3", "10.1.0.2"],
            "allocation_pools": [{"start": "10.1.0.10", "end": "10.1.0.20"}],
            "host_routes": [{"destination": "10.8.0.0/24", "nexthop": "10.1.0.9"}],
            **STANDARD,
        },
        [
            {"gateway_ip": "10.1.0.9", "allocation_pools": [{"start": "10.1.0.10", "end": "10.1.0.20"}]},
            {"cidr": "fd00:1::/64", "ip_version": 6, "ipv6_address_mode": "slaac", "ipv6_ra_mode": "slaac"},
            {"cidr": None, "subnetpool": "@pool", "prefixlen": 26},
        ],
        several("network", {}, "net", "other")
        | {"pool": ("subnetpool", {"name": "NAME", "prefixes": ["10.7.0.0/16"]})},
        untried={"the cloud has no segments": "segment", **NO_EXTRA},
    ),
    "port": Case(
        {"network": "@net"},
        {
            "network": "@other",
            "name": "NAME",
            "admin_state_up": False,
            "fixed_ips": [{"ip_address": "10.1.0.77"}],
            "mac_address": "fa:16:3e:00:00:77",
            "security_groups": ["@anchor"],
            "port_security_enabled": False,
            "allowed_address_pairs": [{"ip_address": "10.1.0.99"}],
            "extra_dhcp_opts": [{"opt_name": "mtu", "opt_value": "1400"}],
            "qos_policy": "slow",  # Before vnic_type, which stays: a cloud may be unable to limit a macvtap port.
            "vnic_type": "macvtap",
            **STANDARD,
        },
        [{"device_id": "NAME", "device_owner": "test"}],
        TWO_NETS,
        on_a_cloud={"dns_name": "web"},
        untried=NO_EXTRA,
    ),
    "port_groups": Case(
        {"port": "@port", "groups": ["@anchor"]},
        {"port": "@spare", "groups": ["@group"]},
        [{"groups": None, "only_groups": ["@group"]}],
        net() | port("port") | port("spare") | {"group": ("security_group", {})},
    ),
    "nic": Case(
        {"server": "@server", "port": "@port"},
        {"server": "@second", "port": "@spare", "tag": "a"},
        needs=net() | port("port") | port("spare") | several("server", SERVER, "server", "second"),
    ),
    "router": Case(
        {},
        {"name": "NAME", "admin_state_up": False, **STANDARD},
        untried={"the cloud has no agents for them": "distributed ha availability_zone_hints", **NO_EXTRA},
    ),
    "gateway": Case(
        {"router": "@router", "network": "public"},
        {"router": "@second"},
        needs=several("router", {}, "router", "second"),
        as_operator=[{"enable_snat": False}, {"fixed_ips": [{"ip_address": "198.18.7.7"}]}],
        untried={"there is one external network": "network"},
    ),
    "router_interface": Case(
        {"router": "@router", "subnet": "@net_subnet"},
        {"router": "@second", "subnet": "@other_subnet"},
        needs=TWO_NETS | several("router", {}, "router", "second"),
        untried={"Neutron deletes the port with the interface, as tests/acceptance checks": "port"},
    ),
    "route": Case(
        {"router": "@router", "destination": "10.8.0.0/24", "nexthop": "10.1.0.8"},
        {"destination": "10.9.0.0/24", "nexthop": "10.1.0.9"},
        needs=ROUTED,
        untried={"the next hop is behind one router": "router"},
    ),
    "subnetpool": Case(
        {"name": "NAME", "prefixes": ["10.7.0.0/16"]},
        {
            "name": "NAME-2",
            "address_scope": "@scope",
            "max_prefixlen": 28,
            "default_prefixlen": 24,
            "default_quota": 512,
            **STANDARD,
        },
        [{"min_prefixlen": 20, "default_prefixlen": 20}],
        {"scope": ("address_scope", {"name": "NAME", "ip_version": 4})},
        as_operator=[{"is_default": True}, {"shared": True}],
        untried={"they cannot shrink again": "prefixes", **NO_EXTRA},
    ),
    "address_scope": Case(
        {"name": "NAME", "ip_version": 4},
        {"name": "NAME-2", "ip_version": 6},
        untried={"Neutron cannot undo it": "shared", **NO_EXTRA},
        is_unmarked=True,
    ),
    "qos_policy": Case(
        {}, {"name": "NAME", "shared": True, "is_default": True, **STANDARD}, untried=NO_EXTRA, is_for_operators=True
    ),
    "qos_bandwidth_limit_rule": Case(
        {"qos_policy": "@policy", "max_kbps": 1000, "direction": "egress"},
        {"qos_policy": "@second", "max_kbps": 0, "max_burst_kbps": 100, "direction": "ingress"},
        needs=several("qos_policy", {}, "policy", "second"),
        untried=NO_EXTRA,
        is_for_operators=True,
        is_unmarked=True,
    ),
    "rbac_policy": Case(
        {"object_type": "network", "network": "@net", "action": "access_as_shared", "target_tenant": "a" * 32},
        {"network": "@other", "target_tenant": "b" * 32},
        [
            {"network": None, "object_id": "@other"},
            {"network": None, "object_type": "security_group", "security_group": "@anchor"},
            {"network": None, "object_type": "address_scope", "address_scope": "@scope"},
            {"network": None, "object_type": "subnetpool", "subnetpool": "@pool"},
        ],
        several("network", {}, "net", "other")
        | {"scope": ("address_scope", {"name": "NAME", "ip_version": 4})}
        | {"pool": ("subnetpool", {"name": "NAME", "prefixes": ["10.7.0.0/16"]})},
        as_operator=[{"action": "access_as_external"}],
        untried={"only an operator has a policy to share, as in tests/acceptance": "qos_policy", **NO_EXTRA},
        is_unmarked=True,
    ),
    "floating_ip": Case(
        {"network": "public"},
        STANDARD,
        [{"dns_name": "web", "dns_domain": "example.test."}],
        as_operator=[{"address": "198.18.7.7"}],
        untried={"there is one external network, with one subnet": "network subnet", **NO_EXTRA},
    ),
    "binding": Case(
        {"floating_ip": "@ip", "port": "@port"},
        {"floating_ip": "@second", "port": "@spare"},
        needs=ROUTED | port("port") | port("spare") | several("floating_ip", {"network": "public"}, "ip", "second"),
        untried={"tests/acceptance tries them, with servers that have several addresses": "server fixed_ip"},
    ),
    "security_group": Case(
        {}, {"name": "NAME", "stateful": False, "drop_default_rules": ["egress"], **STANDARD}, untried=NO_EXTRA
    ),
    "rule": Case(
        {"group": "@anchor", "protocol": "tcp"},
        {
            "group": "@group",
            "direction": "egress",
            "ethertype": "IPv6",
            "protocol": "udp",
            "remote_prefix": "10.1.0.0/24",
            "remote_group": "@group",
            "description": "said",
        },
        [{"port_min": 22, "port_max": 23}],
        {"group": ("security_group", {})},
        untried={"no kind makes one": "remote_address_group"},
    ),
    "value": Case(
        {},
        {"value": [1], "triggers": "a", "create_delay": 0.001, "update_delay": 0.001, "delete_delay": 0.001},
        untried={"it fails the step": "fail"},
    ),
    "local_file": Case(
        {"path": "FOLDER/a", **file("a")},
        {"path": "FOLDER/b", "mode": "0600", "folder_mode": "0700"},
        [file("b"), file("c") | {"content": None, "content_base64": "Yw=="}],
    ),
    "wait_handle": Case({"strict": False, "has_url": False}, {"strict": True, "has_url": True, "triggers": "a"}),
    "wait_condition": Case(
        {"handle": "@handle", "count": 0, "timeout": 1},
        {"handle": "@second", "timeout": 2},
        needs=several("wait_handle", {"strict": False, "has_url": False}, "handle", "second"),
        untried={"it waits for a guest, which tests/guests plays": "count"},
    ),
    "deployment": Case(
        {"server": "a", "actions": ["CREATE"], "transport": "NO_SIGNAL", "waits": False},
        {
            "server": "b",
            "config": "@config",
            "config_digest": "a",
            "input_values": {"a": "b"},
            "input_key": "get_input",
            "strict_inputs": True,
            "actions": ["CREATE", "UPDATE"],
            "name": "NAME",
            "transport": "HEAT_SIGNAL",
        },
        needs={"config": ("value", {"value": {"config": "true"}})},
        untried={"it waits for a guest, which tests/guests plays": "waits", "it holds digests": "fixed_inputs"},
    ),
}


def all_cases():
    """Return every kind's case. The services' files import this one, so it cannot be a constant here."""
    return CORE_CASES | {kind: case for each in optional_services().values() for kind, case in each.cases.items()}
