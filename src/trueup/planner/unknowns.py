"""Finds replacements that rest on a value which the plan does not know, and which may turn out unchanged.

Such a replacement is tentative. It is planned and approved like any other, but its steps wait behind a barrier at which
`ApplyEvaluator.check` looks at the real value.
"""

from trueup.model.steps import FieldChange
from trueup.model.values import Unknown, Value, is_known, leaves
from trueup.planner.context import PlanContext
from trueup.planner.entry import Entry, Removed


def may_be_unchanged(value: Value) -> bool:
    """Return whether a value is unknown, other than by holding the id of a new object, which is sure to differ."""
    unknowns = [leaf for leaf in leaves(value) if isinstance(leaf, Unknown)]
    return bool(unknowns) and not any(unknown.id_of for unknown in unknowns)


def _may_change_nothing(entry: Entry) -> bool:
    is_vague_update = entry.action == "update" and all(may_be_unchanged(each.after) for each in entry.changes)
    return not entry.has_step or entry.is_tentative or is_vague_update


def is_tentative(context: PlanContext, entry: Entry, forcing: list[FieldChange]) -> bool:
    """Return whether every change that forces this replacement, and every trigger of it, may come to nothing."""
    if not (forcing or entry.object.triggered_by):
        return False
    resources = (context.resources[address] for address in entry.object.triggered_by)
    triggers = (context.entries[object.key] for resource in resources for object in resource.objects)
    return all(may_be_unchanged(change.after) for change in forcing) and all(map(_may_change_nothing, triggers))


def lookalike_links(context: PlanContext, entry: Entry, removed: list[Removed]) -> list[Removed]:
    """Return the leaving links that this new link may turn out to be, once its ends are known."""
    is_settled = entry.key in context.options.settled or entry.key in context.options.unchanged
    if not entry.kind.link or entry.action != "create" or is_settled:
        return []
    ends = {end: entry.resolved.fields.get(end) for end in entry.kind.link.ends}
    if not may_be_unchanged(ends):
        return []
    known = {end: value for end, value in ends.items() if is_known(value)}
    return [
        each
        for each in removed
        if each.kind is entry.kind and each.location == entry.location
        if all(each.record.fields.get(end) == value for end, value in known.items())
    ]
