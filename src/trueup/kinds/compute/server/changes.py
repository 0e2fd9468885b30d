"""Changing a server in place. Each change first looks at the server as it is, and can therefore run twice."""

from urllib.parse import quote

from trueup.kinds.collections import PORTS, SERVERS, VOLUMES, flavor_facts
from trueup.kinds.common import current, delete_path, map_edits, merged_value, same_members, set_tags, stated
from trueup.kinds.compute.nic import unplug
from trueup.kinds.compute.nova import FAILED, act, fail, is_on_local_disk, wait_until_stable
from trueup.kinds.compute.server.deletion import STUCK_TASK
from trueup.kinds.compute.server.fields import FIELDS, present, same_flavor
from trueup.kinds.compute.server.power import set_power
from trueup.kinds.compute.server.user_data import LAST_WITH_PERSONALITY, encoded_personality, encoded_user_data
from trueup.kinds.network.port import SECURITY_GROUP_LIST
from trueup.kinds.rest import put
from trueup.model.cloud import CloudError
from trueup.model.fields import target
from trueup.model.kind import Job
from trueup.model.marks import Mark, is_mark_tag
from trueup.model.records import REBUILD_SENT
from trueup.model.services import SERVICES
from trueup.model.values import Json

# From 2.93 on, a rebuild rewrites the root volume, with no way to opt out.
_LAST_THAT_SPARES_THE_ROOT = (2, 92)
REBUILT = frozenset({"image", "user_data", "user_data_base64"})
"""The fields that an update changes by a rebuild."""
MAX_TAGS = 50
"""How many tags a server can have, the two of the ownership mark included."""


async def _confirm_resize(job: Job, server: Json) -> Json:
    if server["status"] != "VERIFY_RESIZE":
        return server
    try:
        await act(job, job.id, "confirmResize")
    except CloudError as error:
        # Nova answers 400 while the cloud or an earlier run confirms it, and 409 once that is done or if it is locked.
        is_done = error.status == 409 and (await job.fresh(SERVERS, job.id) or server)["status"] != "VERIFY_RESIZE"
        if error.status != 400 and not is_done:
            raise
    return await wait_until_stable(job, job.id, lambda server: server["status"] != "VERIFY_RESIZE", is_brief=True)


async def _resize(job: Job, server: Json) -> Json:
    wanted = job.fields["flavor"]
    if not same_flavor(wanted, flavor_facts(server["flavor"])):
        await act(job, job.id, "resize", {"flavorRef": wanted["id"]})
        server = await wait_until_stable(job, job.id)
    server = await _confirm_resize(job, server)
    if server["status"] in FAILED or not same_flavor(wanted, flavor_facts(server["flavor"])):
        await fail(job, server, f"the server could not be resized to {wanted['name']}", "resize")
    return server


async def _rebuild(job: Job, server: Json) -> Json:
    if is_on_local_disk(server):
        image = job.fields["image"] if "image" in job.changed else server["image"]["id"]
    else:
        root = await current(job, VOLUMES, job.fields["root_volume"])
        image = root.get("volume_image_metadata", {}).get("image_id")
    # Nova keeps the user data, but neither the password nor the injected files. No version takes files beside new
    # user data, so the two together need a rebuild each.
    request, files = stated(imageRef=image, adminPass=job.fields.get("admin_pass")), encoded_personality(job.fields)
    baseline = SERVICES["compute"].baseline or _LAST_THAT_SPARES_THE_ROOT
    version = min(baseline, _LAST_THAT_SPARES_THE_ROOT, await job.cloud.highest("compute"))
    if job.changed & (REBUILT - {"image"}):
        server = await _send_rebuild(job, request | {"user_data": encoded_user_data(job.fields)}, version)
    elif not files:
        server = await _send_rebuild(job, request, version)
    if files:
        server = await _send_rebuild(job, request | {"personality": files}, min(version, LAST_WITH_PERSONALITY))
    return server


async def _send_rebuild(job: Job, request: Json, version: tuple[int, int]) -> Json:
    was_sent = bool(job.record.private.get(REBUILD_SENT))
    job.save_private(**{REBUILD_SENT: True})
    try:
        await job.cloud.call("compute", "POST", f"/servers/{job.id}/action", {"rebuild": request}, version=version)
    except CloudError as error:
        job.save_private(**{REBUILD_SENT: was_sent or not error.is_refusal})
        raise
    server = await wait_until_stable(job, job.id)
    if server["status"] in FAILED or (is_on_local_disk(server) and server["image"]["id"] != request.get("imageRef")):
        await fail(job, server, "the rebuild failed", "rebuild")
    return server


async def _update_attributes(job: Job, server: Json) -> None:
    """Change the name, description, metadata, tags and password, none of which interrupts the server."""
    if texts := {name: job.fields[name] for name in job.changed & {"name", "description"}}:
        await job.cloud.call("compute", "PUT", f"/servers/{job.id}", {"server": texts})
    if "metadata" in job.changed:
        added, removed = map_edits(job, "metadata", server["metadata"])
        for key in removed:
            await delete_path(job.cloud, "compute", f"/servers/{job.id}/metadata/{quote(key, safe='')}")
        if added:
            await job.cloud.call("compute", "POST", f"/servers/{job.id}/metadata", {"metadata": added})
    if "tags" in job.changed:
        have = present(server, {})["tags"]
        wanted = merged_value(job, FIELDS, "tags", have)
        if len({*server["tags"], *wanted}) > MAX_TAGS:  # The old tags must make room first.
            staying = [tag for tag in have if tag in wanted]
            await set_tags(job, SERVERS, have, staying)
            have = staying
        await set_tags(job, SERVERS, have, wanted)
    if "admin_pass" in job.changed:
        await act(job, job.id, "changePassword", {"adminPass": job.fields["admin_pass"]})


async def _update_auto_ports(job: Job) -> None:
    """Add, remove or change the security groups of the ports that Nova makes when the template names no network."""
    own = job.record.private.get("own_ports", [])
    if not job.fields.get("auto_network"):
        for id in own:
            await unplug(job, job.id, id)
        job.save_private(own_ports=[])
        return
    if not own:
        reply = await job.cloud.call("compute", "POST", f"/servers/{job.id}/os-interface", {"interfaceAttachment": {}})
        job.save_private(own_ports=(own := [reply["interfaceAttachment"]["port_id"]]))
    for id in own if "security_groups" in job.fields else []:
        if port := await job.fresh(PORTS, id):
            have, applied = port["security_groups"], job.record.fields.get("security_groups")
            wanted = target(
                SECURITY_GROUP_LIST,
                job.fields["security_groups"],
                applied,
                have,
                job.stated_by_others("security_groups"),
            )
            if not same_members(wanted, have):
                await put(job, PORTS, port, {"security_groups": wanted})


async def update(job: Job) -> None:
    """Apply the changed fields. Most calls need the server active or stopped, so it is woken first and put to rest
    last.
    """
    changed, power = job.changed, job.fields.get("power")
    server = await wait_until_stable(job, job.id)
    if "power" in changed and server["status"] not in ("ACTIVE", "SHUTOFF"):
        server = await set_power(job, server, "running")
    await _update_attributes(job, server)
    if changed & {"auto_network", "security_groups"}:
        await _update_auto_ports(job)
    server = await wait_until_stable(job, job.id)
    if "flavor" in changed:
        server = await _resize(job, server)
    if changed & REBUILT:
        server = await _rebuild(job, server)
    if "power" in changed:
        await set_power(job, server, str(power))


async def resume(job: Job) -> None:
    """Confirm a resize that an earlier run left waiting, and start a server that it stopped and did not delete.

    Raise StepError if that run's resize or rebuild left the server in ERROR, unless a rebuild follows.
    """
    server = await wait_until_stable(job, job.id, is_brief=bool(job.record.private.get(STUCK_TASK)))
    was_disrupted = job.record.intended.keys() & (REBUILT | {"flavor"})
    if server["status"] == "ERROR" and was_disrupted and not job.changed & REBUILT:
        await fail(job, server, "the change that an earlier run began has left the server in ERROR", "rebuild")
    if "flavor" in job.record.intended:
        server = await _confirm_resize(job, server)
    if job.record.private.get("stopped_by_us"):
        if server["status"] == "SHUTOFF":
            await set_power(job, server, "running")
        job.save_private(stopped_by_us=False)
    if job.record.private.get(STUCK_TASK):
        job.save_private(**{STUCK_TASK: None})


async def set_mark(job: Job, mark: Mark | None) -> None:
    if server := await job.fresh(SERVERS, job.id):
        await set_tags(job, SERVERS, list(filter(is_mark_tag, server["tags"])), mark.tags if mark else [])
