"""Manila's shares, with their access rules, and share networks."""

from trueup.kinds.share.access import SHARE_ACCESS
from trueup.kinds.share.network import SHARE_NETWORK
from trueup.kinds.share.share import SHARE
from trueup.languages.heat.types.cloud.common import compact, converted, from_properties, has_shape, text_map
from trueup.languages.heat.types.cloud.overlay import overlay, property_of
from trueup.languages.heat.types.resource_type import Context, live
from trueup.languages.heat.types.schema import list_of, map_of, string
from trueup.model.objects import Object
from trueup.model.values import Unknown, Value, id_of

_RULE = map_of(
    {
        name: property_of(each.type, required=each.required)
        for name, each in SHARE_ACCESS.fields.items()
        if name != "share"
    }
)


def _share(context: Context) -> list[Object]:
    properties = context.properties
    if not has_shape(rules := properties["access_rules"]):
        return context.defer()
    return [
        from_properties(context, SHARE.name, {"metadata": text_map(properties.given("metadata"))}),
        *(
            context.object(
                SHARE_ACCESS.name,
                compact(rule) | {"share": id_of(context.key())},
                part=f"rule{index}",
                span=properties.span("access_rules", index),
            )
            for index, rule in enumerate(rules)
        ),
    ]


def _export_locations(context: Context) -> Value:
    id = context.live("id")
    found = id if isinstance(id, Unknown) else context.engine.find("export_location", share_id=id)
    return found if isinstance(found, Unknown) else [each["path"] for each in found]


TYPES = {
    "OS::Manila::Share": overlay(
        SHARE,
        {
            "share_protocol": {"allowed": ("NFS", "CIFS", "GlusterFS", "HDFS", "CEPHFS")},
            "access_rules": list_of(_RULE, default=[]),
        },
        names={"protocol": "share_protocol", "type": "share_type", "network": "share_network"},
        without=["zone"],
        lower=_share,
        shows="host share_server_id",  # Only an operator sees these.
        attributes={
            **{key: converted(live(key), str) for key in ("availability_zone", "created_at", "status", "project_id")},
            "export_locations": _export_locations,
        },
    ),
    "OS::Manila::ShareNetwork": overlay(
        SHARE_NETWORK,
        {"nova_network": string(unsupported="Nova has no networks of its own any more. Use neutron_subnet.")},
        names={"network": "neutron_network", "subnet": "neutron_subnet"},
        lower=lambda context: [from_properties(context, SHARE_NETWORK.name)],
        shows="segmentation_id cidr ip_version network_type",
    ),
}
