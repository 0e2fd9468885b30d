"""Fields, comparisons, calls and checks that several kinds share."""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, suppress
from urllib.parse import quote

from trueup.model.cloud import Cloud, Collection, Microversion, NotFoundError, Service
from trueup.model.cloud_view import CloudView
from trueup.model.field_types import BOOLEAN, REFERENCE, STRING, list_of, map_of, string
from trueup.model.fields import KEEP, Field, target
from trueup.model.kind import Draft, Finding, Job, StepError
from trueup.model.objects import Change
from trueup.model.values import Json, Value

MAX_TEXT = 255
TEXT = string(MAX_TEXT)


def same_members(wanted: Value, live: Value) -> bool:
    """Return whether the lists match one to one, in any order. A live map may have more entries than the wanted."""
    left = list(live or [])
    for item in sorted(wanted or [], key=lambda item: -len(item) if isinstance(item, dict) else 0):
        met = next((i for i, other in enumerate(left) if _covers(other, item)), None)
        if met is None:
            return False
        del left[met]
    return not left


def _covers(live: Value, wanted: Value) -> bool:
    if isinstance(wanted, dict):
        return all(live.get(name) == value for name, value in wanted.items())
    return bool(live == wanted)


def same_set(wanted: Value, live: Value) -> bool:
    """Return whether the lists have the same members, for a service that drops repeated ones."""
    return set(wanted) == set(live or ())


def same_text(wanted: Value, live: Value) -> bool:
    """Return whether the texts are equal, with None counting as empty."""
    return bool((wanted or "") == (live or ""))


def _metadata_fault(metadata: Json) -> str:
    too_long = [name for name, value in metadata.items() if max(len(name), len(str(value))) > MAX_TEXT]
    return f"has an entry, {too_long[0][:40]!r}, longer than {MAX_TEXT} characters" if too_long else ""


NAME = Field(default="", type=TEXT, same=same_text)
METADATA = Field(default={}, type=map_of(), shared="always", fault=_metadata_fault)
TAGS = Field(default=[], type=list_of(STRING), shared="always", same=same_members)
EXTRA = Field(type=map_of(), readable=False)
"""Attributes of API extensions, passed on as they are."""


def flag(default: bool, change: Change = Change.UPDATE, wire: str = "") -> Field:
    """Return a boolean field, which returns to `default` once the template no longer states it."""
    return Field(change, default, BOOLEAN, wire)


def reference(collection: str, change: Change = Change.UPDATE, *, required: bool = False, wire: str = "") -> Field:
    """Return a field that names an object, and that the API calls `COLLECTION_id` unless `wire` is given.

    If it is optional and changes in place, it is cleared once the template no longer states it.
    """
    default = None if change is Change.UPDATE and not required else KEEP
    return Field(change, default, REFERENCE, wire or f"{collection}_id", collection, required=required)


def always_same(wanted: Value, applied: Value) -> bool:
    """Compare a `setting`, whose changes take no step. The table of changes leaves out the fields that use this."""
    return True


def setting(default: Value) -> Field:
    """Return a field that says how later steps are done. The cloud does not hold it, so changing it takes no step."""
    return Field(default=default, readable=False, same=always_same)


def merged_value(job: Job, fields: dict[str, Field], name: str, live: Value) -> Value:
    """Return the value to send for a field: the job's, plus what others added to `live` if the field is shared."""
    return target(fields[name], job.fields[name], job.record.fields.get(name), live, job.stated_by_others(name))


def map_edits(job: Job, name: str, live: Json) -> tuple[Json, list[str]]:
    """Return the entries to set and the keys to remove in a shared map, such as metadata. Others' keys stay."""
    wanted = target(METADATA, job.fields[name], job.record.fields.get(name), live)
    return {key: value for key, value in wanted.items() if live.get(key) != value}, [k for k in live if k not in wanted]


def stated(**values: Value) -> Json:
    """Return the keyword arguments that are not None."""
    return {name: value for name, value in values.items() if value is not None}


def unless_gone() -> AbstractContextManager[None]:
    """Return a context that ignores a 404."""
    return suppress(NotFoundError)


async def delete_path(cloud: Cloud, service: Service, path: str) -> None:
    """Send a DELETE, and do not wait. A 404 is no failure, since what the path names is gone."""
    with unless_gone():
        await cloud.call(service, "DELETE", path)


def existing(collection: Collection, id: str, body: Json | None) -> Json:
    """Return the body, or raise StepError if it is None because the object is gone."""
    if body is None:
        raise StepError(f"{collection.name.replace('_', ' ')} {id} is gone")
    return body


async def wait_for(job: Job, collection: Collection, id: str, done: Callable[[Json], bool]) -> Json:
    """Poll an object until `done` accepts its body, and return the body. Raise StepError if the object vanishes."""
    return existing(collection, id, await job.wait(collection, id, lambda body: body is None or done(body)))


async def current(job: Job, collection: Collection, id: str) -> Json:
    """Read an object from the cloud. Raise StepError if it is gone."""
    return existing(collection, id, await job.fresh(collection, id))


async def set_tags(job: Job, collection: Collection, have: list[str], wanted: list[str]) -> None:
    """Change the tags of the job's object from `have` to `wanted`.

    Each tag takes a call of its own, so that a tag that someone else adds is never lost. New tags come first, so that
    the ownership mark is never missing.
    """
    for tag in sorted(set(have) ^ set(wanted), key=lambda tag: (tag in have, tag)):
        path = f"{collection.item_path(job.id)}/tags/{quote(tag, safe='')}"
        if tag in wanted:
            await job.cloud.call(collection.service, "PUT", path)
        else:
            await delete_path(job.cloud, collection.service, path)


def delete_from(collection: Collection) -> Callable[[Job], Value]:
    """Return a `Kind.delete` that sends one DELETE and does not wait."""
    return lambda job: delete_path(job.cloud, collection.service, collection.item_path(job.id))


def zone_names(cloud_view: CloudView, service: Service) -> list[str] | None:
    """Return the service's availability zones, or None if they have not been read or the cloud hides them."""
    reply = cloud_view.read(service, "/os-availability-zone")
    return [each["zoneName"] for each in reply["availabilityZoneInfo"]] if reply else None


def check_zone(draft: Draft, service: Service) -> Iterator[Finding]:
    """Report a `zone` field that names no availability zone of the service."""
    zone = draft.fields.get("zone")
    if isinstance(zone, str) and ":" not in zone and (zones := zone_names(draft.cloud_view, service)) is not None:
        if zone not in zones:
            yield Finding(f"there is no {service} zone named {zone!r}", "zone", f"There is: {', '.join(zones)}.")


def needs_version(draft: Draft, service: Service, version: Microversion, what: str, field: str = "") -> list[Finding]:
    """Return an error if the service lacks the microversion that `what` needs."""
    highest = draft.cloud_view.highest(service)
    if highest is None or highest >= version:
        return []
    has, needs = (".".join(map(str, each)) for each in (highest, version))
    return [Finding(f"{what} needs {service} API {needs}, and this cloud has {has}", field)]
