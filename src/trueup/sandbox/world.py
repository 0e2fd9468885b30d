"""Everything that the cloud holds, and the transitions that are under way.

A transition is a row that names a step and its due time, so it survives the process. Requests run the due ones.
"""

import heapq
import time
import uuid
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from datetime import UTC, datetime
from typing import Any, TypeVar

from .settings import Settings
from .storage import Storage
from .table import Changes, Row, Table

UNWATCHED_SECONDS = 1.0
"""At speed 0, how long a transition waits for a read before it goes on without one."""

STEPS: dict[str, Callable[..., None]] = {}
Step = TypeVar("Step", bound=Callable[..., None])


def step(function: Step) -> Step:
    """Register a function for `World.later`. Its name is stored in sandbox files."""
    assert function.__name__ not in STEPS
    STEPS[function.__name__] = function
    return function


def new_id() -> str:
    return str(uuid.uuid4())


def asks_to_fail(row: Row, operation: str) -> bool:
    return operation in row["metadata"].get("lab_fail", "").split(",")


def asked_delay(row: Row) -> float:
    try:
        return min(max(0.0, float(row["metadata"].get("lab_delay", 0))), 1e9)
    except ValueError:
        return 0


class World:
    # Keystone
    cloud: Table
    projects: Table
    credentials: Table
    trusts: Table
    revocations: Table
    endpoints: Table
    # Nova
    servers: Table
    deleted_servers: Table
    server_actions: Table
    flavors: Table
    keypairs: Table
    server_groups: Table
    # Cinder
    volumes: Table
    volume_types: Table
    attachments: Table
    snapshots: Table
    backups: Table
    messages: Table
    # Neutron
    networks: Table
    subnets: Table
    ports: Table
    routers: Table
    floatingips: Table
    security_groups: Table
    security_group_rules: Table
    subnetpools: Table
    address_scopes: Table
    # Glance
    images: Table
    deleted_images: Table
    transitions: Table

    def __init__(self, settings: Settings, storage: Storage | None) -> None:
        self.settings = settings
        self.now = time.time()
        self._storage = storage
        self._changes: list[Changes] = [{}]
        self._shown: list[str] = []
        self._due: dict[bool, list[tuple[float, int, str]]] = {False: [], True: []}
        self.tables = {name: Table(name, self._changes) for name in World.__annotations__}
        vars(self).update(self.tables)
        if storage:
            try:
                for kind, row in storage.load():
                    self.tables[kind].restore(row["id"], row)
                for transition in self.transitions.rows.values():
                    self._enqueue(transition)
            except KeyError as error:
                raise storage.damaged("it is damaged") from error

    def commit(self) -> None:
        (changes,) = self._changes
        if self._storage and changes:
            self._storage.save((kind, key, self.tables[kind].get(key)) for kind, key in changes)
        changes.clear()

    def rollback(self) -> None:
        self._undo(self._changes[0])

    def _undo(self, changes: Changes) -> None:
        for (kind, key), before in changes.items():
            self.tables[kind].restore(key, before)
        changes.clear()

    @contextmanager
    def attempt(self) -> Iterator[None]:
        """If the block raises, undo its changes and keep the earlier ones."""
        self._changes.append({})
        try:
            yield
        except Exception:
            self._undo(self._changes[-1])
            raise
        finally:
            for key, before in self._changes.pop().items():
                self._changes[-1].setdefault(key, before)

    def stamp(self, ending: str = "Z") -> str:
        """The time, to the second. Nova's and Cinder's older fields end in `.000000` instead of `Z`."""
        return datetime.fromtimestamp(int(self.now), UTC).isoformat()[:19] + ending

    def later(self, function: Callable[..., None], *args: Any, watch: Iterable[str] = (), delay: float = 0) -> None:
        """Run a step when the present status has lasted long enough. `args[0]` is the id of its subject.

        At speed 0, that is once a read has shown the subject, or one of the objects in `watch`.
        """
        on_read = not self.settings.speed and not delay
        transition = {
            "id": new_id(),
            "step": function.__name__,
            "args": args,
            "subject": args[0],
            "due": self.now + (UNWATCHED_SECONDS if on_read else self.settings.speed + delay),
            "watch": [args[0], *watch] if on_read else [],
        }
        self._enqueue(self.transitions.add(transition))

    def cancel(self, subject: str) -> None:
        for transition in self.transitions.where("subject", subject):
            self.transitions.remove(transition)

    def shown(self, row_id: str) -> None:
        if self.transitions.rows:
            self._shown.append(row_id)

    def before_request(self) -> None:
        self._run_due(on_read=False)
        self._shown.clear()

    def after_request(self, was_read: bool) -> None:
        shown = self._shown if was_read else ()
        seen = {each["id"]: each for row_id in shown for each in self.transitions.having("watch", row_id)}
        for transition in sorted(seen.values(), key=lambda row: row["_order"]):
            self._run(transition["id"])
        self._run_due(on_read=True)

    def _enqueue(self, transition: Row) -> None:
        entry = (transition["due"], transition["_order"], transition["id"])
        heapq.heappush(self._due[bool(transition["watch"])], entry)

    def _run_due(self, on_read: bool) -> None:
        now, queue = time.time(), self._due[on_read]
        while queue and queue[0][0] <= now:
            due, _, transition_id = heapq.heappop(queue)
            # A timed step happened when it was due, so a sandbox that nobody called catches up whole.
            self.now = now if on_read else due
            self._run(transition_id)
        self.now = now
        self.commit()

    def _run(self, transition_id: str) -> None:
        if transition := self.transitions.get(transition_id):
            self.transitions.remove(transition)
            STEPS[transition["step"]](self, *transition["args"])
