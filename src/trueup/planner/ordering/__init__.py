"""Puts a plan's steps in order. Each pass in `PASSES` adds edges to one graph, which is then sorted.

No pass removes an edge. Where edges form a cycle, the sort drops the weakest of them: see `graph.Strength`.
"""

from trueup.model.diagnostics import Diagnostic
from trueup.model.steps import Step
from trueup.planner.context import PlanContext
from trueup.planner.ordering import dependencies, links, pauses, safeguards, vacating
from trueup.planner.ordering.graph import CycleError, Strength
from trueup.planner.ordering.step_graph import LATER, StepGraph
from trueup.planner.removals import Removals

PASSES = (
    dependencies.follow_resource_dependencies,
    dependencies.follow_references,
    dependencies.reverse_old_dependencies,
    dependencies.reverse_old_references,
    dependencies.follow_implicit_needs,
    dependencies.free_exclusive_holdings,
    # The order of the rest matters, since most of them read the edges that are there already.
    links.bundle_links,
    links.bundle_parts,
    links.serialize_shared_attachments,
    safeguards.keep_predecessors,
    links.queue_by_lock,
    safeguards.switch_over,
    safeguards.await_unknown_values,
    safeguards.await_unknown_displacements,
    vacating.vacate_late,
    pauses.enclose_in_pauses,
    dependencies.await_consumed_objects,
    safeguards.lose_data_last,
    dependencies.await_departures,
    vacating.keep_links_in_use,
    vacating.return_in_turn,
    links.plug_back_regardless,
    vacating.return_regardless,
)
_REMOVED_FIRST = "it is removed first, because its new place is ready only after it has left the old one"


def _graph(context: PlanContext, removals: Removals, vacated: set[str]) -> StepGraph:
    graph = StepGraph(context, removals, vacated)
    for add_edges in PASSES if graph.steps or graph.watched else ():
        add_edges(graph)
    return graph


def order_steps(context: PlanContext, removals: Removals) -> tuple[list[Step], list[Step]]:
    """Return the steps of this round, in order, and the steps that must wait for a later round.

    A cycle that no edge gives way in is reported as an error. If it passes through a link that changes in place, the
    planner's next pass removes that link and makes it again, which may break the cycle.
    """
    graph = _graph(context, removals, set())
    while more := vacating.must_vacate(graph):
        graph = _graph(context, removals, graph.vacating | more)
    try:
        return _write_out(graph, graph.sort())
    except CycleError as cycle:
        context.displaced |= {
            graph.steps[id].key: _REMOVED_FIRST
            for id in graph.links_in_place
            if id in graph.ancestors([id], weakest=Strength.NEEDED)
        }
        steps = [graph.steps[id] for id in reversed(cycle.nodes) if graph.steps[id].action != "gate"]
        message = "these steps each wait for another: " + ", ".join(f"{step.action} {step.key}" for step in steps)
        hint = "Break the circle of references, or make the change in two applies."
        context.report(
            Diagnostic(message, next((step.span for step in steps if step.span), None), hint, code="ordering")
        )
        return [], []


def _write_out(graph: StepGraph, order: list[str]) -> tuple[list[Step], list[Step]]:
    """Copy each step's edges into the step, and set apart the steps that wait for a later round."""
    interrupted = {step.key for step in graph.steps.values() if step.replacing and step.interrupts == step.key}
    later = {LATER}
    for id in order:
        if id == LATER:
            continue
        step, edges = graph.steps[id], graph.before[id]
        if not later.isdisjoint(edges):
            later.add(id)
        step.after = [other for other, edge in edges.items() if edge.needs_success]
        step.follows = [other for other, edge in edges.items() if not edge.needs_success]
        if id in graph.unbundled:
            step.bundled_into = ""
        if step.replacing and step.key in interrupted and not graph.context.entries[step.key].overlaps:
            step.interrupts = step.key
        if step.bundled_into:
            step.lock = ""
    steps = [graph.steps[id] for id in order if id != LATER]
    return [step for step in steps if step.id not in later], [step for step in steps if step.id in later]
