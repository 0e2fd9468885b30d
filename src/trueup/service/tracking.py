"""Following a run step by step, and keeping each resource's status and events as Heat would show them."""

import asyncio
import time
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import contextmanager

from trueup.model.documents import Document, Documents
from trueup.model.records import Event
from trueup.model.steps import Step
from trueup.planner import Planning
from trueup.service import history
from trueup.service.context import PACING
from trueup.service.nodes import described
from trueup.service.records import Action, Node, Operation, Pause, Served, Status, pause_id


class Tracker:
    """Only the holder of the stack has one. A resource is at work while it, or one inside it, has a step left."""

    def __init__(self, documents: Documents, stack: Served, operation: Operation) -> None:
        self._documents, self._stack, self._operation = documents, stack, operation
        self.nodes = {node.address: node for node in documents.find(Node, parent=stack.id)}
        self.first_failure = ""
        self._planning: Planning | None = None
        self._lineages: dict[str, list[str]] = {}
        self._left: Counter[str] = Counter()
        self._actions: dict[str, Action] = {}
        self._unwritten: dict[str, Document] = {}
        self._gone: list[Document] = []
        self._failed: set[str] = set()

    @contextmanager
    def _writing(self) -> Iterator[None]:
        yield
        written, gone, self._unwritten, self._gone = self._unwritten.values(), self._gone, {}, []
        if written or gone:
            with self._documents.exclusively(self._stack.id):
                self._documents.put(*written)
                self._documents.drop(*gone)

    def _keep(self, *documents: Document) -> None:
        self._unwritten |= {document.id: document for document in documents}

    def _set(self, node: Node, status: Status, reason: str = "") -> None:
        action = self._action(node)
        if (node.action, node.status) == (action, status) == (action, "IN_PROGRESS"):
            return
        if node.stack_name:
            node.physical_id = node.id
        self._keep(node, *history.set_node(self._stack, self.nodes, node, action, status, reason))
        if status == "COMPLETE" and action in ("CREATE", "UPDATE", "DELETE"):
            node.is_made, node.is_unhealthy = True, False
            if action == "DELETE":
                self._gone.append(self.nodes.pop(node.address))

    def _action(self, node: Node) -> Action:
        return self._actions.get(node.address, self._operation.action)

    def _lineage(self, address: str) -> list[Node]:
        """The resource and those that hold it. What the language adds, such as a batch's delay, has no node."""
        addresses = self._lineages.get(address)
        if addresses is None and address in self.nodes:
            return [self.nodes[address], *history.holders_of(self.nodes[address], self.nodes)]
        return [self.nodes[each] for each in addresses or () if each in self.nodes]

    def expect(self, addresses: Iterable[str]) -> None:
        """One for each step that is about to run."""
        self._left = Counter(node.address for address in addresses for node in self._lineage(address))

    def on_round(self, planning: Planning) -> None:
        self._planning, world = planning, planning.world
        with self._writing():
            self._follow_template(planning)
            # A watched resource is not complete before its last gate.
            steps = [step for step in planning.plan.steps if step.action != "gate" or step.pause == "after"]
            self._lineages = {step.resource: list(world.lineage(step.resource)) for step in steps}
            self.expect(step.resource for step in steps)
            for address, node in self.nodes.items():
                main = world.entries.get(address)
                is_new = not node.is_made or bool(main and main.is_new)
                is_hidden = any(holder in world.deferred for holder in world.lineage(node.holder))
                is_staying = address in world.resources or is_hidden
                self._actions[address] = "DELETE" if not is_staying else "CREATE" if is_new else "UPDATE"
            for address in world.deferred:
                self._left.update(node.address for node in self._lineage(address))
            self._settle(a for a in world.resources if a not in world.changing)

    def _follow_template(self, planning: Planning) -> None:
        for address, node in described(self._stack, planning, self.nodes, time.time()).items():
            if node != self.nodes.get(address):
                self.nodes[address] = node
                self._keep(node)

    def _settle(self, addresses: Iterable[str]) -> None:
        """Those that have no step left, and do not show as complete: an empty group, or what a crash cut short."""
        for address in list(addresses):
            if (node := self.nodes.get(address)) and not self._left[address]:
                if node.status != "COMPLETE" or not node.is_made or self._action(node) == "DELETE":
                    self._learn_id(node)
                    if node.status != "IN_PROGRESS":
                        self._set(node, "IN_PROGRESS")
                    self._set(node, "COMPLETE")

    def _learn_id(self, node: Node) -> None:
        world = self._planning.world if self._planning else None
        if world and (resource := world.resources.get(node.address)) and not node.stack_name:
            main = world.entries.get(node.address)
            id = resource.physical_id or (main and (main.alias_of or main).id)
            if isinstance(id, str) and id != node.physical_id:
                node.physical_id = id
                self._keep(node)

    def on_event(self, event: Event) -> None:
        lineage = self._lineage(event.resource)
        if lineage and event.key == lineage[0].address and event.action == "create" and event.physical_id:
            if lineage[0].physical_id != event.physical_id:
                lineage[0].physical_id = event.physical_id
                self._keep(lineage[0])
        with self._writing():
            if event.phase == "started":
                self._begin(lineage)
            elif event.phase == "done":
                self._step_ended(lineage)
            elif event.phase == "failed":
                self._fail(lineage, event.message)

    def _begin(self, lineage: list[Node]) -> None:
        for node in reversed(lineage):
            if node.address not in self._failed:
                self._set(node, "IN_PROGRESS")

    def _step_ended(self, lineage: list[Node]) -> None:
        self._left.subtract(node.address for node in lineage)
        self._settle(node.address for node in lineage)

    def _fail(self, lineage: list[Node], message: str) -> None:
        where = ".".join(f"resources.{node.name}" for node in reversed(lineage))
        action = self._action(lineage[0]) if lineage else self._operation.action
        reason = f"{where}: {message}" if where else message
        self.first_failure = self.first_failure or f"Resource {action} failed: {reason}"
        for node in lineage:
            if node.address not in self._failed:
                self._failed.add(node.address)
                self._set(node, "FAILED", reason)

    async def pause(self, gate: Step) -> None:
        lineage = self._lineage(gate.resource)
        if not lineage:
            return
        node = lineage[0]
        for action in self._due(node, gate):
            if (hook := f"{'pre' if gate.pause == 'before' else 'post'}-{action.lower()}") in node.hooks:
                await self._wait_at(lineage, action, hook)
        if gate.pause == "after":
            with self._writing():
                self._step_ended(lineage)

    def _due(self, node: Node, gate: Step) -> list[Action]:
        """The actions whose hooks apply. A replacement begins as an update."""
        action = self._action(node)
        # After a restart, what this operation has made looks as if it were being updated.
        is_old = node.is_made and node.created_at < self._operation.accepted_at
        if action == "UPDATE":
            return [action] if is_old and (gate.pause == "before" or node.status == "IN_PROGRESS") else []
        return ["UPDATE", action] if action == "CREATE" and is_old and gate.pause == "before" else [action]

    async def _wait_at(self, lineage: list[Node], action: Action, hook: str) -> None:
        node, documents = lineage[0], self._documents
        id = pause_id(self._operation.id, node.address, hook)
        if not documents.get(Pause, id):
            with self._writing():
                self._begin(lineage[1:])
                reason = f"{action} paused until Hook {hook} is cleared"
                self._keep(Pause(id=id, project=node.project, parent=node.parent))
                self._keep(history.remark(self._stack, self.nodes, node, reason))
        while (reached := documents.get(Pause, id)) and not reached.is_cleared:
            await asyncio.sleep(PACING.poll)

    def report(self, problems: dict[str, str]) -> None:
        """For an action on every resource that was made: each ends well, unless it has a problem or holds one."""
        with self._writing():
            for address, message in problems.items():
                self._begin(lineage := self._lineage(address))
                self._fail(lineage, message)
            for node in reversed(self.nodes.values()):
                is_due = node.status == "IN_PROGRESS" or (node.updated_at or 0) < self._operation.accepted_at
                if node.is_made and is_due and node.address not in self._failed:
                    self._set(node, "IN_PROGRESS")
                    self._set(node, "COMPLETE")

    def complete(self) -> None:
        """After a run that succeeded."""
        with self._writing():
            if self._planning:
                self._follow_template(self._planning)
            self._left.clear()
            self._settle(reversed(self.nodes))
            for node in self.nodes.values():
                self._learn_id(node)

    def abort(self, reason: str) -> None:
        """What was at work is not any more."""
        with self._writing():
            for node in reversed(self.nodes.values()):
                if node.status == "IN_PROGRESS":
                    self._actions[node.address] = node.action
                    self._set(node, "FAILED", f"{node.action} aborted ({reason})")
