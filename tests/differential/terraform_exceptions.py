"""Where trueup differs from the provider on purpose, and which arguments have no case."""

IN_PLACE = "kept", "replaced"
ACCEPTED, NEW = ("kept", "refused"), ("created", "refused")
MTU = {"ip_version": 4, "opt_name": "mtu", "opt_value": "1300"}
UNSET = "[rne]*"
"""Matches the edits remove, null and empty."""

# By the row of docs/terraform.md that explains them: {"CASE/EDIT/FIELD": (with trueup, with the provider)}.
DELIBERATE = {
    # A new server would lose the old one's disks, and be down for longer.
    "`block_device`, `volume`, `network`": {
        "instance.block_device*/*/fate": IN_PLACE,
        "instance.network*/*/fate": IN_PLACE,
        f"instance.block_device.volume_type/{UNSET}/volumes.volume_type": (["ssd"], ["__DEFAULT__"]),
    },
    # Neutron can change them in place, and a new object would cut off whatever uses the old one.
    "Changing `value_specs`, `delete_default_rules`, or a port's `device_id` or `device_owner`": {
        "*.value_specs/[ac]*/fate": IN_PLACE,
        "secgroup.delete_default_rules/*/fate": IN_PLACE,
        "port.device_*/change/fate": IN_PLACE,
    },
    # They say how an object was made. Tidying a configuration is no reason to lose a network or a volume's data.
    "Removing `value_specs`, `prefix_length`, a router's `flavor_id`, a volume's source or `scheduler_hints`, "
    "or `availability_zone_hints`": {
        f"*.value_specs/{UNSET}/fate": IN_PLACE,
        f"network.value_specs/{UNSET}/mtu": (1300, 1450),
        f"floatingip.value_specs/{UNSET}/qos_policy_id": ("policy1", None),
        f"subnet.value_specs/{UNSET}/gateway_ip": ("10.@.0.253", "chosen"),
        f"port.value_specs/{UNSET}/device_owner": ("a", ""),
        f"router.value_specs/{UNSET}/admin_state_up": (False, True),
        "volume.*_id/*/fate": IN_PLACE,
        "volume.scheduler_hints/*/fate": IN_PLACE,
        f"volume.image_id/{UNSET}/*": ("cirros", None),
        f"volume.snapshot_id/{UNSET}/*": ("snapshot1", None),
        f"volume.source_vol_id/{UNSET}/*": ("volume1", None),
        "subnet.prefix_length/*/fate": IN_PLACE,
        f"subnet.prefix_length/{UNSET}/prefix_length": (26, 24),
        "*.availability_zone_hints/*/fate": IN_PLACE,
        "*.availability_zone_hints/empty/availability_zone_hints": (["nova"], []),
    },
    # Nova cannot rename a group, and a new group would mean new servers.
    "A server group's `name`": {"servergroup.name/change/fate": IN_PLACE, "servergroup.name/change/name": ("a", "b")},
    "Removing `admin_pass`, `segment_id` or `no_gateway`": {"subnet.no_gateway/*/gateway_ip": ("chosen", None)},
    # The provider's second apply takes the group away, which could cut off a server that has relied on it.
    "An instance's `security_groups`": {"instance.security_groups/create empty/*": ([["default"]], [[]])},
    "An instance's `access_ip_v6` and `fixed_ip_v6`": {
        "instance.network.fixed_ip_v6/*/ports.fixed_ips.ip_address": (
            [["chosen", "fd00:@::a"]],
            [["chosen", "chosen"]],
        ),
    },
    # Public traffic goes on reaching the same address, as it does with the provider's two Neutron types.
    "Removing `fixed_ip` from `openstack_compute_floatingip_associate_v2`": {
        f"nova_associate.fixed_ip/{UNSET}/fixed_ip_address": ("10.250.@.2", "10.250.@.1")
    },
    "Subnet pools, address scopes": {
        "pool.shared/*/fate": ("replaced", "kept"),
        "pool.shared/*/shared": (False, True),
    },
    # The provider reports success, though the cloud is not as the configuration says.
    "Edits that the provider does not send": {
        f"router.labels/{UNSET}/name": ("", "a"),
        f"qos_policy.texts/{UNSET}/name": ("", "a"),
        "secgroup.name/empty/name": ("", "a"),
        "limit.direction/empty/direction": ("egress", "ingress"),
        "volume.metadata/empty/metadata": ({}, {"a": "1", "b": "2"}),
        "pool.value_specs/*/default_prefixlen": ("24", "8"),
        "pool.value_specs/change/default_prefixlen": ("25", "8"),
        "router.admin_state_up/[cr]*/admin_state_up": (False, True),
        "port.extra_dhcp_option.ip_version/*/extra_dhcp_opts": ([MTU], [MTU | {"ip_version": 6}]),
        "port.extra_dhcp_option.ip_version/empty/extra_dhcp_opts": ([MTU], [MTU, MTU | {"ip_version": 6}]),
        "router.external_gateway/change/*": ("outside2", "outside1"),
        "instance.scheduler_hints.build_near_host_ip/*/fate": ("replaced", "kept"),
        f"instance.scheduler_hints.build_near_host_ip/{UNSET}/*": (None, ["chosen"]),
    },
    # Each has one plain meaning, and stacks that rely on it must go on working.
    "Edits that the provider refuses": {
        "*.ip_version/*empty/fate": ACCEPTED,
        "*.ip_version/create empty/fate": NEW,
        "scope.ip_version/empty/fate": ("replaced", "refused"),
        "subnet.ipv6_*_mode/empty/fate": ACCEPTED,
        "subnet.ipv6_*_mode/create empty/fate": NEW,
        "image.visibility/empty/fate": ACCEPTED,
        "instance.power_state/empty/fate": ACCEPTED,
        "image.*/create empty/fate": NEW,
        "instance.power_state/create empty/fate": NEW,
        "*secgroup.[nd]*/*/fate": NEW,
        "nova_secgroup.[nd]*/*/fate": ACCEPTED,
        "pool.address_scope_id/*/fate": ACCEPTED,
        "*.fixed_ip/create */fate": NEW,
        "volume_attach.device/*/fate": ACCEPTED,
        "volume.scheduler_hints/null/fate": ACCEPTED,
        "instance.block_device.destination_type/create */fate": NEW,
        f"instance.block_device.destination_type/{UNSET}/fate": ("replaced", "refused"),
        "instance.block_device.destination_type/add/fate": ("replaced", "kept"),
    },
    # The configuration no longer says what the object is, and an error changes nothing.
    "Edits that only trueup refuses": {
        f"instance.network.*/{UNSET}/fate": ("refused", "kept"),
        f"interface_attach.*_id/{UNSET}/fate": ("refused", "kept"),
        "associate.port_id/empty/fate": ("refused", "kept"),
        "associate.port_id/create empty/fate": ("refused", "created"),
        "pool.[np]*/empty/fate": ("refused", "kept"),
        "instance.name/empty/fate": ("refused", "kept"),
        "scope.name/empty/fate": ("refused", "kept"),
        "scope.name/create empty/fate": ("refused", "created"),
    },
}

# By reason: patterns of TYPE.ARGUMENT.
WITHOUT_CASE = {
    "They choose the location, which tests/locations covers.": "*.region *.tenant_id *.project_id",
    "They tune how a step runs, and the cloud holds nothing of them.": """
        *.timeouts* *.vendor_options* *.stop_before_destroy *.force_delete *.wait_until_associated
        *.enable_online_resize *.volume_retype_policy *.web_download *.verify_checksum *.image_cache_path
        compute_*.multiattach *.access_network
    """,
    "They share the table of the third version, and Cinder has dropped their APIs.": "blockstorage_volume_v[12].*",
    "Release 1.31 refuses them, or Cinder or Nova does, and today's provider lacks them.": """
        compute_instance_v2.*floating_ip compute_instance_v2.volume* blockstorage_volume_v3.multiattach
    """,
    "The cloud does not show them. Each is ForceNew and Optional, like a sibling that has a case.": """
        *.block_device.device_type *.block_device.disk_bus *.block_device.guest_format *.scheduler_hints.query
        blockstorage_volume_v3.scheduler_hints.*
    """,
    "Nova dropped file injection at microversion 2.57, and never shows the files.": "*.personality*",
    "They need a service, an extension or a network back end that the recorded cloud lacked.": """
        *.backup_id *.transparent_vlan *.segments* *.segment_id *.distributed networking_router_v2.flavor_id
        *.remote_address_group_id networking_floatingip_v2.dns_*
    """,
    "The provider lacks it, or sends it where the API takes no further key.": """
        networking_secgroup_v2.value_specs networking_qos_policy_v2.value_specs compute_keypair_v2.value_specs
    """,
    "Neutron would bind the policy to the other cases' networks.": "networking_qos_policy_v2.is_default",
}
