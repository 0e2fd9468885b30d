"""What the planner returns. All of it is read-only, and an apply changes none of it."""

from collections.abc import Callable, Mapping, Sequence

from msgspec import Struct

from trueup.model.diagnostics import Diagnostic
from trueup.model.kind import Kind
from trueup.model.locations import Location
from trueup.model.objects import Object, ObjectId, Output
from trueup.model.program import EvalContext, Program
from trueup.model.records import Record
from trueup.model.steps import FieldChange, Plan
from trueup.model.values import Json, Unknown
from trueup.planner.apply_evaluator import ApplyEvaluator
from trueup.planner.entry import Decision, Resolved
from trueup.planner.resource_tree import ResourceTree


class PlannedObject(Struct, frozen=True, kw_only=True):
    """One object of the template, and what the plan does to it. Its members are those of `Entry` at that time."""

    key: str
    address: str
    object: Object
    kind: Kind
    location: Location | None
    resolved: Resolved
    """It holds secrets in the clear, as `changes` and `record` do."""
    id: str | Unknown
    record: Record | None
    live: Json | None
    action: Decision
    changes: Sequence[FieldChange]
    step_id: str
    """The id of its create or update step. It is empty if the object has neither."""
    is_new: bool
    is_alias: bool
    is_borrowed: bool


class PlannedRemoval(Struct, frozen=True, kw_only=True):
    """A recorded object that the plan deletes or releases. Its members are those of `Removed`."""

    record: Record
    kind: Kind
    step_id: str
    is_replaced: bool
    is_released: bool
    is_empty: bool


class Adopted(Struct, frozen=True):
    """The existing objects that the planner found for its claims."""

    records: Sequence[Record] = ()
    assumed: Mapping[str, list[str]] = {}
    """By key, the fields that cannot be read back and count as matching the template."""
    diagnostics: Sequence[Diagnostic] = ()


class Evaluation(Struct, frozen=True, kw_only=True):
    """The result of evaluating a template against the state and the cloud, before any step is ordered."""

    program: Program | None
    eval_context: EvalContext
    """What `program` was evaluated against. Pass it to the program to read attributes."""
    tree: ResourceTree
    objects: Mapping[str, PlannedObject]
    """By key, in dependency order."""
    records_by_id: Mapping[ObjectId, Record]
    """The stack's recorded objects, without its links."""
    has_undeclared_records: bool
    deferred: frozenset[str]
    """The addresses of the resources that wait for a later round."""
    changing: frozenset[str]
    """The addresses of the resources that have a step, are deferred, or depend on such a resource."""
    adopted: Adopted
    outputs: Mapping[str, Output]
    diagnostics: Sequence[Diagnostic]
    conceal: Callable[[str], str]
    """Returns a text with each of the stack's secrets blanked out."""
    is_settled: bool
    """Whether another pass would give the same result. If not, answer the open questions and run another."""
    start_apply: Callable[[], ApplyEvaluator]
    """Call it once, to hand the planner's working state to the evaluator that follows the running steps."""


class PlanResult(Evaluation, frozen=True, kw_only=True):
    """A plan, with the evaluation that it rests on."""

    plan: Plan
    removed: Sequence[PlannedRemoval]
    forgotten: Sequence[Record]
    """The records that are dropped with no step, since their objects are gone."""
    deferred_records: Sequence[Record]
    """The records of deferred resources, which this round leaves alone."""
    secret_locations: list[Location]
    """As `StackRecord.secret_locations`."""
