"""An entry's step as a kind's checks see it."""

from trueup.model.kind import Draft
from trueup.planner.context import PlanContext
from trueup.planner.diff import last_applied
from trueup.planner.entry import Entry
from trueup.planner.outlook import EntryOutlook
from trueup.planner.steps import step_id


def draft_of(context: PlanContext, entry: Entry, changed: frozenset[str]) -> Draft:
    """Return the entry's step as a kind's checks see it, as if the rest of the plan deleted nothing."""
    context = context.at(entry.location)
    is_new = entry.action != "update" and (entry.is_new or entry.live is None)
    return Draft(
        action="create" if is_new else "update",
        fields=entry.object.initial | entry.wanted | entry.resolved.fields,
        changed=changed,
        live={} if is_new else entry.live or {},
        on_remove=entry.object.on_remove,
        cloud_view=context.cloud_view,
        peer=context.peer,
        recorded=context.old_peer,
        outlook=EntryOutlook(context),
        made_before=lambda kind: context.made_before(step_id(entry), kind),
        unfinished=context.unfinished,
        listener=context.stack.listener,
        applied=last_applied(entry, entry.record) if entry.record and not is_new else {},
        is_replacing=entry.action == "replace",
    )
