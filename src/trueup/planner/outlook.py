"""`EntryOutlook`, which shows the planner's entries to the kinds' checks."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from functools import cache

from trueup.model.locations import Location
from trueup.model.values import Json, Unknown, Value, id_of
from trueup.planner.context import PlanContext
from trueup.planner.entry import Entry


def outlooks(context: PlanContext) -> Callable[[Location | None], "EntryOutlook"]:
    """Return a function that gives each location's outlook, and makes it only once."""
    return cache(lambda location: EntryOutlook(context.at(location)))


class EntryOutlook:
    """Implements `model.outlook.Outlook` in one location. It keeps its answers, so make it after the decisions."""

    def __init__(self, context: PlanContext) -> None:
        self._context = context
        self.is_whole = not context.deferred
        self._objects: dict[str, Json] = {}
        self._every: dict[str, list[Json]] = {}
        self._indexes: dict[tuple[str, str], dict[Value, list[Json]]] = {}

    def _fields(self, entry: Entry) -> Json:
        if entry.key not in self._objects:
            fields = entry.object.initial | entry.inherited | entry.resolved.fields
            if entry.live and not entry.is_new and not entry.kind.link:
                fields |= entry.kind.live_fields(entry.live) | {name: entry.wanted.get(name) for name in entry.changed}
            self._objects[entry.key] = fields | {"id": entry.id}
        return self._objects[entry.key]

    def _index(self, kind: str, field: str) -> dict[Value, list[Json]]:
        """Return the kind's objects by their value in a field. All values that the plan cannot tell count as one."""
        if (kind, field) not in self._indexes:
            index = self._indexes[kind, field] = defaultdict(list)
            for entry in self._context.entries.values():
                is_near = self._context.at(entry.location).stack.region == self._context.stack.region
                if entry.kind.name == kind and not entry.alias_of and is_near:  # Projects may share a network.
                    value = self._fields(entry).get(field)
                    is_untold = isinstance(value, Unknown) and not value.id_of
                    index[Unknown if is_untold else value].append(self._fields(entry))
        return self._indexes[kind, field]

    def of(self, id: Value) -> Json:
        entry = self._context.entry_of(self._context.here(id))
        return self._fields(entry) if entry and entry.action != "defer" else {}

    def successor_of(self, id: str) -> Json:
        record = self._context.with_id(self._context.record_index.by_id, id)
        return self.of(id_of(record.key)) if record else {}

    def key_of(self, id: Value) -> str:
        return entry.key if (entry := self._context.entry_of(self._context.here(id))) else ""

    def every(self, kind: str) -> Iterable[Json]:
        if kind not in self._every:
            entries = (each for each in self._context.entries.values() if each.kind.name == kind and not each.alias_of)
            self._every[kind] = [self._fields(each) for each in entries if each.location == self._context.location]
        return self._every[kind]

    def having(self, kind: str, field: str, value: Value) -> Sequence[Json]:
        return self._index(kind, field).get(value, ())

    def knows(self, kind: str, field: str) -> bool:
        return self.is_whole and Unknown not in self._index(kind, field)
