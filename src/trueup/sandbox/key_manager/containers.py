"""Barbican's containers, each of which is a list of secrets with a name for each."""

from typing import Any

from .. import schema
from ..errors import Refusal
from ..routes import Call
from ..table import Row
from .common import add, barbican, checked, claim, exists, found, having, listed, own_rows, ref, view

TABLE = "secret_containers"
_ENTRY: schema.Fields = {"name": schema.nullable(schema.text), "secret_ref": schema.string}
_NAMES = {
    "rsa": ({"public_key", "private_key"}, {"private_key_passphrase"}),
    "certificate": ({"certificate"}, {"private_key", "private_key_passphrase", "intermediates"}),
}
"""By type, the names that a container needs, and the others that it may have."""


def _entry(call: Call, given: Row) -> list[Any]:
    """Return an entry as it is stored: its name and its secret's id."""
    secret = call.cloud.secrets.get(given["secret_ref"].rstrip("/").rpartition("/")[2])
    if not secret or not exists(call, secret) or secret["_project"] != call.project:
        raise Refusal(404, f"Secret provided for '{given.get('name')}' doesn't exist.")
    return [given.get("name"), secret["id"]]


def _view(call: Call, container: Row) -> Row:
    entries = [
        {"name": name} | ref(call, "secrets", id) for name, id in container["_entries"] if call.cloud.secrets.get(id)
    ]
    return view(call, TABLE, container) | {"secret_refs": entries}


def add_container(call: Call, name: str | None, type: str, entries: list[list[Any]]) -> Row:
    return add(call, TABLE, {"name": name, "type": type, "consumers": [], "_entries": entries})


@barbican("POST", "/containers", 201)
def create_container(call: Call) -> Row:
    fields = {"name": schema.nullable(schema.text), "type": schema.one_of("generic", *_NAMES)}
    given = checked(call, {**fields, "secret_refs": schema.list_of(schema.record(_ENTRY, ["secret_ref"]))}, "type")
    refs = given.get("secret_refs", [])
    names = {each.get("name", "") for each in refs}
    needed, optional = _NAMES.get(given["type"], (set(), names))
    for is_broken, rule in (
        (len(names) < len(refs), "Duplicate reference names are not allowed"),
        (len({each["secret_ref"] for each in refs}) < len(refs), "Duplicate secret ids are not allowed"),
        (
            any(not each["secret_ref"].startswith(call.origin) for each in refs),
            "Secret_ref does not match the hostname",
        ),
        (refs and not needed <= names <= needed | optional, "These reference names are not allowed for the type"),
    ):
        if is_broken:
            raise Refusal(400, f"Provided object does not match schema 'Container': {rule}")
    claim(call, TABLE)
    container = add_container(call, given.get("name"), given["type"], [_entry(call, each) for each in refs])
    return ref(call, TABLE, container["id"])


@barbican("GET", "/containers")
def list_containers(call: Call) -> Row:
    return listed(call, TABLE, having(call, own_rows(call, TABLE), name="name", type="type"), _view)


@barbican("GET", "/containers/*")
def show_container(call: Call, container_id: str) -> Row:
    return _view(call, found(call, TABLE, container_id, for_readers=True))


@barbican("DELETE", "/containers/*", 204)
def delete_container(call: Call, container_id: str) -> None:
    call.cloud.secret_containers.remove(found(call, TABLE, container_id))


def _container_and_entry(call: Call, container_id: str) -> tuple[Row, list[Any]]:
    container = found(call, TABLE, container_id)
    if container["type"] != "generic":
        raise Refusal(400, "Only 'generic' containers can be modified.")
    return container, _entry(call, checked(call, {**_ENTRY, "name": schema.text}, "secret_ref"))


@barbican("POST", "/containers/*/secrets", 201)
def add_entry(call: Call, container_id: str) -> Row:
    container, entry = _container_and_entry(call, container_id)
    if entry in container["_entries"]:
        raise Refusal(409, "Conflict. A secret with that name and ID is already stored in this container.")
    if entry[0] is not None and entry in container.get("_removed", ()):  # Its deleted row breaks a unique index.
        raise Refusal(500, "Container Secret creation failure seen - please contact site administrator.")
    call.cloud.secret_containers.update(container, _entries=[*container["_entries"], entry])
    return ref(call, TABLE, container_id)


@barbican("DELETE", "/containers/*/secrets", 204)
def remove_entry(call: Call, container_id: str) -> None:
    container, entry = _container_and_entry(call, container_id)
    if entry not in container["_entries"]:
        raise Refusal(404, "Secret provided is not in the container")
    left = [each for each in container["_entries"] if each != entry]
    call.cloud.secret_containers.update(container, _entries=left, _removed=[*container.get("_removed", ()), entry])
