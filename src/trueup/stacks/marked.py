"""Finding a stack's objects by their marks alone, for when its state is not at hand."""

import asyncio
from collections.abc import Iterable

from trueup.kinds import KINDS
from trueup.kinds.takeover import mark_on, marked_filter
from trueup.model.cloud import Cloud, CloudError
from trueup.model.diagnostics import TrueupError
from trueup.model.kind import Kind
from trueup.model.marks import stack_mark
from trueup.model.steps import Plan

Marked = tuple[Kind, str, str]
"""An object's kind, id and mark."""


async def find_marked(cloud: Cloud, stack: str, kinds: Iterable[str] = KINDS) -> list[Marked]:
    """One list call for each kind."""
    own = stack_mark(stack)

    async def of(kind: Kind) -> list[Marked]:
        if not (kind.set_mark and kind.collection and cloud.offers(kind.collection.service)):
            return []
        bodies = await cloud.find(kind.collection, marked_filter(kind, own, cloud.project_id))
        staying = (body for body in bodies if not (kind.is_dying and kind.is_dying(body)))
        return [(kind, body["id"], mark) for body in staying if (mark := mark_on(kind, body)).startswith(own)]

    return [each for found in await asyncio.gather(*(of(KINDS[name]) for name in kinds)) for each in found]


async def visibly_marked(cloud: Cloud, stack: str, kinds: Iterable[str] = KINDS) -> list[Marked]:
    """A list that the cloud refuses hides only its own kind."""

    async def of(kind: str) -> list[Marked]:
        try:
            return await find_marked(cloud, stack, [kind])
        except CloudError as error:
            if not error.is_refusal:
                raise
            return []

    return [each for found in await asyncio.gather(*map(of, kinds)) for each in found]


async def refuse_duplicates(cloud: Cloud, plan: Plan, state: str) -> None:
    """For a stack that the state does not have. Only the kinds that the plan would make are looked at."""
    kinds = KINDS if plan.deferred else {step.kind for step in plan.work if step.action == "create"}
    refuse_lost_state(plan.stack, await visibly_marked(cloud, plan.stack, sorted(kinds)), state)


def refuse_lost_state(stack: str, found: list[Marked], state: str) -> None:
    if found:
        kind, id, _ = found[0]
        more = f" and {len(found) - 1} more" if found[1:] else ""
        raise TrueupError(
            f"{state} has no stack {stack}, but the cloud holds objects with its mark: {kind.noun} {id}{more}",
            hint=f"Point --state at its state. If that is lost, `trueup recover {stack} PATH` rebuilds it. "
            "For a second stack, choose another name.",
        )
