"""Implements `model.documents.Documents`."""

from collections.abc import Collection
from contextlib import AbstractContextManager

from trueup.model.documents import D, Document
from trueup.state.database import Lease
from trueup.state.tables import Tables

PUT = """INSERT INTO documents (family, id, project, parent, body) VALUES (?, ?, ?, ?, ?)
    ON CONFLICT (family, id) DO UPDATE SET project = excluded.project, parent = excluded.parent, body = excluded.body"""
DROP = "DELETE FROM documents WHERE family = ? AND id = ?"


class DocumentTable:
    def __init__(self, tables: Tables, leases: Collection[Lease]) -> None:
        self._tables, self._leases = tables, leases

    def get(self, type: type[D], id: str) -> D | None:
        query = "SELECT body FROM documents WHERE family = ? AND id = ?"
        return next(iter(self._tables.read(type, query, type.family, id)), None)

    def find(self, type: type[D], *, project: str | None = None, parent: str | None = None) -> list[D]:
        wanted = {"family": type.family, "project": project, "parent": parent}
        wanted = {column: value for column, value in wanted.items() if value is not None}
        query = f"SELECT body FROM documents WHERE {' AND '.join(f'{c} = ?' for c in wanted)} ORDER BY position"
        return self._tables.read(type, query, *wanted.values())

    def put(self, *documents: Document) -> None:
        with self._tables.writing(self._leases):
            for each in documents:
                self._tables.db.execute(PUT, each.family, each.id, each.project, each.parent, self._tables.pack(each))

    def drop(self, *documents: Document) -> None:
        with self._tables.writing(self._leases):
            for each in documents:
                self._tables.db.execute(DROP, each.family, each.id)

    def exclusively(self, key: str) -> AbstractContextManager[object]:
        return self._tables.writing(self._leases, key)
