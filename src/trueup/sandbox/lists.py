"""Filtering, sorting and paging for the list calls of Nova, Cinder, Neutron and Glance."""

from collections.abc import Callable, Collection, Iterable
from datetime import UTC, datetime
from itertools import islice
from typing import Any
from urllib.parse import urlencode

from .errors import Refusal
from .routes import Call, is_true
from .table import Row, Table, index_keys

Test = Callable[[Row], object]
PAGING = {"limit", "marker", "offset", "sort", "sort_key", "sort_dir"}
UNKNOWN_MARKER = {"compute": 400, "volume": 404, "image": 400}
"""The status with which each service refuses an unknown marker. Neutron accepts one."""


class Selection:
    """A query over the rows of a table that the caller may list. `all_projects` has effect only for an admin."""

    def __init__(self, call: Call, table: Table, all_projects: bool = False) -> None:
        self.call, self.table = call, table
        self._exact: list[tuple[str, list[Any]]] = []
        self._tests: list[Test] = []
        self._all_projects = all_projects and call.is_operator

    def having(self, field: str, *values: Any) -> None:
        """Keep the rows whose field equals, or contains, one of the values. This uses an index."""
        self._exact.append((field, list(values)))

    def filter(self, test: Test) -> None:
        self._tests.append(test)

    def equal_to_params(self, *names: str) -> "Selection":
        """For each named query parameter that the call has, keep the rows whose field of that name equals it."""
        for name in names:
            if name in self.call.query:
                self.having(name, self.call.param(name))
        return self

    def of_asked_project(self) -> "Selection":
        """Apply Nova's and Cinder's filter `project_id`, which counts only in a list of all projects."""
        if self._all_projects and "project_id" in self.call.query:
            self.having("_project", self.call.param("project_id"))
        return self

    def by_is_public(self) -> "Selection":
        """Apply an admin's filter `is_public` on flavors or volume types. Only "None" lists them all."""
        wanted = self.call.param("is_public") or "true"
        if self._all_projects and wanted.lower() != "none":
            own = self.call.project if is_true(wanted) else None
            self.filter(lambda row: row["_public"] == is_true(wanted) or own in row.get("_seen_by", ()))
        return self

    def by_tags(self) -> "Selection":
        """Apply Nova's and Neutron's filters `tags`, `tags-any`, `not-tags` and `not-tags-any`."""

        def tags(name: str) -> set[str]:
            return {tag for value in self.call.query.get(name, ()) for tag in value.split(",")}

        for tag in tags("tags"):
            self.having("tags", tag)
        if any_of := tags("tags-any"):
            self.having("tags", *any_of)
        if not_all := tags("not-tags"):
            self.filter(lambda row: not not_all.issubset(row["tags"]))
        if none_of := tags("not-tags-any"):
            self.filter(lambda row: none_of.isdisjoint(row["tags"]))
        return self

    def by_time(self, *fields: str) -> "Selection":
        """Apply Cinder's and Glance's time filters, such as `updated_at=gt:TIME`, for these fields."""
        for field in fields:
            for condition in filter(None, (self.call.param(field) or "").split(",")):
                operator, _, moment = condition.partition(":")
                self.compare_time(field, operator, moment)
        return self

    def compare_time(self, field: str, operator: str, moment: str) -> None:
        signs = {"gt": {1}, "gte": {0, 1}, "eq": {0}, "neq": {-1, 1}, "lt": {-1}, "lte": {-1, 0}}.get(operator)
        try:
            when = datetime.fromisoformat(moment)
        except ValueError:
            signs = None
        if signs is None:
            raise Refusal(400, f"Invalid time filter for {field}: {operator}:{moment}")
        bound = (when.astimezone(UTC) if when.tzinfo else when).replace(tzinfo=None).isoformat()
        self.filter(lambda row: row[field] and (row[field][:19] > bound) - (row[field][:19] < bound) in signs)

    def rows(self) -> list[Row]:
        """Return the matching rows, in no set order. The search starts from the most selective index."""
        table, project = self.table, self.call.project
        groups = [[self._bucket(field, value) for value in values] for field, values in self._exact]
        if not self._all_projects:
            groups.append(
                [table.having("_project", project), table.having("_public", True), table.having("_seen_by", project)]
            )
        smallest = min(groups, key=lambda buckets: sum(map(len, buckets)), default=[table.rows.values()])
        rows: Iterable[Row] = {row["id"]: row for bucket in smallest for row in bucket}.values()
        if not self._all_projects:
            rows = [row for row in rows if row.get("_public") or project in (row["_project"], *row.get("_seen_by", ()))]
        for field, values in self._exact:
            rows = [row for row in rows if any(value in index_keys(row.get(field)) for value in values)]
        for test in self._tests:
            rows = [row for row in rows if test(row)]
        return list(rows)

    def _bucket(self, field: str, value: Any) -> Collection[Row]:
        if field == "id":
            return [row] if (row := self.table.get(value)) else []
        return self.table.having(field, value)


def refuse_unknown_params(call: Call, known: set[str]) -> None:
    """Refuse query parameters that are not in `known`, as Nova does from 2.75. Earlier versions ignore them."""
    if call.minor >= 75 and (unknown := call.query.keys() - known):
        raise Refusal(400, f"Additional properties are not allowed ('{min(unknown)}' was unexpected)")


def _number(call: Call, name: str) -> int | None:
    value = call.param(name)
    if value is not None and not value.isdecimal():
        raise Refusal(400, f"Invalid input for query parameters {name}. Value: {value}. It must be an integer >= 0.")
    return None if value is None else int(value)


def page(
    call: Call, rows: list[Row], table: Table, order: tuple[str, bool] = ("_order", True), default: int | None = 1000
) -> tuple[list[Row], str | None]:
    """Return one page of rows, and the next page's query string. A full page has a next page, even an empty one.

    `order` is the default (field, descending), and `default` is the default page size, or None for no limit.
    """
    field, descending = order
    asked, _, direction = (call.param("sort") or call.param("sort_key") or "").split(",")[0].partition(":")
    if asked and rows and isinstance(rows[0].get(asked), str | int) and asked != "created_at":
        field = asked
    if direction := direction or call.param("sort_dir") or "":
        descending = direction == "desc"

    def position(row: Row) -> tuple[Any, ...]:
        return row.get(field) is not None, row.get(field), row["_order"]

    if marker := call.param("marker"):
        if last := _marker_row(call, table, marker):
            edge = position(last)
            rows = [row for row in rows if (position(row) < edge if descending else position(row) > edge)]
        elif call.service in UNKNOWN_MARKER:
            raise Refusal(UNKNOWN_MARKER[call.service], f"marker [{marker}] not found")
        elif field == "id":
            rows = [row for row in rows if row["id"] > marker]
    ceiling = call.cloud.settings.page_size or (default and 1000)
    limit = min(
        filter(None, (_number(call, "limit") or call.cloud.settings.page_size or default, ceiling)), default=None
    )
    start = _number(call, "offset") or 0
    chosen = list(islice(sorted(rows, key=position, reverse=descending), start, limit and start + limit))
    if len(chosen) != limit:
        return chosen, None
    query = {key: values for key, values in call.query.items() if key != "offset"}
    return chosen, urlencode({**query, "marker": chosen[-1]["id"]}, doseq=True)


def _marker_row(call: Call, table: Table, marker: str) -> Row | None:
    return table.get(marker) or (call.cloud.deleted_servers.get(marker) if table.name == "servers" else None)


def brief(call: Call, row: Row) -> Row:
    """Return the short form of a server, a volume or a backup. The call's path names the collection."""
    call.cloud.note_read(row["id"])
    return {"id": row["id"], "name": row["name"], "links": call.links(call.path.split("/")[1], row["id"])}


def listed(call: Call, key: str, selection: Selection, view: Callable[[Call, Row], Row], **options: Any) -> Row:
    """Return the list reply for a selection, as `paged` does for rows."""
    return paged(call, key, selection.rows(), selection.table, view, **options)


def paged(call: Call, key: str, rows: list[Row], table: Table, view: Callable[[Call, Row], Row], **options: Any) -> Row:
    """Return one page as a list reply, in the format that Nova, Cinder and Neutron share."""
    chosen, next_query = page(call, rows, table, **options)
    body: Row = {key: [view(call, row) for row in chosen]}
    if next_query:
        body[f"{key}_links"] = [{"rel": "next", "href": f"{call.endpoint}{call.path}?{next_query}"}]
    return body
