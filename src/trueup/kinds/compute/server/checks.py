"""The plan's checks of a server, which find out early what Nova would refuse."""

from collections.abc import Iterator

from trueup.kinds import quotas
from trueup.kinds.collections import NETWORKS, SERVER_GROUPS, VOLUMES
from trueup.kinds.common import check_zone, needs_version, zone_names
from trueup.kinds.compute.names import check_name
from trueup.kinds.compute.nova import is_on_local_disk, listed_volumes, refusal_reason, unfinished_resize
from trueup.kinds.compute.server.changes import MAX_TAGS, REBUILT
from trueup.kinds.compute.server.deletion import RESTORE_FIRST, has_flagged_volumes
from trueup.kinds.compute.server.fields import FIELDS, POWER_STATES, present, user_data_fault
from trueup.kinds.compute.server.user_data import MAX_ENCODED, whole_user_data
from trueup.kinds.image.image import check_active, image_facts, smallest_disk
from trueup.kinds.metadata import check_keys, entries_to_send
from trueup.kinds.volume.volume import is_blank
from trueup.model.fields import target
from trueup.model.kind import Draft, Finding
from trueup.model.objects import Removal
from trueup.model.values import Json, is_known

_ASLEEP = ("PAUSED", "SUSPENDED", "SHELVED", "SHELVED_OFFLOADED")
_QUOTAS = {"metadata": "metadata_items", "server_group": "server_group_members"}
# By field: what its change is called, and the statuses besides active and stopped in which Nova allows it.
_ALSO_ALLOWED_IN = {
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
    if isinstance(encoded := fields.get("user_data_base64"), str) and len(encoded) > MAX_ENCODED:
        yield Finding(
            f"user data is {len(encoded)} characters long in Base64, and Nova takes {MAX_ENCODED}", "user_data"
        )
    if "boot_parts" in fields and is_known([fields["boot_parts"], fields.get("user_data")]):
        if fault := user_data_fault(whole_user_data(fields)):
            yield Finding(f"user data, with what must go with it, {fault}", "user_data")


def _why_not_deletable(draft: Draft) -> str:
    live, status = draft.live, draft.live["status"]
    if status == "SOFT_DELETED" and has_flagged_volumes(live):
        return RESTORE_FIRST
    if status == "RESCUE" and not all(map(draft.is_deleted, listed_volumes(live))):
        return "it is in rescue, where it cannot be stopped cleanly"
    return "it is locked" if live.get("locked") else "Nova cannot reach it" if status == "UNKNOWN" else ""


def blocked_reason(draft: Draft) -> str:
    if draft.action != "update":
        return _why_not_deletable(draft) if draft.action == "delete" else ""
    tolerated = (_ASLEEP if "power" in draft.changed else ()) + unfinished_resize(draft, draft.live["id"])
    for name in sorted(draft.changed & _ALSO_ALLOWED_IN.keys()):
        what, also = _ALSO_ALLOWED_IN[name]
        server = draft.live | {"locked": False} if name == "tags" else draft.live
        if reason := refusal_reason(server, what, also + tolerated):
            return reason
    return ""


def _check_image(draft: Draft, flavor: Json) -> Iterator[Finding]:
    """Report a flavor with less disk or memory than the image needs."""
    fields, name = draft.fields, flavor["name"]
    if "image" in fields:
        image = image_facts(draft, fields["image"])
        if 0 < flavor["disk"] < (disk := smallest_disk(image)):
            yield Finding(f"flavor {name} has a {flavor['disk']} GB disk, and the image needs {disk} GB", "flavor")
        if flavor["disk"] == 0 and draft.action == "create":
            message = f"flavor {name} has no disk, and by default only an operator may boot an image with such a flavor"
            yield Finding(message, "flavor", "Boot from a volume, or choose a flavor with a disk.", "warning")
    elif volume := draft.cloud_view.get(VOLUMES, fields.get("root_volume")):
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


def _check_root_zone(draft: Draft) -> Iterator[Finding]:
    """Warn of an existing root volume in another zone than the server's, if Cinder has the server's zone too."""
    root, zone = draft.cloud_view.get(VOLUMES, draft.fields.get("root_volume")), draft.fields.get("zone")
    if root and isinstance(zone, str) and root["availability_zone"] != (zone := zone.split(":")[0]):
        if zone in (zone_names(draft.cloud_view, "volume") or ()):
            message = (
                f"its root volume is in zone {root['availability_zone']}, and some clouds do not attach across zones"
            )
            yield Finding(message, "zone", severity="warning")


def _check_placement(draft: Draft) -> Iterator[Finding]:
    fields, cloud_view = draft.fields, draft.cloud_view
    yield from check_zone(draft, "compute")
    yield from _check_root_zone(draft)
    if group := cloud_view.get(SERVER_GROUPS, fields.get("server_group")):
        limit, _ = quotas.limits(cloud_view, "compute").get("server_group_members", (None, 0))
        # A member that leaves the stack is deleted last, so only the one that this server replaces makes room.
        makes_room = draft.is_replacing and any(map(draft.is_deleted, group["members"]))
        if limit is not None and len(group["members"]) - makes_room >= limit:
            message = f"server group {group['name']} is at its quota of {limit} members"
            yield Finding(message, "server_group")


def _check_auto_network(draft: Draft) -> Iterator[Finding]:
    """Report that Nova will have several networks to choose from: the project's own and the shared ones."""
    view = draft.cloud_view
    listed = [view.list(NETWORKS, project_id=view.project_id), view.list(NETWORKS, shared="true")]
    staying = {each["id"]: each["name"] for found in listed for each in found or [] if not draft.is_deleted(each["id"])}
    names = [*sorted(name or id for id, name in staying.items()), *draft.made_before("network")]
    if len(names) > 1:
        message = f"it names no network, and Nova will not choose among {len(names)}: {', '.join(names[:10])}"
        yield Finding(message, "auto_network", "State the network that it is to be on.")


def _check_metadata(draft: Draft) -> Iterator[Finding]:
    yield from check_keys(draft, "Nova", " -_:.")
    have = draft.live.get("metadata", {})
    stated = entries_to_send(draft, "metadata")
    if any(have.get(key) != value for key, value in stated.items()):
        count = len(target(FIELDS["metadata"], stated, draft.applied.get("metadata"), have))
        limit, _ = quotas.limits(draft.cloud_view, "compute").get("metadata_items", (count, 0))
        if count > limit:
            message = f"it has {count} metadata keys, and the quota is {limit}"
            yield Finding(message, "metadata")


def _check_tags(draft: Draft) -> Iterator[Finding]:
    if "tags" in draft.changed and isinstance(tags := draft.fields.get("tags"), list):
        have = present(draft.live, {})["tags"]
        known = [tag for tag in tags if isinstance(tag, str)]
        if (count := len(set(target(FIELDS["tags"], known, draft.applied.get("tags"), have)))) > MAX_TAGS - 2:
            hint = f"Nova takes {MAX_TAGS}, and the ownership mark needs two."
            yield Finding(f"it would have {count} tags, and there is room for {MAX_TAGS - 2}", "tags", hint)


def _check_create(draft: Draft) -> Iterator[Finding]:
    fields = draft.fields
    yield from needs_version(draft, "compute", (2, 52), "creating a server")
    volume = draft.cloud_view.get(VOLUMES, fields.get("root_volume"))
    if volume and volume["status"] in ("available", "in-use"):
        if volume["bootable"] != "true" and not is_blank(draft.peer(volume["id"])):
            yield Finding(f"volume {volume['name'] or volume['id']} is not bootable", "root_volume")
    needed = [quota for field, quota in _QUOTAS.items() if fields.get(field)]
    yield from quotas.check_not_zero(draft.cloud_view, "instances", "cores", "ram", *needed)
    yield from _check_placement(draft)
    if draft.is_replacing and fields.get("auto_network"):
        hint = "List its networks in the template, so that trueup makes the port and can pass it to a successor."
        yield Finding("its successor gets a new port and address, since Nova chose them", hint=hint, severity="warning")
    if isinstance(flavor := fields["flavor"], dict) and is_known(disks := fields.get("local_disks", [])):
        yield from _check_local_disks(disks, flavor)


def _check_update(draft: Draft) -> Iterator[Finding]:
    live, flavor = draft.live, draft.fields["flavor"]
    if "flavor" in draft.changed and isinstance(flavor, dict):
        for disk in ("disk", "ephemeral") if is_on_local_disk(live) else ("ephemeral",):
            if flavor[disk] < (has := live["flavor"].get(disk, 0)):
                yield Finding(f"a resize cannot shrink a local disk from {has} GB to {flavor[disk]} GB", "flavor")
    if "power" in draft.changed and live["status"] == "SHELVED_OFFLOADED":
        yield from check_zone(draft, "compute")
    if draft.changed & (REBUILT - {"image"}):
        yield from needs_version(draft, "compute", (2, 57), "rebuilding with new user data", "user_data")


def _check_delete(draft: Draft) -> Iterator[Finding]:
    volumes = listed_volumes(draft.live)
    if has_flagged_volumes(draft.live):
        yield from needs_version(draft, "compute", (2, 85), "keeping its volumes from being deleted with it")
    if draft.on_remove is Removal.SNAPSHOT and not is_on_local_disk(draft.live) and any(map(draft.is_deleted, volumes)):
        hint = "Retain its volumes, or back them up instead."
        yield Finding("its image would be snapshots of volumes that this plan deletes", hint=hint)


def check(draft: Draft) -> Iterator[Finding]:
    yield from {"create": _check_create, "update": _check_update, "delete": _check_delete}[draft.action](draft)
    if "auto_network" in draft.changed and draft.fields.get("auto_network") is True:
        yield from _check_auto_network(draft)
    yield from check_name(draft)
    yield from _check_metadata(draft)
    yield from _check_tags(draft)
    if "image" in draft.changed:
        yield from check_active(draft, "image")
    if draft.action != "delete" and draft.changed & {"flavor", "image"} and isinstance(draft.fields["flavor"], dict):
        yield from _check_image(draft, draft.fields["flavor"])
