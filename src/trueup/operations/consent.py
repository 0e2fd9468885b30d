"""The data guard of the API. It cannot prompt, so each kind of request either implies consent or is refused."""

from collections import defaultdict

from trueup.languages.heat.evaluation.outline import outline
from trueup.model.diagnostics import Diagnostic, TrueupError
from trueup.model.objects import Change, ObjectId, Removal
from trueup.model.records import Record
from trueup.model.values import is_known
from trueup.planner import PlannedObject, PlannedRemoval, PlanResult, ResourceTree

CONSENT_TAG = "allow-data-loss"
"""In an update's request, it is consent for that update. The stack never keeps it."""
_PASSWORD_KIND, _KEY_KIND = "value", "keypair"


def _is_successor(tree: ResourceTree, new: PlannedObject, old: PlannedRemoval) -> bool:
    """Return whether `new` is the old object under another address, or what a change of type puts in its place.

    Fields that change in place, such as a server's flavor, are not compared: an edit may come with the rename.
    """
    shared = set(tree.lineage(old.record.resource)).intersection(tree.lineage(new.address))
    fields, before = new.resolved.fields, old.record.fields
    fixed = [name for name, field in new.kind.fields.items() if field.change in (Change.REPLACE, Change.REBUILD)]
    is_alike = all(
        fields.get(name) == before.get(name) for name in fixed if name != "name" and is_known(fields.get(name))
    )
    has_same_name = bool(before.get("name")) and fields.get("name") == before["name"]
    return is_alike or has_same_name or any(tree.is_retyped(address) for address in shared)


def _emptied_stacks(result: PlanResult) -> set[str]:
    """Return the stacks that are left with no resources, as by a truncated template. The root's address is empty."""
    declared = result.tree.declared
    nested = [address for address, part in outline(result.program, result.eval_context).items() if part.stack_name]
    nested_stacks = (declared[address] for address in nested if address in declared)
    stacks = {"", *(each.address for each in nested_stacks if each.members is None and not each.deferred)}
    return stacks - {each.parent for each in declared.values()}


class _ImpliedConsent:
    """The data losses that an update implies consent to, even without the consent tag."""

    def __init__(self, result: PlanResult) -> None:
        self.tree = result.tree
        self.groups, self.emptied = self.tree.shrinking_groups(), _emptied_stacks(result)
        self.arriving: dict[str, list[PlannedObject]] = defaultdict(list)
        for entry in result.objects.values():
            is_successor = (recorded := self.tree.recorded.get(entry.key)) and recorded.had_server
            if (not entry.record or entry.record.intent == "create") and not is_successor:
                self.arriving[entry.kind.name].append(entry)
        self.may_add_a_server = any(each[0].kind.runs_guests for each in self.arriving.values()) or any(
            resource.deferred for resource in self.tree.declared.values()
        )
        self.leaving = {each.record.key for each in result.removed}
        self.taken_out = {each.record.resource for each in result.removed if self._is_taken_out(each)}

    def _is_taken_out(self, removed: PlannedRemoval) -> bool:
        """Return whether this is a server, password or key pair that leaves the template with no successor."""
        kind = removed.kind
        return (
            (kind.runs_guests or kind.name in (_PASSWORD_KIND, _KEY_KIND))
            and removed.record.resource not in self.tree.declared
            and not any(_is_successor(self.tree, entry, removed) for entry in self.arriving[kind.name])
        )

    def is_in_emptied_stack(self, removed: PlannedRemoval) -> bool:
        """Return whether the object is in a stack, nested or not, that the update leaves with no resources."""
        return bool(self.emptied) and not self.emptied.isdisjoint(["", *self.tree.lineage(removed.record.resource)])

    def consents_to(self, removed: PlannedRemoval) -> bool:
        """Return whether the request itself is consent to lose what this object holds."""
        record, kind = removed.record, removed.kind
        if self.is_in_emptied_stack(removed) or kind.contents:
            return False
        if removed.is_replaced or (record.retired and not kind.collection):
            return kind.name == _PASSWORD_KIND  # Editing a password's recipe is how a new one is asked for.
        if kind.irreplaceable and self.may_add_a_server and record.on_remove is not Removal.SNAPSHOT:
            return False
        if group := self.tree.former_group(record.resource):
            return self.groups[group]
        return record.resource in self.taken_out or self._has_outlived_its_server(record)

    def _has_outlived_its_server(self, record: Record) -> bool:
        """Return whether this is an inline disk of a server that an interrupted update has taken out."""
        is_left = record.resource not in self.tree.declared and record.resource not in self.leaving
        return record.key != record.resource and is_left


def losses_of_update(result: PlanResult) -> dict[str, str]:
    """Return, by key, the losses of an update that need the consent tag."""
    plan, update = result.plan, _ImpliedConsent(result)
    steps = {step.id: step for step in plan.steps}
    # No request implies consent to erase an object that stays, or to touch one that may be someone else's.
    losses = {s.key: s.loses_data for s in plan.steps if s.loses_data and (s.action != "delete" or s.is_unmarked)}
    for removed in (
        each for each in result.removed if not each.is_released and (each.kind.contents or not each.is_empty)
    ):
        key = removed.record.key
        # A deletion that waits for a later round has no step yet.
        loss = steps[removed.step_id].loses_data if removed.step_id in steps else plan.at_risk.get(key, "")
        if update.is_in_emptied_stack(removed) and (loss or removed.kind.collection):
            losses[key] = f"{loss or f'the {removed.kind.noun}'}, since its stack is left with no resources"
        elif loss and not update.consents_to(removed):
            losses[key] = loss
    return losses


def losses_of_rollback(result: PlanResult, older: list[str]) -> dict[str, str]:
    """Return, by key, the losses that a rollback has no consent for. `older` is `Operation.older`.

    Asking for rollback is consent to lose the objects that the failed operation made, and nothing else.
    """
    old = set(older)
    made = {id for id, record in result.records_by_id.items() if record.create_id not in old}
    others = (step for step in result.plan.steps if ObjectId(step.kind, step.physical_id, step.location) not in made)
    return {step.key: step.loses_data for step in others if step.loses_data}


def refusal_of(losses: dict[str, str]) -> str:
    """Return the message that refuses these losses, and says how to consent."""
    lost = "; ".join(f"{key} would lose {loss}" for key, loss in losses.items())
    return f"The data guard refused this: {lost}. To consent, send the update with the tag {CONSENT_TAG}."


def refuse_swaps(result: PlanResult) -> None:
    """Raise TrueupError if a managed resource becomes external with another object's id as its external_id.

    The stack's own object would be left behind, and nobody would have seen that in a plan.
    """
    records = {record.key: record for record in result.records_by_id.values() if not record.retired}
    for address, part in outline(result.program, result.eval_context).items():
        own = records.get(address) if part.is_external else None
        if own and own.id and own.id != result.tree.declared[address].physical_id:
            message = f"{address} can become external only with its own id, {own.id}"
            raise TrueupError(
                Diagnostic(message, result.tree.declared[address].span, address=address, code="ownership")
            )
