"""The items and totals of a plan, which the terminal text, the Markdown comment and the web page all show."""

from collections import Counter

from msgspec import Struct, structs

from trueup.cli.render.member_groups import Fold, fold, is_member, map_texts, names_of
from trueup.cli.render.screen import counted
from trueup.cli.render.styles import LOOKS
from trueup.cli.render.values import Label, Labels
from trueup.model.steps import FieldChange, Plan, Step
from trueup.model.values import Json, Unknown, Value


class PlanItem(Struct):
    """One item of a displayed plan: a single step, or the two steps of a replacement or a reconnection."""

    verb: str
    steps: list[Step]
    links: list["PlanItem"] = []
    """The links that a server's own create or delete makes or removes, which are shown as a part of it."""

    @property
    def loses_data(self) -> bool:
        return any(step.loses_data for step in self.steps)

    @property
    def interrupts(self) -> bool:
        return any(step.interrupts for step in self.steps)

    @property
    def releases_address(self) -> bool:
        return any(step.releases_address for step in self.steps)


def _entries(plan: Plan) -> list[PlanItem]:
    """Return the plan's items grouped by resource, in the order of each resource's first step."""
    by_resource: dict[str, list[PlanItem]] = {}
    halves: dict[tuple[str, bool, bool], PlanItem] = {}
    for step in plan.work:
        is_create, is_half = step.action == "create", step.action in ("create", "delete", "release")
        other = halves.pop((step.key, step.replacing, not is_create), None) if is_half else None
        if other and (step.replacing or not _have_different_ends(step, other.steps[0], plan.labels)):
            # A link to a replaced object is created again although it has not changed: that is a reconnect.
            other.steps.append(step)
            matters = any(each.replacing or each.loses_data or each.kind != step.kind for each in other.steps)
            other.verb = "replace" if matters else "reconnect"
            continue
        entry = PlanItem(step.action, [step])
        by_resource.setdefault(step.resource, []).append(entry)
        if is_half:
            halves[step.key, step.replacing, is_create] = entry
    return [entry for group in by_resource.values() for entry in group]


def _have_different_ends(first: Step, second: Step, labels: Labels) -> bool:
    """Return whether two steps of one kind link different objects.

    If one disk leaves a position in a server's list and another disk takes it, that is not a reconnection.
    """

    def ends(step: Step) -> Json:
        values = {change.field: change.before if change.after is None else change.after for change in step.changes}
        return {
            name: value.id_of if isinstance(value, Unknown) else labels.get(str(value), value)
            for name, value in values.items()
            if isinstance(value, str | int) or (isinstance(value, Unknown) and value.id_of)
        }

    ours, theirs = ends(first), ends(second)
    return first.kind == second.kind and any(theirs.get(name, end) != end for name, end in ours.items())


def bundled_steps(plan: Plan) -> dict[str, Step]:
    """Return, by the id of an inline link's step, the server's step that does its work. A risky link is left out."""
    steps = {step.id: step for step in plan.work}
    return {
        step.id: server
        for step in steps.values()
        if (server := steps.get(step.bundled_into)) and server.resource == step.resource
        if not (step.loses_data or step.releases_address or step.interrupts not in ("", server.interrupts))
    }


def _with_links_folded(plan: Plan, entries: list[PlanItem]) -> list[PlanItem]:
    """Return the items, with each bundled link moved into its server's item."""
    servers, entry_of = bundled_steps(plan), {step.id: entry for entry in entries for step in entry.steps}
    kept = []
    for entry in entries:
        if all(step.id in servers for step in entry.steps):
            entry_of[servers[entry.steps[0].id].id].links.append(entry)
        else:
            kept.append(entry)
    return kept


def folded_entries(plan: Plan, unfold: bool = False) -> list[Fold[PlanItem]]:
    """Return the plan's items, with like members folded. Their steps keep only the fields that are shown."""

    # Two images may share a name, so only the stack's own group members are compared by label.
    own = {id: label for id, label in plan.labels.items() if is_member(label)}

    def shown(changes: list[FieldChange], omitted: str) -> list[FieldChange]:
        def named(value: Value) -> Value:
            return map_texts(value, lambda text: Label(own[text]) if text in own else text)

        return [
            FieldChange(each.field, named(before), named(after), each.effect, each.drift)
            for each in changes
            for before, after in [each.readable or (each.before, each.after)]
            if each.field != omitted
        ]

    def comparable(entry: PlanItem, omitted: str = "") -> PlanItem:
        steps = [
            Step(
                id="",
                action=step.action,
                key=step.key,
                resource="",
                kind=step.kind,
                reason=step.reason,
                location_name=step.location_name,
                changes=shown(step.changes, omitted),
                ends=shown(step.ends, omitted),
                replacing=step.replacing,
                interrupts=step.interrupts,
                loses_data=step.loses_data,
                releases_address=step.releases_address,
            )
            for step in entry.steps
        ]
        # A link's field for its server is named after the server's kind.
        return PlanItem(entry.verb, steps, [comparable(link, steps[0].kind) for link in entry.links])

    entries = _entries(plan) if unfold else _with_links_folded(plan, _entries(plan))
    return fold(((entry.steps[0].key, comparable(entry)) for entry in entries), unfold)


def later_entries(plan: Plan, unfold: bool = False) -> list[Fold[PlanItem]]:
    """Return the items that are already known for the rounds after this one."""
    return folded_entries(structs.replace(plan, steps=plan.later), unfold)


def totals(plan: Plan) -> dict[str, str]:
    """Return a phrase for each verb in the plan, such as `{"create": "3 to create"}`."""
    counts = Counter(entry.verb for entry in _entries(plan) if not entry.steps[0].is_interim)
    found = {verb: f"{counts[verb]} to {verb}" for verb in LOOKS if counts[verb]}
    found |= {"later": f"{len(plan.deferred)} to plan later"} if plan.deferred else {}
    return found | ({"unchanged": f"{plan.unchanged} unchanged"} if plan.unchanged else {})


def verdict(plan: Plan) -> str:
    """Return the sentence that sums up the plan."""
    if plan.has_changes:
        return f"{', '.join(totals(plan).values())}."
    if plan.drift:
        return f"No changes to apply, but {plan.stack} was changed outside trueup."
    return f"No changes: {plan.stack} is up to date ({counted(plan.unchanged, 'object')})."


def interruptions(plan: Plan, unfold: bool = False) -> tuple[int, list[str]]:
    """Return the number of servers that the plan interrupts, and short names that cover them."""
    servers = dict.fromkeys(plan.labels.get(server, server) for server in plan.interrupted)
    return len(servers), names_of(servers, unfold)


def releases(plan: Plan) -> tuple[str, list[str]]:
    """Return a phrase that counts the public addresses that are given up, and each address with its object's key."""
    named = [f"{each} ({key})" for key, joined in plan.released_addresses.items() for each in joined.split(", ")]
    return f"{len(named)} public {'address' if len(named) == 1 else 'addresses'}", named


def losses(plan: Plan, unfold: bool = False) -> dict[str, list[str]]:
    """Return, for each description of lost data, short names that cover exactly the objects that lose it."""
    by_loss: dict[str, list[str]] = {}
    for key, loss in plan.losses.items():
        by_loss.setdefault(f"{loss}{' (may be deleted)' * (key in plan.at_risk)}", []).append(key)
    return {loss: names_of(keys, unfold) for loss, keys in by_loss.items()}
