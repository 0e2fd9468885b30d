"""Where trueup deliberately differs from Heat, and the properties that have no case."""

from pathlib import Path

from differential import edits
from differential.heat_surroundings import KEYS

RECORDED = edits.load(Path(__file__).parent / "heat_results.jsonl")
BLANK, CREATE_BLANK = "null, empty", "create null, create empty"
ANY_BLANK, TAKEN_OUT = f"{BLANK}, {CREATE_BLANK}", f"remove, {BLANK}"
EVERY_UPDATE = f"{TAKEN_OUT}, add, change"


def differ(cases, in_edits, field, ours, heats):
    return {f"{case}/{edit}/{field}": (ours, heats) for case in cases.split() for edit in in_edits.split(", ")}


def kept(cases, in_edits):
    return differ(cases, in_edits, "fate", "kept", "replaced")


def accepted(cases, in_edits, fate="kept"):
    rows = differ(cases, in_edits, "fate", fate, "refused")
    return {where: ("created", "refused") if "/create" in where else pair for where, pair in rows.items()}


def rules_but(case, in_edits, change):
    """Return the rows for a group whose rules are Heat's after `change`."""
    found = {edit: RECORDED[case][edit]["rules"] for edit in in_edits.split(", ")}
    return {f"{case}/{edit}/rules": (sorted(change(rules)), rules) for edit, rules in found.items()}


def with_egress(case, in_edits):
    defaults = [f"direction=egress ethertype=IPv{version}" for version in (4, 6)]
    return rules_but(f"EC2.SecurityGroup.{case}", in_edits, lambda rules: defaults + rules)


def described(in_edits, text):
    def change(rules):
        return [rule.replace(" description=one", text) for rule in rules]

    return rules_but("Neutron.SecurityGroup.rules.0.description", in_edits, change)


SOURCES = "Cinder.Volume.image Cinder.Volume.snapshot_id Cinder.Volume.source_volid"
ADDRESS = "198.18.250.243"
INGRESS, DISKS, NIC = "SecurityGroupIngress", "Nova.Server.block_device_mapping_v2", "Nova.Server.networks.0"

DELIBERATE = {
    "A server's disk list changes": {
        **kept(f"{DISKS} {DISKS}.0.delete_on_termination Nova.Server.block_device_mapping", EVERY_UPDATE),
        **kept(f"{DISKS}.0.volume_type {DISKS}.0.volume_size", "remove, add, change"),
        **differ(f"{DISKS}.0.volume_size", "remove", "disks", [["__DEFAULT__", 2, True]], [["__DEFAULT__", 1, True]]),
        **differ(f"{DISKS}.0.volume_type", "remove", "disks", [["ssd", 1, True]], [["__DEFAULT__", 1, True]]),
    },
    "A change that the service can make in place": {
        **kept("Glance.WebImage.name Glance.WebImage.min_disk Neutron.FloatingIP.value_specs", EVERY_UPDATE),
        **kept("Nova.Server.security_groups", EVERY_UPDATE),
        **kept("EC2.SecurityGroup.GroupDescription", f"{BLANK}, change"),
    },
    "An edit after which the object is as the template says": {
        **kept("Nova.FloatingIP.pool", EVERY_UPDATE),
        **kept("Cinder.Volume.availability_zone", f"{TAKEN_OUT}, add"),
        **kept("EC2.EIP.Domain Neutron.FloatingIP.floating_subnet", "remove, add"),
        **kept("Nova.KeyPair.type", "remove"),
    },
    "A property that only a create can set is taken out": {
        **kept(f"{SOURCES} Neutron.Port.mac_address", "remove, add"),
        **kept("Neutron.Subnet.prefixlen Neutron.FloatingIP.floating_ip_address", "remove, add"),
        **differ("Neutron.FloatingIP.floating_ip_address", "remove", "floating_ip_address", ADDRESS, "<chosen>"),
        **kept("Neutron.Router.distributed", "remove, add, null"),
        **differ("Neutron.Router.distributed", "remove, null", "distributed", True, False),
        **differ("Neutron.Subnet.prefixlen", "remove", "prefixlen", 26, 24),
        **differ("Cinder.Volume.image", "remove", "image", "cirros", None),
        **differ("Cinder.Volume.snapshot_id", "remove", "snapshot_id", "<snapshot>", None),
        **differ("Cinder.Volume.source_volid", "remove", "source_volid", "<volume#1>", None),
        **differ("Neutron.Port.mac_address", "remove", "mac_address", "fa:16:3e:00:00:01", "<chosen>"),
    },
    "A volume's `scheduler_hints` or a server group's `name` changes": {
        **kept("Cinder.Volume.scheduler_hints Nova.ServerGroup.name", EVERY_UPDATE),
        **differ("Nova.ServerGroup.name", TAKEN_OUT, "name", "one", "<generated>"),
        **differ("Nova.ServerGroup.name", "change", "name", "one", "two"),
    },
    "A server's `diskConfig` changes": {
        **kept("Nova.Server.diskConfig", "remove, add, change"),
        **differ("Nova.Server.diskConfig", "remove, change", "OS-DCF:diskConfig", "AUTO", "MANUAL"),
    },
    "A NIC's `tag` changes": differ(f"{NIC}.tag", EVERY_UPDATE, "nic_tags", ["one"], []),
    "A subnet's `gateway_ip` or `allocation_pools` is taken out": {
        **differ("Neutron.Subnet.gateway_ip", "remove", "gateway_ip", "10.15.0.1", None),
        **differ(
            "Neutron.Subnet.allocation_pools",
            TAKEN_OUT,
            "allocation_pools",
            [{"end": "10.16.0.254", "start": "10.16.0.2"}],
            [],
        ),
    },
    "A null number, or 0 for a disk's `volume_size`": {
        **differ("Neutron.SubnetPool.min_prefixlen", "null", "min_prefixlen", "8", "0"),
        **differ("Neutron.SubnetPool.default_quota", "create null", "default_quota", None, 0),
        **accepted("Neutron.SubnetPool.default_prefixlen Neutron.SubnetPool.max_prefixlen", "null, create null"),
        **accepted("Neutron.SubnetPool.min_prefixlen", "create null"),
        **accepted("Neutron.Subnet.prefixlen", "null, create null"),
        **accepted(f"{DISKS}.0.volume_size", ANY_BLANK),
        **differ("Neutron.QoSBandwidthLimitRule.max_kbps", "null", "fate", "refused", "kept"),
        **differ("Neutron.QoSBandwidthLimitRule.max_kbps", "create null", "fate", "refused", "created"),
    },
    "Null or empty text where a name, an address or a map is needed": {
        **accepted(f"{SOURCES} Cinder.Volume.volume_type Nova.KeyPair.public_key", ANY_BLANK),
        **accepted("Neutron.FloatingIP.fixed_ip_address Neutron.FloatingIP.floating_subnet", ANY_BLANK),
        **accepted("Neutron.FloatingIP.port_id Neutron.FloatingIPAssociation.fixed_ip_address", ANY_BLANK),
        **accepted("Neutron.Port.mac_address Neutron.Port.allowed_address_pairs.0.mac_address", ANY_BLANK),
        **accepted("Neutron.Net.qos_policy Neutron.SubnetPool.address_scope Neutron.SubnetPool.name", ANY_BLANK),
        **accepted("Neutron.SecurityGroup.rules.0.remote_group_id", ANY_BLANK),
        **accepted("EC2.EIP.Domain Neutron.Router.external_gateway_info Nova.KeyPair.type", "null, create null"),
        **accepted("Neutron.Port.fixed_ips.0.ip_address Neutron.Port.fixed_ips.0.subnet", ANY_BLANK),
        **accepted(f"{DISKS}.0.volume_type Neutron.FloatingIP.floating_ip_address", ANY_BLANK),
        **accepted(f"Neutron.Port.qos_policy {NIC}.fixed_ip", ANY_BLANK),
        **accepted(f"{NIC}.subnet", CREATE_BLANK),
        **accepted("Neutron.Subnet.ipv6_ra_mode Nova.Server.diskConfig", "null, create null"),
        **accepted("Nova.ServerGroup.rules", ANY_BLANK, "replaced"),
        **accepted("Nova.ServerGroup.rules.max_server_per_host", "null, create null", "replaced"),
    },
    "An edit that Heat fails to make": {
        **accepted("Cinder.Volume.volume_type Glance.WebImage.os_distro Nova.KeyPair.public_key", "remove"),
        **accepted("Neutron.Net.dns_domain Neutron.Port.dns_name", "remove"),
        **accepted("Neutron.Net.port_security_enabled Neutron.Port.port_security_enabled", "remove"),
        **accepted("Neutron.SecurityGroup.description Neutron.SecurityGroup.stateful", "remove"),
        **accepted("Neutron.SubnetPool.default_prefixlen Neutron.SubnetPool.max_prefixlen", "remove"),
        **accepted("Neutron.SubnetPool.min_prefixlen Neutron.SubnetPool.default_quota", "remove"),
        **accepted("Neutron.SubnetPool.min_prefixlen", "create empty"),
        **accepted("Neutron.QoSPolicy.description Neutron.Subnet.ipv6_ra_mode", "remove"),
        **accepted("Neutron.Subnet.ipv6_ra_mode Neutron.Subnet.subnetpool", "change", "replaced"),
        **accepted("Neutron.ProviderNet.network_type", "change", "replaced"),
        **accepted("Neutron.SubnetPool.address_scope", "add, change"),
        **accepted("Nova.ServerGroup.rules.max_server_per_host", "remove", "replaced"),
        **accepted("Neutron.RouterInterface.router EC2.Volume.Size", "change"),
        **accepted(f"{NIC}.subnet EC2.VolumeAttachment.VolumeId", "change"),
        **accepted("Neutron.SecurityGroupRule.description EC2.Volume.Tags", f"{TAKEN_OUT}, change"),
    },
    "An edit that Heat reports and does not make": {
        **differ("Cinder.Volume.read_only", "remove", "read_only", False, True),
        **differ("Glance.WebImage.tags", "create", "a", "1", None),
        **differ("Glance.WebImage.tags", "create", "b", "2", None),
        **differ("Nova.Server.networks", "add", "nics", [[{"ip_address": "<chosen>", "subnet_id": "<subnet>"}]], []),
        **described(TAKEN_OUT, ""),
        **described("change", " description=two"),
    },
    "A port's `fixed_ips` puts an address on a subnet of another network": {
        **differ("Neutron.Port.fixed_ips.0.subnet", "change", "fate", "refused", "kept"),
    },
    "A key pair is replaced under the same name": {
        **differ("Nova.KeyPair.public_key", "change", "public_key", KEYS[1], None),
        **differ("Nova.KeyPair.public_key", "change", "is_gone", None, True),
        **differ("Nova.KeyPair.type", "remove, add, change", "type", "ssh", None),
        **differ("Nova.KeyPair.type", "remove, add, change", "is_gone", None, True),
    },
    "The rules of an `AWS::EC2::SecurityGroup` change, and it states no egress rule": {
        **with_egress("SecurityGroupEgress", TAKEN_OUT),
        **with_egress(INGRESS, EVERY_UPDATE),
        **with_egress(f"{INGRESS}.0.CidrIp", EVERY_UPDATE),
        **with_egress(f"{INGRESS}.0.SourceSecurityGroupId", EVERY_UPDATE),
        **with_egress(f"{INGRESS}.0.FromPort", "remove, add, change"),
        **with_egress(f"{INGRESS}.0.IpProtocol", "remove, add, change"),
    },
}
"""By the subject of its row in docs/heat-differences.md: each difference, with trueup's value and then Heat's."""

NO_CASE = {
    "It is required, and the case of the list or map that holds it changes it": [
        "Subnet allocation_pools.* host_routes.*",
        "ExtraRouteSet routes.*",
        "Port allowed_address_pairs.ip_address",
        "Router external_gateway_info.network",
        "Volume Tags.*",
    ],
    "It has the schema and the lowering of another property, which has a case": [
        "SecurityGroup SecurityGroupEgress.*",
        "ProviderNet port_security_enabled dns_domain",
        "Router external_gateway_info.external_fixed_ips.*",
        "WebImage kernel_id ramdisk_id",
        "Server networks.port_extra_properties*",
    ],
    "It would change what every project of a shared cloud sees": [
        "Net shared",
        "ProviderNet shared router_external",
        "SubnetPool is_default",
    ],
    "It names other projects, and tests/services shares an image with one": ["WebImage members"],
    "It makes the object in another project than the one that is compared": ["* tenant_id"],
    "It needs agents, physical networks, a service or an extension that the cloud of the recording lacks": [
        "* availability_zone_hints",
        "ProviderNet physical_network segmentation_id",
        "Subnet segment",
        "Port propagate_uplink_status",
        "Router ha",
        "FloatingIP dns_name dns_domain",
        "Volume backup_id SnapshotId",
    ],
    "The cloud does not show its effect to a member": [
        "KeyPair save_private_key",
        "SecurityGroup VpcId",
        "Server admin_pass admin_user personality user_data_format software_config_transport",
    ],
    "On the cloud of the recording, Heat fails to delete an instance that has a `SubnetId`": ["Instance SubnetId"],
    "Glance takes an id only once": ["WebImage id"],
    "Heat creates nothing for this type": ["Glance::Image *"],
    "Heat's results are not recorded. tests/heat_types compares only what a create gives": [
        "Server block_device_mapping.* block_device_mapping_v2.*",
        "Instance *",
        "EIP InstanceId",
        "EIPAssociation EIP InstanceId",
        "RouterInterface port",
        "ExtraRouteSet router",
    ],
}
"""By reason: the end of a type's name, and patterns of its properties."""
