"""Nova's calls for a server's metadata and tags."""

from typing import Any

from .. import labels, quotas, schema
from ..errors import Refusal
from ..routes import Call, nova
from ..table import Row
from .states import change, find_server, require

EDITABLE = ("active", "paused", "suspended", "stopped")
TAG = schema.matching(r"[^,/]{1,60}")


def tag_list(value: Any) -> list[str]:
    return sorted(set(schema.list_of(TAG, 50)(value)))


def server_metadata(value: Any) -> Row:
    return {schema.matching(r"[a-zA-Z0-9-_:. ]{1,255}")(key): item for key, item in schema.metadata(value).items()}


def check_metadata_quota(call: Call, metadata: Row) -> None:
    if 0 <= (most := quotas.limit(call.cloud, "metadata_items", call.project)) < len(metadata):
        raise Refusal(403, f"Maximum number of metadata items exceeds {most}")


def _metadata(call: Call, server_id: str, key: str | None) -> Row:
    metadata: Row = find_server(call, server_id)["metadata"]
    if key is not None and key not in metadata:
        raise Refusal(404, "Metadata item was not found")
    return metadata


def _save_metadata(call: Call, server_id: str, metadata: Row) -> Row:
    server = find_server(call, server_id)
    require(call, server, "update metadata", EDITABLE, idle=False)
    check_metadata_quota(call, metadata)
    change(call.cloud, server, metadata=metadata)
    return {"metadata": metadata}


def _given_item(call: Call, key: str) -> Row:
    item: Row = schema.body_value(call, "meta", server_metadata)
    if list(item) != [key]:
        raise Refusal(400, "Request body and URI mismatch")
    return item


@nova("DELETE", "/servers/*/metadata/*", 204)
def delete_metadata_item(call: Call, server_id: str, key: str) -> None:
    _save_metadata(call, server_id, {k: v for k, v in _metadata(call, server_id, key).items() if k != key})


def _tags(call: Call, server_id: str, tag: str | None) -> list[str]:
    call.min_version(26)
    tags: list[str] = find_server(call, server_id)["tags"]
    if tag is not None and tag not in tags:
        raise Refusal(404, f"Server {server_id} has no tag '{tag}'")
    return tags


def _save_tags(call: Call, server_id: str, tags: list[str]) -> Row:
    call.min_version(26)
    server = find_server(call, server_id)
    require(call, server, "update tags", EDITABLE, idle=False, unlocked=False)
    checked: Row = schema.record({"tags": tag_list})({"tags": tags})
    call.cloud.servers.update(server, **checked)
    return checked


labels.serve_metadata(nova, "/servers/*/metadata", _metadata, _save_metadata, server_metadata, _given_item)
labels.serve_tags(nova, "/servers/*/tags", _tags, _save_tags, tag_list, repeated=204)
