"""Handles borrowed links: links that were in the cloud before the template declared them.

A link has no mark, so nobody can tell who made it, and someone else may rely on it.
"""

from trueup.kinds import KINDS
from trueup.model.locations import Location
from trueup.model.objects import ObjectId
from trueup.model.records import Record
from trueup.model.values import Json, leaves
from trueup.planner.context import PlanContext
from trueup.planner.diff import compare
from trueup.planner.entry import Entry


def is_borrowed(context: PlanContext, entry: Entry) -> bool:
    """Return whether this link was there before the stack declared it. A link that the stack changes is its own."""
    record = entry.record
    if record and not record.is_borrowed:
        return False
    if entry.live is None:
        return bool(record and record.intent)
    claim = context.adopter.claims.by_key.get(entry.resource.address) if context.adopter else None
    if claim and claim.is_asked:
        return False
    if any(
        context.joint_lists.recorded_by_others(entry, name).intersection(leaves(value))
        for name, value in entry.resolved.fields.items()
    ):
        return False  # The stack itself has put a member there, for another declaration.
    declared = Record(create_id="", key=entry.key, resource="", kind=entry.kind.name, fields=entry.resolved.fields)
    differing = (entry.kind.fields[change.field] for change in compare(context, entry, declared, entry.live).changes)
    return not any(field.contested or field.joint_on for field in differing)


def anchor_of(kind: str, fields: Json, location: Location | None) -> ObjectId:
    """Return the object that a link is on: a rule's group, an attachment's server, a route's router."""
    link = KINDS[kind].link
    assert link
    return ObjectId(str(KINDS[kind].fields[link.ends[0]].refers), fields.get(link.ends[0]), location)


def is_left_in_place(context: PlanContext, record: Record) -> bool:
    """Return whether a link that leaves the stack stays in the cloud.

    On one of the stack's own objects, a borrowed link goes when the template drops it: that closes a port, say.
    """
    is_on_own_object = anchor_of(record.kind, record.fields, record.location) in context.record_index.by_id
    return record.is_borrowed and not (is_on_own_object and context.resources)
