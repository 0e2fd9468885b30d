"""The use cases `move` and `forget`, which change an object's address or release it. Only marks change in the cloud."""

import re
import time
from collections.abc import Sequence
from itertools import count

from msgspec import structs

from trueup.kinds import KINDS
from trueup.kinds.object_ids import referent
from trueup.model.addresses import is_covered, is_within, lookalikes, moved, parse, part_key, preferring_names
from trueup.model.diagnostics import ArgumentError, TrueupError, did_you_mean
from trueup.model.generated_secrets import secret_loss
from trueup.model.marks import stack_mark
from trueup.model.records import Record, ResourceRecord
from trueup.model.steps import Action
from trueup.planner.inline_objects import entry_trait
from trueup.planner.record_index import move_all, rekeyed, within
from trueup.stacks.approval import Approval, DataLossRefused
from trueup.stacks.duplicates import still_unconfirmed
from trueup.stacks.marked_objects import visibly_marked
from trueup.stacks.moves import log_move
from trueup.stacks.observer import Observer
from trueup.stacks.plans import StackContext, open_stack_without_template
from trueup.stacks.recorded_steps import run_as_recorded, step_on
from trueup.stacks.session import Session, locked
from trueup.stacks.staleness import cached_marked, note_copies

_PART = re.compile(r"[a-z_]+\d*(@(?P<entry>[1-9]\d*))?")


async def write_marks(context: StackContext, records: list[Record], action: Action) -> None:
    """Run the action "mark" or "release" on each recorded object. Raises if any step fails."""
    if errors := await run_as_recorded(context, records, [step_on(record, action) for record in records], Approval()):
        raise TrueupError(*errors)


def _lookalikes(tree: list[ResourceRecord], address: str) -> set[str]:
    return lookalikes(address, {each.address: each.parent for each in tree})


def _inline_part(key: str) -> re.Match[str] | None:
    """Match the part of an inline object's key, such as `root` or `volume@2`. Return None for any other key."""
    return _PART.fullmatch(parse(key).part or "")


def _records_within(records: list[Record], address: str, excluded: set[str]) -> list[Record]:
    """Return the records at or below the address, apart from the `excluded` addresses. Raises if there are none."""
    if found := within(records, address, excluded):
        return found
    raise ArgumentError(f"the stack has nothing at {address}", hint=did_you_mean(address, [r.key for r in records]))


def _move_one(records: list[Record], record: Record, new: str) -> list[Record] | None:
    """Return the records with one object moved, or None if its new key is in use.

    The object moves between a resource and an inline object, or to a numbered entry of a server's list.
    """
    taken = {other.key for other in records if other is not record and not KINDS[other.kind].link}
    resource = new
    traits: tuple[str, ...] = ()
    if part := _inline_part(new):
        resource = parse(new).address
        if part["entry"]:
            free = (key for number in count(1) if (key := part_key(resource, f"{record.kind}{number}")) not in taken)
            is_part = record.resource == resource and record.key != resource
            new, traits = record.key if is_part else next(free), entry_trait(int(part["entry"]))
    after = structs.replace(rekeyed(record, new, resource), traits=traits)
    return None if new in taken else [after if other is record else other for other in records]


async def move(session: Session, name: str, old: str, new: str) -> list[str]:
    """Give a resource, with everything in it, another address. Returns the new keys."""
    with locked(session, name, may_be_served=True) as (store, stack):
        name = stack.name
        records = store.records(stack.id)
        excluded = _lookalikes(resources := store.resources(stack.id), old)
        found = _records_within(records, old, excluded)
        main = next((record for record in found if record.key == old and not record.retired), None)
        if not new.strip() or new == old:
            raise ArgumentError("the new address must differ from the old one, and not be empty")
        if _inline_part(new) and not (main and KINDS[main.kind].inlinable):
            raise ArgumentError(f"only a volume or a port can become a part of a server, and {old} is neither")
        is_single = main and (main.key != main.resource or _inline_part(new))
        after = _move_one(records, main, new) if main and is_single else move_all(records, old, new, excluded)
        if after is None:
            raise ArgumentError(f"the stack has something at {new} already", hint="Move or forget that first.")

        def renamed(address: str) -> str:
            return address if address in excluded else moved(address, old, new)

        tree = [
            structs.replace(
                each,
                address=renamed(each.address),
                parent=renamed(each.parent),
                depends_on=[renamed(other) for other in each.depends_on],
            )
            for each in resources
        ]
        changed = [record for record, before in zip(after, records, strict=True) if record is not before]
        keys = {before.address: each.address for before, each in zip(resources, tree, strict=True)}
        log_move(store, stack, keys | {before.key: each.key for before, each in zip(records, after, strict=True)})
        async with open_stack_without_template(session, store, name) as context:
            stack.updated_at = time.time()
            store.save_stack(stack, None if is_single else tree, records=changed)
            await write_marks(context, [record for record in changed if record.marked_as and record.id], "mark")
        return [record.key for record in changed]


async def _unrecorded_object(context: StackContext, records: list[Record], id: str) -> list[Record]:
    """Return a record for the object with this id, if it has the stack's mark and the state does not have it."""
    if within(records, id, set()) or any(id == record.id for record in records):
        return []
    locations = [*context.clouds.clients]
    return [
        each.to_release()
        for each in await visibly_marked(context.clouds, context.stack.name, locations)
        if each.id == id
    ]


async def forget(session: Session, name: str, address: str, allow_data_loss: Sequence[str] = ()) -> list[str]:
    """Unmark a resource's objects and drop them from the state, with the links to them. Returns their keys.

    `address` may also be that of a duplicate, or the id of an object that has the stack's mark and no record. Raises
    DataLossRefused if a record holds the only copy of a secret, and no glob in `allow_data_loss` covers it.
    """
    with locked(session, name, may_be_served=True) as (store, stack):
        name = stack.name
        excluded = _lookalikes(tree := store.resources(stack.id), address)
        async with open_stack_without_template(session, store, name) as context:
            observer = Observer(context.clouds, stack_mark(name))
            records = await observer.observe(store.records(stack.id), stack.unconfirmed)
            note_copies(stack, cached_marked(observer, name), records)
            stack.unconfirmed = still_unconfirmed(stack, records, observer.cloud_view)
            named = await _unrecorded_object(context, records, address) or _records_within(records, address, excluded)
            found = {record.create_id: record for record in named if not record.is_duplicate or record.key == address}
            ids = {record.object_id for record in found.values()}
            for record in records:
                link = KINDS[record.kind].link
                if link and referent(record, link.bundled_into or link.ends[0]) in ids:
                    found[record.create_id] = record
            losses = {record.key: loss for record in found.values() if (loss := secret_loss(record))}
            globs = preferring_names(allow_data_loss, {record.key for record in records})
            if refused := {key: loss for key, loss in losses.items() if not is_covered(key, globs)}:
                raise DataLossRefused(refused, name)
            store.save_stack(stack)
            store.write(stack.id, [], [record.create_id for record in found.values() if not record.id])
            await write_marks(context, [record for record in found.values() if record.id], "release")
        stack.updated_at = time.time()
        remaining = [each for each in tree if each.address in excluded or not is_within(each.address, address)]
        store.save_stack(stack, remaining)
        return [record.key for record in found.values()]
