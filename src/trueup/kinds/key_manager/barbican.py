"""What Barbican's kinds share: their ACLs, the fields of a key, and creates that can carry no mark."""

import time
from collections.abc import Awaitable, Callable, Iterator
from datetime import UTC, datetime

from msgspec import structs

from trueup.kinds.common import TEXT, flag, merged_value, same_set
from trueup.kinds.key_manager.collections import SERVICE, by_name
from trueup.model.cloud import Cloud, Collection
from trueup.model.field_types import STRING, integer, list_of
from trueup.model.fields import Field
from trueup.model.kind import Draft, Finding, Job
from trueup.model.marks import Mark
from trueup.model.objects import Change
from trueup.model.records import Record
from trueup.model.values import Json, Value

TEXT_TYPE = "text/plain"
_LATEST = 600
"""How many seconds after it was sent a create may still arrive."""
_CONTENT_TYPES = (TEXT_TYPE, "application/octet-stream", "application/pkcs8")


def media_type(text: str | None) -> str:
    """Return a content type as Barbican shows it."""
    return (text or "").lower().replace(" ", "").removesuffix(";charset=utf-8")


def _moment(text: str) -> datetime:
    """Return a time to the second. Barbican takes one without a zone for UTC."""
    moment = datetime.fromisoformat(text.strip())
    return moment.replace(microsecond=0, tzinfo=moment.tzinfo or UTC)


def _time_fault(text: str) -> str:
    try:
        _moment(text)
    except ValueError:
        return "is not a time such as 2030-12-31T23:59:00Z"
    return ""


def _same_time(wanted: str, other: str | None) -> bool:
    """Compare two times. A database may round the fraction of a second either way."""
    return bool(other and not _time_fault(wanted) and abs(_moment(wanted) - _moment(other)).total_seconds() <= 1)


NAME = Field(Change.REPLACE, None, TEXT, same=lambda wanted, other: wanted.strip() == (other or "").strip())
KEY_FIELDS = {
    "name": NAME,
    "algorithm": Field(Change.REPLACE, None, TEXT),
    "bit_length": Field(Change.REPLACE, None, integer(1, 32767)),
    "mode": Field(Change.REPLACE, None, TEXT),
    "expiration": Field(Change.REPLACE, None, STRING, same=_same_time, fault=_time_fault),
    "payload_content_type": Field(
        Change.REPLACE,
        None,
        STRING,
        same=lambda wanted, other: media_type(wanted) == media_type(other),
        fault=lambda text: f"is not one of {', '.join(_CONTENT_TYPES)}" * (media_type(text) not in _CONTENT_TYPES),
    ),
}
"""What both a secret and an order say about the key."""
ACL_FIELDS = {
    "readers": Field(default=[], type=list_of(TEXT), same=same_set, shared="always"),
    "project_access": flag(True),
}
"""The ids of the users who may read the object from any project, and whether all of its own project's members may.

Octavia adds its own user to the readers of a listener's certificate, so others' entries stay.
"""


def check_expiration(draft: Draft) -> Iterator[Finding]:
    text = draft.fields.get("expiration") if draft.action == "create" else None
    if isinstance(text, str) and not _time_fault(text) and _moment(text).timestamp() <= time.time():
        yield Finding("its expiration has passed", "expiration")


async def set_acl(job: Job, collection: Collection, live: Json) -> None:
    """Give the object the ACL that the job's fields state. The part that they leave out stays."""
    readers = merged_value(job, ACL_FIELDS, "readers", live["readers"]) if "readers" in job.fields else live["readers"]
    is_open = job.fields.get("project_access", live["project_access"])
    if is_open != live["project_access"] or not same_set(readers, live["readers"]):
        acl = {"users": sorted(set(readers)), "project-access": is_open}
        await job.cloud.call(SERVICE, "PUT", f"{collection.item_path(job.id)}/acl", {"read": acl})


async def set_metadatum(job: Job, path: str, metadata: Json, key: str, value: str | None) -> None:
    """Set one key of the `metadata` of the secret at `path`, or remove it for None. Others' keys are never lost."""
    if value is None and key in metadata:
        await job.cloud.call(SERVICE, "DELETE", f"{path}/metadata/{key}")
    elif value != metadata.get(key):
        method, below = ("PUT", f"/{key}") if key in metadata else ("POST", "")
        await job.cloud.call(SERVICE, method, f"{path}/metadata{below}", {"key": key, "value": value})


def blind_create(
    collection: Collection,
    request: Callable[[Job], Awaitable[Json]],
    likeness: Callable[[Json], Value],
    may_be_ours: Callable[[Json], bool] = lambda body: True,
) -> Json:
    """Return the `create`, `find` and `lock` of a kind whose create call has no room for a mark.

    The create first records which objects look like the one that it is about to make: `likeness` gives the same for
    their bodies as for its `request`. After a lost reply, ours is a new one of those that the same user made at
    about that time, and whose whole body shows that it `may_be_ours`.
    """
    brief = structs.replace(collection, read=None)

    async def lookalikes(cloud: Cloud, name: str | None, wanted: Value) -> list[Json]:
        listed = await cloud.find(brief, by_name(name) if collection.name_filter else None)
        return [body for body in listed if likeness(body) == wanted]

    async def create(job: Job) -> str:
        body = await request(job)
        sought = {"name": job.fields.get("name"), "likeness": likeness(body), "creator": job.cloud.user_id}
        namesakes, earlier = job.record.private.get("namesakes"), job.record.private.get("sought", {})
        if not sought.items() <= earlier.items() or time.time() > earlier["until"]:
            namesakes = [each["id"] for each in await lookalikes(job.cloud, sought["name"], sought["likeness"])]
        job.save_private(sought=sought | {"until": time.time() + _LATEST}, namesakes=namesakes)
        return str((await job.cloud.create(collection, body))["id"])

    async def find(cloud: Cloud, record: Record, mark: Mark) -> list[Json]:
        if not (sought := record.private.get("sought")):
            return []
        found = await lookalikes(cloud, sought["name"], sought["likeness"])
        timely = (each for each in found if _moment(each["created"]).timestamp() < sought["until"])
        new = (each for each in timely if each["id"] not in record.private["namesakes"])
        ids = [each["id"] for each in new if each["creator_id"] in (sought["creator"], None)]
        return [body for body in (await cloud.get_many(collection, ids, "")).values() if body and may_be_ours(body)]

    def lock(fields: Json, live: Json) -> str:
        """Make the stack's own lookalikes one at a time, so that none is taken for another."""
        name = fields.get("name") or ""
        return "" if live else f"new {collection.name} {name.strip() if isinstance(name, str) else ''}"

    return {"create": create, "find": find, "lock": lock}
