"""Handles values and inline links that stay once the template no longer states them, as Terraform's provider has it."""

from trueup.model.fields import KEEP
from trueup.planner.context import PlanContext
from trueup.planner.entry import Entry, Removed, references
from trueup.planner.holdings import held_by, holdings
from trueup.planner.removals import Removals
from trueup.planner.steps import name_of


def keep_lasting_links(context: PlanContext, removals: Removals) -> None:
    """Move lasting links from `removed` to `staying`, unless an end is deleted or a new link takes their place."""
    lasting = [each for each in removals.removed if _is_lasting(context, each)]
    if not lasting:
        return
    deleted = removals.deleted().keys()
    taken = {
        order_key
        for entry in context.links.values()
        for order_key in holdings(entry.kind, entry.resolved.fields, entry.location)
    }
    for each in lasting:
        record = each.record
        if taken.isdisjoint(held_by(each)) and deleted.isdisjoint(id for _, id in references(each, record.fields)):
            removals.staying.append(each)
            owner = context.entries[record.resource]
            message = f"its {each.kind.noun} stays, although the template no longer states it"
            context.add_diagnostic(owner, message, hint=owner.object.lasting_links[record.kind], severity="note")
    staying = {each.record.create_id for each in removals.staying}
    removals.removed = [each for each in removals.removed if each.record.create_id not in staying]


def _is_lasting(context: PlanContext, removed: Removed) -> bool:
    owner = context.entries.get(removed.record.resource)
    is_leaving = removed.successor or removed.is_released or removed.record.intent == "delete"
    return bool(owner and removed.record.kind in owner.object.lasting_links and not is_leaving)


def report_lasting_fields(context: PlanContext, removals: Removals) -> None:
    """Note each value that stays where its default might be expected, and refuse one that names what is deleted."""
    deleted = removals.deleted()
    for entry in context.entries.values():
        unstated = entry.object.lasting - entry.resolved.fields.keys() if entry.action in ("", "update") else ()
        for name in sorted(name for name in unstated if name in entry.recorded and not _is_default(entry, name)):
            noun, hint = name.replace("_", " "), "State the value that it should have."
            used = [id for _, id in references(entry, {name: entry.recorded[name]}) if id in deleted]
            if used:
                message = f"it keeps its {noun}, and so uses {name_of(context, used[0])}, which this plan deletes"
                context.add_diagnostic(entry, message, hint=hint)
            else:
                message = f"it keeps its {noun} setting, although the template no longer states that"
                context.add_diagnostic(entry, message, hint=hint, severity="note")


def _is_default(entry: Entry, name: str) -> bool:
    field = entry.kind.fields[name]
    default = field.default(entry.live) if callable(field.default) else field.default
    return default is KEEP or field.same(default, entry.recorded[name])
