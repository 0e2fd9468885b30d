"""The kind for an order, which has Barbican generate a key or a key pair.

Barbican keeps what it has generated when the order is deleted, so here the secrets count as parts of the order. They
carry its mark, and go with it.
"""

from collections.abc import Iterator

from msgspec import structs

from trueup.kinds.common import delete_path, wait_for
from trueup.kinds.key_manager.barbican import KEY_FIELDS, blind_create, check_expiration, set_metadatum
from trueup.kinds.key_manager.collections import CONTAINERS, ORDERS, SECRETS, SERVICE, id_in
from trueup.model.field_types import STRING, choice
from trueup.model.fields import Field
from trueup.model.kind import Finding, Job, Kind, StepError
from trueup.model.marks import MARK_PROPERTY, Mark
from trueup.model.objects import Change
from trueup.model.values import Json, Value

ORDER_MARK_PROPERTY = "trueup_order_mark"
"""The key of an order's mark in the metadata of its secrets. Under the usual key, each would pass for a copy."""


def marks_of(live: Json) -> list[str | None]:
    return [
        each[ORDER_MARK_PROPERTY] for each in live.get("generated_metadata", {}).values() if ORDER_MARK_PROPERTY in each
    ]


def _validate(fields: Json) -> Iterator[Finding]:
    algorithm, bits = fields["algorithm"], fields["bit_length"]
    if isinstance(bits, int) and bits % 8 and isinstance(algorithm, str) and algorithm.lower() != "ec":
        yield Finding("bit length is not a multiple of 8", "bit_length")
    if "passphrase" in fields and fields["type"] == "key":
        yield Finding("only an asymmetric order can have a pass phrase", "passphrase")


async def _request(job: Job) -> Json:
    meta = {name: value for name, value in job.fields.items() if name != "type" and value is not None}
    return {"type": job.fields["type"], "meta": meta}


def _likeness(body: Json) -> Value:
    meta = body["meta"] | {"name": (body["meta"].get("name") or "").strip()}
    return [body["type"], *(meta.get(name) or None for name in ("name", "algorithm", "bit_length", "mode"))]


def _status_warning(live: Json) -> str:
    return f"is in status ERROR: {live.get('error_reason')}" if live["status"] == "ERROR" else ""


async def _write_marks(job: Job, live: Json, mark: Mark | None) -> None:
    job.save_private(generated=sorted({*live["generated_metadata"], *job.record.private.get("generated", ())}))
    for id, metadata in live["generated_metadata"].items():
        await set_metadatum(job, SECRETS.item_path(id), metadata, ORDER_MARK_PROPERTY, str(mark) if mark else None)
    await job.fresh(ORDERS, job.id)


async def _finish(job: Job) -> None:
    live = await wait_for(job, ORDERS, job.id, lambda body: body["status"] != "PENDING")
    if warning := _status_warning(live):
        raise StepError(f"order {job.id} {warning}")
    await _write_marks(job, live, job.mark)


async def _set_mark(job: Job, mark: Mark | None) -> None:
    if live := await job.fresh(ORDERS, job.id):
        await _write_marks(job, live, mark)


async def _delete(job: Job) -> None:
    """Delete the order last, since only it leads to the rest. A secret that a stack has imported stays."""
    live = await job.wait(ORDERS, job.id, lambda body: not body or body["status"] != "PENDING") or {}
    for id in sorted({*live.get("generated_metadata", ()), *job.record.private.get("generated", ())}):
        secret = await job.cloud.get(SECRETS, id)
        if secret and MARK_PROPERTY not in secret["metadata"]:
            await delete_path(job.cloud, SERVICE, SECRETS.item_path(id))
    if "container_ref" in live and job.applied(CONTAINERS.name, id := id_in(live["container_ref"])) is None:
        await delete_path(job.cloud, SERVICE, CONTAINERS.item_path(id))
    await delete_path(job.cloud, SERVICE, ORDERS.item_path(job.id))


ORDER = Kind(
    name=ORDERS.name,
    collection=ORDERS,
    fields={
        "type": Field(Change.REPLACE, type=choice("key", "asymmetric"), required=True),
        **KEY_FIELDS,
        **{name: structs.replace(KEY_FIELDS[name], required=True) for name in ("algorithm", "bit_length")},
        "passphrase": Field(Change.REPLACE, None, STRING, readable=False, secret=True),
    },
    **blind_create(ORDERS, _request, _likeness),
    finish=_finish,
    delete=_delete,
    set_mark=_set_mark,
    is_ours=lambda record, live: record.intent == "create" or record.is_duplicate or not live["generated"],
    is_unused=lambda live: not marks_of(live),
    present=lambda live, private: {key: value for key, value in live.items() if key != "generated_metadata"},
    read=lambda shown: {name: shown["meta"].get(name) for name in KEY_FIELDS},
    has_create_failed=lambda live: bool(_status_warning(live)),
    status_warning=_status_warning,
    absent_reason=lambda live: (
        "has lost the key that it generated" * (live["status"] == "ACTIVE" and not live["generated"])
    ),
    data=lambda live: "" if _status_warning(live) else "the key that it generated",
    irreplaceable=True,
    validate=_validate,
    check=check_expiration,
    usage=lambda fields: {(SERVICE, "orders"): 1},
)
