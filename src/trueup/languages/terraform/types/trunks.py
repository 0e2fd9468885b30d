"""The resource type and the data source for trunks."""

from trueup.kinds.network.trunk import TRUNK
from trueup.languages.terraform.resource_type import ResourceContext
from trueup.languages.terraform.schema import blocks, fields_of, integer, string
from trueup.languages.terraform.types.common import BY_PROJECT, TENANT, live_list
from trueup.languages.terraform.types.overlay import filters_of, overlay
from trueup.languages.terraform.types.search import lookup
from trueup.model.objects import Object
from trueup.model.values import Json, id_of

_SUBPORT = {
    "port_id": string("port", required=True),
    "segmentation_type": string("segmentation_type", required=True),
    "segmentation_id": integer("segmentation_id", required=True),
}
_SUBPORTS = live_list("sub_ports", **{name: name for name in _SUBPORT})


def _subport(fields: Json) -> Json:
    """Return a subport's fields. The provider demands a segmentation id even where Neutron ignores it."""
    return fields | {"segmentation_id": None} if fields.get("segmentation_type") == "inherit" else fields


def _trunk(context: ResourceContext) -> list[Object]:
    subports = [(_subport(fields_of(_SUBPORT, each)), each.span) for each in context.values.get("sub_port", [])]
    records = context.eval_context.recorded(context.address) if context.ignores("sub_port") else []
    if records and not any(each.intent for each in records):
        subports = [(each.fields, None) for each in records if each.kind == "subport"]
    trunk = {"trunk": id_of(context.address)}
    parts = [context.part(f"subport{n}", "subport", fields | trunk, span) for n, (fields, span) in enumerate(subports)]
    return [context.main(context.fields()), *parts]


TYPES = {
    "openstack_networking_trunk_v2": overlay(
        TRUNK, {**TENANT, "sub_port": blocks(_SUBPORT)}, without=["extra"], lower=_trunk
    ),
    "data.openstack_networking_trunk_v2": lookup(
        "trunk",
        filters_of(TRUNK) | BY_PROJECT | {"trunk_id": string("id"), "status": string("status")},
        {"sub_port": _SUBPORTS},
    ),
}
