"""Removing what a create makes when it arrives late, after another process has sent it again or given it up.

The engine removes such a twin on the stack's next run. A service need not wait for one, and a deleted stack has none.
"""

import asyncio
import logging
import time
from contextlib import closing
from typing import ClassVar

from msgspec import structs

from trueup.kinds import KINDS
from trueup.model.documents import Document
from trueup.model.marks import stack_mark
from trueup.model.records import Record
from trueup.planner import Options
from trueup.service.records import Served
from trueup.stacks import Approval, Session
from trueup.stacks.applying import run_rounds
from trueup.stacks.planning import Subject, plan_round, subject
from trueup.state import Store

log = logging.getLogger("trueup.service")
WATCH_SECONDS = 600.0
"""From the last time that a create was sent. Then the trust ends, and Keystone turns down whatever is later still."""
LOOK_SECONDS = 3.0


class Doubts(Document, kw_only=True):
    """The creates of which a copy may still be on its way. It has the stack's id, and outlasts its records."""

    family: ClassVar[str] = "doubts"
    records: dict[str, Record]


def _is_doubtful(record: Record) -> bool:
    """Only a mark holds the token. What is found by its name might be somebody else's."""
    kind = KINDS[record.kind]
    is_recent = time.time() < record.intended_at + WATCH_SECONDS
    return bool(kind.find and kind.set_mark) and is_recent and not record.is_twin and (record.resent or not record.id)


def is_watched(store: Store, stack: Served) -> bool:
    stored = store.documents.get(Doubts, stack.id)
    return bool(stored and any(map(_is_doubtful, stored.records.values())))


def doubts(store: Store, stack: Served) -> list[Record]:
    """Brought up to date, so only for the holder of the stack."""
    stored = store.documents.get(Doubts, stack.id)
    known = stored.records if stored else {}
    latest = known | {record.token: record for record in store.records(stack.id)}
    current = {token: record for token, record in latest.items() if _is_doubtful(record)}
    if current and current != known:
        store.documents.put(Doubts(id=stack.id, project=stack.project, parent=stack.id, records=current))
    elif stored and not current:
        store.documents.drop(stored)
    return list(current.values())


async def _find(it: Subject, record: Record) -> list[Record]:
    find = KINDS[record.kind].find
    assert find
    twin = structs.replace(record, retired=True, is_twin=True, resent=False, intent="", protected=False, riders=[])
    return [
        structs.replace(twin, token=f"{record.token}-{body['id']}", id=body["id"])
        for body in await find(it.cloud, record, record.mark(stack_mark(it.stack.name)))
        if body["id"] != record.id
    ]


async def remove(session: Session, store: Store, stack: Served, doubtful: list[Record]) -> None:
    """Safe beside the holder's own run. The twins are destroyed as a stack of their own, which spares any in use."""

    def ids() -> dict[str, str]:
        return {record.token: record.id for record in store.records(stack.id)}

    before = ids()
    with closing(store.scratch()) as scratch:
        async with subject(session, scratch, stack.name, None, id=stack.id) as it:
            found = await asyncio.gather(*(_find(it, record) for record in doubtful))
            after = ids()
            twins = [
                twin
                for record, each in zip(doubtful, found, strict=True)
                # While a create has no id, what is found may yet become its object.
                if before.get(record.token) == after.get(record.token) != ""
                for twin in each
                if twin.id not in after.values()
            ]
            if not twins:
                return
            scratch.save_stack(it.stack, records=twins)
            outcome = await run_rounds(it, await plan_round(it, Options()), Options(), Approval())
    for step in outcome.done:
        log.warning("twin removed", extra={"stack": stack.id, "kind": step.kind, "id": step.physical_id})
    for error in outcome.errors:
        log.warning("twin not removed", extra={"stack": stack.id, "error": error.message})
