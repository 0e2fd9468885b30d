"""Rows in memory, with indexes and sums that are built on first use and then kept current."""

from collections import Counter
from collections.abc import Collection, Iterable
from typing import Any

Row = dict[str, Any]
Changes = dict[tuple[str, str], Row | None]
"""Each (table, id) written since the last commit, with a copy of the row as it was."""


def _keys(value: Any) -> Iterable[Any]:
    if isinstance(value, dict):
        return value.items()
    return value if isinstance(value, list) else (value,)


class Table:
    """Change a row only through `update`, and replace its lists and dicts whole: indexes and undo rely on it."""

    def __init__(self, name: str, changes: list[Changes]) -> None:
        self.name = name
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
        self._changes[-1].setdefault((self.name, row["id"]), None)
        row["_order"] = self._last + 1
        self.restore(row["id"], row)
        return row

    def update(self, row: Row, /, **fields: Any) -> Row:
        self._changes[-1].setdefault((self.name, row["id"]), dict(row))
        self._account(row, -1, fields)
        row.update(fields)
        self._account(row, +1, fields)
        return row

    def remove(self, row: Row) -> None:
        self._changes[-1].setdefault((self.name, row["id"]), dict(row))
        self.restore(row["id"], None)

    def restore(self, row_id: str, row: Row | None) -> None:
        """Put a row in place, or take it away, without recording a change."""
        if old := self.rows.pop(row_id, None):
            self._account(old, -1)
        if row:
            self.rows[row_id] = row
            self._last = max(self._last, row["_order"])
            self._account(row, +1)

    def having(self, field: str, value: Any) -> Collection[Row]:
        """A live view of the rows whose field is the value, or is a list (or a dict's items) that holds it."""
        if field not in self._indexes:
            index = self._indexes[field] = {}
            for row in self.rows.values():
                for key in _keys(row.get(field)):
                    index.setdefault(key, {})[row["id"]] = row
        return self._indexes[field].get(value, {}).values()

    def where(self, field: str, value: Any) -> list[Row]:
        """`having`, as a list, oldest first."""
        return sorted(self.having(field, value), key=lambda row: row["_order"])

    def first(self, field: str, value: Any) -> Row | None:
        return next(iter(self.having(field, value)), None)

    def total(self, amount: str, field: str, value: Any) -> int:
        if (amount, field) not in self._sums:
            sums = self._sums[amount, field] = Counter()
            for row in self.rows.values():
                sums[row[field]] += row[amount]
        return self._sums[amount, field][value]

    def _account(self, row: Row, sign: int, only: Row | None = None) -> None:
        for field, index in self._indexes.items():
            if only is not None and field not in only:
                continue
            for key in _keys(row.get(field)):
                bucket = index.setdefault(key, {})
                if sign > 0:
                    bucket[row["id"]] = row
                else:
                    bucket.pop(row["id"], None)
                    if not bucket:
                        del index[key]
        for (amount, field), sums in self._sums.items():
            sums[row[field]] += sign * row[amount]
