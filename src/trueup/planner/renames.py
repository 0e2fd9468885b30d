"""Warns of the resources that seem to have been renamed, and suggests the `move` that keeps them."""

import json
from collections import defaultdict
from collections.abc import Iterator

from trueup.model.addresses import enclosing, parse
from trueup.model.kind import Kind
from trueup.model.records import Record
from trueup.model.remedies import Run
from trueup.model.values import Json
from trueup.planner.context import PlanContext
from trueup.planner.entry import Entry, Removed


def _likeness(kind: Kind, fields: Json) -> str:
    """Return a text that is equal for alike objects. Names and references are left out, as a rename changes them."""
    plain = {name: value for name, value in fields.items() if not kind.fields[name].refers and name != "name"}
    return json.dumps([kind.name, plain], sort_keys=True, default=str)


def _closest(alike: list[Record], entry: Entry) -> Record:
    """Return the record with the entry's name in the cloud, or else with the same end to its address."""
    name, ending = entry.resolved.fields.get("name"), parse(entry.key).segments[-1]
    return min(alike, key=lambda old: (old.fields.get("name") != name, not old.key.endswith(ending)))


def _pairs(context: PlanContext, removed: list[Removed]) -> Iterator[tuple[str, Entry]]:
    """Yield each new entry that looks like a leaving object, after that object's key."""
    leaving = defaultdict(list)
    for each in removed:
        record = each.record
        if each.kind.collection and not each.successor and not record.retired and record.key == record.resource:
            leaving[record.location, _likeness(each.kind, record.fields)].append(record)
    for entry in context.entries.values() if leaving else ():
        if entry.action == "create" and not entry.record and entry.key == entry.resource.address:
            if alike := leaving[entry.location, _likeness(entry.kind, entry.resolved.fields)]:
                alike.remove(old := _closest(alike, entry))
                yield old.key, entry


def suggest_moves(context: PlanContext, removed: list[Removed]) -> None:
    """Warn of each new object that looks like a leaving one. A renamed module, group or count gets one warning."""
    if not (pairs := list(_pairs(context, removed))):
        return
    recorded = context.tree.recorded
    before, now = (
        {outer for each in tree for outer in (each, *enclosing(each))} for tree in (recorded, context.resources)
    )
    moves = defaultdict(list)
    for key, entry in pairs:
        inner = {key.removeprefix(old): old for old in enclosing(key) if old not in now}
        wholes = (
            (inner[rest], new)
            for new in enclosing(entry.key)
            if new not in before and (rest := entry.key.removeprefix(new)) in inner
            if inner[rest] in recorded or rest.startswith("[")
        )
        moves[next(wholes, (key, entry.key))].append((key, entry))
    for (old, new), [(key, entry), *others] in moves.items():
        hint = Run("If it was only renamed, run {} first, and it is kept.", "move", (context.stack.name, old, new))
        message = f"it is just like {key}, which leaves the stack"
        message += f", and so it is with {len(others)} more in {new}" if others else ""
        context.add_diagnostic(entry, message, hint=hint, severity="warning", code="move")
