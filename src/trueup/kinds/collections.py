"""The cloud's collections: where each type of object is listed, and how it is found by name, id or ownership mark."""

import json
from typing import Any

from msgspec import structs

from trueup.kinds.dns import collections as dns
from trueup.kinds.identity import collections as identity
from trueup.kinds.key_manager import collections as key_manager
from trueup.kinds.load_balancer import collections as load_balancer
from trueup.kinds.object_store import collections as object_store
from trueup.kinds.share import collections as share
from trueup.model.cloud import Collection, Query, Service, view
from trueup.model.marks import STACK_PROPERTY
from trueup.model.values import Json

FLAVOR_SIZES = ("vcpus", "ram", "disk", "ephemeral", "swap")


def flavor_facts(flavor: Json) -> Json:
    """Return a flavor's id, name and sizes. A server shows no flavor id, so flavors are compared by the rest."""
    sizes = {"ephemeral": flavor.get("OS-FLV-EXT-DATA:ephemeral")} | flavor
    name = flavor.get("name") or flavor.get("original_name")
    return {"id": flavor.get("id"), "name": name} | {size: int(sizes.get(size) or 0) for size in FLAVOR_SIZES}


def _by_name(name: str) -> Query:
    return {"name": name}


def by_image_name(name: str) -> Query:
    """Return a name filter for Glance, which reads what comes before the first colon as an operator."""
    return {"name": f"eq:{name}" if ":" in name else name}


def _by_name_pattern(name: str) -> Query:
    """Return a name filter for Nova, which reads the name as a regular expression in its database's dialect."""
    return {"name": "".join(character if character.isalnum() else "." for character in name)}


def _by_stack_metadata(stack: str) -> Query:
    return {"metadata": json.dumps({STACK_PROPERTY: stack})}


def _unwrap_keypair(item: Json) -> Json:
    keypair: Json = item.get("keypair", item)
    return keypair | {"id": keypair["name"]}


def neutron(name: str, singular: str = "", under: str = "", *, name_field: str = "name") -> Collection:
    """Return a Neutron collection. Its path and plural follow from `singular`, the API's name for it.

    `under` is the start of the path, for a collection of an extension that a cloud may lack. It may name parents.
    """
    singular, is_nested = singular or name, "{" in under
    plural = f"{singular[:-1]}ies" if singular.endswith("y") else f"{singular}s"
    return Collection(
        name=name,
        service="network",
        path=f"{under}/{plural if is_nested else plural.replace('_', '-')}",
        plural=plural,
        singular=singular,
        by_ids=None if is_nested else lambda ids: {"id": ids},
        is_optional=bool(under),
        prefers_own=name == "security_group",
        name_field=name_field,
        name_filter=lambda text: {name_field: text},
    )


def _plain(name: str, service: Service, path: str, **more: Any) -> Collection:
    """Return a collection whose JSON keys follow from its name. `more` gives other members of `Collection`."""
    return Collection(name=name, service=service, path=path, plural=f"{name}s", singular=name, **more)


def _detailed(name: str, service: Service, **more: Any) -> Collection:
    """Return a collection of Nova or Cinder that lists whole items only at `/NAMEs/detail`."""
    return _plain(name, service, f"/{name}s", list_path=f"/{name}s/detail", **more)


SERVERS = _detailed(
    "server",
    "compute",
    by_stack=lambda stack: {"tags": stack},
    name_filter=_by_name_pattern,
    task_field="OS-EXT-STS:task_state",
)
FLAVORS = _plain(
    "flavor",
    "compute",
    "/flavors",
    list_path="/flavors/detail?is_public=None",  # An operator then sees the private ones too.
    small=True,
    canonical=flavor_facts,
    pinned=True,
)
FLAVOR_ACCESS_LISTS = view("flavor_access", "compute", "/flavors/{}/os-flavor-access")
KEYPAIRS = _plain("keypair", "compute", "/os-keypairs", small=True, unwrap=_unwrap_keypair, pinned=True)
ZONES = Collection(
    name="availability_zone",
    service="compute",
    path="/os-availability-zone",
    plural="availabilityZoneInfo",
    unwrap=lambda zone: zone | {"id": zone["zoneName"]},
)
SERVER_GROUPS = _plain("server_group", "compute", "/os-server-groups", small=True)
VOLUMES = _detailed("volume", "volume", by_stack=_by_stack_metadata, name_filter=_by_name)
SNAPSHOTS = _detailed("snapshot", "volume", name_filter=_by_name, pinned=True)
BACKUPS = _detailed("backup", "volume", name_filter=_by_name, pinned=True)
VOLUME_TYPES = _plain(
    "volume_type",
    "volume",
    "/types",
    list_path="/types?is_public=None",
    small=True,
    canonical=lambda body: body["name"],
)
VOLUME_TYPE_ACCESS_LISTS = view("volume_type_access", "volume", "/types/{}/os-volume-type-access")
IMAGES = Collection(
    name="image",
    service="image",
    path="/images",
    plural="images",
    by_ids=lambda ids: {"id": "in:" + ",".join(ids), "limit": len(ids) + 1},
    name_filter=by_image_name,
    pinned=True,
)
IMAGE_MEMBERS = view("image_members", "image", "/images/{}/members", absent_reasons=("Only shared images have",))
NETWORKS, SUBNETS, PORTS, ROUTERS = neutron("network"), neutron("subnet"), neutron("port"), neutron("router")
SECURITY_GROUPS, RULES = neutron("security_group"), neutron("rule", "security_group_rule")
FLOATING_IPS = neutron("floating_ip", "floatingip", name_field="floating_ip_address")
SUBNETPOOLS, ADDRESS_SCOPES = neutron("subnetpool"), neutron("address_scope")
SEGMENTS = structs.replace(neutron("segment"), is_optional=True)
QOS_POLICIES = neutron("qos_policy", "policy", "/qos")
BANDWIDTH_LIMIT_RULES = neutron("qos_bandwidth_limit_rule", "bandwidth_limit_rule", "/qos/policies/{qos_policy_id}")
RBAC_POLICIES = neutron("rbac_policy")
COMPUTE_QUOTAS = view(
    "compute_quota",
    "compute",
    "/os-quota-sets/{}",
    singular="quota_set",
    version=(2, 56),  # The last that has the quotas for injected files.
    absent_reasons=("is not a valid project",),
)
VOLUME_QUOTAS = view("volume_quota", "volume", "/os-quota-sets/{}", singular="quota_set")
NETWORK_QUOTAS = view("network_quota", "network", "/quotas/{}", singular="quota")
TRUNKS = structs.replace(neutron("trunk"), is_optional=True)
PORT_FORWARDINGS = neutron("port_forwarding", under="/floatingips/{floatingip_id}")

_DEFINED = (
    globals(),
    vars(identity),
    vars(dns),
    vars(load_balancer),
    vars(key_manager),
    vars(object_store),
    vars(share),
)
COLLECTIONS = {each.name: each for names in _DEFINED for each in list(names.values()) if isinstance(each, Collection)}
"""Every collection above and in the services' own files, by name.
Some are used only through this map, as the `refers` of a field.
"""
