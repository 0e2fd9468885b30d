"""Stacks, their objects, the journal, history and locks, in one SQLite file or in PostgreSQL."""

from trueup.state.errors import LeaseLost, StackHeld, StateError
from trueup.state.store import Store, open_store

__all__ = ["LeaseLost", "StackHeld", "StateError", "Store", "open_store"]
