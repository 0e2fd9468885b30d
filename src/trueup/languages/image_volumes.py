"""The volumes that the image of a volume-backed server stands for.

Such an image has no content, only a list of snapshots. Nova would make unmarked volumes from them, so they are lowered
to inline disks instead. Each disk keeps the list among its traits, since the image may be deleted or its name reused.
"""

import hashlib
import json

from trueup.kinds.compute.nova import is_first_device
from trueup.kinds.image.image import volume_mappings
from trueup.model.objects import Object
from trueup.model.program import EvalContext
from trueup.model.records import Record
from trueup.model.values import Json, Pinnable, Unknown, Value, reveal

_ORIGIN = slice(5, 7)
"""Where a disk's traits have a hash of the image's name, and then the image's mappings as JSON."""
_USED = (
    "snapshot_id image_id volume_id volume_size boot_index delete_on_termination device_name disk_bus device_type tag"
)


def is_from_image(record: Record) -> bool:
    """Return whether the record is of a volume that its server's image stands for."""
    return bool(record.traits[_ORIGIN])


def is_root(mapping: Json) -> bool:
    """Return whether a mapping is that of the root disk. The oldest images have no boot index."""
    return bool(mapping["boot_index"] == 0 if "boot_index" in mapping else is_first_device(mapping.get("device_name")))


def awaits_image(address: str, image: Value, context: EvalContext) -> bool:
    """Return whether the server has volumes from an image, and the plan cannot tell yet whether they stay."""
    return isinstance(reveal(image), Unknown) and any(map(is_from_image, context.recorded(address)))


def _has_local_root(server: Object, image: str, context: EvalContext) -> bool:
    """Return whether the server is booted, or is planned to be booted, from this image itself.

    A step that was planned with an Unknown image has not decided that yet.
    """
    planned = context.view(server.key)
    if planned and not (planned.pending and isinstance(reveal(planned.fields.get("image")), Unknown)):
        return "image" in planned.fields
    pin = f"image?{image.query}" if isinstance(image, Pinnable) else f"image:{image}"
    return any(
        each.key == server.key and "image" in each.fields and not each.retired
        for each in context.recorded(server.key)
        if pin in each.pins or reveal(each.fields.get("image")) == image or server.ignored & {"image", "*"}
    )


def image_volumes(server: Object, context: EvalContext, is_new: bool) -> tuple[list[Json], tuple[str, ...]]:
    """Return the mappings of the server's image if its root is among them, and the traits that record them.

    A server that was booted from the image itself has none, unless `is_new` asks for those of its successor.
    """

    def stays_local(image: str) -> bool:
        return not is_new and _has_local_root(server, image, context)

    image = reveal(server.fields.get("image"))
    if not isinstance(image, str) or context.owner(image) or stays_local(image):
        return [], ()
    name = hashlib.sha256(getattr(image, "query", image).encode()).hexdigest()[:16]
    for record in sorted(filter(is_from_image, context.recorded(server.key)), key=lambda each: each.retired):
        if (traits := record.traits[_ORIGIN])[0] == name or server.ignored & {"image", "*"}:
            return json.loads(traits[1]), traits
    found = context.named("image", image)
    if not isinstance(found, list) or len(found) != 1 or stays_local(found[0]["id"]):
        return [], ()
    listed = volume_mappings(found[0])
    mappings = [{key: each[key] for key in _USED.split() if key in each} for each in listed]
    return (mappings, (name, json.dumps(mappings))) if any(map(is_root, mappings)) else ([], ())
