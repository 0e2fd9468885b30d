"""Stacks, their objects, the journal, history and locks, in one SQLite file."""

from trueup.state.errors import StateError
from trueup.state.store import Store, open_store

__all__ = ["StateError", "Store", "open_store"]
