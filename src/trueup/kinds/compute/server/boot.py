"""Creating a server, with its disks and NICs bundled into the one call."""

from trueup.kinds.collections import PORTS, SECURITY_GROUPS, SERVERS, VOLUMES
from trueup.kinds.common import stated
from trueup.kinds.compute.nova import FAILED, fail, wait_until_stable
from trueup.kinds.compute.server.power import set_power
from trueup.kinds.compute.server.user_data import LAST_WITH_PERSONALITY, encoded_personality, encoded_user_data
from trueup.kinds.volume.cinder import wait_ready
from trueup.kinds.volume.reservations import begin_boot, end_boot, undo_boot
from trueup.kinds.volume.volume import is_blank
from trueup.model.cloud import Cloud, CloudError
from trueup.model.kind import Job
from trueup.model.marks import Mark
from trueup.model.records import Record
from trueup.model.values import Json


def _device_options(disk: Json) -> Json:
    options = {name: disk.get(name) for name in ("disk_bus", "device_type", "tag")}
    return stated(device_name=disk.get("device"), **options)


def _volume_mapping(attachment: Json, root: str | None) -> Json:
    """Return the block device mapping for an attachment, with `delete_on_termination` off.

    An aborted build deletes the volumes that have the flag, so the attachment's own step sets it once the server runs.
    """
    index = 0 if attachment["volume"] == root else attachment.get("boot_index", -1)
    source = {"source_type": "volume", "destination_type": "volume", "uuid": attachment["volume"]}
    return source | {"boot_index": index, "delete_on_termination": False} | _device_options(attachment)


def _local_mapping(disk: Json) -> Json:
    source = {"source_type": "image" if disk.get("image") else "blank", "destination_type": "local"}
    details = stated(uuid=disk.get("image"), guest_format=disk.get("guest_format"), volume_size=disk.get("size"))
    boot = {"boot_index": disk.get("boot_index", -1), "delete_on_termination": True}
    return source | boot | details | _device_options(disk)


def _mappings(job: Job) -> list[Json]:
    fields, root = job.fields, job.fields.get("root_volume")
    attachments = [link for kind, link in job.bundled_links if kind == "attachment"]
    if root and all(each["volume"] != root for each in attachments):
        attachments.append({"volume": root})
    volumes = [_volume_mapping(each, root) for each in sorted(attachments, key=lambda each: each["volume"] != root)]
    local = [_local_mapping(disk) for disk in fields.get("local_disks", [])]
    if (volumes or local) and "image" in fields:
        return [_local_mapping({"image": fields["image"], "boot_index": 0}), *volumes, *local]
    return volumes + local


def _group_names(job: Job) -> list[str]:
    """Return the security groups' ids. A lone `default` goes by name: only so does Nova skip it where no group fits."""
    ids: list[str] = job.fields.get("security_groups", [])
    groups = [job.cached(SECURITY_GROUPS, id) or {} for id in ids]
    is_default = [(each.get("name"), each.get("project_id")) for each in groups] == [("default", job.cloud.project_id)]
    return ["default"] if is_default else ids


def _request(job: Job) -> Json:
    fields = job.fields
    nics = [stated(port=link["port"], tag=link.get("tag")) for kind, link in job.bundled_links if kind == "nic"]
    server = stated(
        name=fields["name"],
        description=fields.get("description") or None,
        flavorRef=fields["flavor"]["id"],
        imageRef=fields.get("image"),
        key_name=fields.get("key_name"),
        user_data=encoded_user_data(fields),
        availability_zone=fields.get("zone"),
        config_drive=fields.get("config_drive") or None,
        adminPass=fields.get("admin_pass"),
        metadata=fields.get("metadata"),
        tags=[*dict.fromkeys(fields.get("tags", [])), *job.mark.tags],
        networks=nics or ("auto" if fields.get("auto_network") else "none"),
        security_groups=[{"name": name} for name in _group_names(job)] or None,
        block_device_mapping_v2=_mappings(job) or None,
        personality=encoded_personality(fields),
        **{"OS-DCF:diskConfig": fields.get("disk_config")},
    )
    hints = fields.get("scheduler_hints", {}) | stated(group=fields.get("server_group"))
    return {"server": server} | ({"os:scheduler_hints": hints} if hints else {})


async def _make_root_bootable(job: Job) -> None:
    """Flag the root volume as bootable if it is a blank volume of the stack's, which an installer will fill.

    Cinder flags only a volume that is made from an image.
    """
    root = job.fields.get("root_volume")
    if not root or not is_blank(job.applied("volume", root) or {}):
        return
    if (job.cached(VOLUMES, root) or {}).get("bootable") != "true":
        await job.cloud.call("volume", "POST", f"/volumes/{root}/action", {"os-set_bootable": {"bootable": True}})


async def create(job: Job) -> str:
    """Send the server's create. If Nova refuses it, free the volumes that Nova reserved for it."""
    await _make_root_bootable(job)
    request = _request(job)
    mappings = request["server"].get("block_device_mapping_v2", [])
    volumes = [mapping["uuid"] for mapping in mappings if mapping["source_type"] == "volume"]
    await undo_boot(job)  # An attempt that got no reply may have been refused.
    for volume in volumes:
        if (job.cached(VOLUMES, volume) or {}).get("status") == "reserved":
            await wait_ready(job, volume)
    await begin_boot(job, volumes)
    try:
        version = LAST_WITH_PERSONALITY if "personality" in request["server"] else None
        return str((await job.cloud.call("compute", "POST", SERVERS.path, request, version=version))["server"]["id"])
    except CloudError as error:
        if error.is_refusal:
            await undo_boot(job, error.reason)
        raise


async def find(cloud: Cloud, record: Record, mark: Mark) -> list[Json]:
    return await cloud.find(SERVERS, {"tags": str(mark)})


async def finish(job: Job) -> None:
    """Wait for the boot, record the ports that Nova made itself, and set the power state."""
    end_boot(job)
    server = await wait_until_stable(job, job.id)
    if server["status"] in FAILED:
        await fail(job, server, "the server failed to boot", "create")
    if job.fields.get("auto_network") and "own_ports" not in job.record.private:
        job.save_private(own_ports=[port["id"] for port in await job.cloud.find(PORTS, {"device_id": job.id})])
    if "power" in job.fields:
        await set_power(job, server, job.fields["power"])
