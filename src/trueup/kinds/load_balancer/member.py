"""The `lb_member` kind. Members of one pool that wait for their turns together are added or changed in one call."""

from collections.abc import Iterator

from msgspec import structs

from trueup.kinds.common import flag, reference
from trueup.kinds.load_balancer.collections import MEMBERS
from trueup.kinds.load_balancer.common import NAMED, await_change, octavia_kind, request_for
from trueup.kinds.load_balancer.turns import Queue, is_busy, queue_of
from trueup.kinds.network.ip_addresses import canonical_address, same_address
from trueup.kinds.rest import on_wire, rest_kind
from trueup.model.cloud import CloudError
from trueup.model.field_types import IP_ADDRESS, integer
from trueup.model.fields import Field
from trueup.model.kind import Job, Kind, OrderKey
from trueup.model.objects import Change
from trueup.model.values import Json, Value

PORT_NUMBER = integer(1, 65535)
_FIELDS = {
    "pool": reference("lb_pool", Change.REPLACE, required=True, wire="pool_id"),
    "address": Field(
        Change.REPLACE, type=IP_ADDRESS, required=True, same=same_address, fault=lambda text: "" if text else "is empty"
    ),
    "protocol_port": Field(Change.REPLACE, type=PORT_NUMBER, required=True),
    "subnet": reference("subnet", Change.REPLACE),
    "weight": Field(default=1, type=integer(0, 256)),
    "backup": flag(False),
    "monitor_address": Field(default=None, type=IP_ADDRESS, same=same_address),
    "monitor_port": Field(default=None, type=PORT_NUMBER),
    **NAMED,
}
_ALONE = rest_kind(MEMBERS, _FIELDS, marked_in="tags")
"""It has the calls that create and update a single member."""


def _place(member: Json) -> tuple[Value, Value]:
    """Return what Octavia tells a pool's members apart by, given a member's fields or its body."""
    address = member["address"]
    return canonical_address(address) if isinstance(address, str) else address, member["protocol_port"]


def _holds(fields: Json) -> Iterator[OrderKey]:
    yield ("address and port", fields["pool"], *_place(fields))


def _entry(job: Job, live: Json | None) -> Json | None:
    """Return the job's member as a batch request has it, or None if it needs a call of its own.

    `live` is the member in its place, which the request would overwrite whoever made it.
    """
    if not job.id and not live:
        body = request_for(MEMBER, job.fields, job.mark)
    elif live and live["id"] == job.id and "tags" not in job.changed:
        values = MEMBER.live_fields(live) | {name: job.fields[name] for name in job.changed}
        body = on_wire(MEMBER, values) | {"tags": live["tags"]}
    else:
        return None
    return {key: value for key, value in body.items() if key != "pool_id" and value is not None}


async def _listed(queue: Queue, job: Job) -> dict[tuple[Value, Value], Json]:
    """Return the pool's members by their places, and end the creates that are waiting for a member which is there."""
    pool = job.fields["pool"]
    members = {_place(body): job.cache(MEMBERS, body) for body in await job.cloud.find(MEMBERS, {"pool_id": pool})}
    for other in queue.waiting:
        if other.fields["pool"] == pool and not other.id and (live := members.get(_place(other.fields))):
            queue.outcomes |= {other: live["id"]} if str(other.mark) in live["tags"] else {}
    return members


async def _send_together(queue: Queue, job: Job) -> None:
    """Send the job's change with those of the others that wait, if there are any, and note each one's outcome."""
    members, pool = await _listed(queue, job), job.fields["pool"]
    same_pool = (other for other in queue.waiting if other.fields["pool"] == pool and other not in queue.outcomes)
    batch = {other: entry for other in same_pool if (entry := _entry(other, members.get(_place(other.fields))))}
    if job not in batch or len(batch) == 1:
        return
    try:
        path, body = MEMBERS.path_under({"pool_id": pool}), {"members": [*batch.values()]}
        await job.cloud.call(MEMBERS.service, "PUT", path, body, query={"additive_only": "true"})
    except CloudError as error:
        if is_busy(error):
            raise
        if error.is_refusal:  # The error does not say which member is at fault, so each tries by itself.
            queue.waiting = [other for other in queue.waiting if other not in batch]
        else:
            queue.outcomes |= dict.fromkeys(batch, error)
        return
    queue.outcomes |= {other: other.id for other in batch if other.id}
    await _listed(queue, job)


async def _write(job: Job) -> str:
    """Create or update a member, and return its id."""

    async def send() -> str:
        if job in queue.waiting:
            await _send_together(queue, job)
        if isinstance(outcome := queue.outcomes.pop(job, None), CloudError):
            raise outcome
        assert _ALONE.update
        return outcome or await (_ALONE.update if job.id else _ALONE.create)(job) or job.id

    queue = await queue_of(job)
    queue.waiting.append(job)
    try:
        return str(await queue.in_turn(job, send))
    finally:
        queue.waiting = [other for other in queue.waiting if other is not job]


async def _update(job: Job) -> None:
    await _write(job)
    await await_change(job, MEMBERS)


MEMBER: Kind = structs.replace(octavia_kind(MEMBERS, _FIELDS, holds=_holds), create=_write, update=_update)
