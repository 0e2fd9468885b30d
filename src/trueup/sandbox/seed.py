"""The initial contents of a new sandbox."""

from . import image, qcow2
from .cloud_state import CloudState
from .compute.flavors import add_flavor
from .identity import account_named
from .network.extensions import ZONE
from .network.networks import NETWORKS
from .network.qos import POLICIES
from .network.resources import create
from .network.subnets import SUBNETS
from .routes import Call
from .settings import OPERATOR
from .tokens import expire_tokens
from .volume.types import DEFAULT_TYPE, add_type

FLAVORS = (
    ("m1.tiny", 1, 512, 1, 0),
    ("m1.small", 1, 2048, 20, 1024),
    ("m1.medium", 2, 4096, 40, 1024),
    ("m1.large", 4, 8192, 80, 1024),
)
"""Each flavor's name, vCPUs, RAM, disk and swap."""


def seed(cloud: CloudState) -> None:
    """Fill an empty cloud's first region. Any other is filled when it gets its first request."""
    cloud.cloud.add({"id": "cloud"})
    expire_tokens(cloud)
    seed_region(cloud)


def seed_region(cloud: CloudState) -> None:
    """Create the operator's flavors, images, volume types, networks and QoS policy in an empty region."""
    operator = account_named(cloud, OPERATOR)
    call = Call.internal(cloud, "network", operator["id"], operator)
    for flavor in FLAVORS:
        add_flavor(call, dict(zip(("name", "vcpus", "ram", "disk", "swap"), flavor, strict=True)))
    for name in ("ubuntu", "cirros"):
        fields = {"name": name, "disk_format": "qcow2", "container_format": "bare", "visibility": "public"}
        image.store(cloud, image.add_image(call, fields), qcow2.empty_disk())
    add_type(call, {"name": DEFAULT_TYPE, "description": "Default Volume Type"})
    add_type(call, {"name": "ssd"})
    add_type(call, {"name": "multiattach", "extra_specs": {"multiattach": "<is> True"}})
    for name, flag, cidr in (("public", "router:external", "198.18.0.0/16"), ("shared", "shared", "198.19.0.0/16")):
        network = create(call, NETWORKS, {"name": name, flag: True})
        cloud.networks.update(network, availability_zones=[ZONE])
        create(call, SUBNETS, {"name": f"{name}-v4", "network_id": network["id"], "ip_version": 4, "cidr": cidr})
    create(call, POLICIES, {"name": "slow", "shared": True})
    cloud.commit()
