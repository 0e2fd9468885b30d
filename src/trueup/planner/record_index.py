"""The stack's records, indexed for one pass of planning, and how a move changes their keys."""

from collections import defaultdict
from collections.abc import Container, Iterable

from msgspec import structs

from trueup.kinds import KINDS
from trueup.model.addresses import is_within, moved, other_spelling
from trueup.model.kind import OrderKey
from trueup.model.locations import Location
from trueup.model.records import Record
from trueup.model.values import Json


def rekeyed(record: Record, key: str, resource: str) -> Record:
    """Return the record under another key. It remembers that the mark in the cloud still has the old key."""
    marked_as = (record.marked_as or record.key) if KINDS[record.kind].set_mark else ""
    return structs.replace(record, key=key, resource=resource, marked_as="" if marked_as == key else marked_as)


def within(records: list[Record], address: str, apart: Container[str] = ()) -> list[Record]:
    """Return the records at or under an address, except those of the resources in `apart`.

    A resource with an object of its own has no members, so `db.archive` is then not under `db`.
    """
    is_leaf = any(record.key == address for record in records)
    inside = (r for r in records if is_within(r.key, address) and r.resource not in apart)
    return [r for r in inside if not (is_leaf and r.key.startswith(f"{address}."))]


def move_all(records: list[Record], old: str, new: str, apart: Container[str] = ()) -> list[Record] | None:
    """Return the records after a move, or None if two objects would have the same key."""
    inside = {record.create_id for record in within(records, old, apart)}
    after = [
        record
        if record.create_id not in inside or (key := moved(record.key, old, new)) == record.key
        else rekeyed(record, key, moved(record.resource, old, new))
        for record in records
    ]
    keys = [record.key for record in after if not record.retired and not KINDS[record.kind].link]
    return after if len(keys) == len(set(keys)) else None


def move_what_fits(records: list[Record], old: str, new: str) -> tuple[list[Record], list[str]]:
    """Return the records after a `moved` block, and the resources that stay because their new address is taken."""
    taken = {record.resource for record in records if not record.retired and not KINDS[record.kind].link}
    leaving = {each.resource for each in within(records, old) if moved(each.resource, old, new) != each.resource}
    blocked = sorted(address for address in leaving & taken if moved(address, old, new) in taken - leaving)
    after = move_all(records, old, new, blocked)
    return (records, [old]) if after is None else (after, blocked)


class RecordIndex:
    """Matches records to the template's objects. The records left in `unmatched` leave the stack."""

    def __init__(self, records: Iterable[Record]) -> None:
        self.unmatched = {record.create_id: record for record in records}
        self.by_id = {r.object_id: r for r in self.unmatched.values() if r.id and not KINDS[r.kind].link}
        self.pins: dict[Location | None, Json] = defaultdict(dict)
        self.called_off: set[str] = set()
        """The create ids of the successors that `reinstate` has displaced."""
        self._by_resource: dict[str, dict[str, Record]] = defaultdict(dict)
        self._predecessors: dict[str, list[Record]] = defaultdict(list)
        self._links: dict[OrderKey, list[Record]] = defaultdict(list)
        self._links_of: dict[str, list[Record]] = defaultdict(list)
        for record in self.unmatched.values():
            self.pins[record.location] |= record.pins
            if record.retired:
                if not record.is_duplicate:
                    self._predecessors[record.key].append(record)
            elif KINDS[record.kind].link:
                self._links[KINDS[record.kind].identity(record.fields, record.location)].append(record)
                self._links_of[record.resource].append(record)
            else:
                self._by_resource[record.resource][record.key] = record

    def of_resource(self, address: str) -> dict[str, Record]:
        """Return a resource's records by key, without links. Those of `a[0]` pass to `a`, and back."""
        other = other_spelling(address)
        if address not in self._by_resource and other in self._by_resource:
            for record in self._by_resource.pop(other).values():
                if record.create_id in self.unmatched:
                    after = rekeyed(record, address + record.key[len(other) :], address)
                    self._by_resource[address][after.key] = self.unmatched[after.create_id] = after
        return self._by_resource.get(address, {})

    def with_links(self, address: str) -> list[Record]:
        """Return all of a resource's records, its links' too."""
        other = other_spelling(address)
        return [*self.of_resource(address).values(), *(self._links_of.get(address) or self._links_of.get(other, []))]

    def take(self, address: str, key: str, kind: str) -> Record | None:
        """Match the record at this key to an object of the template, and return it, if it is of this kind."""
        record = self.of_resource(address).get(key)
        return self.unmatched.pop(record.create_id, None) if record and record.kind == kind else None

    def predecessors(self, key: str, kind: str) -> list[Record]:
        """Return the objects that had this key before an unfinished replacement, and are not being deleted."""
        retired = (old for old in self._predecessors.get(key, ()) if old.create_id in self.unmatched)
        return [old for old in retired if old.kind == kind and old.intent in ("", "update")]

    def reinstate(self, old: Record, successor: Record | None) -> Record:
        """Give the key back to a predecessor, and return it. Its successor, if any, leaves the stack instead."""
        if successor:
            self.unmatched[successor.create_id] = structs.replace(successor, retired=True)
            self.called_off.add(successor.create_id)
        return structs.replace(self.unmatched.pop(old.create_id), retired=False)

    def has_link(self, identity: OrderKey, key: str) -> bool:
        """Return whether a link that joins these objects is recorded at this very key."""
        return any(record.key == key for record in self._links.get(identity, ()))

    def take_link(self, identity: OrderKey, key: str, spoken_for: Container[str]) -> Record | None:
        """Match a record of the link that joins these objects, and return it. It may have any key not `spoken_for`."""
        left = [r for r in self._links.get(identity, ()) if r.create_id in self.unmatched and r.key not in spoken_for]
        record = min(reversed(left), key=lambda each: each.key != key, default=None)
        return self.unmatched.pop(record.create_id, None) if record else None
