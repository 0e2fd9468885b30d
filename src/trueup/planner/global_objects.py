"""Lets Keystone's objects follow their resources to another location, since all of a cloud's regions share them."""

from msgspec import structs

from trueup.kinds import KINDS
from trueup.kinds.object_ids import read_from
from trueup.model.cloud_cache import CloudCache
from trueup.model.records import Record
from trueup.planner.context import PlanContext, live_of


def _is_also_in(new: CloudCache, old: CloudCache, record: Record) -> bool:
    """Return whether another location has the record's very object. A project's id tells one cloud from another."""
    kind = KINDS[record.kind]
    if {each.service for each in read_from(kind).values()} != {"identity"}:
        return False
    if kind.for_user:
        return (new.project_id, new.user_id) == (old.project_id, old.user_id)
    return new.project_id == old.project_id or live_of(kind, record.fields, record.id, new) is not None


def _followed(context: PlanContext, record: Record) -> Record:
    resource = context.resources.get(record.resource)
    if not (resource and resource.objects) or resource.location == record.location:
        return record
    new, old = map(context.cloud_view.at, (resource.location, record.location))
    if new.is_cut_off or old.is_cut_off or not _is_also_in(new, old, record):
        return record
    if (kind := KINDS[record.kind]).for_user and kind.collection:  # The body may be a stand-in, which no read gives.
        new.bodies[kind.collection.name, record.id] = context.body_of(record)
    return structs.replace(record, location=resource.location)


def followed_to_new_locations(context: PlanContext, records: list[Record]) -> list[Record]:
    """Return the records, each in its resource's location if that has the same object."""
    return [_followed(context, record) for record in records]
