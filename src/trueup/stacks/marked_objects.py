"""The search for a stack's objects by their ownership marks alone, for when the state is lost or out of date."""

import asyncio
from collections.abc import Iterable
from functools import partial

from msgspec import Struct

from trueup.kinds import BASIC_KINDS, KINDS
from trueup.kinds.adoption import marked_filter, marks_on
from trueup.model.cloud import CloudError
from trueup.model.diagnostics import Diagnostic, TrueupError
from trueup.model.kind import Kind
from trueup.model.locations import Location
from trueup.model.marks import stack_mark
from trueup.model.objects import Removal
from trueup.model.records import Record
from trueup.model.remedies import Repeat, Run
from trueup.model.values import Json
from trueup.stacks.clouds import Clouds


class MarkedObject(Struct):
    """An object in the cloud that has the stack's mark."""

    kind: Kind
    body: Json
    mark: str
    location: Location | None

    def __str__(self) -> str:
        return f"{self.kind.noun} {self.id}"

    @property
    def id(self) -> str:
        return str(self.body["id"])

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
            create_id=create_id,
            key=id,
            resource=id,
            kind=self.kind.name,
            id=id,
            location=self.location,
            retired=True,
            on_remove=Removal.RETAIN,
        )


def marked_among(kind: Kind, bodies: Iterable[Json], stack: str, location: Location | None) -> list[MarkedObject]:
    """Return the objects among `bodies` that have the stack's mark, and are not being deleted."""
    prefix = f"{stack_mark(stack)}:"
    staying = (body for body in bodies if not (kind.is_deleting and kind.is_deleting(body)))
    return [
        MarkedObject(kind, body, m, location)
        for body in staying
        for m in marks_on(kind, body)[:1]
        if m.startswith(prefix)
    ]


def kinds_to_search(used: set[str]) -> set[str]:
    """Return the kinds that a stack which uses these may have: the basic ones, and all of each further service."""

    def service(kind: Kind) -> str:
        return kind.collection.service if kind.collection else ""

    further = {service(KINDS[name]) for name in used} - set(map(service, BASIC_KINDS.values()))
    return {*BASIC_KINDS, *used, *(name for name, kind in KINDS.items() if service(kind) in further)}


def distinct(found: Iterable[MarkedObject]) -> list[MarkedObject]:
    """Return each object once. A service that several regions share shows its objects in all of them."""
    return list({(each.id, each.mark): each for each in found}.values())


async def find_marked(
    clouds: Clouds,
    stack: str,
    locations: Iterable[Location | None],
    kinds: Iterable[str] = KINDS,
    *,
    may_skip: bool = False,
) -> list[MarkedObject]:
    """Return the objects of these kinds that have the stack's mark. It makes one list call for each kind and location.

    With `may_skip`, a kind that the cloud refuses to list is skipped.
    """

    async def of_kind(kind: Kind, location: Location | None) -> list[MarkedObject]:
        cloud = await clouds.reach(location)
        if (
            not (kind.set_mark and kind.collection and cloud.offers(kind.collection.service))
            or kind.collection.view_path
        ):
            return []
        query = marked_filter(kind, stack_mark(stack), cloud.project_id)
        try:
            return marked_among(kind, await cloud.find(kind.collection, query), stack, location)
        except CloudError as error:
            is_lacking = kind.collection.is_optional and error.status == 404
            is_reserved = kind.name not in BASIC_KINDS and error.status in (401, 403)
            if error.is_refusal and (may_skip or is_lacking or is_reserved):
                return []
            raise

    searches = (of_kind(KINDS[name], location) for location in dict.fromkeys(locations) for name in kinds)
    return distinct(each for found in await asyncio.gather(*searches) for each in found)


visibly_marked = partial(find_marked, may_skip=True)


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


def unmatched_warning(marked: MarkedObject, is_overridden: bool) -> Diagnostic:
    """Return the warning for an object that has the stack's mark and is not adopted.

    `is_overridden` says that the user stated what to adopt at the object's key.
    """
    if is_overridden:
        message = f"{marked} is not taken, so it loses the stack's mark and stays as it is"
        return Diagnostic(message, severity="warning", code="adoption")
    hint = (
        "It may be in use: check that the template and values are those that were last applied.",
        Repeat("If it was renamed in the template, add {}.", "take", (f"ADDRESS={marked.id}",)),
    )
    message = f"{marked} has the stack's mark, and no place in the template"
    return Diagnostic(message, None, hint, "warning", code="adoption")
