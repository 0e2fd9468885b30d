"""Adoption hooks for volumes and attachments: matching a server's volumes to the inline disks of its template."""

import re
from collections.abc import Callable

from trueup.kinds.adoption.hooks import AdoptionHooks, InlineMatcher, is_made_by_nova
from trueup.kinds.collections import VOLUMES
from trueup.kinds.compute.nova import is_first_device, listed_volumes
from trueup.kinds.volume.backups import interim_mark
from trueup.model.cloud_view import CloudView
from trueup.model.marks import MARK_PROPERTY
from trueup.model.objects import Object, Resource
from trueup.model.values import Json, id_of, is_uuid, reveal

_COARSEST_GB = 8
"""Some back ends round a size up to a multiple of this."""


def volumes_of(server: Json, cloud_view: CloudView) -> list[Json]:
    """Return the server's volumes in device order, each with its `device` and `delete_on_termination` added."""
    volumes = []
    for id, entry in listed_volumes(server).items():
        if volume := cloud_view.get(VOLUMES, id):
            devices = (each["device"] for each in volume["attachments"] if each["server_id"] == server["id"])
            device = next(devices, None) or _listed_device(server, id, cloud_view)
            volumes.append(volume | {"device": device, "delete_on_termination": entry.get("delete_on_termination")})
    return sorted(volumes, key=lambda volume: (len(volume["device"]), volume["device"]))


def _listed_device(server: Json, volume_id: str, cloud_view: CloudView) -> str:
    """Return a volume's device name from Nova, since Cinder shows no attachment for a shelved server."""
    reply = cloud_view.read("compute", f"/servers/{server['id']}/os-volume_attachments") or {}
    listed = reply.get("volumeAttachments") or []
    return next((each.get("device") or "" for each in listed if each["volumeId"] == volume_id), "")


def is_root(volume: Json) -> bool:
    """Return whether a volume from `volumes_of` is its server's root disk.

    The server's `image` does not tell: it is also set on a server that was given an image beside its boot volume.
    """
    return is_first_device(volume.get("device"))


def _same_source(fields: Json, volume: Json) -> bool:
    source = "snapshot" if volume.get("snapshot_id") else "image" if volume.get("volume_image_metadata") else ""
    wanted = next((name for name in ("snapshot", "image") if fields.get(name) is not None), "")
    return fields["is_root"] == is_root(volume) and (fields["is_root"] or source == wanted)


def _same_size(fields: Json, volume: Json) -> bool:
    return _same_source(fields, volume) and fields.get("size") in (None, volume["size"])


def _rounded_size(fields: Json, volume: Json) -> bool:
    size = fields.get("size")
    return _same_source(fields, volume) and isinstance(size, int) and 0 <= volume["size"] - size < _COARSEST_GB


def _same_device(fields: Json, volume: Json) -> bool:
    device = str(fields.get("device")).removeprefix("/dev/")
    return _same_size(fields, volume) and device == volume.get("device", "").removeprefix("/dev/")


def _describe(disk: Object, resource: Resource, resolved: Callable[[], Json]) -> Json:
    placement = {
        "device": _attachment(disk, resource).fields.get("device"),
        "is_root": any(each.fields.get("root_volume") == id_of(disk.key) for each in resource.objects),
    }
    return dict(reveal(disk.fields | placement))


def _attachment(disk: Object, resource: Resource) -> Object:
    return next(each for each in resource.objects if each.fields.get("volume") == id_of(disk.key))


def _is_certain_match(disk: Object, resource: Resource, volume: Json) -> bool:
    is_alike = reveal(disk.fields.get("size")) in (None, volume["size"])
    is_flagged = reveal(_attachment(disk, resource).fields.get("delete_on_termination")) is True
    is_inline = is_root(volume) or volume["delete_on_termination"] or _has_inline_name(volume)
    return is_inline or (is_alike and not is_flagged)


def _has_inline_name(volume: Json) -> bool:
    """Return whether it has the name that trueup gives to an inline disk, as after `forget`."""
    return bool(re.search(r"-volume\d+$", volume["name"] or ""))


def _origins(volume: Json) -> Json:
    image = (volume.get("volume_image_metadata") or {}).get("image_id")
    return {"image": image, "snapshot": volume.get("snapshot_id"), "backup": volume["metadata"].get("src_backup_id")}


def _sources(volume: Json) -> Json:
    """Return what the volume was copied from, by the field that would ask for that."""
    found = {"source_volume": volume.get("source_volid")} | _origins(volume)
    return {name: id for name, id in found.items() if id and name != "image"}


def _is_made_from(fields: Json, volume: Json) -> bool:
    """Return whether a create with these fields could have made this copy of a volume, snapshot or backup.

    A source that is given by name, or is not known yet, matches any. Only the first source counts, since a clone
    inherits `src_backup_id`.
    """
    sources = _sources(volume)
    name = next(iter(sources))
    return name in fields and not (is_uuid(fields[name]) and fields[name] != sources[name])


VOLUME = AdoptionHooks(
    marks=lambda volume: [interim_mark(volume) or (volume.get("metadata") or {}).get(MARK_PROPERTY)],
    may_be_copy=lambda volume, create_id: bool(_sources(volume)),
    is_made_from=_is_made_from,
    origins=_origins,
    part=InlineMatcher(
        listed=volumes_of,
        describe=_describe,
        fits=(_same_device, _same_size, _rounded_size, _same_source),
        may_be_inline=lambda volume: is_made_by_nova(volume) or is_root(volume) or _has_inline_name(volume),
        is_certain_match=_is_certain_match,
    ),
)
# Until an apply sets the template's `delete_on_termination`, the cloud's value decides whether an inline disk goes.
ATTACHMENT = AdoptionHooks(
    retained_field=lambda attachment: "" if attachment.get("delete_on_termination") else "volume"
)
