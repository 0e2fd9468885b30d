"""Nova's statuses, and the calls that servers, attachments and NICs share."""

import re
from collections.abc import Callable
from typing import NoReturn

from trueup.kinds.collections import SERVERS
from trueup.kinds.common import existing
from trueup.model.cloud import CloudError
from trueup.model.kind import Draft, Job, StepError
from trueup.model.values import Json, Value, reveal

AT_REST = ("ACTIVE", "SHUTOFF", "VERIFY_RESIZE", "PAUSED", "SUSPENDED", "RESCUE", "SHELVED", "SHELVED_OFFLOADED")
FAILED = ("ERROR", "SOFT_DELETED")
FLAG_STAYS = "Nova would delete volume {} with the server, and the cloud's policy does not let you change that"
FLAG_HINT = "Ask the cloud's operator to run `openstack server volume set --preserve-on-termination` for it."
IN_USE_HINT = "The guest may still be using it. Release it there, or stop the server, and try again."
_ACTIVE_OR_STOPPED = ("ACTIVE", "SHUTOFF")


def task(server: Json) -> str | None:
    """Return the server's task state, which is None while Nova is doing nothing to it."""
    return server.get(SERVERS.task_field)


def is_stable(server: Json) -> bool:
    """Return whether the server is in a status that lasts, failed or not, with no task under way."""
    return server["status"] in (*AT_REST, *FAILED) and not task(server)


def is_building(server: Json | None) -> bool:
    """Return whether the server's first boot is under way. Until it ends, its ports and volumes may not show it."""
    return server is not None and server["status"] == "BUILD"


def listed_volumes(server: Json) -> dict[str, Json]:
    """Return the entries of the volumes that Nova lists as attached to the server, by volume id."""
    return {entry["id"]: entry for entry in server.get("os-extended-volumes:volumes_attached", [])}


def listed_macs(addresses: Json) -> list[str]:
    """Return the MACs in a server's `addresses`. Those of one network come in the order in which Nova plugged them."""
    return [entry.get("OS-EXT-IPS-MAC:mac_addr") for entries in addresses.values() for entry in entries]


def plug_order(addresses: Json, mac: Value) -> int:
    """Return a key to sort a server's ports by. A port whose MAC Nova does not list comes last."""
    return [*listed_macs(addresses), mac].index(mac)


def is_first_device(name: Value) -> bool:
    """Return whether a device name, such as /dev/vda, is that of a server's first disk."""
    return bool(re.fullmatch(r"(/dev/)?(x?v|s|h)da", str(reveal(name))))


def is_on_local_disk(server: Json) -> bool:
    return bool(server.get("image"))


def refusal_reason(server: Json | None, what: str, also: tuple[str, ...] = ()) -> str:
    """Return why Nova would refuse to do `what` to the server, or "".

    The call is taken to work on an unlocked server that is active, stopped, or in one of the statuses in `also`.
    """
    if not server:
        return ""
    name = server.get("name", server["id"])
    if server.get("locked"):
        return f"server {name} is locked, and Nova will not {what}"
    if is_stable(server) and server["status"] not in (*_ACTIVE_OR_STOPPED, *also):
        return f"server {name} is in status {server['status']}, in which Nova will not {what}"
    return ""


def unfinished_rebuild(draft: Draft, server: Value) -> tuple[str, ...]:
    """Return ERROR as a status to tolerate in a link's create, if an earlier run left the server's rebuild unfinished.

    That rebuild is done again before anything is plugged into the server.
    """
    return ("ERROR",) if draft.action == "create" and "image" in draft.unfinished(server) else ()


def unfinished_resize(draft: Draft, server: Value) -> tuple[str, ...]:
    """Return VERIFY_RESIZE as a status to tolerate, if an earlier run left the server's resize unfinished.

    That resize is confirmed before any other step of the server.
    """
    return ("VERIFY_RESIZE",) if "flavor" in draft.unfinished(server) else ()


async def act(job: Job, id: str, action: str, arguments: Value = None) -> Json:
    """Send a server action, such as `os-stop`, and return the reply."""
    return await job.cloud.call("compute", "POST", f"/servers/{id}/action", {action: arguments})


async def wait_until_stable(
    job: Job, id: str, also: Callable[[Json], bool] = lambda server: True, *, is_brief: bool = False
) -> Json:
    """Wait until the server is stable and either has failed or satisfies `also`. Return its body."""

    def done(server: Json | None) -> bool:
        return server is None or (is_stable(server) and (server["status"] in FAILED or also(server)))

    return existing(SERVERS, id, await job.wait(SERVERS, id, done, is_brief=is_brief))


async def last_logged(job: Job, id: str, action: str) -> Json:
    """Return the newest entry for an action in the server's log, or {} if there is none or the log is closed to us."""
    try:
        reply = await job.cloud.call("compute", "GET", f"/servers/{id}/os-instance-actions")
    except CloudError:
        return {}
    return next((entry for entry in reply.get("instanceActions", []) if entry["action"] == action), {})


async def fail(job: Job, server: Json, what: str, action: str, hint: str = "") -> NoReturn:
    """Raise StepError with Nova's own explanation: the server's fault, or else its log entry for `action`."""
    entry = await last_logged(job, server["id"], action)
    reason = (server.get("fault") or {}).get("message") or f"Nova logs {action}: {entry.get('message') or 'no reason'}"
    request = f" (request {entry['request_id']})" if entry else ""
    raise StepError(f"{what}: {reason}{request}", hint=hint)


async def set_delete_flag(job: Job, server: str, volume: str, value: bool) -> bool:
    """Set `delete_on_termination` on a volume's attachment to a server. Return False if policy forbids that."""
    body = {"volumeAttachment": {"volumeId": volume, "delete_on_termination": value}}
    try:
        await job.cloud.call("compute", "PUT", f"/servers/{server}/os-volume_attachments/{volume}", body)
    except CloudError as error:
        if error.status != 403 or not error.is_refusal:
            raise
        return False
    return True
