"""Decides what becomes of a server's inline disks and ports when the server is replaced.

They are decided before their server, and by default they pass to its successor. This module holds the exceptions.
"""

from trueup.kinds import KINDS, adoption
from trueup.model.values import id_of
from trueup.planner.actions import can_be_updated, decide
from trueup.planner.context import PlanContext
from trueup.planner.entry import Entry
from trueup.planner.references import resolve
from trueup.planner.steps import name_of


def decide_handover(context: PlanContext, server: Entry) -> None:
    """Revise the entries of a server's inline objects. Call it before the server's links are decided."""
    if not server.is_new:
        _take_back_parts(context, server)
    elif server.action == "replace" and not server.delete_first:
        _run_beside_predecessor(context, server)
    else:
        server.overlaps = server.object.create_first and bool(
            context.record_index.predecessors(server.key, server.kind.name)
        )
    if server.action == "replace":
        _renew_parts_deleted_with(context, server)


def _parts(context: PlanContext, server: Entry) -> list[Entry]:
    entries = (context.entries.get(object.key) for object in server.resource.objects)
    return [entry for entry in entries if entry and entry is not server]


def _renew(context: PlanContext, part: Entry, reason: str) -> None:
    assert part.record
    part.action, part.reason = "replace", reason
    part.id, part.wanted, part.recorded = id_of(part.key), part.resolved.fields, part.resolved.fields
    context.by_id.pop(part.record.object_id, None)


def _renew_parts_deleted_with(context: PlanContext, server: Entry) -> None:
    """Replace the inline objects that the cloud made itself, and will delete with the old server."""
    for part in _parts(context, server):
        if not (part.record and part.live and server.record) or part.is_new:
            continue
        if part.record.private.get(adoption.DIES_WITH) == server.record.id:
            inherited, warning = adoption.PARTS[part.kind.name].inherited_fields(
                part.resolved.fields, part.live, context.cloud_view
            )
            part.inherited, part.delete_first = inherited or part.inherited, True
            if warning:
                context.add_diagnostic(part, warning, severity="warning")
            _renew(context, part, f"the cloud deletes it with {server.key}")


def _needed_from_predecessor(context: PlanContext, server: Entry) -> list[str]:
    """Return the ids of the volumes and ports that the successor boots with, and that the old server holds."""
    assert server.record
    needed = []
    for object in server.resource.objects:
        kind = KINDS[object.kind]
        if kind.link and kind.link.holder and kind.holds:
            link = Entry(object=object, kind=kind, resource=server.resource)
            fields = resolve(context, link, context.record_index.pins[link.location]).fields
            if kind.link.holder(fields, context.cloud_view) == server.record.id:
                needed += [str(order_key[-1]) for order_key in kind.holds(fields)]
    return needed


def _can_be_doubled(context: PlanContext, server: Entry, part: Entry | None) -> bool:
    """Return whether a second object can stand in for this one, with no data or address lost."""
    if not (part and part.live and part.resource is server.resource) or part.kind.data:
        return False
    kind = part.kind
    is_public = kind.released_addresses and kind.released_addresses(part.live, None, context.cloud_view)
    return not is_public and not (kind.holds and list(kind.holds(part.resolved.fields)))


def _run_beside_predecessor(context: PlanContext, server: Entry) -> None:
    """Give a successor its own ports, so that it can run first. If it needs more, the old server goes first."""
    needed = {id: context.entry_of(id) for id in _needed_from_predecessor(context, server)}
    server.waits_for = [
        name_of(context, id) for id, part in needed.items() if not _can_be_doubled(context, server, part)
    ]
    server.delete_first = bool(server.waits_for)
    for part in [server, *needed.values()] if not server.waits_for else ():
        assert part
        part.overlaps = True
        if part is not server:
            _renew(context, part, f"the successor of {server.key} runs before the old server stops")


def _take_back_parts(context: PlanContext, server: Entry) -> None:
    """Let a server that is not replaced after all keep its inline objects, and drop those of its successor."""
    for part in _parts(context, server):
        users = part.kind.users if part.key not in context.options.replaced else None
        for old in context.record_index.predecessors(part.key, part.kind.name) if users else ():
            live = context.body_of(old)
            if users and live and server.id in list(users(live)) and can_be_updated(context, part, old):
                context.by_id.pop((part.record or old).object_id, None)
                context.add(
                    decide(context, part.resource, part.object, context.record_index.reinstate(old, part.record))
                )
                break
