"""The graph of a plan's steps, with the indexes that the ordering passes share."""

from collections import defaultdict

from trueup.model.steps import Step
from trueup.planner.contents import lost_contents
from trueup.planner.context import PlanContext
from trueup.planner.entry import Entry
from trueup.planner.ordering.graph import Graph, Strength
from trueup.planner.removals import Removals
from trueup.planner.steps import bundle_of, entry_step, interim_step, interim_step_id, mark_step, removal_step, step_id

LATER = "a later round"
"""A node of the graph that is no step. Every step that waits for it is left out of this round."""


def _watched(context: PlanContext) -> set[str]:
    """Return the addresses of the resources at which this round may pause, whether they stay or leave."""
    staying = {a for a, resource in context.resources.items() if resource.is_watched and a not in context.deferred}
    return staying | {
        a for a, resource in context.tree.recorded.items() if resource.is_watched and a not in context.resources
    }


class StepGraph(Graph):
    """A plan's steps, by id, as the nodes of a graph. It starts with no edges, and the ordering passes add them."""

    def __init__(self, context: PlanContext, removals: Removals, vacating: set[str]) -> None:
        super().__init__()
        self.context, self.removed, self.deferred_records = context, removals.removed, removals.deferred
        self.removed_by_id = {each.record.object_id: each for each in removals.removed if not each.kind.link}
        self.active = [entry for entry in context.entries.values() if entry.has_step]
        """The entries that have a create or update step."""
        self.watched = _watched(context)
        # A pause belongs to one resource, so where a run may pause, no other resource's call makes a link.
        self.bundles = {
            entry.key: server
            for entry in self.active
            if (server := bundle_of(context, entry)) and (not self.watched or server.resource is entry.resource)
        }
        """By a link's key, the new object whose create call can make the link too."""
        self.links_in_place = {step_id(entry) for entry in self.active if entry.kind.link and entry.is_in_place}
        """The steps that change a link which exists. Such a link can be removed and made again to break a cycle."""
        self.vacating = vacating
        """The keys of the objects that have an interim step before their update."""
        self.awaiting_release: dict[str, set[str]] = defaultdict(set)
        """By the key of an object that could have an interim step, the steps that wait for what it gives up."""
        self.done: dict[str, str] = {}
        """By a resource's address, the step that its dependents wait for."""
        self.steps: dict[str, Step] = {}
        moved = [e for e in context.entries.values() if e.action in ("", "update") and e.record and e.record.marked_as]
        leaving, losses = [removal_step(context, each) for each in self.removed], lost_contents(context, self.removed)
        for step, removed in zip(leaving, self.removed, strict=True):
            step.loses_data = step.loses_data or losses.get(removed.record.object_id, "")
        for step in (*leaving, *(entry_step(context, entry) for entry in self.active), *map(mark_step, moved)):
            self.add(step)
        for entry in (context.entries[key] for key in sorted(vacating)):
            self.edge(step_id(entry), self.add(interim_step(context, entry)))

    def release_of(self, entry: Entry) -> str:
        """Return the step in which an updated object gives up its relocatable field's old value."""
        return interim_step_id(entry) if entry.key in self.vacating else step_id(entry)

    def await_release(self, id: str, entry: Entry) -> None:
        """Make a step wait until an updated object has given up its relocatable field's old value."""
        self.edge(id, self.release_of(entry))
        if entry.key not in self.vacating and entry.key in self.context.relocations and id != step_id(entry):
            self.awaiting_release[entry.key].add(id)

    def add(self, step: Step) -> str:
        """Add a step that waits for nothing yet, and return its id."""
        self.steps[step.id] = step
        step.location_name = self.context.location_name(step.location) if step.location else ""
        self.node(step.id)
        return step.id

    def barrier(self, id: str, address: str, after: list[str], strength: Strength) -> str:
        """Return one step that ends after all of these. Waiting for it replaces N x M edges with N + M."""
        if len(after) == 1:
            return after[0]
        self.add(Step(id=id, action="gate", key=address, resource=address))
        for other in after:
            self.edge(id, other, strength)
        return id
