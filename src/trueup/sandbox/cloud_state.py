"""`CloudState`: the tables of everything in the cloud, and the status transitions that are under way.

A transition is a row that names a step function and its due time, so it survives a restart. There is no timer: each
request runs the transitions that are due.
"""

import heapq
import time
import uuid
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from datetime import UTC, datetime
from typing import Any, TypeVar

from .settings import REGION, REGIONS, Settings
from .storage import Storage
from .table import Changes, Row, Table

UNREAD_SECONDS = 1.0
"""At speed 0, how long a transition waits for a read before it runs anyway."""

STEPS: dict[str, Callable[..., None]] = {}
Step = TypeVar("Step", bound=Callable[..., None])


def step(function: Step) -> Step:
    """Register a function for `CloudState.schedule`. Sandbox files store its name, so never rename it."""
    assert function.__name__ not in STEPS
    STEPS[function.__name__] = function
    return function


def new_id() -> str:
    return str(uuid.uuid4())


def asks_to_fail(row: Row, operation: str) -> bool:
    """Return whether the `lab_fail` metadata of a server or volume names this operation."""
    return operation in row["metadata"].get("lab_fail", "").split(",")


def asked_delay(row: Row) -> float:
    """Return the extra seconds that the `lab_delay` metadata of a server or volume asks for."""
    try:
        return min(max(0.0, float(row["metadata"].get("lab_delay", 0))), 1e9)
    except ValueError:
        return 0


class CloudState:
    """The contents of one region. Each annotation below declares a table, whose name sandbox files store.

    The first region makes the others. They share its transactions, and Keystone's tables: those above `servers`.
    """

    # Keystone
    cloud: Table
    projects: Table
    groups: Table
    roles: Table
    assignments: Table
    credentials: Table
    ec2_credentials: Table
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
    quota_sets: Table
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
    qos_policies: Table
    bandwidth_limit_rules: Table
    rbac_policies: Table
    trunks: Table
    port_forwardings: Table
    # Glance
    images: Table
    deleted_images: Table
    # Octavia
    lb_loadbalancers: Table
    lb_listeners: Table
    lb_pools: Table
    lb_members: Table
    lb_healthmonitors: Table
    lb_l7policies: Table
    lb_rules: Table
    # Designate
    zones: Table
    recordsets: Table
    # Barbican
    secrets: Table
    secret_containers: Table
    orders: Table
    # Swift
    swift_accounts: Table
    swift_containers: Table
    swift_objects: Table
    # Manila
    shares: Table
    share_rules: Table
    share_snapshots: Table
    share_networks: Table
    security_services: Table
    transitions: Table

    def __init__(
        self, settings: Settings, storage: Storage | None, first: "CloudState | None" = None, region: str = REGION
    ) -> None:
        self.settings = settings
        self.now = time.time()
        self._storage = storage
        self._changes: list[Changes] = first._changes if first else [{}]
        self._shown: list[str] = []
        self._due: dict[bool, list[tuple[float, int, str]]] = {False: [], True: []}
        names = list(CloudState.__annotations__)
        self.tables: dict[str, Table] = {
            name: Table(name, self._changes, f"{region}/" if first else "") for name in names
        }
        self.tables |= {name: first.tables[name] for name in names[: names.index("servers")]} if first else {}
        vars(self).update(self.tables)
        self._stored: dict[str, Table] = first._stored if first else {}
        """Every region's tables, by their stored names."""
        self._stored |= {table.stored_name: table for table in self.tables.values()}
        if first:
            return
        self.regions = {REGION: self} | {name: CloudState(settings, storage, self, name) for name in REGIONS[1:]}
        if storage:
            try:
                for kind, row in storage.load():
                    self._stored[kind].restore(row["id"], row)
                for cloud in self.regions.values():
                    for transition in cloud.transitions.rows.values():
                        cloud._enqueue(transition)
            except KeyError as error:
                raise storage.damaged("it is damaged") from error

    def commit(self) -> None:
        (changes,) = self._changes
        if self._storage and changes:
            self._storage.save((kind, key, self._stored[kind].get(key)) for kind, key in changes)
        changes.clear()

    def rollback(self) -> None:
        self._undo(self._changes[0])

    def _undo(self, changes: Changes) -> None:
        for (kind, key), before in changes.items():
            self._stored[kind].restore(key, before)
        changes.clear()

    @contextmanager
    def savepoint(self) -> Iterator[None]:
        """If the block raises, undo its changes but keep the changes made before it."""
        self._changes.append({})
        try:
            yield
        except Exception:
            self._undo(self._changes[-1])
            raise
        finally:
            for key, before in self._changes.pop().items():
                self._changes[-1].setdefault(key, before)

    def stamp(self) -> str:
        """Return the current time, to the second, as in `2024-05-01T12:00:00Z`."""
        return datetime.fromtimestamp(int(self.now), UTC).isoformat()[:19] + "Z"

    def micro_stamp(self) -> str:
        """Return the same time as Nova's and Cinder's older fields spell it: `2024-05-01T12:00:00.000000`."""
        return self.stamp().replace("Z", ".000000")

    def schedule(self, function: Callable[..., None], *args: Any, watch: Iterable[str] = (), delay: float = 0) -> None:
        """Schedule `function(cloud, *args)`, which must be a `@step`. `args[0]` is the id of the object that it
        changes.

        It runs after `Settings.speed` plus `delay` seconds. If both are 0, it runs once a read has shown that object,
        or one of the objects in `watch`.
        """
        on_read = not self.settings.speed and not delay
        transition = {
            "id": new_id(),
            "step": function.__name__,
            "args": args,
            "subject": args[0],
            "due": self.now + (UNREAD_SECONDS if on_read else self.settings.speed + delay),
            "watch": [args[0], *watch] if on_read else [],
        }
        self._enqueue(self.transitions.add(transition))

    def cancel(self, subject: str) -> None:
        """Drop the pending transitions of the object with this id."""
        self.transitions.remove_where("subject", subject)

    def note_read(self, row_id: str) -> None:
        """Record that the current reply shows this object, which releases the transitions that wait for a read."""
        if self.transitions.rows:
            self._shown.append(row_id)

    def before_request(self) -> None:
        """Run the timed transitions that are due, and commit."""
        self._run_due(on_read=False)
        self._shown.clear()

    def after_request(self, was_read: bool) -> None:
        """Run the transitions that this read released or that have waited too long for a read, and commit."""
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
            # A timed step runs as of its due time, so the steps that it schedules can also be due after an idle spell.
            self.now = now if on_read else due
            self._run(transition_id)
        self.now = now
        self.commit()

    def _run(self, transition_id: str) -> None:
        if transition := self.transitions.get(transition_id):
            self.transitions.remove(transition)
            STEPS[transition["step"]](self, *transition["args"])
