"""The tracker that turns the steps of a run into the statuses of resources."""

import time
from collections import Counter
from collections.abc import Iterable

from trueup.kinds import KINDS
from trueup.model.documents import Documents
from trueup.model.records import Event
from trueup.model.steps import Step
from trueup.operations.progress import hooks, statuses
from trueup.operations.progress.resource_statuses import ResourceStatuses
from trueup.operations.progress.resources import describe_resources
from trueup.operations.records import Action, ApiResource, ApiStack, Operation
from trueup.planner import ApplyEvaluator, PlanResult


def _action_for(resource: ApiResource, result: PlanResult) -> Action:
    """Return the action that a resource shows in a round. The members of a deferred resource are not deleted."""
    is_in_deferred = not result.deferred.isdisjoint(result.tree.lineage(resource.holder))
    if resource.address not in result.tree.declared and not is_in_deferred:
        return "DELETE"
    main = result.objects.get(resource.address)
    return "CREATE" if not resource.is_made or (main and main.is_new) else "UPDATE"


class Tracker:
    """Follows one operation. A started resource is in progress while it, or a resource inside it, has a step left."""

    def __init__(self, documents: Documents, stack: ApiStack, operation: Operation) -> None:
        self._stack, self._operation = stack, operation
        self._statuses = ResourceStatuses(documents, stack, operation.action)
        self.resources = self._statuses.resources
        self._plan_result: PlanResult | None = None
        self._evaluator: ApplyEvaluator | None = None
        self._lineages: dict[str, list[str]] = {}
        self._steps_left: Counter[str] = Counter()

    @property
    def first_failure(self) -> str:
        """The reason for the first failure of a resource, or "" if none has failed."""
        return self._statuses.first_failure

    def _lineage(self, address: str) -> list[ApiResource]:
        """Return a resource and its ancestors, except any that the language adds, such as a batch's delay."""
        if address not in self._lineages and address in self.resources:
            return [self.resources[address], *statuses.ancestors_of(self.resources[address], self.resources)]
        return [self.resources[each] for each in self._lineages.get(address, ()) if each in self.resources]

    def expect(self, addresses: Iterable[str]) -> None:
        """Count the steps that are about to run. `addresses` has the resource's address once for each step."""
        self._steps_left = Counter(resource.address for address in addresses for resource in self._lineage(address))

    def on_round(self, result: PlanResult, evaluator: ApplyEvaluator) -> None:
        """Take in a round's plan before it runs, and complete the resources that it does not change."""
        self._plan_result, self._evaluator = result, evaluator
        # A resource with hooks is not complete before its last barrier, nor a deferred resource in this round.
        pending = [step.resource for step in result.plan.steps if step.action != "gate" or step.pause == "after"]
        with self._statuses.batch():
            self._sync_with_template(result)
            self._lineages = {address: list(result.tree.lineage(address)) for address in pending}
            self.expect([*pending, *result.deferred])
            self._statuses.actions = {address: _action_for(each, result) for address, each in self.resources.items()}
            unchanged = (address for address in result.tree.declared if address not in result.changing)
            self._finish_idle([self.resources[address] for address in unchanged if address in self.resources])

    def _sync_with_template(self, result: PlanResult) -> None:
        for address, resource in describe_resources(self._stack, result, self.resources, time.time()).items():
            if resource != self.resources.get(address):
                self.resources[address] = resource
                self._statuses.stage(resource)

    def _finish_idle(self, resources: list[ApiResource]) -> None:
        """Complete the resources with no step left. Some never had one: an empty group, or one a crash cut short."""
        for each in resources:
            is_settled = each.status == "COMPLETE" and each.is_made and self._statuses.action(each) != "DELETE"
            if not self._steps_left[each.address] and not is_settled and not self._stays_check_failed(each):
                self._update_physical_id(each)
                self._statuses.finish(each)

    def _stays_check_failed(self, resource: ApiResource) -> bool:
        """Return whether a check failed the resource and the plan holds it as it is, as with a volume that is gone."""
        main = self._plan_result.objects.get(resource.address) if self._plan_result else None
        return bool(main and main.action == "hold" and (resource.action, resource.status) == ("CHECK", "FAILED"))

    def _update_physical_id(self, resource: ApiResource) -> None:
        declared = self._plan_result.tree.declared.get(resource.address) if self._plan_result else None
        if declared and self._evaluator and not resource.stack_name:
            self._statuses.set_id(resource, declared.physical_id or self._evaluator.current_id(resource.address))

    def on_event(self, event: Event) -> None:
        """Update the statuses when a step starts, ends or fails."""
        lineage = self._lineage(event.resource)
        with self._statuses.batch():
            if lineage and event.key == lineage[0].address and event.action == "create":
                self._statuses.set_id(lineage[0], event.physical_id)
            if event.phase == "started":
                self._statuses.begin(lineage)
            elif event.phase == "done":
                kind = KINDS.get(event.kind)
                if lineage and event.action == "release" and kind and (kind.irreplaceable or kind.contents):
                    kept = f"The {kind.noun} {event.physical_id} of {event.key} is kept, outside the stack"
                    # The outermost resource's events are the root stack's.
                    self._statuses.note_event(lineage[-1], kept)
                self._step_ended(lineage)
            elif event.phase == "failed":
                self._statuses.fail(lineage, event.message)

    def _step_ended(self, lineage: list[ApiResource]) -> None:
        self._steps_left.subtract(resource.address for resource in lineage)
        self._finish_idle(lineage)

    async def pause(self, barrier: Step) -> None:
        """Wait for a resource's hooks. The run awaits this at the barriers before and after the resource's steps."""
        if lineage := self._lineage(barrier.resource):
            await hooks.wait_at(barrier, self._statuses, self._operation, lineage)
            if barrier.pause == "after":
                with self._statuses.batch():
                    self._step_ended(lineage)

    def report(self, problems: dict[str, str]) -> None:
        """End a suspend, resume or check. `problems` has a message for each address that failed.

        Those resources and their ancestors fail, and every other resource that has been created completes.
        """
        with self._statuses.batch():
            for address, message in problems.items():
                self._statuses.begin(lineage := self._lineage(address))
                self._statuses.fail(lineage, message)
            for resource in reversed(self.resources.values()):
                is_due = resource.status == "IN_PROGRESS" or (resource.updated_at or 0) < self._operation.accepted_at
                if resource.is_made and is_due and resource.address not in self._statuses.failed:
                    self._statuses.finish(resource)

    def complete(self) -> None:
        """Complete every resource after a run that succeeded."""
        with self._statuses.batch():
            if self._plan_result:
                self._sync_with_template(self._plan_result)
            self._steps_left.clear()
            self._finish_idle([*reversed(self.resources.values())])
            for resource in self.resources.values():
                self._update_physical_id(resource)

    def abort(self, reason: str) -> None:
        """Fail the resources that are still in progress after a run that failed."""
        with self._statuses.batch():
            self._statuses.abort(reason)
