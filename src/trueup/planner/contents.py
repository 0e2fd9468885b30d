"""Finds what the cloud would delete along with an object, such as someone else's record sets in a zone."""

from trueup.kinds import KINDS
from trueup.model.objects import ObjectId
from trueup.planner.context import PlanContext
from trueup.planner.entry import Removed

_MOST_NAMED = 3


def lost_contents(context: PlanContext, removed: list[Removed]) -> dict[ObjectId, str]:
    """Describe, for each deleted object, those of its `Kind.contents` that the plan does not itself delete."""
    deleted, losses = {each.record.object_id: each for each in removed if not each.is_released}, {}
    # The delete of a deferred part's ancestors waits for the round that decides on the part.
    parts = {record.object_id for record in context.record_index.unmatched.values() if KINDS[record.kind].part_of}
    own = deleted.keys() | (parts - {each.record.object_id for each in removed})
    for id, each in deleted.items():
        kind, is_spare = each.kind, each.record.is_duplicate and each.is_empty
        if kind.contents and not is_spare and not (kind.is_deleting and kind.is_deleting(each.live)):
            contents = kind.contents(each.live, context.cloud_view.at(each.location))
            if names := sorted(
                name for inner, name in contents.items() if context.at(each.location).here(inner) not in own
            ):
                more = f" and {len(names) - _MOST_NAMED} more" if names[_MOST_NAMED:] else ""
                losses[id] = f"what it holds that is not the stack's to delete: {', '.join(names[:_MOST_NAMED])}{more}"
    return losses
