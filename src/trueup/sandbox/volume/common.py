"""Code that Cinder's collections share: timestamps, list filters, metadata routes and user messages."""

import ast
from collections.abc import Callable
from typing import Any

from .. import labels, schema
from ..cloud_state import CloudState, new_id
from ..errors import Refusal, no_route
from ..lists import PAGING, Selection, listed, paged
from ..routes import Call, cinder, is_true, public
from ..table import Row, Table


def _metadata(value: Any) -> Row:
    return {schema.matching(r"[a-zA-Z0-9-_:. /]{1,255}")(key): item for key, item in schema.metadata(value).items()}


LABELS: schema.Fields = {
    "name": schema.nullable(lambda value: schema.text(schema.string(value).strip())),
    "description": schema.nullable(lambda value: schema.text(schema.string(value).strip())),
    "metadata": lambda value: _metadata(value or {}),
}


def change(cloud: CloudState, table: Table, row: Row, /, **fields: Any) -> None:
    table.update(row, updated_at=cloud.micro_stamp(), **fields)


def new_row(cloud: CloudState, project: str, given: Row) -> Row:
    return {
        "id": new_id(),
        "status": "creating",
        "name": given.get("name"),
        "description": given.get("description"),
        "metadata": given.get("metadata", {}),
        "created_at": cloud.micro_stamp(),
        "updated_at": None,
        "_project": project,
    }


def refuse_unknown_filters(call: Call, known: set[str], since: int) -> None:
    if call.minor >= since and (unknown := call.query.keys() - known):
        raise Refusal(400, f"Invalid filters {','.join(sorted(unknown))} are found in query options.")


def list_rows(call: Call, table: Table, view: Callable[[Call, Row], Row], *filters: str) -> Row:
    """Return a list reply. `filters` are those that a member may use; others are refused from 3.31, ignored before."""
    known = {*PAGING, *filters, "all_tenants", "with_count", "project_id"}
    if call.minor >= 34:
        known |= {"name~"} if "name" in filters else set()
    if call.minor < 60:
        known -= {"created_at", "updated_at"}
    refuse_unknown_filters(call, known, since=31)
    selection = Selection(call, table, all_projects=call.flag("all_tenants")).of_asked_project()
    for name in (known & call.query.keys()) - PAGING - {"all_tenants", "with_count", "project_id"}:
        _filter(selection, name, call.query[name][-1])
    rows = selection.rows()
    body = paged(call, table.name, rows, table, view)
    return {**body, "count": len(rows)} if call.minor >= 45 and call.flag("with_count") else body


def _filter(selection: Selection, name: str, value: str) -> None:
    if name == "metadata":
        try:
            wanted = schema.metadata(ast.literal_eval(value))
        except (ValueError, SyntaxError):
            raise Refusal(400, f"Invalid metadata filter: {value}") from None
        for item in wanted.items():
            selection.having(name, item)
    elif name in ("created_at", "updated_at"):
        selection.by_time(name)
    elif name == "name~":
        selection.filter(lambda row: value in (row["name"] or ""))
    elif name == "size":
        selection.having(name, int(value) if value.isdecimal() else None)
    elif name == "bootable":
        selection.having(name, is_true(value))
    else:
        selection.having({"instance_id": "instance", "volume_type_id": "_type_id"}.get(name, name), value)


def serve_metadata(collection: str, label: str) -> None:
    """Register a collection's metadata routes. They do not change `updated_at`."""

    def current(call: Call, row_id: str, key: str | None) -> Row:
        found: Row = call.find(call.cloud.tables[collection], row_id, label)["metadata"]
        if key is not None and key not in found:
            raise Refusal(404, f"{label} {row_id} has no metadata with key {key}.")
        return found

    def save(call: Call, row_id: str, metadata: Row) -> Row:
        table = call.cloud.tables[collection]
        table.update(call.find(table, row_id, label), metadata=metadata)
        return {"metadata": metadata}

    def given_item(call: Call, key: str) -> Row:
        return schema.payload(call, "meta", {key: schema.text}, [key])

    @cinder("DELETE", f"/{collection}/*/metadata/*")
    def delete_item(call: Call, row_id: str, segment: str) -> None:
        """Delete a key in whatever case it is stored. The router takes what follows a dot for the reply's format."""
        key = segment.rpartition(".")[0] or segment
        if "/" in segment:
            raise no_route()
        save(call, row_id, {k: v for k, v in current(call, row_id, key).items() if k.lower() != key.lower()})

    labels.serve_metadata(cinder, f"/{collection}/*/metadata", current, save, _metadata, given_item)


def add_message(cloud: CloudState, volume: Row, event: str, text: str) -> None:
    """Add a user message, which is how Cinder explains that an asynchronous operation failed."""
    message = {
        "id": new_id(),
        "event_id": f"VOLUME_VOLUME_{event}",
        "user_message": text,
        "message_level": "ERROR",
        "created_at": cloud.micro_stamp(),
        "guaranteed_until": None,
        "request_id": f"req-{new_id()}",
        "resource_type": "VOLUME",
        "resource_uuid": volume["id"],
        "_project": volume["_project"],
    }
    cloud.messages.add(message)


def _message_view(call: Call, message: Row) -> Row:
    return {**public(message), "links": call.links("messages", message["id"])}


@cinder("GET", "/messages")
def list_messages(call: Call) -> Row:
    call.min_version(3)
    selection = Selection(call, call.cloud.messages)
    selection.equal_to_params("resource_uuid", "resource_type", "event_id", "request_id", "message_level")
    return listed(call, "messages", selection, _message_view)


@cinder("GET", "/messages/*")
def show_message(call: Call, message_id: str) -> Row:
    return {"message": _message_view(call, call.find(call.cloud.messages, message_id, "Message"))}


@cinder("DELETE", "/messages/*", 204)
def delete_message(call: Call, message_id: str) -> None:
    call.cloud.messages.remove(call.find(call.cloud.messages, message_id, "Message"))
