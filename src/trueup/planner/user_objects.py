"""Plans for objects that belong to a user, such as key pairs, so that any member of the project can run the stack."""

from trueup.model.diagnostics import Diagnostic
from trueup.model.objects import ObjectId
from trueup.model.owners import OWNERS, STAND_IN, UNKNOWN_OWNER, UserCopy
from trueup.model.steps import Drift
from trueup.planner.context import PlanContext
from trueup.planner.entry import Entry, Removed, references


def plan_copies(context: PlanContext) -> None:
    """Plan a copy for this user of each object that they had and lost, or that a new object needs."""
    for entry in context.entries.values():
        if entry.action in ("", "update") and entry.live and entry.live.get(STAND_IN, UserCopy.SAME) != UserCopy.SAME:
            _plan_copy(context.at(entry.location), entry)


def _new_users(context: PlanContext, used: Entry) -> list[tuple[Entry, str]]:
    return [
        (entry, field)
        for entry in context.entries.values()
        if entry.is_new
        for field, id in references(entry, entry.resolved.fields)
        if id == ObjectId(used.kind.name, used.id, used.location)
    ]


def _plan_copy(context: PlanContext, entry: Entry) -> None:
    assert entry.record and entry.live
    noun, users = entry.kind.noun, _new_users(context, entry)
    is_owner, is_free = (
        context.cloud_view.user_id in entry.record.private.get(OWNERS, ()),
        entry.live[STAND_IN] == UserCopy.ABSENT,
    )
    if is_owner:
        message = f"was deleted outside trueup ({entry.id})" + ("" if is_free else ", and another has its name")
        context.drift.append(Drift(key=entry.key, kind=entry.kind.name, message=message, repaired=is_free))
    if not is_free:
        hint = f"Run this as a user who has no other {noun} of that name, or give {entry.key} another name."
        for user, field in users:
            context.add_diagnostic(
                user, f"it needs {entry.key}, and your own {noun} {entry.id!r} differs from it", field, hint
            )
    elif is_owner:
        entry.action, entry.reason = "update", "it was deleted outside trueup, and is restored as it was"
    elif users:
        entry.action, entry.reason = "update", f"it belongs to another user, and {users[0][0].key} needs a copy for you"


def release_others_objects(context: PlanContext, removed: list[Removed]) -> None:
    """Release each leaving object that this user has no copy of, and name the users whose copies stay."""
    for each in removed:
        if not each.kind.for_user or each.is_released:
            continue
        user_id = context.cloud_view.at(each.location).user_id
        # A successor with the same id may have given the live body.
        _, own = each.kind.for_user(each.record, each.live, user_id)
        each.is_released = STAND_IN in each.live or STAND_IN in (own or {})
        if others := [user for user in each.record.private.get(OWNERS, [UNKNOWN_OWNER]) if user != user_id]:
            whose = " and ".join("the user who made it" if user == UNKNOWN_OWNER else f"user {user}" for user in others)
            message = f"{each.kind.noun} {each.record.id!r} stays in the account of {whose}"
            hint = "Only its own user can delete it."
            context.report(
                Diagnostic(message, hint=hint, severity="warning", address=each.record.key, code="ownership")
            )
