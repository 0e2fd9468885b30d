"""Parts: objects that their topmost ancestor's create and delete calls make and remove too. See `Kind.part_of`."""

from msgspec import structs

from trueup.kinds.object_ids import referent
from trueup.planner.context import PlanContext
from trueup.planner.entry import Entry, Removed


def new_whole(context: PlanContext, part: Entry) -> Entry | None:
    """Return the new ancestor whose create call may make this object, if no other record has its key by then."""
    whole = part if part.is_new and (part.record is None or part.delete_first) else None
    while whole and whole.kind.part_of:
        fields = whole.resolved.fields
        whole = next((context.entry_of(fields[name]) for name in whole.kind.part_of if name in fields), None)
    return whole if whole and whole is not part and whole.is_new and whole.location == part.location else None


def bundle_deletes(removed: list[Removed]) -> None:
    """Leave the deletes of parts to that of their topmost ancestor, if the plan deletes all between them.

    A lower ancestor takes its parts along only if it has a bad status, in which they cannot be deleted one by one.
    """
    deleted = {each.record.object_id: each for each in removed if not each.is_released}

    def parent_of(part: Removed) -> Removed | None:
        if not part.kind.part_of:
            return None
        as_shown = structs.replace(part.record, fields=part.kind.live_fields(part.live))
        return deleted.get(referent(as_shown, part.kind.part_of[0]))

    for part in deleted.values():
        whole: Removed | None = part
        while whole := whole and parent_of(whole):
            if not whole.kind.part_of or (whole.kind.status_warning and whole.kind.status_warning(whole.live)):
                part.bundled_into = whole
