"""One pass of planning, from the template, the state and the cloud view to ordered steps."""

from collections import defaultdict
from collections.abc import Container
from functools import partial

from msgspec import structs

from trueup.kinds import KINDS
from trueup.model.addresses import moved, preferring_names
from trueup.model.claims import Claims
from trueup.model.cloud_cache import CloudCache
from trueup.model.diagnostics import Diagnostic, TrueupError
from trueup.model.generated_secrets import secret_loss
from trueup.model.kind import OrderKey
from trueup.model.objects import Output, Removal, Resource
from trueup.model.program import Program, StackInfo
from trueup.model.records import Record, ResourceRecord
from trueup.model.relocation import Relocation
from trueup.model.steps import Plan, Step
from trueup.model.values import Secret, has_secret
from trueup.planner import lasting_values, notes, ownership, preflight, renames, user_objects
from trueup.planner.actions import decide, has_outdated_shape
from trueup.planner.additions import settle_additions
from trueup.planner.adoption import Adopter
from trueup.planner.apply_evaluator import ApplyEvaluator
from trueup.planner.context import Names, PlanContext
from trueup.planner.displaced_links import consumed_by, note_displaced_links
from trueup.planner.entry import Entry, Options, Removed
from trueup.planner.global_objects import followed_to_new_locations
from trueup.planner.handover import decide_handover
from trueup.planner.joint_lists import JointLists, Statements
from trueup.planner.labels import labels_of
from trueup.planner.ordering import order_steps
from trueup.planner.parts import bundle_deletes
from trueup.planner.record_index import move_what_fits
from trueup.planner.relocations import find_relocations
from trueup.planner.removals import Removals, is_unreadable, removals
from trueup.planner.result import Adopted, Evaluation, PlannedObject, PlannedRemoval, PlanResult
from trueup.planner.secrets import Secrets
from trueup.planner.steps import step_id


class Planner:
    """Plans one round. Call `run` until its result is settled, and answer `cloud_view.open` between the calls.

    It carries from pass to pass what a pass learns too late to use: names, secrets, joint lists, relocations, the
    objects that must be removed and made again, and those whose successors have another shape.
    """

    def __init__(
        self,
        program: Program | None,
        stack: StackInfo,
        records: list[Record],
        tree: dict[str, ResourceRecord],
        cloud_view: CloudCache,
        options: Options,
        claims: Claims | None = None,
        foreign_links: Container[OrderKey] = (),
    ) -> None:
        self.claims, self.foreign_links = claims, foreign_links
        names = {*tree, *(record.key for record in records)}
        replace, repair = (preferring_names(globs, names) for globs in (options.replace, options.repair))
        options = structs.replace(options, replace=replace, repair=repair)
        self.program, self.stack, self.tree, self.cloud_view, self.options = program, stack, tree, cloud_view, options
        self.notes: list[Diagnostic] = []
        for old, new in program.directives.moves if program else ():
            records, blocked = move_what_fits(records, old, new)
            for address in blocked:
                message = f"{address} was not moved, since {moved(address, old, new)} exists too"
                self.notes.append(Diagnostic(message, severity="warning", code="move"))
        self.records = records
        self.displaced: dict[str, str] = {}
        self.relocations: dict[str, Relocation] = {}
        self.secrets: set[str] = set()
        self.statements: Statements | None = None
        self.names: Names = defaultdict(dict)
        for record in records:
            if record.id and not record.retired and isinstance(name := record.fields.get("name"), str):
                self.names[record.location, record.kind, name][record.key] = record.id

    def _decide_all(self) -> tuple[PlanContext, dict[str, Output], Adopted]:
        context = PlanContext(self.stack, self.records, self.tree, self.cloud_view, self.options, self.names)
        context.displaced, context.relocations = dict(self.displaced), self.relocations
        context.secrets = Secrets(self.secrets)
        context.joint_lists = JointLists(self.records, self.statements)
        context.adopter = adopter = Adopter(context, self.claims) if self.claims else None
        self.cloud_view.denied.clear()
        outputs = {}
        try:
            for resource in self.program.resources(context) if self.program else ():
                _add(context, resource)
            outputs = context.with_secret_outputs_hidden(self.program.outputs(context)) if self.program else {}
        except TrueupError as error:
            context.diagnostics |= dict.fromkeys(error.diagnostics)
        self.names, self.secrets, self.statements = context.names, context.secrets.stated, context.joint_lists.stated
        for record in context.record_index.unmatched.values():
            context.secrets.add_applied(record)
        adopted = Adopted([*adopter.records.values()], adopter.assumed, adopter.remarks()) if adopter else Adopted()
        return context, outputs, adopted

    def _evaluation(
        self, context: PlanContext, outputs: dict[str, Output], adopted: Adopted, leaving: Removals
    ) -> Evaluation:
        return Evaluation(
            program=self.program,
            eval_context=context,
            tree=context.tree,
            objects={key: _planned_object(entry) for key, entry in context.entries.items()},
            records_by_id=context.record_index.by_id,
            has_undeclared_records=bool(context.record_index.unmatched),
            deferred=frozenset(context.deferred),
            changing=frozenset(context.changing),
            adopted=adopted,
            outputs=outputs,
            diagnostics=tuple(context.diagnostics),
            conceal=context.conceal,
            is_settled=context.names_settled and context.joint_lists.are_settled,
            start_apply=partial(ApplyEvaluator, context, leaving, self.program),
        )

    def evaluate(self) -> Evaluation:
        """Run one pass that decides each object of the template, and neither removes nor orders anything."""
        return self._evaluation(*self._decide_all(), Removals())

    def run(self) -> PlanResult:
        """Run one whole pass. The plan has no steps if the template has an error that belongs to no one object."""
        context, outputs, adopted = self._decide_all()
        if (records := followed_to_new_locations(context, self.records)) != self.records:
            self.records = records
            return self.run()
        leaving = removals(
            context, [*self.options.released, *(self.program.directives.released if self.program else [])]
        )
        user_objects.plan_copies(context)
        user_objects.release_others_objects(context, leaving.removed)
        bundle_deletes(leaving.removed)
        lasting_values.keep_lasting_links(context, leaving)
        note_displaced_links(context, leaving.removed)
        relocations = find_relocations(context, leaving)
        # A template with errors is not whole, and what seems to leave it may only have failed to evaluate.
        is_whole = not any(each.severity == "error" and not each.address for each in context.diagnostics)
        ownership.report_marks(context)
        if is_whole:
            settle_additions(context, leaving, self.foreign_links)
        steps, later = order_steps(context, leaving) if is_whole else ([], [])
        down = notes.servers_down(context)
        if is_whole:
            context.diagnostics |= dict.fromkeys(adopted.diagnostics)
            context.steps = {step.id: step for step in steps}
            preflight.check(context, leaving, steps)
            lasting_values.report_lasting_fields(context, leaving)
            renames.suggest_moves(context, leaving.removed)
            notes.note_handovers(context)
            notes.warn_of_data_not_restored(context)
            notes.warn_of_deleting_first(context, leaving.removed, steps)
            notes.warn_of_servers_down(context, down, steps)
            ownership.check_steps(context, leaving, [*steps, *later])
        plan = Plan(
            stack=self.stack.name,
            steps=steps,
            drift=context.drift,
            diagnostics=notes.with_skips_folded([*self.notes, *context.diagnostics], bool(steps or context.deferred)),
            deferred=_deferred(context, leaving, later),
            later=[step for step in later if step.action != "gate"],
            down=down,
            at_risk=_at_risk(context, leaving) | {step.key: step.loses_data for step in later if step.loses_data},
            outputs={name: _shown(output) for name, output in outputs.items()},
            labels=labels_of(context, [*steps, *later]),
            unchanged=sum(entry.action == "" and not entry.alias_of for entry in context.entries.values()),
        )
        is_final = not self.cloud_view.open and context.names_settled and context.secrets.are_settled
        is_final &= context.joint_lists.are_settled
        if is_final and relocations != self.relocations:  # They may do away with a cycle, so they come first.
            self.relocations, is_final = relocations, False
        elif is_final and context.displaced != self.displaced:
            self.displaced, is_final = context.displaced, False
        elif is_final and (reshaped := _newly_reshaped(context)):
            self.options, is_final = structs.replace(self.options, reshaped=[*self.options.reshaped, *reshaped]), False
        evaluation = structs.asdict(self._evaluation(context, outputs, adopted, leaving))
        evaluation["is_settled"] = is_final
        removed = [_planned_removal(each) for each in leaving.removed]
        return PlanResult(
            **evaluation,
            plan=plan,
            removed=removed,
            forgotten=leaving.forgotten,
            deferred_records=leaving.deferred,
            secret_locations=[*self.cloud_view.secret_locations],
        )


def evaluate_offline(program: Program | None, stack: StackInfo) -> Evaluation:
    """Evaluate a template with no state and no cloud. Whatever only the cloud could tell is Unknown."""
    return Planner(program, stack, [], {}, CloudCache(stack.project_id), Options()).evaluate()


def _planned_object(entry: Entry) -> PlannedObject:
    return PlannedObject(
        key=entry.key,
        address=entry.resource.address,
        object=entry.object,
        kind=entry.kind,
        location=entry.location,
        resolved=entry.resolved,
        id=entry.id,
        record=entry.record,
        live=entry.live,
        action=entry.action,
        changes=entry.changes,
        step_id=step_id(entry) if entry.has_step else "",
        is_new=entry.is_new,
        is_alias=bool(entry.alias_of),
        is_borrowed=entry.is_borrowed,
    )


def _planned_removal(removed: Removed) -> PlannedRemoval:
    return PlannedRemoval(
        record=removed.record,
        kind=removed.kind,
        step_id=removed.step_id,
        is_replaced=bool(removed.successor),
        is_released=removed.is_released,
        is_empty=removed.is_empty,
    )


def _is_cut_off(context: PlanContext, resource: Resource) -> bool:
    """Return whether the resource is, or is to be, in a location that cannot be read."""
    if not (cut_off := {location for location, view in context.cloud_view.views.items() if view.is_cut_off}):
        return False
    is_located = resource.is_lookup or any(KINDS[each.kind].is_located for each in resource.objects)
    records = context.record_index.with_links(resource.address)
    return (is_located and resource.location in cut_off) or any(is_unreadable(context, each) for each in records)


def _add(context: PlanContext, resource: Resource) -> None:
    """Decide each object of a resource, and note whether the resource is deferred or changing."""
    address = resource.address
    context.resources[address] = resource
    if resource.deferred or not context.deferred.isdisjoint(resource.depends_on) or _is_cut_off(context, resource):
        context.deferred.add(address)
    is_changing = address in context.deferred or not context.changing.isdisjoint(resource.depends_on)
    for object in resource.objects:
        context.add(entry := decide(context, resource, object))
        if entry.kind.runs_guests:
            decide_handover(context.at(entry.location), entry)
        if object.hazard:
            notes.report_hazard(context, entry, object.hazard)
    if is_changing or any(context.entries[object.key].has_step for object in resource.objects):
        context.changing.add(address)


def _newly_reshaped(context: PlanContext) -> list[str]:
    """Return the keys to lower again as new objects. A tentative replacement waits until its step is sure to run."""
    entries = context.entries.values()
    return [each.key for each in entries if not each.is_tentative and has_outdated_shape(context, each)]


def _shown(output: Output) -> Output:
    return structs.replace(output, value=Secret(None)) if has_secret(output.value) else output


def _deferred(context: PlanContext, leaving: Removals, later: list[Step]) -> list[str]:
    """Return the addresses of the resources that need another round."""
    waiting = [
        a
        for a, resource in context.resources.items()
        if a in context.deferred and (resource.deferred or resource.objects)
    ]
    waiting += (record.resource for record in leaving.deferred if is_unreadable(context, record))
    waiting += (entry.resource.address for each in leaving.removed if (entry := consumed_by(context, each)))
    return list(dict.fromkeys([*waiting, *(step.resource for step in later if step.action != "gate")]))


def _at_risk(context: PlanContext, leaving: Removals) -> dict[str, str]:
    """Return, by key, the data that would be lost if a deferred group turns out not to have a member."""
    risks = {}
    for record in leaving.deferred:
        kind = KINDS[record.kind]
        if record.key not in context.entries and (loss := secret_loss(record)):
            risks[record.key] = loss
        if kind.data and record.key not in context.entries and record.on_remove is not Removal.RETAIN:
            if (live := context.body_of(record)) and (loss := kind.data(live)):
                risks[record.key] = loss
    return risks
