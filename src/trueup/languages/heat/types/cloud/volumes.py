"""Volumes and their attachments."""

import json

from trueup.kinds.volume.volume import VOLUME
from trueup.languages.heat.types.cloud.common import at_most_one, converted, from_properties, text_map
from trueup.languages.heat.types.cloud.overlay import overlay, plain_objects
from trueup.languages.heat.types.resource_type import Context, ResourceType, live, stated
from trueup.languages.heat.types.schema import boolean, string
from trueup.model.objects import Object

_SHOWN_AS_TEXT = ("availability_zone", "size", "snapshot_id", "volume_type", "source_volid", "status", "created_at")
_FLAGS_AS_TEXT = ("bootable", "encrypted", "multiattach")
_NAMES = {"type": "volume_type", "zone": "availability_zone"}
_SOURCES = {"snapshot": "snapshot_id", "source_volume": "source_volid", "backup": "backup_id"}
_LASTING = frozenset(["name", "description"])
"""The fields that Heat leaves as they are once their properties are taken out."""


def _volume(context: Context) -> list[Object]:
    properties = context.properties
    at_most_one(context, properties, "image", *_SOURCES.values())
    fields = {"metadata": text_map(properties.given("metadata"))}
    return [from_properties(context, "volume", fields, named=True, lasting=_LASTING)]


TYPES = {
    "OS::Cinder::Volume": overlay(
        VOLUME,
        {
            "size": {"range": (1, None)},
            "image": {"aliases": ("imageRef",)},
            "metadata": {"default": {}},
            "read_only": {"default": None},
            "multiattach": boolean(default=False, unsupported="Use a volume_type that allows several attachments."),
        },
        names=_NAMES | _SOURCES,
        without=("near_zone", "migration_policy", "online_resize"),
        lower=_volume,
        attributes={
            **{name: converted(live(name), str) for name in (*_SHOWN_AS_TEXT, *_FLAGS_AS_TEXT, "attachments")},
            "display_name": stated("name"),
            "display_description": stated("description"),
            "metadata": converted(live("metadata"), json.dumps),
            "metadata_values": live("metadata"),
            "attachments_list": live("attachments"),
        },
    ),
    "OS::Cinder::VolumeAttachment": ResourceType(
        properties={
            "instance_uuid": string(required=True, field="server"),
            "volume_id": string(required=True, field="volume"),
            "mountpoint": string(field="device"),
        },
        lower=lambda context: plain_objects(context, "attachment"),
        kind="attachment",
    ),
}
