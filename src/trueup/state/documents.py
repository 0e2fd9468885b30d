"""Implements `model.documents.Documents`."""

from contextlib import AbstractContextManager
from typing import TYPE_CHECKING

from trueup.model.documents import D, Document

if TYPE_CHECKING:
    from trueup.state.store import Store

_PUT = """INSERT INTO documents (family, id, project, parent, body) VALUES (?, ?, ?, ?, ?)
    ON CONFLICT (family, id) DO UPDATE SET parent = excluded.parent, body = excluded.body"""


class DocumentTable:
    def __init__(self, store: "Store") -> None:
        self._store = store

    def get(self, type: type[D], id: str) -> D | None:
        query = "SELECT body FROM documents WHERE family = ? AND id = ?"
        return next(iter(self._store._read(type, query, type.family, id)), None)

    def find(self, type: type[D], *, project: str | None = None, parent: str | None = None) -> list[D]:
        wanted = {"family": type.family, "project": project, "parent": parent}
        wanted = {column: value for column, value in wanted.items() if value is not None}
        query = f"SELECT body FROM documents WHERE {' AND '.join(f'{c} = ?' for c in wanted)} ORDER BY position"
        return self._store._read(type, query, *wanted.values())

    def put(self, *documents: Document) -> None:
        with self._store._writing() as db:
            db.executemany(_PUT, [(d.family, d.id, d.project, d.parent, self._store._pack(d)) for d in documents])

    def drop(self, *documents: Document) -> None:
        with self._store._writing() as db:
            db.executemany("DELETE FROM documents WHERE family = ? AND id = ?", [(d.family, d.id) for d in documents])

    def exclusively(self, key: str) -> AbstractContextManager[object]:
        return self._store._writing()
