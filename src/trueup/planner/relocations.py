"""Finds the objects that stay while the plan takes away what they stand on, as a port whose subnet is replaced.

The subnet may be decided after the port, so one pass of planning finds a relocation and the next acts on it.
"""

from msgspec import structs

from trueup.model.relocation import VACATED, Relocation
from trueup.planner.context import PlanContext
from trueup.planner.diff import states
from trueup.planner.drafts import draft_of
from trueup.planner.entry import references
from trueup.planner.outlook import outlooks
from trueup.planner.removals import Removals


def find_relocations(context: PlanContext, removals: Removals) -> dict[str, Relocation]:
    """Return, by key, the relocation of each existing object whose relocatable field changes or has to."""
    found, deleted, outlook_at = {}, removals.deleted(), outlooks(context)
    for entry in context.entries.values():
        kind, name = entry.kind, entry.kind.relocatable
        if not (kind.relocation and entry.record and entry.live and entry.action in ("", "update")):
            continue
        used = references(entry, {name: kind.live_fields(entry.live)[name]}) if deleted else []
        reason = "an earlier run did not finish" if VACATED in entry.record.private else ""
        for old in (deleted[id] for _, id in used if id in deleted):
            reason = f"{old.record.key} is {'replaced' if old.record.key in context.entries else 'deleted'}"
        if not reason and name not in entry.changed:
            continue
        draft = draft_of(context, entry, entry.changed)
        draft.outlook, draft.is_deleted = outlook_at(entry.location), lambda id: bool(context.with_id(deleted, id))
        if not states(entry, name):
            draft.fields.pop(name, None)
        if relocation := kind.relocation(draft, entry.record):
            found[entry.key] = structs.replace(relocation, reason=reason)
    return found
