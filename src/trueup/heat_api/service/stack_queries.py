"""Lookups of a project's stacks, nested ones too, and of their resources, events and outputs. None calls the cloud."""

from collections.abc import Iterator

from msgspec import Struct

from trueup.heat_api.refusals import ApiError, not_found
from trueup.model.documents import Documents
from trueup.model.inputs import Inputs
from trueup.model.records import StoredOutput
from trueup.operations.context import Service
from trueup.operations.records import ApiEvent, ApiResource, ApiStack, Submission, name_key, resource_id


class FoundStack(Struct, frozen=True):
    """A root stack or, if `nested` is set, the stack nested in it that this resource stands for."""

    root: ApiStack
    nested: ApiResource | None = None

    @property
    def id(self) -> str:
        return self.nested.id if self.nested else self.root.id

    @property
    def name(self) -> str:
        return self.nested.stack_name if self.nested else self.root.name

    @property
    def address(self) -> str:
        return self.nested.address if self.nested else ""

    @property
    def parent_id(self) -> str | None:
        if not self.nested:
            return None
        return resource_id(self.root.id, self.nested.holder) if self.nested.holder else self.root.id

    def as_root(self, doing: str) -> ApiStack:
        """Return the root stack for a change, and refuse a nested or deleted stack. `doing` starts the message."""
        if self.nested:
            raise ApiError(
                400, "NotSupported", f"{doing} a nested stack is not supported. Use its root, {self.root.name}."
            )
        if self.root.deleted_at:
            raise not_found("Stack", self.name)
        return self.root


def is_stack(resource: ApiResource) -> bool:
    """Return whether the resource is a nested stack whose creation has begun."""
    return bool(resource.stack_name and resource.physical_id)


def by_id(documents: Documents, project: str, id: str) -> FoundStack | None:
    """Return the project's stack with this id, even if it is nested or deleted, or else None."""
    if not id.isprintable():  # PostgreSQL takes no NUL.
        return None
    resource = None if (root := documents.get(ApiStack, id)) else documents.get(ApiResource, id)
    if resource and is_stack(resource):
        root = documents.get(ApiStack, resource.parent)
    return FoundStack(root, resource) if root and root.project == project else None


def look_up(documents: Documents, project: str, text: str) -> FoundStack:
    """Return the project's stack, nested or not, with this id, name or ARN. Raise ApiError if there is none."""
    if not text.isprintable():
        raise not_found("Stack", text)
    if text.startswith("arn:openstack:heat::"):
        text = text.rpartition("/")[2]
    if found := by_id(documents, project, text):
        return found
    for root in documents.find(ApiStack, parent=name_key(project, text)):
        return FoundStack(root)
    for cut in (index for index, character in enumerate(text[:256]) if character == "-"):
        for root in documents.find(ApiStack, parent=name_key(project, text[:cut])):
            for nested in nested_in(documents, root):
                if nested.name == text:
                    return nested
    raise not_found("Stack", text)


def nested_in(documents: Documents, root: ApiStack) -> list[FoundStack]:
    """Return the stacks that are nested in a root stack, at any depth."""
    return [FoundStack(root, each) for each in documents.find(ApiResource, parent=root.id) if is_stack(each)]


def stacks_of(documents: Documents, project: str, *, nested: bool) -> Iterator[FoundStack]:
    """Yield the project's root stacks, deleted ones too. With `nested`, each is followed by its nested stacks."""
    for root in documents.find(ApiStack, project=project):
        yield FoundStack(root)
        yield from nested_in(documents, root) if nested else ()


def resources_of(documents: Documents, stack: FoundStack, depth: int) -> list[tuple[FoundStack, ApiResource]]:
    """Return a stack's resources, down to `depth` levels of nesting, each with the stack that contains it."""
    children: dict[str, list[ApiResource]] = {}
    for resource in documents.find(ApiResource, parent=stack.root.id):
        children.setdefault(resource.holder, []).append(resource)
    found, level = [], [stack]
    while level and depth >= 0:
        found += (here := [(parent, resource) for parent in level for resource in children.get(parent.address, ())])
        level, depth = [FoundStack(stack.root, resource) for _, resource in here if is_stack(resource)], depth - 1
    return found


def resource_of(documents: Documents, stack: FoundStack, name: str) -> ApiResource:
    """Return the resource with this name that is directly in the stack. Raise ApiError if there is none."""
    address = f"{stack.address}.{name}" if stack.nested else name
    if (found := documents.get(ApiResource, resource_id(stack.root.id, address))) and found.holder == stack.address:
        return found
    raise ApiError(404, "ResourceNotFound", f"The Resource ({name}) could not be found in Stack {stack.name}.")


def events_of(documents: Documents, stack: FoundStack, depth: int) -> list[ApiEvent]:
    """Return a stack's events, oldest first, with those of its nested stacks down to `depth` levels."""
    events = documents.find(ApiEvent, parent=stack.root.id)
    return [event for event in events if event.stack_id == stack.id or stack.id in event.lineage[:depth]]


def inputs_of(documents: Documents, root: ApiStack) -> Inputs:
    """Return a stack's template, environment and files. Raise ApiError if the stack has been deleted."""
    if submission := documents.get(Submission, root.id):
        return submission.inputs
    raise not_found("Stack", root.name)


def stored_outputs(service: Service, root: ApiStack) -> dict[str, StoredOutput]:
    """Return a root stack's outputs, as of the last run that completed."""
    stack = service.store.within(root.project).stack(root.name)
    return stack.outputs if stack and stack.id == root.id else {}
