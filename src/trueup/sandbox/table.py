"""`Table`, an in-memory table whose indexes and sums are built on first use and then kept up to date."""

from collections import Counter
from collections.abc import Collection
from typing import Any

Row = dict[str, Any]
Changes = dict[tuple[str, str], Row | None]
"""For each (table name, id) written since the last commit, a copy of the earlier row, or None for a new row."""


def index_keys(value: Any) -> Collection[Any]:
    """Return the values by which a query finds a field: a dict's items, a list's elements, or the value itself."""
    if isinstance(value, dict):
        return value.items()
    return value if isinstance(value, list) else (value,)


class Table:
    """Rows by id.

    Change a row only through `update`, and never mutate its lists and dicts: the indexes and rollback rely on that.
    """

    def __init__(self, name: str, changes: list[Changes], prefix: str = "") -> None:
        self.name, self.stored_name = name, prefix + name
        self.rows: dict[str, Row] = {}
        self._changes = changes
        self._indexes: dict[str, dict[Any, dict[str, Row]]] = {}
        self._sums: dict[tuple[str, str], Counter[Any]] = {}
        self._last = 0

    def get(self, row_id: Any) -> Row | None:
        return self.rows.get(row_id) if isinstance(row_id, str) else None

    def __getitem__(self, row_id: str) -> Row:
        return self.rows[row_id]

    def add(self, row: Row) -> Row:
        self._changes[-1].setdefault((self.stored_name, row["id"]), None)
        row["_order"] = self._last + 1
        self.restore(row["id"], row)
        return row

    def update(self, row: Row, /, **fields: Any) -> Row:
        self._changes[-1].setdefault((self.stored_name, row["id"]), dict(row))
        self._reindex(row, -1, fields)
        row.update(fields)
        self._reindex(row, +1, fields)
        return row

    def remove(self, row: Row) -> None:
        self._changes[-1].setdefault((self.stored_name, row["id"]), dict(row))
        self.restore(row["id"], None)

    def remove_where(self, field: str, value: Any) -> None:
        """Remove every row whose field has the value."""
        for row in self.where(field, value):
            self.remove(row)

    def restore(self, row_id: str, row: Row | None) -> None:
        """Store a row, or remove it if `row` is None, without recording a change."""
        if old := self.rows.pop(row_id, None):
            self._reindex(old, -1)
        if row:
            self.rows[row_id] = row
            self._last = max(self._last, row["_order"])
            self._reindex(row, +1)

    def having(self, field: str, value: Any) -> Collection[Row]:
        """Return a live view of the rows whose field equals `value`, or has it as a list element or a dict item."""
        if field not in self._indexes:
            index = self._indexes[field] = {}
            for row in self.rows.values():
                for key in index_keys(row.get(field)):
                    index.setdefault(key, {})[row["id"]] = row
        return self._indexes[field].get(value, {}).values()

    def where(self, field: str, value: Any) -> list[Row]:
        """Return the rows of `having` as a list, oldest first, which is safe to iterate while changing them."""
        return sorted(self.having(field, value), key=lambda row: row["_order"])

    def first(self, field: str, value: Any) -> Row | None:
        return next(iter(self.having(field, value)), None)

    def total(self, amount: str, field: str, value: Any) -> int:
        """Return the sum of the field `amount` over the rows whose `field` equals `value`."""
        if (amount, field) not in self._sums:
            sums = self._sums[amount, field] = Counter()
            for row in self.rows.values():
                sums[row[field]] += row[amount]
        return self._sums[amount, field][value]

    def _reindex(self, row: Row, sign: int, only: Row | None = None) -> None:
        """Add a row to the indexes and sums (`sign` +1) or remove it (-1). `only` limits the indexes by field."""
        for field, index in self._indexes.items():
            if only is not None and field not in only:
                continue
            for key in index_keys(row.get(field)):
                bucket = index.setdefault(key, {})
                if sign > 0:
                    bucket[row["id"]] = row
                else:
                    bucket.pop(row["id"], None)
                    if not bucket:
                        del index[key]
        for (amount, field), sums in self._sums.items():
            sums[row[field]] += sign * row[amount]
