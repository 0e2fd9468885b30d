"""Reading and writing the state. Each write is one transaction, on disk before it returns."""

import copy
import os
import sqlite3
from collections.abc import Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path
from typing import Any, TypeVar

import msgspec

from trueup.model.inputs import Inputs
from trueup.model.records import Event, Record, ResourceRecord, Revision, StackRecord
from trueup.state import locks, schema
from trueup.state.documents import DocumentTable
from trueup.state.errors import StateError
from trueup.state.sealing import SALT_BYTES, Seal, passphrase

T = TypeVar("T")
_BUSY_SECONDS = 30


class Store:
    def __init__(self, path: Path, *, create: bool = True) -> None:
        """Without `create`, a file that is not there reads as empty, and stays away."""
        self.path, self.label, self.space = path, str(path), ""
        self._seal: Seal | None = None
        with self._guard("open"):
            if create:
                path.parent.mkdir(parents=True, exist_ok=True)
                if not path.exists():
                    os.close(os.open(path, os.O_RDWR | os.O_CREAT, 0o600))
            self._db = sqlite3.connect(path if path.exists() else ":memory:", _BUSY_SECONDS, isolation_level=None)
            try:
                self._migrate()
                for setting in ("journal_mode=WAL", "synchronous=FULL", "foreign_keys=ON", "secure_delete=ON"):
                    self._db.execute(f"PRAGMA {setting}")
                self._unseal(seal_if_plain=create)
            except BaseException:
                self._db.close()
                raise

    def close(self) -> None:
        self._db.close()

    def within(self, space: str) -> "Store":
        """The same connection, with stack names of its own. The server gives each project a space."""
        view = copy.copy(self)
        view.space = space
        return view

    @property
    def documents(self) -> DocumentTable:
        return DocumentTable(self)

    def _key(self, name: str) -> str:
        return f"{self.space}/{name}" if self.space else name

    def lock(self, stack: str) -> AbstractContextManager[None]:
        return locks.hold(self.path.resolve(), self._key(stack))

    def check_lease(self) -> None:
        """Raises LeaseLost if a stack that this view locked has been taken over. A file's lock never is."""

    @property
    def is_sealed(self) -> bool:
        return self._seal is not None

    def ping(self) -> None:
        with self._guard("read"):
            self._settings()

    @contextmanager
    def _guard(self, verb: str) -> Iterator[None]:
        try:
            yield
        except (sqlite3.Error, OSError, msgspec.DecodeError) as error:
            is_damaged = isinstance(error, msgspec.DecodeError) or type(error) is sqlite3.DatabaseError
            hint = "The file is damaged, or is no trueup state. Restore it from a copy." if is_damaged else ""
            reason = getattr(error, "strerror", None) or error
            raise StateError(f"cannot {verb} the state in {self.path}: {reason}", hint=hint) from None

    @contextmanager
    def _transaction(self) -> Iterator[sqlite3.Connection]:
        if self._db.in_transaction:
            yield self._db
            return
        with self._guard("write"), self._db:
            self._db.execute("BEGIN IMMEDIATE")
            yield self._db

    def _version(self) -> int:
        query = "SELECT *, (SELECT count(*) FROM sqlite_master) FROM pragma_user_version, pragma_application_id"
        version, application, tables = self._db.execute(query).fetchone()
        if tables and application != schema.APPLICATION_ID:
            raise StateError(f"{self.path} is some other program's database, not a trueup state")
        if version > len(schema.MIGRATIONS):
            message = (
                f"the state in {self.path} has format {version}, and this trueup reads up to {len(schema.MIGRATIONS)}"
            )
            raise StateError(message, hint="Upgrade trueup.")
        return int(version)

    def _migrate(self) -> None:
        if self._version() == len(schema.MIGRATIONS):
            return
        with self._transaction() as db:
            for migration in schema.MIGRATIONS[self._version() :]:
                for statement in migration:
                    db.execute(statement)
            db.execute(f"PRAGMA user_version={len(schema.MIGRATIONS)}")
            db.execute(f"PRAGMA application_id={schema.APPLICATION_ID}")

    def _settings(self) -> dict[str, bytes]:
        return dict(self._db.execute("SELECT name, value FROM settings"))

    def _unseal(self, *, seal_if_plain: bool) -> None:
        what = f"the state in {self.path}"
        if seal_if_plain and passphrase() and "salt" not in self._settings():
            with self._transaction() as db:
                if "salt" not in self._settings():
                    seal = Seal(salt := os.urandom(SALT_BYTES), what)
                    db.create_function("seal", 1, seal.close)
                    for table, column in schema.SEALED_COLUMNS:
                        db.execute(f"UPDATE {table} SET {column} = seal({column})")
                    db.executemany("INSERT INTO settings VALUES (?, ?)", [("salt", salt), ("check", seal.close(b""))])
            # The log and the free pages still hold plain text.
            self._db.execute("VACUUM")
            self._db.execute("PRAGMA wal_checkpoint(TRUNCATE)")
        if "salt" in (settings := self._settings()):
            self._seal = Seal(settings["salt"], what)
            self._seal.open(settings["check"])

    def _pack(self, item: object) -> bytes:
        """Call it inside the transaction: another process may have encrypted the file since it was opened."""
        plain = msgspec.json.encode(item)
        return self._seal.close(plain) if self._seal else plain

    @contextmanager
    def _writing(self) -> Iterator[sqlite3.Connection]:
        with self._transaction() as db:
            if not self._seal:
                self._unseal(seal_if_plain=False)
            yield db

    def _read(self, type: type[T], query: str, *arguments: Any) -> list[T]:
        with self._guard("read"):
            rows = [row[0] for row in self._db.execute(query, arguments)]
            decoder = msgspec.json.Decoder(type)
            return [decoder.decode(self._seal.open(row) if self._seal else row) for row in rows]

    def stacks(self) -> list[StackRecord]:
        return self._read(StackRecord, "SELECT body FROM stacks WHERE space = ? ORDER BY name", self.space)

    def stack(self, name: str) -> StackRecord | None:
        return next(iter(self._read(StackRecord, "SELECT body FROM stacks WHERE name = ?", self._key(name))), None)

    def records(self, stack: str) -> list[Record]:
        return self._read(Record, "SELECT body FROM objects WHERE stack = ? ORDER BY rowid", stack)

    def resources(self, stack: str) -> list[ResourceRecord]:
        """Each after those that it depends on."""
        return self._read(ResourceRecord, "SELECT body FROM resources WHERE stack = ? ORDER BY position", stack)

    def events(self, stack: str) -> list[Event]:
        return self._read(Event, "SELECT body FROM journal WHERE stack = ? ORDER BY position", stack)

    def revisions(self, stack: str) -> list[Revision]:
        return self._read(Revision, "SELECT body FROM revisions WHERE stack = ? ORDER BY number", stack)

    def inputs(self, stack: str, number: int) -> Inputs | None:
        query = "SELECT inputs FROM revisions WHERE stack = ? AND number = ?"
        return next(iter(self._read(Inputs, query, stack, number)), None)

    def save_stack(
        self,
        stack: StackRecord,
        resources: Sequence[ResourceRecord] | None = None,
        revision: tuple[Revision, Inputs] | None = None,
        records: Iterable[Record] = (),
    ) -> None:
        with self._writing() as db:
            upsert = "INSERT INTO stacks VALUES (?, ?, ?, ?) ON CONFLICT (id) DO UPDATE SET body = excluded.body"
            db.execute(upsert, (stack.id, self._key(stack.name), self._pack(stack), self.space))
            if resources is not None:
                db.execute("DELETE FROM resources WHERE stack = ?", (stack.id,))
                rows = [(stack.id, position, self._pack(each)) for position, each in enumerate(resources)]
                db.executemany("INSERT INTO resources VALUES (?, ?, ?)", rows)
            if revision:
                row = (stack.id, revision[0].number, *map(self._pack, revision))
                db.execute("INSERT OR REPLACE INTO revisions VALUES (?, ?, ?, ?)", row)
            self._put(stack.id, records)

    def delete_stack(self, stack: str) -> None:
        with self._transaction() as db:
            db.execute("DELETE FROM stacks WHERE id = ?", (stack,))

    def _put(self, stack: str, records: Iterable[Record]) -> None:
        upsert = "INSERT INTO objects VALUES (?, ?, ?) ON CONFLICT (stack, token) DO UPDATE SET body = excluded.body"
        self._db.executemany(upsert, [(stack, record.token, self._pack(record)) for record in records])

    def write(self, stack: str, put: Iterable[Record], drop: Iterable[str] = (), event: Event | None = None) -> None:
        """One entry of the journal, with the records that it changes."""
        with self._writing() as db:
            db.executemany("DELETE FROM objects WHERE stack = ? AND token = ?", [(stack, token) for token in drop])
            self._put(stack, put)
            if event:
                db.execute("INSERT INTO journal (stack, body) VALUES (?, ?)", (stack, self._pack(event)))


def open_store(place: str, *, create: bool = True) -> Store:
    if "://" in place:
        raise StateError("the state must be a file's path: this release has no database server support")
    return Store(Path(place).expanduser(), create=create)
