"""Joint lists: lists in the cloud, such as a port's security groups, that several of the stack's declarations add to.

The list is the union of them all. A member leaves it only when no declaration states it any more.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import cache

from trueup.kinds import KINDS
from trueup.model.kind import OrderKey
from trueup.model.records import Record
from trueup.model.values import Json, Value, is_known, leaves
from trueup.planner.entry import Entry

Statements = dict[OrderKey, dict[str, dict[str, bool]]]
"""By list and by a declaration's key: its members, each with whether the declaration insists on it.

It does not if the template ignores the field or no longer states it. An exclusive field then removes the member.
"""


@cache
def joint_fields(kind: str) -> list[str]:
    return [name for name, field in KINDS[kind].fields.items() if field.joint_on]


def _lists(kind: str, name: str, id: Value, fields: Json, private: Json) -> list[OrderKey]:
    field = KINDS[kind].fields[name]
    holders = field.joint_on(id, fields, private) if field.joint_on else []
    return [(field.wire or name, holder) for holder in holders if isinstance(holder, str)]


def _of_record(record: Record, name: str) -> list[OrderKey]:
    return _lists(record.kind, name, record.id, record.fields, record.private)


def _of_entry(entry: Entry, name: str) -> list[OrderKey]:
    record = entry.record if entry.is_done or not entry.is_new else None
    return _lists(entry.kind.name, name, record and record.id, entry.resolved.fields, record.private if record else {})


def _members(value: Value, *, insists: bool = True) -> dict[str, bool]:
    return {each: insists for each in leaves(value) if isinstance(each, str)}


def _stated(entry: Entry, name: str) -> dict[str, bool]:
    """Return the members that an entry states. Until it is known which those are, the last applied ones count too."""
    stated = entry.resolved.fields.get(name)
    if not entry.object.ignored.isdisjoint([name, "*"]) or (stated is None and name in entry.object.lasting):
        return _members(entry.recorded.get(name), insists=False)
    return _members([stated, entry.record.fields.get(name) if entry.record and not is_known(stated) else None])


def _answer(statements: Statements, joint: OrderKey, key: str) -> dict[str, dict[str, bool]]:
    return {other: members for other, members in statements.get(joint, {}).items() if other != key}


class JointLists:
    """What each declaration puts into each joint list, during one pass of planning and the apply that follows it.

    A declaration may come later than the one that asks, so the answers are the last pass's, or at first the records'.
    """

    def __init__(self, records: Iterable[Record], expected: Statements | None = None) -> None:
        self._recorded: Statements = defaultdict(dict)
        for record in records:
            for name in joint_fields(record.kind) if not record.retired else ():
                for joint in _of_record(record, name) if name in record.fields else ():
                    self._recorded[joint].setdefault(record.key, {}).update(_members(record.fields[name]))
        self.stated: Statements = defaultdict(dict)
        self._expected = self._recorded if expected is None else expected
        self._asked: set[tuple[OrderKey, str]] = set()

    def add(self, entry: Entry) -> None:
        """Note what an entry states. Call it once the entry is decided, and again whenever more of it is known."""
        found: dict[OrderKey, dict[str, bool]] = defaultdict(dict)
        for name in joint_fields(entry.kind.name):
            for joint in (
                _of_entry(entry, name) if name in entry.resolved.fields or name in entry.object.lasting else ()
            ):
                found[joint] |= _stated(entry, name)
        for joint, members in found.items():
            self.stated[joint][entry.key] = members

    @property
    def are_settled(self) -> bool:
        """Whether every answer that this pass got turned out to be right."""
        return all(_answer(self._expected, *each) == _answer(self.stated, *each) for each in self._asked)

    def follow_steps(self) -> None:
        """Answer from now on by what `add` is told."""
        self._expected = self.stated

    def _others(self, lists: list[OrderKey], key: str) -> Iterator[tuple[str, dict[str, bool]]]:
        for joint in lists:
            self._asked.add((joint, key))
            yield from _answer(self._expected, joint, key).items()

    def fellows(self, entry: Entry) -> set[str]:
        """Return the keys of the template's other declarations that add to the entry's joint lists."""
        lists = [joint for name in joint_fields(entry.kind.name) for joint in _of_entry(entry, name)]
        return {key for key, _ in self._others(lists, entry.key)}

    def stated_by_others(self, entry: Entry, name: str) -> set[str]:
        """Return the members that the entry's field must leave in place, because other declarations state them."""
        is_exclusive = not entry.kind.fields[name].shared
        others = self._others(_of_entry(entry, name), entry.key)
        return {each for _, members in others for each, insists in members.items() if insists or not is_exclusive}

    def staying(self, record: Record, name: str) -> set[str]:
        """Return the members that the delete of a record's object must leave in place."""
        return {each for _, members in self._others(_of_record(record, name), "") for each in members}

    def recorded_by_others(self, entry: Entry, name: str) -> set[str]:
        """Return the members of the field's joint lists that the stack's other records have."""
        answers = (_answer(self._recorded, joint, entry.key) for joint in _of_entry(entry, name))
        return {each for answer in answers for members in answer.values() for each in members}
