"""The kind for a container of secrets. It has no room for a mark, and the marks of its secrets show whose it is."""

from collections.abc import Iterator

from trueup.kinds.common import TEXT, current, delete_from, existing, same_members
from trueup.kinds.key_manager.barbican import ACL_FIELDS, NAME, blind_create, set_acl
from trueup.kinds.key_manager.collections import CONTAINERS, SECRETS, SERVICE, id_in
from trueup.model.field_types import REFERENCE, choice, list_of, map_of
from trueup.model.fields import Field
from trueup.model.kind import Finding, Job, Kind
from trueup.model.objects import Change
from trueup.model.values import Json, Value, is_known

_NAMES = {
    "rsa": (["public_key", "private_key"], ["private_key_passphrase"]),
    "certificate": (["certificate"], ["private_key", "private_key_passphrase", "intermediates"]),
}
"""By type, the names of the secrets that a container needs, and of the others that it may have."""
_ENTRIES = list_of(map_of("secret", name=TEXT, secret=REFERENCE))
_FIELDS = {
    "name": NAME,
    "type": Field(Change.REPLACE, type=choice("generic", *_NAMES), required=True),
    "secrets": Field(Change.REPLACE, [], _ENTRIES, "secret_refs", {"secret": "secret"}, same=same_members),
    **ACL_FIELDS,
}
"""Even a generic container is replaced: Barbican never takes back a removed secret, as a rollback would need."""


def entries_of(body: Json) -> list[Json]:
    """Return the secrets of a body or a request, as the fields have them."""
    return [
        ({"name": each["name"]} if each.get("name") else {}) | {"secret": id_in(each["secret_ref"])}
        for each in body.get("secret_refs", [])
    ]


def _validate(fields: Json) -> Iterator[Finding]:
    if not isinstance(entries := fields.get("secrets"), list) or not all(isinstance(each, dict) for each in entries):
        return
    names, ids = [each.get("name") for each in entries], [each.get("secret") for each in entries]
    if is_known(names) and len(set(names)) < len(names):
        yield Finding("two of its secrets have the same name", "secrets")
    if any(ids.count(id) > 1 for id in ids if is_known(id) or id.id_of):
        yield Finding("it has the same secret twice", "secrets")
    needed, optional = _NAMES.get(fields["type"], ([], names))
    if names and is_known(names) and not set(needed) <= set(names) <= {*needed, *optional}:
        yield Finding(
            f"it needs {' and '.join(needed)}, and beside that may have only {', '.join(optional)}", "secrets"
        )


async def _on_wire(job: Job, entry: Json) -> Json:
    """Return an entry with its secret's URL, which Barbican takes only as it shows it."""
    id = entry["secret"]
    secret = job.cached(SECRETS, id) or existing(SECRETS, id, await job.cloud.get(SECRETS, id))
    return {key: value for key, value in entry.items() if key == "name"} | {"secret_ref": secret["secret_ref"]}


async def _request(job: Job) -> Json:
    entries = [await _on_wire(job, each) for each in job.fields.get("secrets") or []]
    return {"name": job.fields.get("name"), "type": job.fields["type"], "secret_refs": entries}


def _likeness(body: Json) -> Value:
    return [body["name"] or None, body["type"], sorted(each["secret"] for each in entries_of(body))]


async def _update(job: Job) -> None:
    await set_acl(job, CONTAINERS, await current(job, CONTAINERS, job.id))
    await job.fresh(CONTAINERS, job.id)


CONTAINER = Kind(
    name=CONTAINERS.name,
    collection=CONTAINERS,
    fields=_FIELDS,
    **blind_create(CONTAINERS, _request, _likeness),
    finish=_update,
    update=_update,
    delete=delete_from(CONTAINERS),
    identified_by=("name", "type"),
    read=lambda shown: {"secrets": entries_of(shown)},
    data=lambda live: "its list of secrets" if live["secret_refs"] else "",
    irreplaceable=True,
    validate=_validate,
    usage=lambda fields: {(SERVICE, "containers"): 1},
)
