"""Compares what the cloud shows after a create or an update with what the step asked for."""

import json
from collections.abc import Iterator

from msgspec import structs

from trueup.model.credentials import MASK, masked
from trueup.model.fields import target
from trueup.model.kind import Finding
from trueup.model.records import Record
from trueup.model.values import Json, Value
from trueup.planner.context import PlanContext
from trueup.planner.diff import compare, was_not_taken
from trueup.planner.entry import Entry

_HINT = "The cloud may ignore or rewrite such a value. State it as the cloud shows it, or leave it out."


def _with_exact_members(context: PlanContext, entry: Entry, record: Record) -> Record:
    """Return the record with, in each shared list, the members that were ours alone, as the cloud showed them.

    A member as the template spelt it could also match someone else's, which then would seem not to have been removed.
    """
    before, exact = entry.kind.live_fields(entry.live) if entry.live else {}, {}
    for name, applied in record.fields.items():
        field = entry.kind.fields[name]
        if field.shared and name in entry.changed and isinstance(before.get(name), list):
            theirs = target(field, [], applied, before[name])
            exact[name] = [member for member in before[name] if member not in theirs]
    return structs.replace(record, fields=record.fields | exact)


def _differences(context: PlanContext, entry: Entry, record: Record, live: Json) -> Iterator[tuple[str, Value, Value]]:
    """Yield the name, the shown value and the wanted value of each field that the cloud does not show as wanted.

    For a readable field this is the comparison that the next plan makes, so a verified step has settled.
    """
    fields, comparison = entry.kind.fields, compare(context, entry, record, live)
    for change in comparison.changes:
        # `Field.is_explained` can doubt a flag that is on, from lists that were read before the step.
        if fields[change.field].readable and (shown := entry.kind.live_fields(live)[change.field]) != change.after:
            yield change.field, shown, change.after
    for name, wanted in comparison.wanted.items():
        if was_not_taken(fields[name], wanted, shown := live.get(fields[name].wire or name)):
            yield name, shown, wanted


def _as_text(value: Value) -> str:
    return json.dumps(masked(value), default=lambda secret: MASK)


def unmet(context: PlanContext, entry: Entry, record: Record, asked: frozenset[str]) -> Iterator[Finding]:
    """Report each of the fields that a step `asked` for and that the cloud does not show.

    `record` is the step's open record. Its fields tell which members of a shared field the step had to remove.
    """
    context, live = context.at(record.location), context.body_of(record)
    if live is None:
        yield Finding("the cloud accepted the request, but does not show the result", code="unverified")
        return
    for name, shown, wanted in _differences(context, entry, _with_exact_members(context, entry, record), live):
        field = entry.kind.fields[name]
        if name in asked:
            is_secret = field.secret or name in (*record.secret, *entry.resolved.secret)
            values = "another value" if is_secret else f"{_as_text(shown)} and not {_as_text(wanted)}"
            message = f"the cloud accepted the request, but shows its {name.replace('_', ' ')} as {values}"
            yield Finding(message, name, _HINT, code="unverified")
