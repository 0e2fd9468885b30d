"""The resource types and data sources for Manila's shares, access rules, share networks, snapshots and zones."""

from trueup.kinds.share.access import SHARE_ACCESS
from trueup.kinds.share.network import SHARE_NETWORK
from trueup.kinds.share.share import SHARE
from trueup.languages.terraform.resource_type import Getter, ResourceContext, if_known, live, live_keys
from trueup.languages.terraform.schema import boolean, positive_integer, string, string_map, string_set
from trueup.languages.terraform.types.common import live_set, openstack, stated
from trueup.languages.terraform.types.overlay import overlay
from trueup.languages.terraform.types.search import lookup
from trueup.model.values import Json, Unknown, Value

_OF_A_NETWORK: dict[str, Getter] = {
    **live_keys("project_id", "network_type", "cidr"),
    **{key: live(key, 0) for key in ("segmentation_id", "ip_version")},
    "security_service_ids": live_set("security_service_ids"),
}


def _export_locations(context: ResourceContext) -> Value:
    found = if_known(context.live("id"), lambda id: context.eval_context.find("export_location", share_id=id))
    return if_known(
        found, lambda all: [{"path": each["path"], "preferred": str(each["preferred"]).lower()} for each in all]
    )


def _shares(context: ResourceContext, values: Json) -> list[Json] | Unknown:
    """Return the candidates. Manila lists other projects' public shares only if it is asked to."""
    keys = ("name", "export_location_path", "share_network_id", "is_public")
    return context.eval_context.find(SHARE.name, **{key: values[key] for key in keys if key in values})


def _zones(context: ResourceContext) -> Value:
    found = context.eval_context.find("share_zone")
    return if_known(found, lambda zones: {"id": "zones", "names": sorted(each["name"] for each in zones)})


def _filters(*names: str) -> Json:
    return {name: string(name) for name in ("name", "description", *names)}


TYPES = {
    "openstack_sharedfilesystem_share_v2": overlay(
        SHARE,
        {"name": string("name", required=True)},
        {
            **live_keys("project_id", "host", "replication_type", "share_server_id"),
            "has_replicas": live("has_replicas", False),
            "share_type": lambda context: stated("share_type")(context) or context.live("share_type_name"),
            "all_metadata": live("metadata", {}),
            "export_locations": _export_locations,
        },
        names={
            "protocol": "share_proto",
            "type": "share_type",
            "network": "share_network_id",
            "zone": "availability_zone",
        },
    ),
    "openstack_sharedfilesystem_share_access_v2": overlay(
        SHARE_ACCESS,
        {"access_level": string("access_level", required=True, allowed=("rw", "ro"))},
        live_keys("access_key", "state"),
    ),
    "openstack_sharedfilesystem_sharenetwork_v2": overlay(
        SHARE_NETWORK,
        {
            "neutron_net_id": string("network", required=True),
            "neutron_subnet_id": string("subnet", required=True),
            "security_service_ids": string_set("security_services"),
        },
        _OF_A_NETWORK,
    ),
    "data.openstack_sharedfilesystem_share_v2": lookup(
        SHARE.name,
        _filters("snapshot_id", "share_network_id", "status")
        | {"is_public": boolean("is_public"), "metadata": string_map("metadata"), "export_location_path": string()},
        live_keys("project_id", "share_proto", "size", "availability_zone") | {"export_locations": _export_locations},
        _shares,
        metadata=lambda body, wanted: wanted.items() <= body["metadata"].items(),
    ),
    "data.openstack_sharedfilesystem_sharenetwork_v2": lookup(
        SHARE_NETWORK.name,
        _filters("neutron_net_id", "neutron_subnet_id", "network_type")
        | {name: positive_integer(name) for name in ("segmentation_id", "ip_version")}
        | {"security_service_id": string()},
        _OF_A_NETWORK,
        None,
        security_service_id=lambda body, id: id in body["security_service_ids"],
    ),
    "data.openstack_sharedfilesystem_snapshot_v2": lookup(
        "share_snapshot", _filters("status", "share_id"), live_keys("project_id", "size", "share_proto", "share_size")
    ),
    "data.openstack_sharedfilesystem_availability_zones_v2": openstack({}, {"names": live("names", [])}, fetch=_zones),
}
