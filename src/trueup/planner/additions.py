"""What others have attached to the stack's objects: the plan reports it, and --repair removes the added links."""

import re
from collections.abc import Container

from trueup.kinds import KINDS
from trueup.model.addresses import part_key
from trueup.model.diagnostics import Diagnostic
from trueup.model.kind import OrderKey
from trueup.model.marks import create_id_for
from trueup.model.records import Record
from trueup.model.remedies import repairing
from trueup.model.steps import Drift
from trueup.planner.context import PlanContext
from trueup.planner.entry import Entry, Removed
from trueup.planner.removals import Removals
from trueup.planner.steps import name_of

_NOT_CARRIED_OVER = "The successor will not have it. A port that Nova made itself is deleted with the old server."
_CUT_OFF = "A port that Nova made itself is deleted with the server. Other ports and volumes are only detached."
_NOT_REPAIRED = "A repair leaves it, since another stack or service has it or may have it."
_UUID = re.compile(r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}")


def _own_signs(context: PlanContext, leaving: Removals) -> set[OrderKey]:
    links = [(e.kind, e.resolved.fields, e.live) for e in context.entries.values()]
    links += [(each.kind, each.record.fields, each.live) for each in (*leaving.removed, *leaving.staying)]
    return {
        sign
        for kind, fields, live in links
        if kind.link and kind.link.signs and live
        for sign in kind.link.signs(fields, live)
    }


def _removal(entry: Entry, sign: OrderKey, reason: str, foreign_links: Container[OrderKey]) -> Removed | None:
    """Return the removal of a link that someone added to the entry's object, or None if it has to stay."""
    assert entry.live
    if not entry.kind.added_link or not (found := entry.kind.added_link(entry.live, sign)):
        return None
    name, fields, live = found
    key, address = part_key(entry.resource.address, f"added-{live['id'][:8]}"), entry.resource.address
    record = Record(
        create_id=create_id_for(live["id"]),
        key=key,
        resource=address,
        kind=name,
        id=live["id"],
        fields=fields,
        location=entry.location,
    )
    if KINDS[name].identity(fields, entry.location) in foreign_links:
        return None
    return Removed(record=record, kind=KINDS[name], live=live, reason=reason, is_unmanaged=True)


def settle_additions(context: PlanContext, leaving: Removals, foreign_links: Container[OrderKey]) -> None:
    """Report each addition as drift, and warn of it if its object is deleted. Add to `leaving` what --repair removes.

    `foreign_links` has the identities of the links that other stacks have recorded.
    """
    if context.deferred:
        return
    ours = _own_signs(context, leaving)
    for old in leaving.removed:
        is_deleted = not (old.is_released or old.is_empty or old.successor or old.record.is_duplicate)
        if old.kind.additions and is_deleted and old.record.intent != "create":
            for sign, what in old.kind.additions(old.live, old.record):
                if sign not in ours:
                    message = f"someone added {what}, and this plan deletes the {old.kind.noun}"
                    context.report(Diagnostic(message, None, _CUT_OFF, "warning", old.record.key, code="ownership"))
    for entry in context.entries.values():
        if not (entry.kind.additions and entry.live and entry.record and entry.record.intent != "create"):
            continue
        for sign, what in entry.kind.additions(entry.live, entry.record):
            if sign in ours:
                continue
            message = "someone added " + _UUID.sub(lambda id: name_of(context, id[0]), what)
            drift, removal = (
                Drift(key=entry.key, kind=entry.kind.name, message=message),
                _removal(entry, sign, message, foreign_links),
            )
            if entry.is_new:
                drift.hint = _NOT_CARRIED_OVER
            elif removal and entry.is_forced:
                drift.repaired = True
                leaving.removed.append(removal)
            elif removal or entry.is_forced:
                drift.hint = repairing("{} removes it.", entry.key) if removal else _NOT_REPAIRED
            context.drift.append(drift)
