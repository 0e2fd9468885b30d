from collections.abc import Iterator

from trueup.kinds.collections import KEYPAIRS
from trueup.kinds.common import delete_from, stated
from trueup.model.cloud import Cloud
from trueup.model.fields import Field
from trueup.model.kind import Draft, Finding, Job, Kind
from trueup.model.marks import Mark
from trueup.model.objects import Change
from trueup.model.records import Record
from trueup.model.values import Json, Secret, Value


def _same_key(wanted: Value, live: Value) -> bool:
    return bool(str(wanted).split() == str(live).split())


def _generate() -> Json:
    from cryptography.hazmat.primitives import serialization as formats
    from cryptography.hazmat.primitives.asymmetric import rsa

    key = rsa.generate_private_key(65537, 2048)
    private = key.private_bytes(formats.Encoding.PEM, formats.PrivateFormat.TraditionalOpenSSL, formats.NoEncryption())
    public = key.public_key().public_bytes(formats.Encoding.OpenSSH, formats.PublicFormat.OpenSSH)
    return {"private_key": private.decode(), "public_key": public.decode()}


async def _create(job: Job) -> str:
    if "public_key" not in job.fields and "public_key" not in job.record.kept:
        # Nova shows a key that it generates only once, in a reply that can be lost.
        job.keep(**_generate())
    job.keep(name=job.fields["name"])
    public_key = job.fields.get("public_key") or job.record.kept["public_key"]
    body = stated(name=job.fields["name"], public_key=public_key, type=job.fields.get("type"))
    reply = await job.cloud.call("compute", "POST", KEYPAIRS.path, {"keypair": body})
    return str(job.saw(KEYPAIRS, reply["keypair"] | {"id": body["name"]})["id"])


async def _find(cloud: Cloud, record: Record, mark: Mark) -> list[Json]:
    live = await cloud.get(KEYPAIRS, record.kept["name"]) if "name" in record.kept else None
    public_key = record.fields.get("public_key") or record.kept.get("public_key")
    return [live] if live and _same_key(public_key, live["public_key"]) else []


def _check(draft: Draft) -> Iterator[Finding]:
    name = draft.fields["name"]
    if draft.action == "create" and not draft.is_deleted(name) and draft.sight.get(KEYPAIRS, name):
        yield Finding(f"you have a key pair named {name!r} already", "name", "Choose another name.")


KEYPAIR = Kind(
    name="keypair",
    fields={
        "name": Field(Change.REPLACE, required=True),
        "public_key": Field(Change.REPLACE, same=_same_key),
        "type": Field(Change.REPLACE),
    },
    collection=KEYPAIRS,
    create=_create,
    delete=delete_from(KEYPAIRS),
    find=_find,
    present=lambda body, kept: body | {"private_key": Secret(kept["private_key"]) if "private_key" in kept else ""},
    id_field="name",
    holds=lambda fields: [("key pair name", fields["name"])],
    check=_check,
)
