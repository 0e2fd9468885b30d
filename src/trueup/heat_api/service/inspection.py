"""The answers that need both the template and the live cloud: attributes, a nested stack's values, and previews."""

from collections.abc import Callable, Iterator
from typing import Literal, TypeVar

from msgspec import Struct

from trueup.heat_api.service import stack_requests
from trueup.heat_api.service.stack_requests import Requester, StackRequest
from trueup.languages.heat.evaluation.outline import Outline, outline
from trueup.model.marks import stack_mark
from trueup.model.objects import Output
from trueup.model.records import StoredOutput
from trueup.model.values import Json, Secret, Value, map_leaves
from trueup.operations.progress.resources import describe_resources
from trueup.operations.records import ApiResource, ApiStack, Submission
from trueup.planner import Evaluation, Options, Planner, PlanResult
from trueup.stacks.observer import Observer
from trueup.stacks.recorder import stored_outputs

T = TypeVar("T")
PreviewChange = Literal["unchanged", "updated", "replaced", "added", "deleted"]
_Reader = Callable[[dict[str, Outline], Evaluation], T]
_NO_ID = "None"


class PreviewedResource(Struct, kw_only=True):
    """A resource in a preview, with the stack that it is in."""

    resource: ApiResource
    change: PreviewChange
    stack_name: str
    stack_id: str
    parent_name: str
    values: Json
    """The resource's properties, metadata and attributes. Empty if the template does not declare the resource."""


async def _evaluated(requester: Requester, root: ApiStack, read: _Reader[T]) -> T | None:
    """Evaluate the stack against the live cloud, and return what `read` returns. A deleted stack gives None."""
    if not (submission := requester.service.documents.get(Submission, root.id)):
        return None
    async with requester.open_stack(root, submission.inputs) as context:
        store, observer = context.store, Observer(context.clouds, stack_mark(root.name))
        # Skip the records that have no id yet, so as not to wait for a create that is under way.
        records = await observer.observe([record for record in store.records(root.id) if record.id])
        tree = {resource.address: resource for resource in store.resources(root.id)}
        planner = Planner(context.program, context.info, records, tree, observer.cloud_view, Options())

        def evaluate() -> T:
            evaluation = planner.evaluate()
            return read(outline(context.program, evaluation.eval_context), evaluation)

        return await observer.settle(evaluate)


def _mark_secrets(evaluation: Evaluation, value: Value) -> Value:
    """Wrap each string that holds a secret in Secret. The cloud returns secrets as plain text, as in metadata."""
    return map_leaves(
        value, lambda leaf: Secret(leaf) if isinstance(leaf, str) and evaluation.conceal(leaf) != leaf else leaf
    )


async def read_template(requester: Requester, root: ApiStack, address: str) -> Json:
    """Return the template of the nested stack at this address."""

    def read(parts: dict[str, Outline], evaluation: Evaluation) -> Json:
        return parts[address].stack_template() if address in parts else {}

    return await _evaluated(requester, root, read) or {}


async def read_stack(requester: Requester, root: ApiStack, address: str) -> tuple[Json, dict[str, StoredOutput]]:
    """Return the parameters and outputs of the nested stack at this address."""

    def read(parts: dict[str, Outline], evaluation: Evaluation) -> tuple[Json, dict[str, StoredOutput]]:
        if not (part := parts.get(address)):
            return {}, {}
        outputs = {
            name: Output(_mark_secrets(evaluation, value), description, error=error)
            for name, value, description, error in part.stack_outputs()
        }
        parameters = {name: evaluation.conceal(text) for name, text in part.stack_parameters().items()}
        return parameters, stored_outputs(outputs)

    return await _evaluated(requester, root, read) or ({}, {})


async def read_attributes(
    requester: Requester, root: ApiStack, resources: list[ApiResource], extra_names: list[str]
) -> dict[str, Json]:
    """Return the attributes of these resources, by address, including the attributes in `extra_names`."""

    def read(parts: dict[str, Outline], evaluation: Evaluation) -> dict[str, Json]:
        addresses = (resource.address for resource in resources if resource.address in parts)
        return {address: _mark_secrets(evaluation, parts[address].attributes(extra_names)) for address in addresses}

    return await _evaluated(requester, root, read) or {}


def _previewed(stack: ApiStack, result: PlanResult, old: dict[str, ApiResource]) -> Iterator[PreviewedResource]:
    tree, parts = result.tree, outline(result.program, result.eval_context)
    resources = old | describe_resources(stack, result, old, now=0)
    touched = [*(step.resource for step in result.plan.work), *result.plan.deferred]
    changed = {address for each in touched for address in tree.lineage(each)}

    def change(address: str) -> PreviewChange:
        if address not in parts:
            return "deleted" if result.deferred.isdisjoint(tree.lineage(address)) else "updated"
        if address not in old:
            return "added"
        main = result.objects.get(address)
        return "replaced" if main and main.is_new else "updated" if address in changed else "unchanged"

    def name_of(parent: ApiResource | None) -> str:
        if parent is None or parent.physical_id:
            return parent.stack_name if parent else stack.name
        return f"{name_of(resources.get(parent.holder))}-{parent.name}"

    for address, resource in resources.items():
        parent, part = resources.get(resource.holder), parts.get(address)
        yield PreviewedResource(
            resource=resource,
            change=change(address),
            stack_name=name_of(parent),
            stack_id=(parent.physical_id or _NO_ID) if parent else stack.id,
            parent_name=parent.name if parent else "",
            values={name: getattr(part, name)() for name in ("properties", "metadata", "attributes") if part},
        )


async def preview_create(
    requester: Requester, name: object, request: StackRequest
) -> tuple[ApiStack, list[PreviewedResource], dict[str, Output]]:
    """Return the stack that a create would make, with its resources and outputs."""
    proposal = await stack_requests.propose(requester, stack_requests.blank_stack(requester, name, _NO_ID), request)
    result = await stack_requests.plan(requester, proposal)
    return proposal.stack, list(_previewed(proposal.stack, result, {})), dict(result.plan.outputs)


async def preview_update(requester: Requester, stack: ApiStack, request: StackRequest) -> list[PreviewedResource]:
    """Return each resource with the change that an update would make. Refuse if the update would be refused."""
    _, result = await stack_requests.check_update(requester, stack, request)
    old = {resource.address: resource for resource in requester.service.documents.find(ApiResource, parent=stack.id)}
    return list(_previewed(stack, result, old))
