"""One run for each stack at a time, across machines: a row that expires by the database's clock unless it is renewed.

The row's key is its epoch, which is never given out twice. A takeover deletes the row and inserts another, so a holder
has its lease for exactly as long as its row is there, expired or not.
"""

import logging
import os
import socket
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from trueup.state import database
from trueup.state.connection import NOW, Connection
from trueup.state.database import STATE_TIMING
from trueup.state.errors import LeaseLost, Overtaken, StateError
from trueup.state.locks import held_by, this_holder

_LOG = logging.getLogger("trueup.state")
_TRUSTED_SHARE = 0.8
"""Of a lease. The rest is for the call that follows a check, and for clocks that run at different rates."""
_TAKE = f"""INSERT INTO leases (stack, holder, machine, process, expires) VALUES (?, ?, ?, ?, {NOW} + ?)
    ON CONFLICT (stack) DO NOTHING RETURNING epoch"""
_HOLDER = f"SELECT epoch, holder, machine, process, expires, expires - {NOW} FROM leases WHERE stack = ?"
_RENEW = f"UPDATE leases SET expires = {NOW} + ? WHERE epoch = ? RETURNING epoch"
# One lease that is being taken over must not hold up the rest.
_RENEW_ALL = f"""UPDATE leases SET expires = {NOW} + ? WHERE epoch IN
    (SELECT epoch FROM leases WHERE epoch = ANY(?) FOR NO KEY UPDATE SKIP LOCKED) RETURNING epoch"""


def _clock() -> float:
    """Unlike `time.monotonic`, it runs on while the machine is suspended."""
    return time.clock_gettime(getattr(time, "CLOCK_BOOTTIME", time.CLOCK_MONOTONIC))


@dataclass(eq=False)
class Lease:
    db: Connection
    stack: str
    epoch: int
    renewed_at: float
    """When the last renewal set out, which is before the database dated it."""
    is_lost: bool = False

    def check(self, *, trust_clock: bool = True) -> None:
        now = _clock()
        if trust_clock and not self.is_lost and now < self.renewed_at + STATE_TIMING.lease * _TRUSTED_SHARE:
            return
        self._expect(self.db.query(_RENEW, STATE_TIMING.lease, self.epoch))
        if not self.db.in_transaction:
            self.renewed_at = now

    def fence(self) -> None:
        # This lock holds off the DELETE of a takeover, but not a renewal.
        self._expect(self.db.query("SELECT epoch FROM leases WHERE epoch = ? FOR KEY SHARE", self.epoch))

    def _expect(self, rows: object) -> None:
        if not rows:
            self.is_lost = True
            hint = "This run was frozen or cut off for longer than its lease. The other carries on from the journal."
            raise LeaseLost(f"another run has taken over stack {self.stack}", hint=hint)


class _Keeper:
    """Renews all of this process's leases from one thread, which has a connection of its own to each database."""

    def __init__(self) -> None:
        self.reset()

    def reset(self) -> None:
        self._leases: set[Lease] = set()
        self._changed = threading.Condition()
        self._is_running = False

    def add(self, lease: Lease) -> None:
        with self._changed:
            self._leases.add(lease)
            if not self._is_running:
                threading.Thread(target=self._run, name="trueup-leases", daemon=True).start()
                self._is_running = True

    def discard(self, lease: Lease) -> None:
        with self._changed:
            self._leases.discard(lease)
            if not self._leases:
                self._changed.notify()

    def keeps(self, url: str, epoch: int) -> bool:
        with self._changed:
            return any((each.db.url, each.epoch) == (url, epoch) for each in self._leases)

    def _run(self) -> None:
        connections: dict[str, Connection] = {}
        while self._is_wanted():
            with self._changed:
                leases = list(self._leases)
            urls = {each.db.url for each in leases}
            for url in connections.keys() - urls:
                connections.pop(url).close()
            for url in urls:
                connections[url] = connections.get(url) or Connection(url)
                _renew(connections[url], {each.epoch: each for each in leases if each.db.url == url})
        for connection in connections.values():
            connection.close()

    def _is_wanted(self) -> bool:
        with self._changed:
            self._is_running = not self._changed.wait_for(lambda: not self._leases, STATE_TIMING.renewal)
            return self._is_running


def _renew(db: Connection, leases: dict[int, Lease]) -> None:
    now = _clock()
    with suppress(StateError):  # The next round tries again.
        for (epoch,) in db.query_now(_RENEW_ALL, STATE_TIMING.lease, list(leases)):
            leases[epoch].renewed_at = now


_KEEPER = _Keeper()
os.register_at_fork(after_in_child=_KEEPER.reset)


def _machine() -> str:
    """Equal where a process id means the same, and empty where that cannot be told."""
    try:
        boot = Path("/proc/sys/kernel/random/boot_id").read_text().strip()
        return f"{socket.gethostname()} {boot} {os.readlink('/proc/self/ns/pid')}"
    except OSError:
        return ""


def _has_died(machine: str, process: int) -> bool:
    if not machine or machine != _machine():
        return False
    try:
        os.kill(process, 0)
    except OSError as error:
        return isinstance(error, ProcessLookupError)
    return False


def _take(db: Connection, stack: str, dead_epoch: int | None) -> Lease | None:
    now = _clock()
    try:
        with db.transaction():
            db.execute(f"DELETE FROM leases WHERE stack = ? AND (expires < {NOW} OR epoch = ?)", stack, dead_epoch)
            rows = db.query(_TAKE, stack, this_holder(), _machine(), os.getpid(), STATE_TIMING.lease)
    except Overtaken:
        if db.in_transaction:
            raise
        return None
    return Lease(db, stack, rows[0][0], now) if rows else None


def _acquire(db: Connection, stack: str, *, wait: bool) -> Lease:
    """To wait is to watch the lease until it is renewed, which shows a live holder, or until it runs out."""
    first_seen, dead_epoch, has_warned = None, None, False
    while not (lease := _take(db, stack, dead_epoch)):
        for epoch, holder, machine, process, expires, left in db.query(_HOLDER, stack):
            if _has_died(machine, process):
                dead_epoch = epoch
            elif left > 0:
                first_seen = first_seen or (epoch, expires)
                if not wait or first_seen != (epoch, expires) or _KEEPER.keeps(db.url, epoch):
                    raise held_by(stack, holder)
                if not has_warned and left < STATE_TIMING.lease - 2 * STATE_TIMING.renewal:
                    text = "Stack %s was held by %s, which has gone silent. Waiting %.0f s for its lease to run out."
                    _LOG.warning(text, stack, holder, left)
                    has_warned = True
                time.sleep(min(left, STATE_TIMING.poll))
    return lease


@contextmanager
def hold(db: Connection, stack: str, leases: dict[str, database.Lease], *, wait: bool) -> Iterator[None]:
    leases[stack] = lease = _acquire(db, stack, wait=wait)
    _KEEPER.add(lease)
    try:
        yield
    finally:
        _KEEPER.discard(lease)
        lease.renewed_at = -STATE_TIMING.lease
        # A lease that cannot be given back runs out by itself. Like a lost one, it goes on fencing its view.
        with suppress(StateError):
            with db.transaction():
                was_ours = db.query("DELETE FROM leases WHERE epoch = ? RETURNING epoch", lease.epoch)
            if was_ours:
                del leases[stack]
