"""The use cases that adopt existing objects: `adopt` (from Heat or Terraform), `import` and `recover` (from marks).

Records are stored first and ownership marks are written afterwards, so a run that stops can be repeated. Marks are the
only change to the cloud.
"""

import time
from collections.abc import Callable
from contextlib import suppress
from functools import partial

from msgspec import Struct, structs

from trueup import languages
from trueup.kinds import BASIC_KINDS, KINDS
from trueup.kinds.adoption import has_inherited_mark
from trueup.model.addresses import is_within, moved
from trueup.model.claims import Claim, Claims, ForeignStack
from trueup.model.diagnostics import AdoptionError, ArgumentError, Diagnostic, TrueupError, errors_in
from trueup.model.marks import Mark, stack_mark
from trueup.model.records import Record, ResourceRecord, Revision
from trueup.model.remedies import Repeat, Run
from trueup.model.steps import Plan
from trueup.model.values import Json
from trueup.planner import Evaluation, Options, Planner
from trueup.stacks.adoption_scope import ids_by_mark, marked_in, other_clouds, template_locations
from trueup.stacks.checkouts import relocated
from trueup.stacks.encryption import check_state_key
from trueup.stacks.foreign_state import ADOPTED, IMPORTED, RECOVERED
from trueup.stacks.former_owners import unretired_warnings
from trueup.stacks.marked_objects import (
    MarkedObject,
    distinct,
    kinds_to_search,
    refuse_lost_state,
    unmatched_warning,
    visibly_marked,
)
from trueup.stacks.observer import Observer
from trueup.stacks.plans import StackContext, open_stack, owners_in
from trueup.stacks.recorder import stored_outputs
from trueup.stacks.session import Session, check_name, opened
from trueup.stacks.sources import TemplateSource, excerpts_from, inputs_for, new_inputs, with_excerpts
from trueup.stacks.staleness import missing_at, outdated_records
from trueup.stacks.state_edits import write_marks
from trueup.state import Store


class AdoptedObject(Struct):
    """One adopted object, as it is shown to the user."""

    key: str
    kind: str
    id: str
    """Empty for a link, and for an object that exists only in the state."""
    assumed: list[str]
    """The fields that cannot be read back, and are assumed to match the template."""


class Adoption(Struct, kw_only=True):
    """The result of an adopt, import or recover. The user confirms it before anything is stored."""

    stack: str
    taken: list[AdoptedObject]
    next_plan: Plan
    """What an apply would do afterwards."""
    diagnostics: list[Diagnostic] = []
    unretired: list[Diagnostic] = []
    """The warning that the former owner, a Heat stack or a Terraform state, can still delete these objects."""
    declined: bool = False
    unmarked: list[Diagnostic] = []
    """The errors for marks that could not be written. The next apply tries again."""


Confirm = Callable[[Adoption], bool]
"""Called with the adoption before anything is stored. Returns whether to go ahead."""


async def adopt_from_heat(
    session: Session,
    name: str,
    heat_stack: str,
    source: TemplateSource | None = None,
    ids: dict[str, str] | None = None,
    confirm: Confirm = lambda adoption: True,
    ask: Callable[[str], str] | None = None,
) -> Adoption:
    """Adopt the resources of a Heat stack. If `source` has no path, Heat's own copy of the template is used.

    `ids` gives, by key, object ids that override Heat's. `ask` returns the value of a hidden parameter.
    """
    from trueup.languages.heat.adoption.stack_reader import read_stack

    check_name(name)
    source = source or TemplateSource()
    given = new_inputs(structs.replace(source, path=source.path or ""))
    with opened(session, create=True) as store, store.lock(name):
        _check_is_new(store, name)
        async with open_stack(session, store, name, None) as context:
            with excerpts_from(given):
                context.inputs, foreign_stack = await read_stack(
                    context.cloud, heat_stack, given, ask, partial(other_clouds, context)
                )
            with excerpts_from(context.inputs):
                context.program = languages.load(context.inputs)
                return await _adopt(context, _claims(foreign_stack, ids), foreign_stack, ADOPTED, confirm)


async def adopt_from_tfstate(
    session: Session,
    name: str,
    state_file: str,
    source: TemplateSource,
    ids: dict[str, str] | None = None,
    confirm: Confirm = lambda adoption: True,
) -> Adoption:
    """Adopt the resources in a Terraform state file. `ids` gives, by key, object ids that override the file's."""
    from trueup.languages.terraform.adoption.backend import workspace_of_state
    from trueup.languages.terraform.adoption.tfstate import read_state

    check_name(name)
    foreign_stack = read_state(state_file)
    source = structs.replace(source, workspace=source.workspace or workspace_of_state(state_file))
    with opened(session, create=True) as store, store.lock(name):
        _check_is_new(store, name)
        async with open_stack(session, store, name, new_inputs(source)) as context:
            assert context.program and context.inputs and foreign_stack.owner
            foreign_stack.owner = languages.locate_state(context.inputs, foreign_stack.owner)
            for old, new in context.program.directives.moves:
                had = foreign_stack.claims  # As in a plan, a `moved` block moves nothing onto a key that is in use.
                foreign_stack.claims = {key if (to := moved(key, old, new)) in had else to: had[key] for key in had}
            foreign_stack.claims = context.program.directives.imports | foreign_stack.claims
            return await _adopt(context, _claims(foreign_stack, ids), foreign_stack, ADOPTED, confirm)


async def recover(
    session: Session,
    name: str,
    source: TemplateSource,
    ids: dict[str, str] | None = None,
    confirm: Confirm = lambda adoption: True,
) -> Adoption:
    """Rebuild a stack's lost state from the marks in the cloud, or bring an old copy of its state up to date."""
    check_name(name)
    with opened(session, create=True) as store, store.lock(name):
        async with open_stack(session, store, name, new_inputs(source)) as context:
            marked = await marked_in(context, await template_locations(context))
            if not marked and not ids:
                advice = (
                    "The mark comes from the stack's name, so check that, and the project.",
                    _importing("Key pairs and server groups have no mark: add them with {}.", name),
                    Repeat("If no object of the stack has one, start with {}.", "take", ("ADDRESS=ID",)),
                )
                raise AdoptionError(f"nothing in this project carries the mark of a stack {name}", hint=advice)
            hint = "Values built from the stack's id, or from a nested stack's id or name, show as changes."
            message = "marks do not hold the stack's history or its id, so it has a new id"
            note = Diagnostic(message, None, hint, "note", code="adoption")
            claims = _claims(foreign_stack := ForeignStack(notes=[] if store.stack(name) else [note]), ids)
            claims.marked = ids_by_mark(marked)
            return await _adopt(context, claims, foreign_stack, RECOVERED, confirm, marked)


async def import_object(
    session: Session,
    name: str,
    address: str,
    id: str,
    source: TemplateSource | None = None,
    ids: dict[str, str] | None = None,
    confirm: Confirm = lambda adoption: True,
) -> Adoption:
    """Adopt one object, and its inline objects if it is a server.

    The template is stored as the stack's latest revision, so that an apply without a path keeps the object.
    """
    check_name(name)
    if not id:
        raise ArgumentError(f"the id to import at {address} is empty")
    with opened(session, create=True) as store, store.lock(name):
        async with open_stack(session, store, name, inputs_for(store, name, source or TemplateSource())) as context:
            if store.stack(name) is None:  # An apply checks for a lost state only while the stack is new.
                marked = await visibly_marked(context.clouds, name, await template_locations(context), BASIC_KINDS)
                refuse_lost_state(name, _without_copies(marked), store.label)
            claims = _claims(ForeignStack(), {address: id} | (ids or {}))
            claims.scope = "named"
            return await _adopt(context, claims, ForeignStack(), f"{IMPORTED} {address}", confirm)


def _claims(foreign_stack: ForeignStack, ids: dict[str, str] | None) -> Claims:
    """Return the other tool's claims, overridden by the ids that the user gave."""
    claims = dict(foreign_stack.claims)
    for key, id in (ids or {}).items():
        claims[key] = Claim(ids=[id] if id else [], is_asked=True, private=claims[key].private if key in claims else {})
    return Claims(by_key=claims, scope="stack")


def _without_copies(marked: list[MarkedObject]) -> list[MarkedObject]:
    """Return the objects whose mark is their own, and was not copied to them by the cloud."""
    return [each for each in marked if not has_inherited_mark(each.kind, each.body)]


def _was_applied(store: Store, name: str) -> bool:
    """Return whether the stack has a revision that neither `adopt` nor `recover` made."""
    stack = store.stack(name)
    return bool(stack and any(each.summary not in (ADOPTED, RECOVERED) for each in store.revisions(stack.id)))


def _check_is_new(store: Store, name: str) -> None:
    """Raise if the name is in use. A stack that was only adopted may be adopted again, to complete a stopped run."""
    if _was_applied(store, name):
        raise _name_taken_error(store, name)


def _superseded_records(
    context: StackContext, stored: list[Record], claims: Claims, marked: list[MarkedObject], observer: Observer
) -> list[Record]:
    """Return the stored records that a recover or an import drops.

    Raises if there is nothing to recover, or if the address to import at holds another object.
    """
    name = context.stack.name
    if claims.marked is not None:
        moves = context.program.directives.moves if context.program else []
        dropped, recorded = outdated_records(stored, marked, observer, name, moves), {r.id for r in stored}
        if _was_applied(context.store, name) and not dropped and all(each.id in recorded for each in marked):
            hint = Run("{} shows what differs.", "drift", (name,)), _importing("{} adds one object.", name)
            raise AdoptionError(f"the state has all of stack {name} already, so there is nothing to recover", hint=hint)
        return dropped
    if claims.scope != "named":
        return []
    address, claim = next(iter(claims.by_key.items()))
    dropped = missing_at(address, stored, observer)
    for record in stored:
        if record.key == address and record.id not in claim.ids and not record.retired and record not in dropped:
            remedy = Run("{} removes that object from the stack.", "forget", (name, address))
            raise AdoptionError(f"the stack has {record.id or 'something'} at {address} already", hint=remedy)
    return dropped + [record for record in stored if record.is_borrowed and address in (record.key, record.resource)]


def _conflicts_with_claim(record: Record, claims: Claims) -> bool:
    """Return whether the claim for the record's key names only other objects than the recorded one."""
    claim = claims.by_key.get(record.key)
    return bool(claim and claim.ids and KINDS[record.kind].collection and record.id not in claim.ids)


def _importing(sentence: str, name: str) -> Run:
    return Run(sentence, "import", (name, "ADDRESS", "ID"))


def _name_taken_error(store: Store, name: str) -> AdoptionError:
    hint = "Choose another name.", _importing("{} adds one object to that stack.", name)
    return AdoptionError(f"there is a stack named {name!r} in {store.label} already", hint=hint)


async def _adopt(
    context: StackContext,
    claims: Claims,
    foreign_stack: ForeignStack,
    summary: str,
    confirm: Confirm,
    marked: list[MarkedObject] | None = None,
) -> Adoption:
    """Match the claims to the template and ask `confirm`. Then store the records and a revision, and write the marks.

    `summary` is for the revision. `marked` holds the objects with the stack's mark, if the caller has listed them.
    """
    store, stack, observer = context.store, context.stack, Observer(context.clouds, stack_mark(context.stack.name))
    info, searched = context.for_preview().info, {*context.clouds.reached.values()}
    stored, old = await observer.observe(store.records(stack.id)), store.resources(stack.id)
    dropped = {record.create_id for record in _superseded_records(context, stored, claims, marked or [], observer)}
    stored = [record for record in stored if record.create_id not in dropped]
    is_stale_state = claims.marked is not None and _was_applied(store, stack.name)
    tree = {address: ResourceRecord(address=address, type="", memory=m) for address, m in foreign_stack.memory.items()}
    tree |= {each.address: each for each in old}
    claims.owners = owners_in(store, stack)
    stored = await relocated(store, info, context.inputs, stored, observer)
    while True:
        planner = Planner(context.program, info, stored, tree, observer.cloud_view, Options(), claims)
        evaluation = await observer.settle(planner.evaluate, lambda result: result.is_settled)
        if marked is not None and (more := {*context.clouds.reached.values()} - searched):
            searched |= more  # Only a value from the cloud, such as a secret's id, has told where these are.
            claims.marked = ids_by_mark(marked := distinct([*marked, *await marked_in(context, more)]))
            continue
        if not (memory := _lost_memory(evaluation, claims)):
            break
        tree |= {address: ResourceRecord(address=address, type="", memory=each) for address, each in memory.items()}
    assert context.inputs
    findings = evaluation.adopted.diagnostics
    # An error in one object's fields, such as an unknown name, does not stop an adoption: it may be the very reason
    # why the other tool failed.
    fatal = [
        each
        for each in errors_in(evaluation.diagnostics)
        if each.address not in evaluation.objects.keys() - evaluation.deferred
    ]
    if fatal or errors_in(findings):
        raise TrueupError(*with_excerpts(fatal or errors_in(findings), context.inputs, evaluation.conceal))
    has_undeclared = evaluation.has_undeclared_records and not is_stale_state
    if claims.scope == "stack" and (has_undeclared or any(_conflicts_with_claim(each, claims) for each in stored)):
        raise _name_taken_error(store, stack.name)
    records = list(evaluation.adopted.records)
    if not records and not stored:
        hint = "Check that the template, its values and the project are those that made the resources."
        raise AdoptionError(*findings, "there is nothing to take over", hint=hint)

    apply_evaluator = evaluation.start_apply()
    outputs = stack.outputs
    with suppress(TrueupError):  # The next plan reports why the outputs cannot be evaluated.
        outputs = stored_outputs(await observer.settle(apply_evaluator.outputs)) if claims.scope == "stack" else outputs
    resources = (
        _merged_tree(apply_evaluator.tree(), old, stored)
        if claims.scope == "stack"
        else _merged_tree(old, apply_evaluator.tree(), records)
    )
    tree = {each.address: each for each in resources}
    after = [structs.replace(record, marked_as="") for record in (*stored, *records)]
    planner = Planner(context.program, info, after, tree, observer.cloud_view, Options())
    result = await observer.settle(planner.run, lambda result: result.is_settled)
    check_state_key(store, context.inputs, result)
    if errors_in(context.notes):
        raise TrueupError(*context.notes)
    plan_warnings = [structs.replace(each, severity="warning") for each in errors_in(result.plan.diagnostics)]
    if marked is None:
        kinds = kinds_to_search({record.kind for record in after}) if claims.scope == "stack" else ()
        marked = await visibly_marked(context.clouds, stack.name, [*context.clouds.clients], sorted(kinds))
    if not (stack.former_owner and stack.former_owner.is_retired):
        stack.former_owner = foreign_stack.owner or stack.former_owner
    recorded, gone = {record.id for record in after}, {record.create_id for record in result.forgotten}
    unmatched = [each for each in _without_copies(marked) if each.id not in recorded]
    overridden = {str(Mark(observer.stack_mark, key, "")) for key, claim in claims.by_key.items() if claim.is_asked}
    adoption = Adoption(
        stack=stack.name,
        taken=[
            _adopted_object(each, evaluation)
            for each in (after if claims.scope == "stack" else records)
            if each.create_id not in gone
        ],
        next_plan=result.plan,
        diagnostics=with_excerpts(
            [
                *context.notes,
                *foreign_stack.notes,
                *findings,
                *(unmatched_warning(each, each.mark_prefix in overridden) for each in unmatched),
                *plan_warnings,
            ],
            context.inputs,
            result.conceal,
        ),
        unretired=unretired_warnings(store, stack),
    )
    if not confirm(adoption):
        return structs.replace(adoption, declined=True)

    number = store.latest_revision(stack.id) + 1
    revision = Revision(number=number, time=time.time(), path=context.inputs.path, status="complete", summary=summary)
    stack.status, stack.outputs, stack.updated_at = stack.status if old else "complete", outputs, time.time()
    store.write(stack.id, [], dropped)
    store.save_stack(stack, resources, (revision, context.inputs), records)
    try:
        await write_marks(context, [each for each in store.records(stack.id) if each.marked_as and each.id], "mark")
        await write_marks(
            context, [each.to_release() for each in unmatched if each.mark_prefix in overridden], "release"
        )
    except TrueupError as error:
        adoption.unmarked = error.diagnostics
    return adoption


def _lost_memory(evaluation: Evaluation, claims: Claims) -> dict[str, Json]:
    """Return, by address, the memory that a resource needs to yield the objects that carry the stack's mark.

    For example, only the lost state knew which members were removed from a Heat group.
    """
    from trueup.languages.heat.adoption.recovery import removed_members

    own, marked = stack_mark(evaluation.eval_context.stack.name), claims.marked
    if not marked:
        return {}
    found = removed_members(evaluation.tree.declared, lambda key: str(Mark(own, key, "")) in marked)
    return {address: memory for address, memory in found.items() if memory != evaluation.eval_context.memory(address)}


def _adopted_object(record: Record, evaluation: Evaluation) -> AdoptedObject:
    id = record.id if KINDS[record.kind].collection else ""
    return AdoptedObject(record.key, record.kind, id, evaluation.adopted.assumed.get(record.key, []))


def _merged_tree(old: list[ResourceRecord], extra: list[ResourceRecord], records: list[Record]) -> list[ResourceRecord]:
    """Return the resources in `old`, plus those in `extra` that own or enclose one of the records."""
    addresses = {each.address for each in old}
    new = (each for each in extra if each.address not in addresses)
    return [*old, *(each for each in new if any(is_within(record.resource, each.address) for record in records))]
