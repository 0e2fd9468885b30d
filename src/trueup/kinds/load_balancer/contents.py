"""What a delete would take along: the children of a balancer, a listener, a pool or a policy, at any depth."""

import asyncio
from collections.abc import Iterator

from trueup.kinds.load_balancer.collections import BALANCERS, children_of
from trueup.model.cloud import Collection
from trueup.model.cloud_view import CloudView
from trueup.model.kind import Job, StepError
from trueup.model.marks import is_mark_tag
from trueup.model.objects import ObjectId
from trueup.model.values import Json


def _descendants(collection: Collection, live: Json, cloud_view: CloudView) -> Iterator[tuple[Collection, Json]]:
    for children, id in children_of(collection, live):
        if body := cloud_view.get(children, id):
            yield children, body
            yield from _descendants(children, body, cloud_view)


def _label(collection: Collection, body: Json) -> str:
    return f"{collection.name.replace('_', ' ')} {body.get('address') or body.get('name') or body['id']}"


def contents(collection: Collection, live: Json, cloud_view: CloudView) -> dict[ObjectId, str]:
    found = _descendants(collection, live, cloud_view)
    return {ObjectId(children.name, body["id"]): _label(children, body) for children, body in found}


def _is_of_same_stack(parent: Json, child: Json) -> bool:
    return not {*filter(is_mark_tag, parent["tags"])}.isdisjoint(child["tags"])


def has_others_children(live: Json, cloud_view: CloudView) -> bool:
    """Return whether a duplicate balancer has more children than those that its create request held."""
    return not all(_is_of_same_stack(live, body) for _, body in _descendants(BALANCERS, live, cloud_view))


async def check_children(job: Job, collection: Collection, live: Json) -> None:
    """Raise if a delete would take along a child that someone has added since the plan, and the user has not agreed."""
    level = [] if job.may_lose_data else children_of(collection, live)
    while level:
        bodies = await asyncio.gather(*(job.fresh(*node) for node in level))
        found = [(children, body) for (children, _), body in zip(level, bodies, strict=True) if body]
        for children, body in found:
            if not job.is_deleted(body["id"]) and not (job.record.is_duplicate and _is_of_same_stack(live, body)):
                message = f"it now has {_label(children, body)}, which is not the stack's to delete"
                raise StepError(message, hint="Nothing was done to it. The next plan asks for consent.")
        level = [node for each in found for node in children_of(*each)]
