"""Decides what leaves the stack: the objects that the template no longer has, and those that are replaced."""

from collections import defaultdict

from msgspec import Struct

from trueup.kinds import KINDS
from trueup.kinds.duplicates import has_failed_empty
from trueup.kinds.object_ids import referent
from trueup.model.addresses import enclosing, is_within, lookalikes
from trueup.model.diagnostics import Diagnostic
from trueup.model.objects import ObjectId, Removal
from trueup.model.records import Record
from trueup.model.values import Json, is_uuid
from trueup.planner.borrowed_links import is_left_in_place
from trueup.planner.contents import lost_contents
from trueup.planner.context import PlanContext
from trueup.planner.duplicates import remove_duplicate
from trueup.planner.entry import Entry, Removed, references


class Removals(Struct):
    """What becomes of each record that no object of the template keeps."""

    removed: list[Removed] = []
    forgotten: list[Record] = []
    """The records whose objects are gone already. They are dropped with no step."""
    deferred: list[Record] = []
    """The records of deferred resources and of locations that cannot be read, which this round leaves alone."""
    staying: list[Removed] = []
    """The links that the template no longer has, and that stay all the same. See `lasting_values`."""

    def deleted(self) -> dict[ObjectId, Removed]:
        """Return the objects that are deleted, without the links."""
        return {each.record.object_id: each for each in self.removed if not each.kind.link and not each.is_released}


def _removed(context: PlanContext, record: Record, live: Json, reason: str, successor: Entry | None) -> Removed:
    kind = KINDS[record.kind]
    has_create_failed = record.intent == "create" and has_failed_empty(
        record, live, context.cloud_view.at(record.location)
    )
    is_empty = has_create_failed or bool(kind.is_deleting and kind.is_deleting(live))
    on_remove = successor.object.on_remove if successor else record.on_remove
    is_retained = on_remove is Removal.RETAIN and not (successor and kind.link)
    is_kept = is_retained or (context.options.keep_data and (kind.irreplaceable or kind.is_data))
    return Removed(
        record=record,
        kind=kind,
        live=live,
        reason=reason,
        successor=successor,
        is_released=is_kept and not is_empty,
        is_empty=is_empty,
    )


def _live_or_pending(context: PlanContext, record: Record) -> Json | None:
    """Return the body of a leaving object, or of a link that an unfinished create may yet make."""
    kind = KINDS[record.kind]
    live = context.body_of(record)
    if live is None and record.intent == "create" and kind.link and kind.link.pending:
        return kind.link.pending(record.fields, context.cloud_view.at(record.location))
    return live


def is_unreadable(context: PlanContext, record: Record) -> bool:
    """Return whether the record's object is in a location that cannot be read, and so may or may not exist."""
    return context.cloud_view.at(record.location).is_cut_off and KINDS[record.kind].is_located


def _is_deferred(context: PlanContext, address: str) -> bool:
    """Return whether a resource is deferred, or is inside a deferred one that has not yielded its members."""
    return address in context.deferred or any(
        context.resources[outer].deferred for outer in enclosing(address) if outer in context.deferred
    )


def _is_released(context: PlanContext, record: Record, released: list[str]) -> bool:
    around = [address for address in released if is_within(record.resource, address)]
    parents = {address: each.parent for address, each in context.tree.recorded.items()} if around else {}
    return any(record.resource not in lookalikes(address, parents) for address in around)


def _why_it_is_made_again(context: PlanContext, record: Record) -> str:
    """Return why a link that is still in the template is removed and made again, or "" if this is no such link."""
    link, entry = KINDS[record.kind].link, context.entries.get(record.key)
    if not (link and entry and entry.is_new and entry.kind.name == record.kind):
        return ""
    changed = [end for end in link.ends if record.fields.get(end) != entry.resolved.fields.get(end)]
    olds = [context.record_index.by_id.get(referent(record, end)) for end in changed]
    news = [context.entry_of(entry.resolved.fields.get(end)) for end in changed]
    if changed and all(old and new and old.key == new.key for old, new in zip(olds, news, strict=True)):
        return ", and ".join(f"{old.key} is replaced" for old in olds if old)
    # An inline link's key is only its place in a list, so another link may have taken it.
    is_declared = changed and record.key == record.resource
    return f"its {' and '.join(changed).replace('_', ' ')} cannot change in place" if is_declared else ""


def _why_it_leaves(context: PlanContext, record: Record) -> str:
    if record.create_id in context.record_index.called_off:
        which = record.id if is_uuid(record.id) else "this one"
        return f"{which} was made for a replacement that is called off, and the original stays"
    if record.retired:
        return "it has been replaced"
    if why := _why_it_is_made_again(context, record):
        return why
    return "it is no longer in the template" if context.resources else "the stack is destroyed"


def _is_kept_member_data(context: PlanContext, removed: Removed, shrinking: dict[str, bool]) -> bool:
    """Return whether this is a declared volume of a member that a group gives up, with no copy asked for."""
    record = removed.record
    is_declared = record.key == record.resource and not record.retired and record.on_remove is Removal.DELETE
    return (
        removed.kind.irreplaceable and is_declared and shrinking.get(context.tree.former_group(record.resource), False)
    )


def removals(context: PlanContext, released: list[str]) -> Removals:
    """Sort out the records that are unmatched or replaced. Objects under a `released` address stay in the cloud."""
    result = Removals()
    shrinking = context.tree.shrinking_groups() if context.options.keep_member_data else {}
    for entry in context.entries.values():
        if entry.action == "replace" and entry.record and entry.live is not None:
            result.removed.append(_removed(context, entry.record, entry.live, entry.reason, entry))
    for record in context.record_index.unmatched.values():
        if is_unreadable(context, record) or (context.deferred and _is_deferred(context, record.resource)):
            result.deferred.append(record)
        elif (live := _live_or_pending(context, record)) is None:
            result.forgotten.append(record)
        elif record.is_duplicate:
            result.removed += filter(None, [remove_duplicate(context.at(record.location), record, live)])
        else:
            result.removed.append(removed := _removed(context, record, live, _why_it_leaves(context, record), None))
            if not removed.is_empty and _is_released(context, record, released):
                removed.is_released = True
            elif not removed.is_empty and shrinking and _is_kept_member_data(context, removed, shrinking):
                removed.is_released, removed.reason = True, "its group is scaled down"
    is_keeping = context.options.keep_data or context.options.keep_contents
    holding = lost_contents(context, result.removed) if is_keeping else {}
    for each in result.removed if holding else ():
        each.is_released |= each.record.object_id in holding
    if context.options.keep_data:
        _release_what_data_stands_on(result.removed)
    _release_what_is_needed(context, result.removed)
    _settle_links(context, result.removed)
    return result


def _referred_to_as(removed: Removed) -> ObjectId:
    """Return what `references` gives for this object. A volume has the name of its type, and not the id."""
    collection = removed.kind.collection
    name = collection.canonical(removed.live) if collection and collection.canonical else None
    return ObjectId(removed.kind.name, name, removed.location) if isinstance(name, str) else removed.record.object_id


def _release_what_data_stands_on(removed: list[Removed]) -> None:
    """Release what the cloud would not delete from under data that stays, such as a share's network and its subnet.

    A field that the cloud does not show, such as a volume's image, only says where the object came from.
    """
    by_id = {_referred_to_as(each): each for each in removed if not each.kind.link}
    staying = [each for each in removed if each.is_released and (each.kind.irreplaceable or each.kind.contents)]
    while staying:
        each = staying.pop()
        for field, id in references(each, each.record.fields):
            if each.kind.fields[field].readable and (base := by_id.pop(id, None)) and not base.is_empty:
                if not base.is_released:
                    base.is_released, base.reason = True, f"{each.record.key} stays, and needs it"
                staying.append(base)


def _release_what_is_needed(context: PlanContext, removed: list[Removed]) -> None:
    """Release the objects that the template needs although they leave the stack. Protection forbids that too."""
    planned = defaultdict(list)
    for entry in context.entries.values() if removed else ():
        planned[entry.kind.name, entry.location].append(entry.resolved.fields)
    for each in removed:
        if each.is_released or each.is_empty or not each.kind.kept_reason:
            continue
        if why := each.kind.kept_reason(
            each.live, planned[each.kind.name, each.location], context.cloud_view.at(each.location)
        ):
            each.is_released, key = True, each.record.key
            if each.successor.object.protected if each.successor else each.record.protected:
                hint = "Apply it without the protection first."
                message = f"it is protected, and this would take {each.kind.noun} {each.record.id} out of the stack"
                context.report(Diagnostic(message, None, hint, address=key, code="protected"))
            else:
                message = f"{each.kind.noun} {each.record.id} leaves the stack and is not deleted, since {why}"
                hint = "Delete it yourself once nothing needs it."
                context.report(Diagnostic(message, None, hint, "warning", key, code="preflight"))


def _settle_links(context: PlanContext, removed: list[Removed]) -> None:
    """Let each link follow its server: the server's delete call removes the link, and a release keeps it."""
    by_id = {each.record.object_id: each for each in removed if not each.kind.link}
    for each in removed:
        link = each.kind.link
        if not link:
            continue
        ends = [referent(each.record, end) for end in link.ends]
        if server := by_id.get(referent(each.record, link.bundled_into)):
            each.bundled_into = None if server.is_released else server
            each.is_released = server.is_released and (
                each.is_released or each.record.resource == server.record.resource
            )
            if server.successor:
                each.reason = f"{server.record.key} is replaced"
        elif each.is_released and (
            each.record.key != each.record.resource and each.record.resource in context.resources
        ):
            each.is_released = False  # A retained resource's inline link was taken out, and the resource stays.
        if not each.bundled_into and not each.successor and is_left_in_place(context, each.record):
            each.is_released, each.reason = True, f"{each.reason}, and it was there before this stack declared it"
        if any(end in by_id and not by_id[end].is_released for end in ends):
            each.is_released = False
