"""What Barbican's secrets, containers and orders share: references, access, ACLs, quotas, and paging by offset."""

import re
from collections.abc import Callable
from urllib.parse import urlencode

from .. import quotas, schema
from ..cloud_state import new_id
from ..errors import Refusal
from ..routes import Call, Service, public
from ..table import Row

barbican = Service("key-manager")

_MISSING = {"secrets": "Secret", "secret_containers": "Secrets container", "orders": "Order"}
_ACL = schema.record({"users": schema.list_of(schema.text), "project-access": schema.typed(bool, "boolean")})


def path_of(table: str) -> str:
    return table.removeprefix("secret_")


def ref(call: Call, table: str, row_id: str) -> Row:
    """Return the member that names an object, such as `secret_ref`. Barbican shows no ids."""
    return {f"{path_of(table)[:-1]}_ref": f"{call.endpoint}/{path_of(table)}/{row_id}"}


def view(call: Call, table: str, row: Row) -> Row:
    call.cloud.note_read(row["id"])
    return {key: value for key, value in public(row).items() if key != "id"} | ref(call, table, row["id"])


def checked(call: Call, fields: schema.Fields, *required: str) -> Row:
    """Return these fields of the request's body. Barbican drops any others."""
    body = call.body if isinstance(call.body, dict) else {}
    known: Row = schema.record(fields, required)({key: value for key, value in body.items() if key in fields})
    return known


def _forbidden() -> Refusal:
    return Refusal(403, "Attempt not allowed - please review your user/project privileges")


def _is_member(call: Call) -> bool:
    return bool(call.token and "member" in call.token.roles(call.cloud))


def exists(call: Call, row: Row | None) -> bool:
    """Return whether there is such a row. A secret that has expired counts as deleted."""
    return bool(row and (row.get("expiration") or "9") > call.cloud.stamp()[:19])


def found(call: Call, table: str, row_id: str, *, for_readers: bool = False) -> Row:
    """Return a row that the caller may use. With `for_readers`, being in its ACL is enough."""
    row = call.cloud.tables[table].get(row_id)
    if not row or not exists(call, row) or (table == "orders" and row["_project"] != call.project):
        raise Refusal(404, f"{_MISSING[table]} not found.")
    acl = row.get("_acl", {})
    is_open = acl.get("project-access", True) or row["creator_id"] == call.user or call.is_operator
    if (for_readers and call.user in acl.get("users", ())) or (
        row["_project"] == call.project and is_open and _is_member(call)
    ):
        return row
    raise _forbidden()


def own_rows(call: Call, table: str) -> list[Row]:
    return [row for row in call.cloud.tables[table].where("_project", call.project) if exists(call, row)]


def add(call: Call, table: str, fields: Row) -> Row:
    """Add an object of the caller's, with no look at the quota."""
    now = call.cloud.stamp()[:19]
    row = {"id": new_id(), "created": now, "updated": now, "status": "ACTIVE", "creator_id": call.user}
    return call.cloud.tables[table].add(row | {"_project": call.project} | fields)


def claim(call: Call, table: str) -> None:
    """Refuse one more object if the project has reached its quota."""
    if 0 <= (limit := quotas.limit(call.cloud, path_of(table))) <= len(own_rows(call, table)):
        raise Refusal(403, f"Quota reached for project {call.project}. Only {limit} {path_of(table)} are allowed.")


def having(call: Call, rows: list[Row], **fields: str) -> list[Row]:
    """Apply each query parameter to its field, as SQL's LIKE does."""
    for name in fields.keys() & call.query.keys():
        pattern = re.escape(call.query[name][-1] or "%").replace("%", ".*").replace("_", ".")
        rows = [row for row in rows if re.fullmatch(pattern, str(row[fields[name]] or ""), re.I | re.S)]
    return rows


def listed(call: Call, table: str, rows: list[Row], show: Callable[[Call, Row], Row]) -> Row:
    if not _is_member(call):
        raise _forbidden()
    offset, limit = (int(text) if (text := call.param(name) or "").isdecimal() else 0 for name in ("offset", "limit"))
    limit = min(limit or 10, call.cloud.settings.page_size or 100)
    reply: Row = {path_of(table): [show(call, row) for row in rows[offset : offset + limit]], "total": len(rows)}
    for name, start in (("previous", offset - limit), ("next", offset + limit)):
        if -limit < start < len(rows):
            query = urlencode({**call.query, "limit": limit, "offset": max(start, 0)}, doseq=True)
            reply[name] = f"{call.endpoint}{call.path}?{query}"
    return reply


def _table_in_path(call: Call) -> str:
    return "secrets" if call.path.startswith("/secrets") else "secret_containers"


@barbican("GET", "/secrets/*/acl")
@barbican("GET", "/containers/*/acl")
def show_acl(call: Call, row_id: str) -> Row:
    return {"read": found(call, _table_in_path(call), row_id).get("_acl", {"project-access": True})}


@barbican("PUT", "/secrets/*/acl")
@barbican("PUT", "/containers/*/acl")
def set_acl(call: Call, row_id: str) -> Row:
    row, now = found(call, table := _table_in_path(call), row_id), call.cloud.stamp()[:19]
    usual = {"project-access": True, "users": [], "created": row.get("_acl", {}).get("created", now), "updated": now}
    call.cloud.tables[table].update(row, _acl=usual | schema.body_value(call, "read", _ACL))
    return {"acl_ref": call.endpoint + call.path}


@barbican("GET", "/quotas")
def key_manager_quota(call: Call) -> Row:
    names = ("secrets", "orders", "containers", "consumers", "cas")
    return {"quotas": {name: quotas.limit(call.cloud, name) for name in names}}
