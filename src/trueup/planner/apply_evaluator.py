"""Evaluates each planned step again, with real values, just before it runs."""

from collections import defaultdict
from collections.abc import Sequence
from functools import partial

from msgspec import structs

from trueup.kinds import KINDS
from trueup.kinds.duplicates import is_resend
from trueup.model.diagnostics import Diagnostic, TrueupError, errors_in
from trueup.model.marks import new_create_id
from trueup.model.objects import Change, Output
from trueup.model.program import Program
from trueup.model.records import BUNDLING_OBJECT, Record, ResourceRecord
from trueup.model.relocation import VACATED
from trueup.model.steps import FieldChange, Step
from trueup.model.values import Json, Unknown, Value, id_of, is_known, map_leaves, reveal
from trueup.model.work import ShapeChangedError, Work
from trueup.planner.actions import has_outdated_shape, is_named_for_replacement
from trueup.planner.context import PlanContext
from trueup.planner.diff import compare, compare_for_step, keep_applied, last_applied, unstated_defaults
from trueup.planner.entry import Entry
from trueup.planner.notes import down_reason
from trueup.planner.references import resolve, validate
from trueup.planner.removals import Removals
from trueup.planner.steps import on_remove, overwritten_by
from trueup.planner.verification import unmet


def _guarded_as(entry: Entry | None, record: Record) -> Record:
    """Return the record with the template's protection, which must hold even if the object's own step fails."""
    if entry is None or entry.kind.name != record.kind:
        return record
    return structs.replace(record, protected=entry.object.protected, on_remove=entry.object.on_remove)


class ApplyEvaluator:
    """Follows one round's steps. A method's result holds only if it left no question in `cloud_view.open`.

    Otherwise the caller fetches the answers, and calls the method again.
    """

    def __init__(self, context: PlanContext, removals: Removals, program: Program | None) -> None:
        self._context, self._program, self._removals = context, program, removals
        self._context.is_applying = True
        self._context.joint_lists.follow_steps()
        self._removed = {each.step_id: each for each in self._removals.removed}
        self._evaluated: set[str] = set()
        self._triggers: dict[str, list[Entry]] = defaultdict(list)
        for entry in self._context.entries.values():
            for address in entry.object.triggered_by if entry.action == "replace" else ():
                self._triggers[address].append(entry)
        self._triggered: set[str] = set()

    def current_id(self, key: str) -> Value:
        """Return the id that the object with this key has by now. It is Unknown until the object's create has ended."""
        return self._context.current_id(id_of(key))

    def adjustments(self) -> tuple[list[Record], list[str]]:
        """Return the records to store and the create ids to drop before any step runs.

        These are changes to the state alone, such as a move, a new protection or a link that is spelt another way.
        """
        for entry in self._context.entries.values():
            if entry.action == "" and entry.record:
                entry.record = entry.outcome(entry.record)
            elif entry.record:
                entry.record = _guarded_as(entry, entry.record)
        for removed in self._removals.removed:
            if removed.successor:
                removed.record = _guarded_as(removed.successor, removed.record)
        deferred = [_guarded_as(self._context.entries.get(record.key), record) for record in self._removals.deferred]
        # A move must be stored whole before any step runs, whether or not its object has one.
        records = [entry.record for entry in self._context.entries.values() if entry.record]
        records += [*deferred, *(each.record for each in self._removals.removed if not each.record.is_duplicate)]
        records += [structs.replace(each.record, intent="", intended={}) for each in self._removals.staying]
        return records, [record.create_id for record in self._removals.forgotten]

    def requested_replacements(self) -> dict[str, str]:
        """Return the replacements that the user asked for, as `StackRecord.replacing`."""
        return {
            key: entry.record.create_id if entry.record else ""
            for key, entry in self._context.entries.items()
            if entry.is_new and is_named_for_replacement(self._context.options, key)
        }

    def prepare(self, step: Step, bundled_links: list[Step]) -> Work:
        """Return a step's real values. See `model.work.StepEvaluator`."""
        if removed := self._removed.get(step.id):
            record = structs.replace(removed.record, on_remove=on_remove(removed))
            return Work(
                record=record, fields=record.fields, stated_by_others=partial(self._context.joint_lists.staying, record)
            )
        entry = self._context.entries[step.key]
        if step.action == "mark":
            assert entry.record
            return Work(record=entry.record, outcome=structs.replace(entry.record, marked_as=""))
        if step.is_interim:
            return self._interim(entry)
        self._context.diagnostics.clear()
        self._evaluate(entry)
        if has_outdated_shape(self._context, entry):
            raise ShapeChangedError
        work = self._creation(entry) if entry.is_new else self._update(entry)
        self._context.joint_lists.add(entry)
        work.stated_by_others = partial(self._context.joint_lists.stated_by_others, entry)
        self._raise_errors()
        if not is_known(work.fields) and not self._context.cloud_view.open:
            unknown = ", ".join(name for name, value in work.fields.items() if not is_known(value))
            raise TrueupError(f"its {unknown} is still not known", code="unknown-value")
        # The plan asks for consent to such a loss, but only where it knows the id.
        if entry.is_new and not step.loses_data and (loss := overwritten_by(self._context, entry)):
            hint = "Nothing was done to it. The next plan shows this, and asks for consent."
            raise TrueupError(f"it would overwrite {loss}", hint=hint, code="step")
        bundled = (
            self._bundled_link(each) if KINDS[each.kind].link else self._part(each, work) for each in bundled_links
        )
        work.record.bundled_links = [*filter(None, bundled)]
        return work

    def triggered_by(self, step: Step, work: Work) -> dict[str, str]:
        """Return the replacements that are owed once this step has begun, as `StackRecord.triggered` holds them."""
        if step.action not in ("create", "delete") and not work.changed:
            return {}
        entries = self._triggers.pop(step.resource, [])
        self._triggered.update(entry.key for entry in entries)
        return {entry.record.create_id: entry.object.replace_because for entry in entries if entry.record}

    def check(self, barrier: Step) -> bool:
        """Return whether the steps behind this barrier are still needed. Raise if a condition fails."""
        assert self._program
        self._context.diagnostics.clear()
        is_needed = True
        if barrier.check == "replacement":
            entry = self._context.entries[barrier.key]
            is_needed = self._needs_replacing(entry) if entry.is_new else self._changes_any(entry, barrier.changes)
        elif postcondition := self._program.resource(barrier.resource, self._context).postcondition:
            postcondition()
        self._raise_errors()
        return is_needed

    def _changes_any(self, entry: Entry, planned: Sequence[FieldChange]) -> bool:
        """Return whether an update still changes the field of one of these changes."""
        self._evaluate(entry)
        return not self._update(entry).changed.isdisjoint(change.field for change in planned)

    def _needs_replacing(self, entry: Entry) -> bool:
        self._evaluate(entry)
        if entry.kind.link:
            old = {
                each.kind.identity(each.record.fields, each.location)
                for each in self._removals.removed
                if each.kind is entry.kind
            }
            return entry.kind.identity(entry.resolved.fields, entry.location) not in old
        assert entry.record and entry.live
        as_kept = structs.replace(entry, resolved=resolve(self._context, entry, entry.record.pins))
        differing = {
            change.field
            for change in compare(self._context, as_kept, entry.record, entry.live).changes
            # A flag that shows as on only as a side effect is turned on in place.
            if change.effect is Change.REPLACE or not entry.kind.fields[change.field].is_explained
        }
        forcing = {change.field for change in entry.changes if change.effect is Change.REPLACE}
        is_needed = bool(differing & forcing) or entry.key in self._triggered
        if is_needed and entry.object.protected:
            message = "it would have to be replaced, and it is protected against that"
            self._context.add_diagnostic(entry, message, code="protected")
        return is_needed

    def is_down(self, key: str) -> bool:
        """Return whether a server is down against the template's wish, as this run last saw it."""
        entry = self._context.entries[key]
        live = self._context.body_of(entry.record) if entry.record else None
        return bool(down_reason(entry, live))

    def _raise_errors(self) -> None:
        if (errors := errors_in(self._context.diagnostics)) and not self._context.cloud_view.open:
            raise TrueupError(*errors)

    def _evaluate(self, entry: Entry) -> None:
        """Bring an entry's fields up to date.

        A resource may have hundreds of objects, so the template is evaluated again only while that can tell more.
        """
        context, address = self._context, entry.resource.address
        if self._program and (address not in self._evaluated or not self._is_settled(entry)):
            objects = self._program.resource(address, context).objects
            is_sound = not context.cloud_view.open and not errors_in(context.diagnostics)
            if is_sound and any(object.key not in context.entries for object in objects):
                raise ShapeChangedError
            for object in objects:
                if sibling := context.entries.get(object.key):
                    sibling.object = object
            if is_sound:
                self._evaluated.add(address)
        entry.resolved = resolve(context, entry, entry.resolved.pins)
        validate(context, entry)

    def _real(self, value: Value) -> Value:
        return map_leaves(
            reveal(value), lambda leaf: self._context.current_id(leaf) if isinstance(leaf, Unknown) else leaf
        )

    def _is_settled(self, entry: Entry) -> bool:
        return is_known(self._real([entry.object.fields, entry.object.initial]))

    def _creation(self, entry: Entry) -> Work:
        old = entry.record
        is_resumed = bool(
            old
            and old.location == entry.location
            and entry.action == "create"
            and (entry.kind.link or is_resend(old, entry.resolved.fields))
        )
        entry.create_id = entry.create_id or (old.create_id if old and is_resumed else new_create_id())
        entry.wanted = entry.recorded = entry.resolved.fields
        blank = Record(
            create_id=entry.create_id,
            key=entry.key,
            resource=entry.resource.address,
            kind=entry.kind.name,
            location=entry.location,
        )
        if old and is_resumed:
            blank = structs.replace(old, id="", resent=not entry.kind.link, marked_as="", bundled_links=[])
        elif old and entry.action == "create":
            blank.former_ids = [id for id in (*old.former_ids, old.id) if id]
            blank.private = {} if old.id else dict(old.private)  # An edited create keeps what the first one set up.
        outcome = entry.outcome(blank)
        initial = {name: value for name, value in self._real(entry.object.initial).items() if value is not None}
        fields = initial | entry.inherited | entry.resolved.fields
        record = structs.replace(outcome)
        if old and is_resumed and entry.kind.link:  # The link may still hold what an earlier run gave it.
            fields = unstated_defaults(self._context, entry, old) | fields
            record.fields, record.intended = outcome.fields | last_applied(entry, old), fields
        return Work(
            record=record,
            outcome=outcome,
            predecessor=None if is_resumed else old,
            fields=fields,
            changed=frozenset(name for name in fields if name in entry.resolved.fields),
            is_forced=entry.is_forced,
            make=entry.object.make,
        )

    def _bundled_link(self, step: Step) -> Record | None:
        """Return the record of a link that its server's create makes, or None if a value is unknown."""
        entry = self._context.entries[step.key]
        assert entry.kind.link
        self._evaluate(entry)
        self._raise_errors()
        record = self._creation(entry).record
        record.fields = record.fields | {entry.kind.link.bundled_into: BUNDLING_OBJECT}
        return record if is_known(record.fields) else None

    def _part(self, step: Step, whole: Work) -> Record | None:
        """Return the record of a part that its ancestor's create may make, and add its values to that work.

        Return None for a faulty part, whose own step then reports the fault.
        """
        entry = self._context.entries[step.key]
        self._evaluate(entry)
        if errors_in(self._context.diagnostics):
            self._context.diagnostics.clear()
            return None
        work = self._creation(entry)
        whole.parts[work.record.create_id] = work.fields
        return structs.replace(work.record, fields={k: v for k, v in work.record.fields.items() if is_known(v)})

    def _interim(self, entry: Entry) -> Work:
        """Give up a part of the relocatable field's value. The record remembers the whole until the update has run."""
        assert entry.record and entry.live
        name = entry.kind.relocatable
        private = {VACATED: entry.kind.live_fields(entry.live)[name]} | entry.record.private
        record = structs.replace(entry.record, private=private)
        fields = record.fields | {name: self._context.relocations[entry.key].staying}
        return Work(record=record, outcome=record, fields=fields, changed=frozenset([name]))

    def _update(self, entry: Entry) -> Work:
        """Change only the fields that were planned, so that no step is more destructive than was approved."""
        record = entry.record
        assert record and entry.live is not None
        comparison = compare_for_step(self._context, entry, record, entry.live)
        for name, why in comparison.refusals.items():
            self._context.add_diagnostic(entry, why, name)
        entry.wanted, entry.recorded = comparison.wanted, comparison.recorded
        differing = frozenset(change.field for change in comparison.changes)
        for name in differing - entry.changed:
            keep_applied(entry.recorded, record, name)
        changed = differing & entry.changed
        unplanned = {name: entry.recorded.get(name) for name in differing - changed}
        fields = {
            name: v
            for name, v in (entry.recorded | entry.wanted | unplanned).items()
            if v is not None or name in changed
        }
        return Work(
            record=structs.replace(
                record, fields=last_applied(entry, record), secret=[*record.secret, *entry.resolved.secret]
            ),
            outcome=entry.outcome(record),
            fields=fields,
            changed=changed,
            is_forced=entry.is_forced,
        )

    def unmet(self, step: Step, record: Record, asked: frozenset[str]) -> list[Diagnostic]:
        """Return the errors for what the cloud does not show after a step. See `model.work.StepEvaluator`."""
        entry = self._context.entries[step.key]
        self._context.diagnostics.clear()
        self._context.add_findings(entry, unmet(self._context, entry, record, asked))
        return errors_in(self._context.diagnostics)

    def finished(self, step: Step, record: Record) -> None:
        """Let later steps see the record that a step has made. See `model.work.StepEvaluator`."""
        entry = self._context.entries[step.key]
        entry.record, entry.id, entry.is_done = record, record.id, not step.is_interim
        self._context.joint_lists.add(entry)
        if not entry.kind.link:
            self._context.by_id[record.object_id] = entry

    def outputs(self) -> dict[str, Output]:
        """Return the template's outputs. Call it once the steps have run."""
        self._context.diagnostics.clear()
        outputs = (
            self._context.with_secret_outputs_hidden(self._program.outputs(self._context)) if self._program else {}
        )
        self._raise_errors()
        return outputs

    def tree(self) -> list[ResourceRecord]:
        """Return the template's resources as the state stores them, with the ids that are known by now."""
        records = []
        for address, resource in self._context.resources.items():
            main = self._context.entries.get(address)
            id = self._real(resource.physical_id if resource.physical_id is not None else main and main.id)
            memory: Json = (
                resource.memory
                if is_known(resource.memory) and not resource.deferred
                else self._context.memory(address)
            )
            records.append(
                ResourceRecord(
                    address=address,
                    type=resource.type,
                    parent=resource.parent,
                    depends_on=sorted(resource.depends_on),
                    physical_id=id if isinstance(id, str) else "",
                    is_watched=resource.is_watched,
                    memory=reveal(memory),
                )
            )
        return records
