"""Deciding whether the object with a recorded id is still the stack's.

A state can be stale and a mark can be copied, so only the two together prove it. The plan and the executor both ask
`verdict_on`: the plan to show the answer, and the executor again just before it changes the object.
"""

from collections.abc import Callable
from enum import Enum

from trueup.kinds import KINDS, adoption
from trueup.kinds.object_ids import referent
from trueup.model.objects import ObjectId
from trueup.model.records import UNMARKED, Record
from trueup.model.values import Json


class Verdict(Enum):
    """Whose an object is. Each value is worded to follow the object's name in a message."""

    OURS = "is the stack's"
    MARK_LOST = "has lost the stack's mark"
    FOREIGN_MARK = "has the mark of another stack"
    OTHER_OBJECT = "is not the one that the stack made"

    @property
    def is_refusal(self) -> bool:
        """Return whether the object is someone else's, so that no consent lets a step change it."""
        return self in (Verdict.FOREIGN_MARK, Verdict.OTHER_OBJECT)


def verdict_on(record: Record, live: Json, stack_mark: str) -> Verdict:
    """Return whose object `live` is, given that it has the record's id."""
    kind = KINDS[record.kind]
    if not kind.set_mark:
        return Verdict.OTHER_OBJECT if kind.is_ours and not kind.is_ours(record, live) else Verdict.OURS
    if record.marked_as == UNMARKED and adoption.has_inherited_mark(kind, live):
        return Verdict.OURS
    # Until its create ends, a volume that is restored from a backup has the marks of the backup's volume.
    if record.intent == "create" and "backup" in record.fields:
        return Verdict.OURS
    marks = adoption.marks_on(kind, live)
    if any(not mark.startswith(f"{stack_mark}:") for mark in marks):
        return Verdict.FOREIGN_MARK
    # Nova strips the tags of a server that it is deleting.
    if marks or record.marked_as == UNMARKED or (kind.is_deleting and kind.is_deleting(live)):
        return Verdict.OURS
    return Verdict.OURS if kind.is_ours and kind.is_ours(record, live) else Verdict.MARK_LOST


def touched_by(record: Record, record_of: Callable[[ObjectId], Record | None]) -> list[Record]:
    """Return the records of the objects that a step on this record changes.

    A link has no mark, so it is judged by the objects that it joins. `record_of` looks up a record by its object's id.
    """
    kind = KINDS[record.kind]
    if not kind.link:
        return [record] if kind.collection and record.id else []
    ends = (referent(record, end) for end in kind.link.ends)
    return [found for end in ends if isinstance(end.id, str) and (found := record_of(end))]
