"""What Nova would refuse, found out in the plan."""

from collections.abc import Iterator

from trueup.kinds.collections import VOLUMES
from trueup.kinds.common import needs_version
from trueup.kinds.image import image_facts, smallest_disk
from trueup.kinds.server.changes import REBUILT
from trueup.kinds.server.fields import POWER_STATES, user_data_fault
from trueup.kinds.server.user_data import whole_user_data
from trueup.kinds.server_calls import is_on_local_disk, listed_volumes, refusal
from trueup.model.kind import Draft, Finding
from trueup.model.objects import Removal
from trueup.model.values import Json, is_known

_ASLEEP = ("PAUSED", "SUSPENDED", "SHELVED", "SHELVED_OFFLOADED")
# What each change is called, and the statuses besides active and stopped in which it works.
_ALLOWED_WHEN = {
    "flavor": ("resize it", ()),
    "image": ("rebuild it", ("ERROR",)),
    "user_data": ("rebuild it", ("ERROR",)),
    "metadata": ("change its metadata", ("PAUSED", "SUSPENDED")),
    "tags": ("change its tags", ("PAUSED", "SUSPENDED")),
    "auto_network": ("change its NICs", ("PAUSED",)),
    "power": ("start or stop it", ()),
}


def validate(fields: Json) -> Iterator[Finding]:
    if ("image" in fields) == ("root_volume" in fields):
        yield Finding("a server boots from either an image or a volume")
    if isinstance(fields.get("power"), str) and fields["power"] not in POWER_STATES.values():
        yield Finding(f"{fields['power']!r} is no power state", "power")
    if "boot_parts" in fields and is_known([fields["boot_parts"], fields.get("user_data")]):
        if fault := user_data_fault(whole_user_data(fields)):
            yield Finding(f"user data, with what must go with it, {fault}", "user_data")


def obstacle(draft: Draft) -> str:
    if draft.action == "delete":
        return "it is locked" if draft.live.get("locked") else ""
    woken = _ASLEEP if "power" in draft.changed else ()
    for name in sorted(draft.changed & _ALLOWED_WHEN.keys()):
        what, also = _ALLOWED_WHEN[name]
        if reason := refusal(
            draft.live | {"locked": False} if name == "tags" and draft.live else draft.live, what, also + woken
        ):
            return reason
    return ""


def _check_image(draft: Draft, flavor: Json) -> Iterator[Finding]:
    fields, name = draft.fields, flavor["name"]
    if "image" in fields:
        image = image_facts(draft, fields["image"])
        if 0 < flavor["disk"] < (disk := smallest_disk(image)):
            yield Finding(f"flavor {name} has a {flavor['disk']} GB disk, and the image needs {disk} GB", "flavor")
    elif volume := draft.sight.get(VOLUMES, fields.get("root_volume")):
        image = volume.get("volume_image_metadata", {})
    else:
        image = image_facts(draft, draft.peer(fields.get("root_volume")).get("image"))
    if flavor["ram"] < (ram := int(image.get("min_ram") or 0)):
        yield Finding(f"flavor {name} has {flavor['ram']} MB of memory, and the image needs {ram} MB", "flavor")


def _check_local_disks(disks: list[Json], flavor: Json) -> Iterator[Finding]:
    swaps = [disk.get("size", 0) for disk in disks if disk.get("guest_format") == "swap"]
    others = [disk.get("size", 0) for disk in disks if disk.get("guest_format") != "swap" and "image" not in disk]
    if len(swaps) > 1:
        yield Finding("a server can have one swap disk", "local_disks")
    for what, sizes, unit in [("swap", swaps, "MB"), ("ephemeral", others, "GB")]:
        if sum(sizes) > flavor[what]:
            limit = f"flavor {flavor['name']} allows {flavor[what]} {unit}"
            yield Finding(f"{sum(sizes)} {unit} of {what} disk is asked for, and {limit}", "local_disks")


def _check_create(draft: Draft) -> Iterator[Finding]:
    fields = draft.fields
    yield from needs_version(draft, "compute", (2, 52), "creating a server")
    if (volume := draft.sight.get(VOLUMES, fields.get("root_volume"))) and volume["status"] in ("available", "in-use"):
        if volume["bootable"] != "true":
            yield Finding(f"volume {volume['name'] or volume['id']} is not bootable", "root_volume")
    if is_known(flavor := fields["flavor"]) and is_known(disks := fields.get("local_disks", [])):
        yield from _check_local_disks(disks, flavor)


def _check_update(draft: Draft) -> Iterator[Finding]:
    live, flavor = draft.live, draft.fields["flavor"]
    if "flavor" in draft.changed and is_known(flavor):
        for disk in ("disk", "ephemeral") if is_on_local_disk(live) else ("ephemeral",):
            if flavor[disk] < (has := live["flavor"].get(disk, 0)):
                yield Finding(f"a resize cannot shrink a local disk from {has} GB to {flavor[disk]} GB", "flavor")
    if draft.changed & (REBUILT - {"image"}):
        yield from needs_version(draft, "compute", (2, 57), "rebuilding with new user data", "user_data")


def _check_delete(draft: Draft) -> Iterator[Finding]:
    volumes = listed_volumes(draft.live)
    if any(entry.get("delete_on_termination") for entry in volumes.values()):
        yield from needs_version(draft, "compute", (2, 85), "keeping its volumes from being deleted with it")
    if draft.on_remove is Removal.SNAPSHOT and not is_on_local_disk(draft.live) and any(map(draft.is_deleted, volumes)):
        hint = "Retain its volumes, or back them up instead."
        yield Finding("its image would be snapshots of volumes that this plan deletes", hint=hint)


def check(draft: Draft) -> Iterator[Finding]:
    yield from {"create": _check_create, "update": _check_update, "delete": _check_delete}[draft.action](draft)
    if draft.action != "delete" and draft.changed & {"flavor", "image"} and is_known(draft.fields["flavor"]):
        yield from _check_image(draft, draft.fields["flavor"])
