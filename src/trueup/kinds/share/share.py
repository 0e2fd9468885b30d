"""The `share` kind."""

from collections.abc import Callable, Iterator
from contextlib import suppress

from msgspec import structs

from trueup.kinds.common import METADATA, NAME, current, flag, merged_value, reference, stated, unless_gone, wait_for
from trueup.kinds.share.collections import MANILA, SHARE_SNAPSHOTS, SHARE_TYPES, SHARE_ZONES, SHARES
from trueup.model.cloud import Cloud, CloudError
from trueup.model.cloud_view import CloudView
from trueup.model.field_types import STRING, integer
from trueup.model.fields import Field
from trueup.model.kind import Draft, Finding, Job, Kind, OrderKey, StepError, Usage
from trueup.model.marks import MARK_PROPERTY, STACK_PROPERTY, Mark, origin_properties, without_mark_properties
from trueup.model.objects import Change
from trueup.model.records import Record
from trueup.model.values import Json

PROTOCOLS = ("NFS", "CIFS", "CEPHFS", "GLUSTERFS", "HDFS", "MAPRFS", "LUSTRE")
_UPDATED_AS = {"name": "display_name", "description": "display_description", "is_public": "is_public"}


def _has_failed(live: Json) -> bool:
    return "error" in live["status"]


async def at_rest(job: Job, id: str) -> Json:
    """Wait until a share is in no passing status, and return it."""
    return await wait_for(
        job, SHARES, id, lambda live: live["status"] in ("available", "inactive") or _has_failed(live)
    )


async def act(job: Job, id: str, action: str, details: Json) -> Json:
    return await job.cloud.call(MANILA, "POST", f"{SHARES.item_path(id)}/action", {action: details})


async def _failure(job: Job, what: str) -> StepError:
    """Return the error for a step that Manila has failed, with its latest message about the share."""
    messages = []
    with suppress(CloudError):
        query = {"resource_id": job.id, "sort_key": "created_at", "sort_dir": "desc", "limit": 1}
        messages = (await job.cloud.call(MANILA, "GET", "/messages", query=query))["messages"]
    return StepError(": ".join([f"share {job.id} {what}", *(each["user_message"] for each in messages)]))


async def _await_available(job: Job) -> Json:
    if _has_failed(live := await at_rest(job, job.id)):
        raise await _failure(job, f"is in status {live['status']}")
    return live


async def _create(job: Job) -> str:
    body = stated(**{SHARE.fields[name].wire or name: value for name, value in job.fields.items()})
    body["metadata"] = body.get("metadata", {}) | job.mark.properties
    return str(job.cache(SHARES, await job.cloud.create(SHARES, body))["id"])


async def _find(cloud: Cloud, record: Record, mark: Mark) -> list[Json]:
    return await cloud.find(SHARES, {"metadata": {MARK_PROPERTY: str(mark)}})


async def _edit_metadata(job: Job, edit: Callable[[Json], Json]) -> None:
    """Give the metadata what `edit` makes of it. Only a removal sends it whole, since a path cannot name every key."""
    have = (await current(job, SHARES, job.id))["metadata"]
    wanted, path = edit(have), f"{SHARES.item_path(job.id)}/metadata"
    if have.keys() - wanted.keys():
        await job.cloud.call(MANILA, "PUT", path, {"metadata": wanted})
    elif added := {key: value for key, value in wanted.items() if have.get(key) != value}:
        await job.cloud.call(MANILA, "POST", path, {"metadata": added})
    await job.fresh(SHARES, job.id)


async def _update(job: Job) -> None:
    if changes := {key: job.fields[name] for name, key in _UPDATED_AS.items() if name in job.changed}:
        await job.cloud.call(MANILA, "PUT", SHARES.item_path(job.id), {"share": changes})
        await job.fresh(SHARES, job.id)
    if "metadata" in job.changed:
        await _edit_metadata(job, lambda have: merged_value(job, SHARE.fields, "metadata", have))
    if "size" in job.changed and (have := (await at_rest(job, job.id))["size"]) != (size := job.fields["size"]):
        await act(job, job.id, "extend" if size > have else "shrink", {"new_size": size})
        if (await _await_available(job))["size"] == have:
            raise await _failure(job, f"still has {have} GiB")


async def _set_mark(job: Job, mark: Mark | None) -> None:
    def marked(have: Json) -> Json:
        if mark:
            return without_mark_properties(have) | mark.properties
        return {key: value for key, value in have.items() if key not in (STACK_PROPERTY, MARK_PROPERTY)}

    if await job.fresh(SHARES, job.id):
        await _edit_metadata(job, marked)


async def _set_origin(job: Job) -> None:
    if await job.fresh(SHARES, job.id):
        await _edit_metadata(job, lambda have: have | origin_properties(job.stack.name, job.record.key))


async def _delete(job: Job) -> None:
    """Delete the share. Manila refuses that with 403 while anything is under way, its own delete included."""

    def is_over(live: Json | None) -> bool:
        return live is None or live["status"] in ("available", "inactive") or _has_failed(live)

    if await job.wait(SHARES, job.id, is_over):
        try:
            with unless_gone():
                await job.cloud.call(MANILA, "DELETE", SHARES.item_path(job.id))
        except CloudError:
            if (live := await job.fresh(SHARES, job.id)) and live["status"] != "deleting":
                raise
    if live := await job.wait(SHARES, job.id, lambda live: live is None or _has_failed(live)):
        raise await _failure(job, f"is in status {live['status']}")


def _metadata_fault(metadata: Json) -> str:
    wrong = [key for key, value in metadata.items() if not (0 < len(key) <= 255 and 0 < len(str(value)) <= 1023)]
    return f"has an entry, {wrong[0][:40]!r}, that is blank or too long for Manila" if wrong else ""


def _check_type(draft: Draft) -> Iterator[Finding]:
    """Report a share network that the type needs and lacks, or cannot take. A snapshot brings both along."""
    wanted, has_network = draft.fields.get("type"), "network" in draft.fields
    for type in draft.cloud_view.list(SHARE_TYPES) or [] if "snapshot" not in draft.fields else ():
        if type["id"] == wanted or (wanted is None and type.get("is_default")):
            needs_network = str(type["extra_specs"].get("driver_handles_share_servers")).lower() == "true"
            if needs_network != has_network:
                verb = "needs a" if needs_network else "takes no"
                yield Finding(f"a share of type {type['name']} {verb} share network", "network")


def _check_create(draft: Draft) -> Iterator[Finding]:
    view, size, zone = draft.cloud_view, draft.fields["size"], draft.fields.get("zone")
    yield from _check_type(draft)
    if (snapshot := view.get(SHARE_SNAPSHOTS, draft.fields.get("snapshot"))) and isinstance(size, int):
        if size < snapshot["size"]:
            yield Finding(f"it is smaller than its snapshot, which has {snapshot['size']} GiB", "size")
    if isinstance(zone, str) and (zones := view.list(SHARE_ZONES)) is not None:
        if all(zone not in (each["id"], each["name"]) for each in zones):
            yield Finding(
                f"there is no share zone named {zone!r}",
                "zone",
                f"There is: {', '.join(each['name'] for each in zones)}.",
            )


def _check(draft: Draft) -> Iterator[Finding]:
    if draft.action == "create":
        yield from _check_create(draft)
    if "is_public" in draft.changed and draft.fields["is_public"] is True:
        yield Finding("by default, only an operator may make a share public", "is_public", severity="warning")
    if draft.action == "delete":
        for snapshot in draft.cloud_view.list(SHARE_SNAPSHOTS, share_id=draft.live["id"]) or []:
            yield Finding(
                f"it has the snapshot {snapshot['name'] or snapshot['id']}", hint="Delete the snapshot first."
            )


def _kept_reason(live: Json, planned: list[Json], cloud_view: CloudView) -> str:
    sources = (cloud_view.get(SHARE_SNAPSHOTS, each.get("snapshot")) for each in planned)
    is_needed = any(each and each["share_id"] == live["id"] for each in sources)
    return "the template makes a share from one of its snapshots" if is_needed else ""


def _added_rules(live: Json, record: Record) -> Iterator[tuple[OrderKey, str]]:
    for rule in live.get("access_list", ()):
        yield ("share_access", rule["id"]), f"a rule that gives {rule['access_to']} {rule['access_level']} access"


def _added_rule(live: Json, sign: OrderKey) -> tuple[str, Json, Json] | None:
    rule = next(each for each in live["access_list"] if each["id"] == sign[1])
    fields = {"share": live["id"], "access_type": rule["access_type"], "access_to": rule["access_to"]}
    return None if MARK_PROPERTY in (rule.get("metadata") or {}) else ("share_access", fields, rule)


def _usage(fields: Json) -> Usage:
    return {(MANILA, "shares"): 1, (MANILA, "gigabytes"): size if isinstance(size := fields.get("size"), int) else 0}


SHARE: Kind = Kind(
    name=SHARES.name,
    fields={
        "name": NAME,
        "description": NAME,
        "protocol": Field(
            Change.REPLACE,
            type=STRING,
            wire="share_proto",
            required=True,
            same=lambda wanted, other: wanted.upper() == other.upper(),
            fault=lambda text: "" if text.upper() in PROTOCOLS else f"is not one of {', '.join(PROTOCOLS)}",
        ),
        "size": Field(type=integer(1), required=True, contested=True),  # Someone may have grown it because it was full.
        "type": reference(SHARE_TYPES.name, Change.REPLACE, wire="share_type"),
        "network": reference("share_network", Change.REPLACE),
        "snapshot": reference(SHARE_SNAPSHOTS.name, Change.REPLACE, wire="snapshot_id"),
        "zone": Field(Change.REPLACE, type=STRING, wire="availability_zone"),
        "is_public": flag(False),
        "metadata": structs.replace(METADATA, fault=_metadata_fault),
    },
    collection=SHARES,
    create=_create,
    finish=_await_available,
    update=_update,
    delete=_delete,
    find=_find,
    set_mark=_set_mark,
    set_origin=_set_origin,
    is_unused=lambda live: not live.get("access_list"),
    present=lambda body, private: (
        {k: v for k, v in body.items() if k != "access_list"} | {"metadata": without_mark_properties(body["metadata"])}
    ),
    has_create_failed=lambda live: (
        live["status"] == "error" and live.get("progress") != "100%" and not live.get("access_list")
    ),
    is_deleting=lambda live: live["status"] == "deleting",
    status_warning=lambda live: f"is in status {live['status']}" if _has_failed(live) else "",
    additions=_added_rules,
    added_link=_added_rule,
    data=lambda live: f"the files in share {live['name'] or live['id']}",
    irreplaceable=True,
    kept_reason=_kept_reason,
    lock=lambda fields, live: live.get("id"),
    check=_check,
    usage=_usage,
)
