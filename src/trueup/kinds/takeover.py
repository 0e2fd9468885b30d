"""What the cloud tells of objects that we hold no record of: their marks, their origins, and a server's parts."""

import re
from collections.abc import Callable

from trueup.kinds.addressing import same_address
from trueup.kinds.collections import PORTS, VOLUMES
from trueup.kinds.server_calls import listed_volumes
from trueup.model.cloud import Query
from trueup.model.kind import Kind, Sight
from trueup.model.marks import MARK_PROPERTY, PREFIX, STACK_PROPERTY
from trueup.model.values import Json, Value

Fit = Callable[[Json, Json], bool]
"""Whether an inline entry, by its fields, may be the object with this body."""

DIES_WITH = "dies_with"
"""In `Record.kept`: the server that Nova made this port for, and will delete it with."""

_MARK = re.compile(rf"{PREFIX}:[0-9a-f]+:[0-9a-f]+:[0-9a-f]+")


def mark_on(kind: Kind, body: Json) -> str:
    """The whole mark, of whichever stack; "" if there is none."""
    if kind.name == "server":
        texts = body.get("tags") or []
    elif kind.name == "volume":
        texts = [(body.get("metadata") or {}).get(MARK_PROPERTY)]
    elif kind.name == "image":  # A server's snapshot inherits the properties of the image that it booted from.
        texts = [] if "instance_uuid" in body or "block_device_mapping" in body else [body.get(MARK_PROPERTY)]
    else:
        texts = re.findall(r"\[([^\[\]]+)\]$", body.get("description") or "") if kind.set_mark else []
    return next((text for text in texts if text and _MARK.fullmatch(text)), "")


def marked_filter(kind: Kind, stack_mark: str, project_id: str) -> Query:
    """The narrowest list that shows all of a stack's marks. Neutron can match only a whole description."""
    assert kind.collection
    if kind.collection.by_stack:
        return kind.collection.by_stack(stack_mark)
    if kind.name == "image":
        return {STACK_PROPERTY: stack_mark, "owner": project_id}
    return {"project_id": project_id, "fields": ["id", "description"]}


def origins(kind: Kind, body: Json) -> Json:
    """Its fields as they really are, with what it was made from."""
    found = kind.live_fields(body)
    if kind.name == "volume":
        image = (body.get("volume_image_metadata") or {}).get("image_id")
        found |= {"image": image, "snapshot": body.get("snapshot_id"), "backup": body["metadata"].get("src_backup_id")}
    return found


def volumes_of(server: Json, sight: Sight) -> list[Json]:
    """In the order of their devices, each with its `device` and `delete_on_termination`."""
    volumes = []
    for id, entry in listed_volumes(server).items():
        if volume := sight.get(VOLUMES, id):
            devices = (each["device"] for each in volume["attachments"] if each["server_id"] == server["id"])
            device = next(devices, None) or _listed_device(server, id, sight)
            volumes.append(volume | {"device": device, "delete_on_termination": entry.get("delete_on_termination")})
    return sorted(volumes, key=lambda volume: (len(volume["device"]), volume["device"]))


def _listed_device(server: Json, volume_id: str, sight: Sight) -> str:
    """Cinder shows no attachment for a shelved server."""
    listed = (sight.read("compute", f"/servers/{server['id']}/os-volume_attachments") or {}).get("volumeAttachments")
    return next((each.get("device") or "" for each in listed or [] if each["volumeId"] == volume_id), "")


def ports_of(server: Json, sight: Sight) -> list[Json]:
    """Those of one network come in the order in which Nova plugged them."""
    macs = [entry.get("OS-EXT-IPS-MAC:mac_addr") for entries in server["addresses"].values() for entry in entries]
    ports = sight.grouped(PORTS, "device_id").get(server["id"], ())
    return sorted(ports, key=lambda port: macs.index(port["mac_address"]) if port["mac_address"] in macs else len(macs))


def is_root(volume: Json) -> bool:
    """A server's `image` does not tell: it is set on one that was given an image beside its boot volume."""
    return bool(re.fullmatch(r"(/dev/)?(x?v|s|h)da", volume.get("device", "")))


def is_made_by_nova(body: Json) -> bool:
    return not body.get("name") or str(body["name"]).endswith("-blank-vol")


def has_inline_name(port: Json) -> bool:
    """Nova gives a port no name; Heat, and trueup, name it after the server."""
    return not port.get("name") or bool(re.search(r"-port-?\d+$", port["name"]))


def _same_source(fields: Json, volume: Json) -> bool:
    source = "snapshot" if volume.get("snapshot_id") else "image" if volume.get("volume_image_metadata") else ""
    wanted = next((name for name in ("snapshot", "image") if fields.get(name) is not None), "")
    return fields["is_root"] == is_root(volume) and (fields["is_root"] or source == wanted)


def _same_size(fields: Json, volume: Json) -> bool:
    return _same_source(fields, volume) and fields.get("size") in (None, volume["size"])


def _same_device(fields: Json, volume: Json) -> bool:
    device = str(fields.get("device")).removeprefix("/dev/")
    return _same_size(fields, volume) and device == volume.get("device", "").removeprefix("/dev/")


def _same_network(fields: Json, port: Json) -> bool:
    return bool(fields.get("network") == port["network_id"])


def _same_places(fields: Json, port: Json) -> bool:
    def is_met(entry: Value, have: Json) -> bool:
        if "ip_address" in entry:
            return isinstance(entry["ip_address"], str) and same_address(entry["ip_address"], have["ip_address"])
        return bool(entry.get("subnet") == have["subnet_id"])

    entries = fields.get("fixed_ips")
    if not entries or not isinstance(entries, list) or not _same_network(fields, port):
        return False
    return all(isinstance(each, dict) and any(is_met(each, have) for have in port["fixed_ips"]) for each in entries)


PARTS: dict[str, tuple[Callable[[Json, Sight], list[Json]], tuple[Fit, ...]]] = {
    "volume": (volumes_of, (_same_device, _same_size, _same_source)),
    "port": (ports_of, (_same_places, _same_network)),
}
"""By kind: how to list a server's, and the tests that tell which entry each is, strictest first."""
