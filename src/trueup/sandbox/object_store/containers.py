"""Swift's accounts and containers."""

from collections.abc import Callable

from ..errors import Refusal
from ..routes import Call, Reply, is_true, pick
from ..table import Row
from .headers import cleaned_acl, given, merged, not_found

POLICY = "Policy-0"
ENABLED, LOCATIONS = "x-versions-enabled", ("x-versions-location", "x-history-location")
_ACLS, _SYNC_TO = ("x-container-read", "x-container-write"), "x-container-sync-to"


def container_named(call: Call, name: str) -> Row:
    if row := call.cloud.swift_containers.get(f"{call.project}/{name}"):
        return row
    raise not_found()


def versions_in(call: Call, container: Row) -> list[Row]:
    """Return every version of the container's objects, newest first, without those that have expired."""
    rows = call.cloud.swift_objects.where("container", container["id"])[::-1]
    return [row for row in rows if float(row["headers"].get("x-delete-at", "inf")) > call.cloud.now]


def _listing(call: Call, items: list[Row], headers: Row) -> Reply:
    prefix, marker, limit = call.param("prefix") or "", call.param("marker") or "", call.param("limit") or "10000"
    chosen = [item for item in items if item["name"].startswith(prefix) and item["name"] > marker]
    chosen.sort(key=lambda item: item["name"])
    return Reply(200, chosen[: min(int(limit), call.cloud.settings.page_size or 10_000)], headers)


def _counts(level: str, versions: list[Row]) -> Row:
    objects, size = sum(row["is_current"] for row in versions), sum(row["bytes"] for row in versions)
    return {f"x-{level}-object-count": str(objects), f"x-{level}-bytes-used": str(size)}


def _list_account(call: Call) -> Reply:
    rows = call.cloud.swift_containers.where("_project", call.project)
    headers = _counts("account", [each for row in rows for each in versions_in(call, row)])
    headers |= (call.cloud.swift_accounts.get(call.project) or {}).get("headers", {})
    items = [{"name": row["name"], "count": 0, "bytes": 0} for row in rows]  # These counts lag.
    return _listing(call, items, headers | {"x-account-container-count": str(len(rows))})


def _update_account(call: Call) -> Reply:
    changes, table = given(call, "account"), call.cloud.swift_accounts
    if "x-account-meta-quota-bytes" in changes:
        raise Refusal(403, "Access was denied to this resource.")
    row = table.get(call.project) or table.add({"id": call.project, "headers": {}})
    table.update(row, headers=merged(row["headers"], changes))
    return Reply(204)


def _list(call: Call, name: str) -> Reply:
    row = container_named(call, name)
    versions, keys = versions_in(call, row), ("name", "bytes", "hash")
    if "versions" in call.query and row["has_versions"]:
        items = [pick(each, (*keys, "version_id")) | {"is_latest": each["is_current"]} for each in versions]
    else:
        items = [pick(each, keys) for each in versions if each["is_current"]]
    return _listing(call, items, row["headers"] | _counts("container", versions))


def _update(call: Call, name: str) -> Reply:
    row = container_named(call, name)
    changes = given(call, "container", *_ACLS, *LOCATIONS, ENABLED, _SYNC_TO, "x-container-sync-key")
    changes |= {acl: cleaned_acl(acl, changes[acl]) for acl in _ACLS if acl in changes}
    locations = [changes[each] for each in LOCATIONS if each in changes]
    if len([each for each in locations if each]) > 1:
        raise Refusal(400, "Only one of x-versions-location or x-history-location may be specified")
    if changes.get(_SYNC_TO):
        raise Refusal(400, "No realm key for the container to sync to")
    if ENABLED in changes:
        if pick(row["headers"], LOCATIONS):
            raise Refusal(400, "Cannot enable object versioning on a container that uses legacy versioned writes.")
        changes[ENABLED] = str(is_true(changes[ENABLED]))
    headers = merged(row["headers"], (dict.fromkeys(LOCATIONS, "") if locations else {}) | changes)
    has_versions = row["has_versions"] or is_true(headers.get(ENABLED))
    call.cloud.swift_containers.update(row, headers=headers, has_versions=has_versions)
    return Reply(204)


def _put(call: Call, name: str) -> Reply:
    """Make a container, or merge the request's settings into the one that has the name."""
    if (length := len(name.encode())) > 256:
        raise Refusal(400, f"Container name length of {length} longer than 256")
    if (policy := call.headers.get("X-Storage-Policy", POLICY)).lower() != POLICY.lower():
        raise Refusal(400, f"Invalid X-Storage-Policy {policy!r}")
    table, id = call.cloud.swift_containers, f"{call.project}/{name}"
    if is_new := not table.get(id):
        headers = {"x-storage-policy": POLICY, "x-timestamp": f"{call.cloud.now:.5f}"}
        table.add({"id": id, "name": name, "_project": call.project, "headers": headers, "has_versions": False})
    _update(call, name)
    return Reply(201 if is_new else 202)


def _delete(call: Call, name: str) -> Reply:
    row = container_named(call, name)
    if versions_in(call, row):
        raise Refusal(409, "There was a conflict when trying to complete your request.")
    call.cloud.swift_objects.remove_where("container", row["id"])
    call.cloud.swift_containers.remove(row)
    return Reply(204)


def _head(read: Callable[..., Reply]) -> Callable[..., Reply]:
    return lambda *arguments: Reply(204, None, read(*arguments).headers)


Handlers = dict[str, Callable[..., Reply]]
ACCOUNT_HANDLERS: Handlers = {"GET": _list_account, "HEAD": _head(_list_account), "POST": _update_account}
HANDLERS: Handlers = {"GET": _list, "HEAD": _head(_list), "PUT": _put, "POST": _update, "DELETE": _delete}
