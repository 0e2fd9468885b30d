"""The cases for the types of Nova, Cinder and Glance."""

from functools import partial

from differential import terraform_network_cases
from differential.terraform_helpers import SERVER, UPLINKED, pair, public_key, ref
from differential.terraform_network_cases import AB, CLOUD_WIDE, FIXED, LABELS, ON, OPERATOR, POOL_NAMES
from differential.terraform_source import Schema

CASES = {}
cases_of = partial(terraform_network_cases.cases_of, into=CASES)
MAPS = {"a": "1", "b": "2"}, {"b": "3", "c": "4"}

volume = cases_of("volume", "blockstorage_volume_v3", {"size": 1})
volume({"name": AB, "description": AB}, name="labels")
volume({"metadata": MAPS})
volume({"size": (1, 2)})
volume({"availability_zone": ("nova", "nova")})
volume({"image_id": pair("image")}, "volume_image_metadata.image_id")
volume({"snapshot_id": pair("snapshot")})
volume({"source_vol_id": pair("volume_@")}, "source_volid")
volume({"volume_type": ("ssd", "__DEFAULT__")}, source=Schema("Computed", "ssd", "__DEFAULT__", "__DEFAULT__"))
volume({"scheduler_hints": tuple([{"additional_properties": each}] for each in MAPS)}, "size")

IMAGE = {"name": "a", "disk_format": "raw", "container_format": "bare", "local_file_path": "${path.module}/a.raw"}
image = cases_of("image", "images_image_v2", IMAGE)
UUIDS = tuple(f"00000000-0000-4000-8000-00000000000{n}" for n in (1, 2))
image({"name": AB})
image({"tags": LABELS["tags"]})
NONE = None, None, None
image({"properties": MAPS}, "a b c", source=Schema("Computed", ("1", "2", None), (None, "3", "4"), NONE, NONE))
image({"visibility": ("shared", "private")})
image({"disk_format": ("raw", "raw")})
image({"container_format": ("bare", "ovf")})
image({"local_file_path": ("${path.module}/a.raw", "${path.module}/b.raw")}, "size")
image({"image_source_url": ("IMAGE_URL", "IMAGE_URL?b")}, "status", {"local_file_path": None, "disk_format": "qcow2"})
image({"min_disk_gb": (1, 2), "min_ram_mb": (1, 2)}, "min_disk min_ram", source=Schema("", (1, 1), (2, 2), (0, 0)))
image({"protected": ON}, source=Schema("", True, False, False))
image({"hidden": ON}, "os_hidden", source=Schema("", True, False, False))
image({"image_id": UUIDS}, "id", cloud="sandbox", source=Schema("Computed ForceNew", *UUIDS, "itself"))

keypair = cases_of("keypair", "compute_keypair_v2", {"name": "key_@", "public_key": public_key(3)})
keypair({"name": ("key_a", "key_b")})
keypair({"public_key": (public_key(3), public_key(4))})

group = cases_of("servergroup", "compute_servergroup_v2", {"name": "a", "policies": ["anti-affinity"]})
RULES = {"max_server_per_host": 2}, {"max_server_per_host": 3}
group({"name": AB})
group({"policies": (["anti-affinity"], ["affinity"])}, "policy")
group({"rules": tuple([each] for each in RULES)}, source=Schema("Computed ForceNew", *RULES, {}))

# Only an operator is shown a server's user data.
LAN = {"uuid": ref("sublan1", "network_id")}
server = cases_of("instance", "compute_instance_v2", SERVER | {"network": [LAN]}, **OPERATOR)
NAMES = tuple([each] for each in pair("group", "name"))
server({"name": AB})
server({"metadata": MAPS, "tags": LABELS["tags"]})
server({"security_groups": NAMES}, "ports.security_groups")
server({"flavor_name": ("m1.small", "m1.medium")}, "flavor.original_name")
server({"power_state": ("shutoff", "active")}, "status")
server({"user_data": ("#a", "#b")}, "OS-EXT-SRV-ATTR:user_data")
server({"key_pair": pair("key", "name")}, "key_name")

server = partial(server, cloud="sandbox")
ROOT = {"source_type": "image", "destination_type": "volume", "uuid": ref("image1"), "volume_size": 1}
ROOT |= {"boot_index": 0, "delete_on_termination": True}
DATA = {"source_type": "blank", "destination_type": "volume", "volume_size": 2, "boot_index": -1}
DATA |= {"delete_on_termination": True}
FROM_VOLUME = {"image_name": None, "block_device": [ROOT]}
REBUILT = Schema("Computed", "cirros", "ubuntu")
HINTED = {"scheduler_hints": [{"build_near_host_ip": "192.0.2.1/24"}]}
DUAL_STACK = {"network": [{"uuid": ref("six_@", "network_id")}], "depends_on": [ref("four_@")]}
ADDRESSES = "ports.fixed_ips.ip_address"
server({"config_drive": ON})
server({"flavor_id": pair("flavor")}, "flavor.original_name", {"flavor_name": None})
server({"image_name": ("cirros", "ubuntu")}, "image.id", source=REBUILT)
server({"image_id": pair("image")}, "image.id", {"image_name": None}, source=REBUILT)
server({"availability_zone": ("nova", "nova")}, "OS-EXT-AZ:availability_zone")
server({"availability_zone_hints": ("nova", "nova")}, "OS-EXT-AZ:availability_zone")
server({"admin_pass": ("secret-a", "secret-b")}, "status")
server({"network": tuple([{"uuid": each}] for each in pair("sublan", "network_id"))}, "ports.network_id")
server({"network.0.uuid": pair("sublan", "network_id")}, "ports.network_id", {"network": [{"access_network": False}]})
server(
    {"network.0.name": pair("lan", "name")},
    "ports.network_id",
    {"network": [{"access_network": False}], "depends_on": list(pair("sublan"))},
)
server({"network.0.port": pair("port_@")}, "ports.id", {"network": [{"access_network": False}]})
server({"network.0.fixed_ip_v4": ("10.251.@.1", "10.251.@.2")}, ADDRESSES)
server({"block_device": ([ROOT, DATA], [ROOT])}, "volumes.size", {"image_name": None})
server(
    {"block_device.0.uuid": pair("image")},
    "volumes.volume_image_metadata.image_id",
    FROM_VOLUME | {"block_device": [{k: v for k, v in ROOT.items() if k != "uuid"}]},
)
for name, values, shows in [
    ("volume_size", (1, 2), "volumes.size"),
    ("volume_type", ("ssd", "__DEFAULT__"), "volumes.volume_type"),
    ("destination_type", ("volume", "volume"), "volumes.size"),
    ("boot_index", (0, 0), "volumes.size"),
    ("source_type", ("image", "image"), "volumes.size"),
    ("delete_on_termination", ON, "attachments.delete_on_termination"),
]:
    rest = {key: value for key, value in ROOT.items() if key != name}
    server({f"block_device.0.{name}": values}, shows, FROM_VOLUME | {"block_device": [rest]})
server({"scheduler_hints.0.group": pair("spread")}, "server_groups", HINTED)
server({"scheduler_hints": tuple([{"target_cell": each}] for each in AB)}, "scheduler_hints.target_cell")
server(
    {"scheduler_hints.0.additional_properties": MAPS},
    "scheduler_hints.b",
    HINTED,
    source=Schema("ForceNew", ["2"], ["3"], None),
)
server(
    {"scheduler_hints.0.different_cell": (["a"], ["b"])},
    "scheduler_hints.different_cell",
    HINTED,
    source=Schema("ForceNew", ["a"], ["b"], None),
)
for name, values in [
    ("same_host", tuple([each] for each in pair("server_@"))),
    ("different_host", tuple([each] for each in pair("server_@"))),
    ("target_cell", AB),
    ("build_near_host_ip", ("192.0.2.1/24", "192.0.2.2/24")),
]:
    server(
        {f"scheduler_hints.0.{name}": values},
        f"scheduler_hints.{name}",
        {"scheduler_hints": [{"group": ref("spread1")}]},
    )
server({"network.0.fixed_ip_v6": ("fd00:@::a", "fd00:@::b")}, ADDRESSES, DUAL_STACK)
server({"network_mode": ("none", "none")}, "ports.network_id", {"network": None}, source=Schema("ForceNew", [], []))

ON_SERVER = {"instance_id": ref("server1_@")}
attach = cases_of("volume_attach", "compute_volume_attach_v2", ON_SERVER | {"volume_id": ref("volume1_@")})
attach({"instance_id": pair("server_@")}, "volume1_@: attachments.server_id")
attach({"volume_id": pair("volume_@")}, "server1_@: volumes.id")
attach({"device": ("/dev/vdb", "/dev/vdb")}, "volume1_@: attachments.device")
attach({"tag": AB}, "server1_@: attachments.tag", source=Schema("", ["a"], ["b"], [None]))

nic = cases_of("interface_attach", "compute_interface_attach_v2", ON_SERVER)
nic({"instance_id": pair("server_@")}, "port1_@: device_id", {"port_id": ref("port1_@")})
nic({"port_id": pair("port_@")}, "server1_@: ports.id")
nic({"network_id": pair("sublan", "network_id")}, "server1_@: ports.network_id")
nic(
    {"fixed_ip": ("10.251.@.1", "10.251.@.2")},
    f"server1_@: {ADDRESSES}",
    {"network_id": LAN["uuid"]},
    source=Schema("Computed", *([[ip], ["chosen"]] for ip in ("10.251.@.1", "10.251.@.2", "chosen"))),
)

floating = cases_of("nova_floatingip", "compute_floatingip_v2", {})
floating(*POOL_NAMES, **CLOUD_WIDE)

BOUND = UPLINKED | {"floating_ip": ref("address_@", "address"), "instance_id": ref("bound_@")}
associate = cases_of("nova_associate", "compute_floatingip_associate_v2", BOUND)
associate(FIXED, "address_@: fixed_ip_address")
associate(
    {"floating_ip": pair("address_@", "address")},
    "address1_@: port_id",
    {"instance_id": ref("server1_@")},
)
associate({"instance_id": pair("server_@")}, "address_@: port.device_id")
