"""Trunks, with their subports."""

from trueup.kinds.network.trunk import SUBPORT, TRUNK
from trueup.languages.heat.types.cloud.common import has_shape
from trueup.languages.heat.types.cloud.overlay import overlay, plain_objects, schema_of
from trueup.languages.heat.types.resource_type import Context
from trueup.languages.heat.types.schema import list_of, map_of
from trueup.model.objects import Object
from trueup.model.values import id_of

_SUBPORT = schema_of(
    SUBPORT, {"segmentation_type": {"allowed": ("vlan",)}, "segmentation_id": {"required": True}}, without=["trunk"]
)


def _trunk(context: Context) -> list[Object]:
    subports, trunk = context.properties["sub_ports"], {"trunk": id_of(context.address)}
    if not has_shape(subports):
        return context.defer()
    return plain_objects(context, "trunk") + [
        context.object(
            "subport", trunk | each.fields(), part=f"subport{index}", span=each.span(), spans=each.field_spans()
        )
        for index, each in enumerate(subports)
    ]


TYPES = {
    "OS::Neutron::Trunk": overlay(
        TRUNK,
        {"sub_ports": list_of(map_of(_SUBPORT), default=[])},
        without=("tags", "extra"),
        shows="port_id",
        lower=_trunk,
    )
}
