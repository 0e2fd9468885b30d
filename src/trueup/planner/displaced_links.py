"""Finds what must be removed and made again, because the plan removes a link or changes an object under one.

A floating IP's binding, for one, cannot exist while its subnet's router interface is replaced, and a router's port goes
with its interface.
"""

from collections import defaultdict

from trueup.model.kind import LinkChanges
from trueup.planner.actions import why_in_the_way
from trueup.planner.context import PlanContext
from trueup.planner.entry import Entry, Removed
from trueup.planner.unknowns import lookalike_links


def _link_changes(context: PlanContext, removed: list[Removed]) -> LinkChanges:
    changes = LinkChanges(
        leaving=defaultdict(list), planned=defaultdict(list), peer=context.peer, cloud_view=context.cloud_view
    )
    for each in removed:
        if each.kind.link and not each.is_released and each.location == context.location:
            changes.leaving[each.kind.name].append((each.record.fields, each.live))
    for entry in context.entries.values():
        if entry.kind.link and entry.action != "defer" and entry.location == context.location:
            changes.planned[entry.kind.name].append(entry.resolved.fields)
    return changes


def consumed_by(context: PlanContext, removed: Removed) -> Entry | None:
    """Return the object that the template keeps, and that the cloud deletes along with this leaving link."""
    field = removed.kind.link.consumes if removed.kind.link and not removed.is_released else ""
    return context.entry_of(removed.record.fields.get(field))


def _note_consumed(context: PlanContext, removed: list[Removed]) -> None:
    """Note the objects that go with a link. If that link may turn out to stay, a later round makes them again."""
    for each in removed:
        entry = consumed_by(context, each)
        if entry and not any(lookalike_links(context, other, [each]) for other in context.entries.values()):
            context.displaced[entry.key] = f"the cloud deletes it with {each.record.key}"


def note_displaced_links(context: PlanContext, removed: list[Removed]) -> None:
    """Note the displaced links and objects, so that the next pass replaces them, and prepare the links' successors."""
    changes = {location: _link_changes(context.at(location), removed) for location in {*context.cloud_view.views}}
    _note_consumed(context, removed)
    for entry in context.links.values():
        link = entry.kind.link
        if not (link and entry.record and entry.live):
            continue
        if entry.action == "replace" and link.inherits:
            entry.inherited = link.inherits(entry.live)
        elif entry.action in ("", "update", "create"):  # A create may be of one that exists.
            reason = link.displacement(entry.live, changes[entry.location]) if link.displacement and removed else ""
            # The object under a link may have been decided after it.
            if reason := reason or why_in_the_way(context, entry, entry.record):
                context.displaced[entry.key] = reason
