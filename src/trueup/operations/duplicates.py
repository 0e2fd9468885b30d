"""Removal of the duplicates that a create makes when it arrives late, after another process has resent or abandoned it.

The engine removes such a duplicate on the stack's next run. The service does so sooner, and a deleted stack has no next
run.
"""

import logging
import time
from contextlib import closing
from typing import ClassVar

from trueup.kinds import KINDS
from trueup.model.documents import Document
from trueup.model.records import Record
from trueup.operations.records import ApiStack
from trueup.planner import Options
from trueup.stacks import Approval, Session
from trueup.stacks.duplicates import WINDOW_SECONDS, duplicates_of, is_unconfirmed
from trueup.stacks.plans import open_stack, plan_round
from trueup.stacks.rounds import run_rounds
from trueup.state import Store

log = logging.getLogger("trueup.service")
WATCH_SECONDS = WINDOW_SECONDS
"""How long to watch after a create was last sent. Then the trust ends, and Keystone refuses any later copy."""
LOOK_SECONDS = 3.0
"""The interval between searches for duplicates."""


class UnconfirmedCreates(Document, kw_only=True):
    """A stack's creates that may still make a duplicate. Its `id` is the stack's id, and it outlasts the records."""

    family: ClassVar[str] = "doubts"
    records: dict[str, Record]
    """The record of each create, by create id."""


def _may_have_duplicates(record: Record) -> bool:
    """Return whether the record's create is recent and unconfirmed, and its kind has an ownership mark.

    Only a mark holds the create id. An object that is found by its name might belong to someone else.
    """
    is_recent = time.time() < record.intended_at + WATCH_SECONDS
    return bool(KINDS[record.kind].set_mark) and is_recent and is_unconfirmed(record)


def is_watched(store: Store, stack: ApiStack) -> bool:
    """Return whether one of the stack's unconfirmed creates may still make a duplicate."""
    stored = store.documents.get(UnconfirmedCreates, stack.id)
    return bool(stored and any(map(_may_have_duplicates, stored.records.values())))


def refresh_unconfirmed(store: Store, stack: ApiStack) -> list[Record]:
    """Update the stack's `UnconfirmedCreates`, and return its records. The caller must hold the stack's lock."""
    stored = store.documents.get(UnconfirmedCreates, stack.id)
    known = stored.records if stored else {}
    latest = known | {record.create_id: record for record in store.records(stack.id)}
    current = {create_id: record for create_id, record in latest.items() if _may_have_duplicates(record)}
    if current and current != known:
        store.documents.put(UnconfirmedCreates(id=stack.id, project=stack.project, parent=stack.id, records=current))
    elif stored and not current:
        store.documents.drop(stored)
    return list(current.values())


async def remove(session: Session, store: Store, stack: ApiStack, unconfirmed: list[Record]) -> None:
    """Find the duplicates that these creates have made, and destroy them as a scratch stack of their own.

    This is safe during the lock holder's run. A duplicate that may have been used is left for the stack's next plan.
    """

    def ids() -> dict[str, str]:
        return {record.create_id: record.id for record in store.records(stack.id)}

    before = ids()
    with closing(store.scratch()) as scratch:
        async with open_stack(session, scratch, stack.name, None, id=stack.id) as context:
            context.stack.destinations = stored.destinations if (stored := store.stack(stack.name)) else []
            found = await duplicates_of(context.clouds, stack.name, unconfirmed)
            after = ids()
            duplicates = [
                duplicate
                for record, each in zip(unconfirmed, found, strict=True)
                # While a record has no id, an object that is found may yet become its own.
                if before.get(record.create_id) == after.get(record.create_id) != ""
                for duplicate in each
                if duplicate.id not in after.values()
            ]
            if not duplicates:
                return
            scratch.save_stack(context.stack, records=duplicates)
            context.is_partial = True
            round = await plan_round(context, Options())
            if spared := [each.record.create_id for each in round.result.removed if not each.is_empty]:
                scratch.write(stack.id, [], spared)
                round = await plan_round(context, Options())
            outcome = await run_rounds(context, round, Options(), Approval())
    for step in outcome.done:
        log.warning("duplicate removed", extra={"stack": stack.id, "kind": step.kind, "id": step.physical_id})
    for error in outcome.errors:
        log.warning("duplicate not removed", extra={"stack": stack.id, "error": error.message})
