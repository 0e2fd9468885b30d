"""The use cases `validate`, `plan` and `drift`, and what other use cases build on: `open_stack` and `plan_round`."""

import time
import uuid
from collections.abc import AsyncIterator, Iterator
from contextlib import AbstractAsyncContextManager, AsyncExitStack, asynccontextmanager, suppress
from functools import partial

from msgspec import Struct, structs

from trueup import languages
from trueup.cloud import connect
from trueup.model.claims import Claims
from trueup.model.cloud import Cloud
from trueup.model.diagnostics import ArgumentError, Diagnostic, TrueupError, errors_in
from trueup.model.inputs import Inputs
from trueup.model.marks import stack_mark
from trueup.model.objects import ObjectId
from trueup.model.program import Directives, Program, StackInfo
from trueup.model.records import Record, StackRecord
from trueup.model.steps import Drift, Plan
from trueup.model.text import script_warnings
from trueup.model.values import UNKNOWN, Json, Unknown
from trueup.planner import Evaluation, Options, Planner, PlanResult, evaluate_offline
from trueup.stacks import saved_plans
from trueup.stacks.borrowed_links import foreign_links, others_records, shared_link_errors
from trueup.stacks.checkouts import in_current_checkout, relocated
from trueup.stacks.clouds import Clouds, in_usual_region
from trueup.stacks.duplicates import after_deletes, still_unconfirmed
from trueup.stacks.encryption import check_plan_key, check_state_key
from trueup.stacks.foreign_state import foreign_state_errors
from trueup.stacks.former_owners import unretired_warnings
from trueup.stacks.moves import with_pending_moves
from trueup.stacks.observer import Observer
from trueup.stacks.saved_plans import SavedPlan
from trueup.stacks.session import Session, check_name, check_readable, opened
from trueup.stacks.sources import TemplateSource, excerpts_from, inputs_for, new_inputs, with_excerpts
from trueup.stacks.staleness import compare_marks
from trueup.stacks.waits import unawaited_warnings
from trueup.state import Store


class StackContext(Struct, kw_only=True):
    """One stack, with its store, a login to its cloud, and the template that it should match.

    `inputs` and `program` are None if there is no template, as in a destroy.
    """

    store: Store
    cloud: Cloud
    """The client for the stack's own location."""
    clouds: Clouds
    stack: StackRecord
    inputs: Inputs | None
    program: Program | None
    listener: str | Unknown = ""
    notes: list[Diagnostic] = []
    """The notes of the inputs. They are held apart, since the inputs are stored without them."""
    is_partial: bool = False
    """Whether the store holds only some of the stack's records, so that other objects may rightly have its mark."""

    @property
    def info(self) -> StackInfo:
        stack = self.stack
        return StackInfo(stack.name, stack.id, stack.location.project_id, stack.location.region, self.listener)

    def for_preview(self) -> "StackContext":
        """Return a copy for a plan that is only shown. A missing listener is unknown, since the apply may have one."""
        return structs.replace(self, listener=self.listener or UNKNOWN)


class Round(Struct):
    """One round's plan, with the observer that read the cloud for it."""

    result: PlanResult
    observer: Observer
    stored: list[Record]
    """The records as the store held them, before the cloud was read."""


class Planned(Struct):
    """What `plan` returns: the plan to show, and the form of it that can be saved or applied."""

    plan: Plan
    saved: SavedPlan
    result: PlanResult
    """The input of `pictures.of_plan`. Like `saved`, it holds secrets in the clear."""
    parameters: Json = {}
    """The parameters as they were given, including the ephemeral ones that `saved` lacks."""

    def save(self, path: str) -> None:
        """Write a file for `apply_saved`. The file holds the template and its values, so it may need the state key."""
        check_plan_key(self.saved.inputs, self.result)
        saved_plans.write(path, self.saved)


def validate(source: TemplateSource) -> list[Diagnostic]:
    """Check a template offline. Returns its warnings and notes; raises if it has errors."""
    inputs = new_inputs(source)
    with excerpts_from(inputs):
        evaluation = _evaluate(inputs)
        found = evaluation.diagnostics
        if errors_in(found) and (open_inputs := languages.without_placeholders(inputs)):
            lasting = {each.span for each in errors_in(_evaluate(open_inputs).diagnostics)}
            found = [each if each.span in lasting else _from_defaults(each) for each in found]
    diagnostics = with_excerpts([*found, *script_warnings(inputs)], inputs, evaluation.conceal)
    if errors_in(diagnostics):
        raise TrueupError(*diagnostics)
    return diagnostics


def _evaluate(inputs: Inputs) -> Evaluation:
    stack = StackInfo("stack", str(uuid.UUID(int=0)), UNKNOWN, UNKNOWN, UNKNOWN)
    return evaluate_offline(languages.load(inputs, validating=True), stack)


def _from_defaults(problem: Diagnostic) -> Diagnostic:
    """Return an error that other values would avoid as a warning, since the template itself is valid."""
    if problem.severity != "error" or problem.code in ("unsupported", "limit", "condition"):
        return problem
    return structs.replace(problem, severity="warning", message=f"with the default values, {problem.message}")


def _earlier_directives(store: Store, stack_id: str) -> Iterator[Directives]:
    """Yield the directives of each stored template that still loads, newest first."""
    for revision in reversed(store.revisions(stack_id)):
        with suppress(TrueupError):
            if inputs := store.inputs(stack_id, revision.number):
                yield languages.load(inputs, validating=True).directives


@asynccontextmanager
async def open_stack(
    session: Session, store: Store, name: str, inputs: Inputs | None, *, login_from: Inputs | None = None, id: str = ""
) -> AsyncIterator[StackContext]:
    """Load the template, log in to the cloud, and yield the stack's context. A new stack is not stored yet.

    `login_from` is a template that is read only for its login settings. `id` is the id to give to a new stack.
    """
    notes = inputs.notes if inputs else []
    inputs = inputs and structs.replace(inputs, notes=[])
    with excerpts_from(inputs):
        try:
            program = languages.load(inputs) if inputs else None
        except TrueupError as error:  # A value kept from an earlier run may be the cause, so show the notes too.
            error.diagnostics += notes
            raise
        template = program or (languages.load(login_from, validating=True) if login_from else None)
        if template and template.directives.missing_for_login and not (session.login.cloud or session.login.isolated):
            raise TrueupError(*template.directives.missing_for_login)
        directives = template.directives if template else Directives()
        login = structs.replace(session.login, before_write=store.check_lease)
        main_login = structs.replace(login, defaults=directives.login) if template else login
        async with connect(main_login) as client, AsyncExitStack() as exits:
            main = in_usual_region(client, stack := store.stack(name), directives)
            stack = stack or StackRecord(
                id=id or str(uuid.uuid4()), name=name, location=main.location, created_at=time.time()
            )
            clouds = Clouds(main, login, stack, directives, partial(_earlier_directives, store, stack.id), exits)
            cloud = await clouds.start()
            check_readable(store, stack)
            yield StackContext(
                store=store,
                cloud=cloud,
                clouds=clouds,
                stack=stack,
                inputs=inputs,
                program=program,
                listener=session.listener,
                notes=notes,
            )


def open_stack_without_template(session: Session, store: Store, name: str) -> AbstractAsyncContextManager[StackContext]:
    """Open a stack with no template to match. Its last template still supplies login settings."""
    return open_stack(session, store, name, None, login_from=inputs_for(store, name, TemplateSource()))


def owners_in(store: Store, stack: StackRecord) -> dict[ObjectId, str]:
    """Return the name of the other stack that has each object."""
    return {record.object_id: name for name, record in others_records(store, stack)}


async def plan_round(context: StackContext, options: Options) -> Round:
    """Plan one round. Raises if the plan has errors, or if the state is writable and lacks a key that it needs."""
    round = await draft_round(context, options)
    if errors_in(diagnostics := round.result.plan.diagnostics):
        raise TrueupError(*diagnostics)
    if context.inputs and context.store.is_writable:
        check_state_key(context.store, context.inputs, round.result)
    return round


def _as_warning(note: Diagnostic) -> Diagnostic:
    """Return the note with an error lowered to a warning.

    Inputs that may be meant for another stack do no harm in a plan that changes nothing.
    """
    return structs.replace(note, severity="warning") if note.severity == "error" else note


async def draft_round(context: StackContext, options: Options, *, search_all: bool = False) -> Round:
    """Read the cloud and plan one round. Errors in the plan are left in its diagnostics, and are not raised.

    With `search_all`, every kind is searched for the stack's mark, and not only the kinds that the plan creates.
    """
    stack, observer = context.stack, Observer(context.clouds, stack_mark(context.stack.name), survives_outages=True)
    stored = context.store.records(stack.id)
    records = await observer.observe(stored, stack.unconfirmed)
    stack.unconfirmed = still_unconfirmed(stack, records, observer.cloud_view)
    records = await relocated(context.store, context.info, context.inputs, records, observer)
    tree = {resource.address: resource for resource in context.store.resources(stack.id)}
    records, tree = with_pending_moves(context.store, stack, records, tree)
    imports = context.program.directives.imports if context.program else {}
    claims = Claims(by_key=imports, owners=owners_in(context.store, stack)) if imports else None
    replaced = [r.key for r in records if not r.retired and stack.replacing.get(r.key, r.create_id) != r.create_id]
    options = structs.replace(options, replaced=replaced, triggered=stack.triggered, released=stack.releasing)
    spared = foreign_links(context.store, stack) if options.repair else set()
    planner = Planner(context.program, context.info, records, tree, observer.cloud_view, options, claims, spared)
    result = await observer.settle(planner.run, lambda result: result.is_settled)
    if not observer.locked_out.isdisjoint(context.clouds.clients):  # The template has led there by another way.
        return await draft_round(context, options, search_all=search_all)
    stack.unconfirmed = after_deletes(stack.unconfirmed, result.removed)
    shared_links = shared_link_errors(context.store, stack, result, observer.cloud_view)
    plan = structs.replace(
        result.plan, diagnostics=[*result.plan.diagnostics, *shared_links, *unawaited_warnings(result)]
    )
    if not context.is_partial:
        result = structs.replace(result, plan=plan)
        plan = await compare_marks(context.store, stack, observer, result, records, search_all=search_all)
    outages = observer.end_planning()
    diagnostics = [*plan.diagnostics, *(structs.replace(each, severity="warning") for each in outages)]
    if context.inputs and not options.ignore_tfstate:
        diagnostics += foreign_state_errors(context.store, stack.id, context.inputs, plan)
    if context.inputs:
        diagnostics += context.notes if plan.has_changes else map(_as_warning, context.notes)
        diagnostics += [*script_warnings(context.inputs), *unretired_warnings(context.store, stack)]
    plan = structs.replace(
        plan, outages=outages, diagnostics=with_excerpts(diagnostics, context.inputs, result.conceal)
    )
    return Round(structs.replace(result, plan=plan), observer, stored)


async def plan(
    session: Session, name: str, source: TemplateSource | None = None, options: Options | None = None
) -> Planned:
    """Return what `apply` would do. It writes nothing to the cloud or to the state."""
    check_name(name)
    options = options or Options()
    with opened(session) as store:
        inputs = inputs_for(store, name, source or TemplateSource())
        async with open_stack(session, store, name, inputs) as context:
            round = await plan_round(context.for_preview(), options)
            assert context.inputs
            storable = structs.replace(context.inputs, notes=inputs.notes)
            saved = saved_plans.describe(context.stack, storable, options, round.result, round.stored)
            return Planned(round.result.plan, saved, round.result, inputs.parameters)


def saved_plan(name: str, path: str) -> SavedPlan:
    """Read a saved plan, and adapt it to the current checkout. Raises if it is for another stack."""
    plan = saved_plans.read(path)
    if plan.stack != name:
        raise ArgumentError(f"{path} is a plan for stack {plan.stack}, not {name}")
    inputs = in_current_checkout(plan.inputs, is_saved_plan=True)
    return structs.replace(plan, inputs=inputs, local_files=plan.local_files if inputs == plan.inputs else "")


async def plan_again(context: StackContext, plan: SavedPlan) -> Round:
    """Plan a round from a saved plan, which holds inputs and no steps. Raises if the state or the cloud has changed."""
    round = await plan_round(context, plan.options)
    saved_plans.check_unchanged(
        plan, saved_plans.describe(context.stack, plan.inputs, plan.options, round.result, round.stored)
    )
    return round


async def drift(session: Session, name: str) -> tuple[list[Drift], list[Diagnostic]]:
    """Return the changes made outside trueup, and a plan's warnings and errors. An error may leave changes out."""
    check_name(name)
    with opened(session) as store:
        async with open_stack(session, store, name, inputs_for(store, name, TemplateSource())) as context:
            plan = (await draft_round(context.for_preview(), Options(), search_all=True)).result.plan
            unread = {each.message for each in plan.outages}
            found = (each for each in plan.diagnostics if each.severity != "note" and each.message not in unread)
            return [*plan.drift], [*found, *plan.outages]
