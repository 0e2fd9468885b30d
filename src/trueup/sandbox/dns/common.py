"""What Designate's zones and record sets share: the checks of a body, lists, quotas and the `PENDING` status."""

import re
from urllib.parse import urlencode

from .. import quotas, schema
from ..cloud_state import CloudState, step
from ..errors import Refusal
from ..lists import PAGING, page
from ..routes import Call, Service, public
from ..table import Row, Table

designate = Service("dns")

NAME = r"(?!.{255})((?!-)[A-Za-z0-9_-]{1,63}(?<!-)\.)+"
TTL = schema.integer(0)
DESCRIPTION = schema.nullable(schema.matching(".{0,160}"))
_QUOTAS = ("zones", "zone_recordsets", "zone_records", "recordset_records", "api_export_size")


def invalid(reason: str) -> Refusal:
    return Refusal(400, reason, "invalid_object")


def checked(call: Call, fields: schema.Fields, *required: str) -> Row:
    """Return the request's body, which may have only these fields."""
    try:
        body: Row = schema.record(fields, required)(call.body)
    except Refusal as refusal:
        raise invalid(refusal.message) from None
    return body


def found(call: Call, table: Table, row_id: str, label: str) -> Row:
    """Return one of the project's rows. An operator, too, sees only its own project's."""
    if not re.fullmatch(r"[0-9a-fA-F-]{32,36}", row_id):
        raise Refusal(400, f"Invalid UUID {label.lower()}_id: {row_id}", "invalid_uuid")
    if (row := table.get(row_id)) and row["_project"] == call.project:
        return row
    raise Refusal(404, f"Could not find {label}", f"{label.lower()}_not_found")


def view(call: Call, row: Row) -> Row:
    call.cloud.note_read(row["id"])
    path = f"{row['zone_id']}/recordsets/{row['id']}" if "zone_id" in row else row["id"]
    return public(row) | {"links": {"self": f"{call.endpoint}/zones/{path}"}}


def _is_like(value: object, pattern: str) -> bool:
    """Return whether a value, or an item of it, matches a filter, in which `*` and `%` are wildcards."""
    expression = ".*".join(map(re.escape, re.split("[*%]", pattern)))
    return any(
        re.fullmatch(expression, str(each), re.I | re.S) for each in (value if isinstance(value, list) else [value])
    )


def listed(call: Call, key: str, table: Table, rows: list[Row], filters: dict[str, str]) -> Row:
    """Return one page of the rows. `filters` has the field that each query parameter is compared with."""
    if unknown := call.query.keys() - filters.keys() - PAGING:
        raise Refusal(400, f"Invalid filters {', '.join(sorted(unknown))}", "bad_request")
    if (marker := call.param("marker")) and not table.get(marker):
        raise Refusal(400, f"Marker {marker} could not be found", "marker_not_found")
    for name in filters.keys() & call.query.keys():
        rows = [row for row in rows if _is_like(row[filters[name]], call.query[name][-1])]
    chosen, next_query = page(call, rows, table, ("_order", False), default=20)
    url = f"{call.endpoint}{call.path}?"
    links = {"self": url + urlencode(call.query, doseq=True)} | ({"next": url + next_query} if next_query else {})
    return {key: [view(call, row) for row in chosen], "links": links, "metadata": {"total_count": len(rows)}}


def claim(cloud: CloudState, name: str, total: int) -> None:
    """Refuse a request that would bring a quota's use to `total`, if that is above its limit."""
    if 0 <= quotas.limit(cloud, name) < total:
        raise Refusal(413, f"Quota exceeded for {name}.", "over_quota")


def new_row(call: Call) -> Row:
    """Return the fields that every new zone and record set starts with."""
    now = call.cloud.micro_stamp()
    owner = {"project_id": call.project, "_project": call.project}
    return {**owner, "description": None, "version": 0, "created_at": now, "updated_at": None}


def begin(cloud: CloudState, table: str, row: Row, action: str, **changes: object) -> Row:
    """Apply the changes, and leave the row `PENDING` until the name servers would have them."""
    updated_at = cloud.micro_stamp() if row["version"] else None
    changes |= {"status": "PENDING", "action": action, "version": row["version"] + 1, "updated_at": updated_at}
    cloud.cancel(row["id"])
    cloud.schedule(dns_propagated, row["id"], table)
    return cloud.tables[table].update(row, **changes)


@step
def dns_propagated(cloud: CloudState, row_id: str, table: str) -> None:
    if not (row := cloud.tables[table].get(row_id)):
        return
    if row["action"] == "DELETE":
        cloud.recordsets.remove_where("zone_id", row_id)
        cloud.tables[table].remove(row)
    elif cloud.settings.name_servers_answer:
        cloud.tables[table].update(row, status="ACTIVE", action="NONE")
    else:
        cloud.tables[table].update(row, status="ERROR")


@designate("GET", "/quotas/*")
def dns_quota(call: Call, project: str) -> Row:
    if project != call.project:
        call.operator_only("get_quotas")
    return {name: quotas.limit(call.cloud, name) for name in _QUOTAS}
