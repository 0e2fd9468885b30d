"""The search for a stack's objects by their ownership marks alone, for when the state is lost or out of date."""

import asyncio
from collections.abc import Iterable

from msgspec import Struct

from trueup.kinds import BASIC_KINDS, KINDS
from trueup.kinds.adoption import marked_filter, marks_on
from trueup.model.cloud import Cloud, CloudError
from trueup.model.diagnostics import TrueupError
from trueup.model.kind import Kind
from trueup.model.marks import stack_mark
from trueup.model.objects import ObjectId, Removal
from trueup.model.records import Record
from trueup.model.remedies import Repeat, Run
from trueup.model.values import Json


class MarkedObject(Struct):
    """An object in the cloud that has the stack's mark."""

    kind: Kind
    body: Json
    mark: str

    def __str__(self) -> str:
        return f"{self.kind.noun} {self.id}"

    @property
    def id(self) -> str:
        return str(self.body["id"])

    @property
    def object_id(self) -> ObjectId:
        return ObjectId(self.kind.name, self.id)

    @property
    def mark_prefix(self) -> str:
        """The mark without its create id. It identifies the stack and the object's key."""
        return self.mark.removesuffix(self.create_id)

    @property
    def create_id(self) -> str:
        return self.mark.rpartition(":")[2]

    def to_release(self) -> Record:
        """Return a record for the step that removes the mark. If that step is cut short, the next run finishes it."""
        create_id, id = f"{self.create_id}-{self.id}", self.id
        return Record(
            create_id=create_id, key=id, resource=id, kind=self.kind.name, id=id, retired=True, on_remove=Removal.RETAIN
        )


def marked_among(kind: Kind, bodies: Iterable[Json], stack: str) -> list[MarkedObject]:
    """Return the objects among `bodies` that have the stack's mark, and are not being deleted."""
    prefix = f"{stack_mark(stack)}:"
    staying = (body for body in bodies if not (kind.is_deleting and kind.is_deleting(body)))
    return [MarkedObject(kind, body, m) for body in staying for m in marks_on(kind, body)[:1] if m.startswith(prefix)]


def kinds_to_search(used: set[str]) -> set[str]:
    """Return the kinds that a stack which uses these may have: the basic ones, and all of each further service."""

    def service(kind: Kind) -> str:
        return kind.collection.service if kind.collection else ""

    further = {service(KINDS[name]) for name in used} - set(map(service, BASIC_KINDS.values()))
    return {*BASIC_KINDS, *used, *(name for name, kind in KINDS.items() if service(kind) in further)}


async def find_marked(cloud: Cloud, stack: str, kinds: Iterable[str] = KINDS) -> list[MarkedObject]:
    """Return the objects of these kinds that have the stack's mark. It makes one list call for each kind."""

    async def of_kind(kind: Kind) -> list[MarkedObject]:
        if (
            not (kind.set_mark and kind.collection and cloud.offers(kind.collection.service))
            or kind.collection.view_path
        ):
            return []
        query = marked_filter(kind, stack_mark(stack), cloud.project_id)
        try:
            return marked_among(kind, await cloud.find(kind.collection, query), stack)
        except CloudError as error:
            is_lacking = kind.collection.is_optional and error.status == 404
            if error.is_refusal and (is_lacking or (kind.name not in BASIC_KINDS and error.status in (401, 403))):
                return []
            raise

    return [each for found in await asyncio.gather(*(of_kind(KINDS[name]) for name in kinds)) for each in found]


async def visibly_marked(cloud: Cloud, stack: str, kinds: Iterable[str] = KINDS) -> list[MarkedObject]:
    """Return the same as `find_marked`, but skip each kind that the cloud refuses to list."""

    async def of_kind(kind: str) -> list[MarkedObject]:
        try:
            return await find_marked(cloud, stack, [kind])
        except CloudError as error:
            if not error.is_refusal:
                raise
            return []

    return [each for found in await asyncio.gather(*map(of_kind, kinds)) for each in found]


def summary_of(found: list[MarkedObject]) -> str:
    return f"{found[0]} and {len(found) - 1} more" if found[1:] else str(found[0])


def refuse_lost_state(stack: str, found: list[MarkedObject], state: str) -> None:
    """Raise if marked objects were `found` for a stack that the state lacks. `state` names the state in the error."""
    if found:
        raise TrueupError(
            f"{state} has no stack {stack}, but the cloud holds objects with its mark: {summary_of(found)}",
            hint=(
                Repeat("Point {} at its state.", "state"),
                Run("If the state is lost, {} rebuilds it.", "recover", (stack,)),
                "For a second stack, choose another name.",
            ),
            code="state-lost",
        )
