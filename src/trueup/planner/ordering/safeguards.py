"""The ordering passes that keep an old object until it is sure to go, and until its successor works."""

from collections import defaultdict
from functools import partial

from trueup.model.objects import Change
from trueup.model.steps import Step
from trueup.model.values import Unknown, leaves
from trueup.planner.actions import changing_ends
from trueup.planner.entry import Entry, Removed, references
from trueup.planner.ordering.graph import Strength
from trueup.planner.ordering.step_graph import LATER, StepGraph
from trueup.planner.steps import step_id
from trueup.planner.unknowns import lookalike_links, may_be_unchanged


def keep_predecessors(graph: StepGraph) -> None:
    """Remove a replaced object, and its links, only after its successor is created.

    An object that must go first still waits until everything that its successor needs is there.
    """
    for removed in graph.removed:
        if successor := removed.successor:
            new = step_id(successor)
            if removed.kind.part_of and (whole := removed.bundled_into):
                later, earlier = (new, removed.step_id) if successor.delete_first else (whole.step_id, new)
                graph.edge(later, earlier, Strength.CAREFUL)
                continue
            if not successor.delete_first:
                graph.edge(removed.step_id, new, Strength.CAREFUL)
                continue
            for other in list(graph.before[new]):
                if graph.steps[other].action != "delete":
                    graph.edge(removed.step_id, other, Strength.CAREFUL)
            graph.edge(new, removed.step_id)
        elif removed.record.retired and (heir := graph.context.entries.get(removed.record.key)):
            graph.edge(removed.step_id, step_id(heir), Strength.CAREFUL)
        elif removed.kind.link and not removed.bundled_into:
            for _, id in references(removed, removed.record.fields):
                if (end := graph.removed_by_id.get(id)) and end.successor and not end.successor.delete_first:
                    graph.edge(removed.step_id, step_id(end.successor), Strength.CAREFUL)


def switch_over(graph: StepGraph) -> None:
    """Keep a server whose successor runs beside it until the successor works and the floating IPs have moved."""
    moving = defaultdict(list)
    for entry in graph.context.entries.values():
        if entry.kind.link and entry.is_in_place and entry.record:
            for _, id in references(entry, entry.record.fields):
                if old := graph.context.record_index.by_id.get(id):
                    moving[old.resource].append(step_id(entry))
    for removed in graph.removed:
        heir = graph.context.entries.get(removed.record.key)
        if removed.kind.runs_guests and not removed.is_empty and heir and heir.object.create_first:
            if heir.overlaps or removed.record.retired:
                address = heir.resource.address
                for other in [graph.done.get(address, ""), *moving[address]]:
                    graph.edge(removed.step_id, other, Strength.CAREFUL)


def await_unknown_values(graph: StepGraph) -> None:
    """Put each tentative replacement, and the removals that make way for it, behind a barrier."""
    predecessors = {each.successor.key: [each] for each in graph.removed if each.successor}
    for entry in graph.context.entries.values():
        old = predecessors[entry.key] if entry.is_tentative else lookalike_links(graph.context, entry, graph.removed)
        if not old:
            continue
        forcing = {change.field for change in entry.changes if change.effect is Change.REPLACE}
        barrier = _barrier_on_values(graph, entry, forcing)
        graph.edge(step_id(entry), barrier)
        for each in old:
            graph.edge(each.step_id, barrier, Strength.DECLARED if entry.kind.link else Strength.NEEDED)
        _hold_back_removals(graph, [each.step_id for each in old], barrier)
        for object in entry.resource.objects:
            if (sibling := graph.context.entries[object.key]).overlaps:
                graph.edge(step_id(sibling), barrier, Strength.CAREFUL)


def await_unknown_displacements(graph: StepGraph) -> None:
    """Put behind a barrier the removal of the links that make way for an update which may change nothing."""
    displaced: dict[str, list[Removed]] = defaultdict(list)
    for removed in graph.removed:
        for base in changing_ends(graph.context, removed.kind, removed.record) if removed.successor else ():
            displaced[base.key].append(removed)
    for key, links in displaced.items():
        base = graph.context.entries[key]
        fields = {field for each in links if each.kind.link for field in each.kind.link.rests_on.values()}
        if not all(may_be_unchanged(base.wanted[field]) for field in fields & base.changed):
            continue
        barrier = _barrier_on_values(graph, base, fields)
        graph.edge(step_id(base), barrier)
        for each in links:
            graph.edge(each.step_id, barrier, Strength.DECLARED)
        _hold_back_removals(graph, [each.step_id for each in links], barrier)


def _hold_back_removals(graph: StepGraph, ids: list[str], barrier: str) -> None:
    """Make the removals that make way for these steps wait for a barrier."""
    for id in sorted(graph.ancestors(ids, through=partial(_only_removes, graph))):
        if graph.steps[id].action != "gate":
            graph.edge(id, barrier, Strength.DECLARED)


def _only_removes(graph: StepGraph, id: str) -> bool:
    step = graph.steps.get(id)
    return bool(step and (step.action in ("delete", "release") or step.is_interim or id.startswith("gone ")))


def _barrier_on_values(graph: StepGraph, entry: Entry, fields: set[str]) -> str:
    """Add a barrier that checks whether the entry, or the links on it, must be replaced, once `fields` are known."""
    resource = entry.resource
    barrier = graph.add(
        Step(
            id=f"decide {entry.key}",
            action="gate",
            check="replacement",
            key=entry.key,
            resource=resource.address,
            kind=entry.kind.name,
            span=entry.object.span,
            changes=[each for each in graph.steps[step_id(entry)].changes if each.field in fields],
        )
    )
    unknowns = [leaf for leaf in leaves(entry.resolved.fields) if isinstance(leaf, Unknown) and not leaf.id_of]
    # If the sources of each value are known, another dependency may come later, as a port whose predecessor goes first.
    is_traced = bool(unknowns) and all(
        each.sources and graph.context.entries.keys() >= {*each.sources} for each in unknowns
    )
    for address in sorted(resource.depends_on & graph.done.keys()):
        graph.edge(barrier, graph.done[address], Strength.BUNDLING if is_traced else Strength.NEEDED)
    for key in sorted({key for unknown in unknowns for key in unknown.sources} & graph.context.entries.keys()):
        graph.edge(barrier, step_id(graph.context.entries[key]))
    return barrier


def lose_data_last(graph: StepGraph) -> None:
    """Make each step that cannot be undone wait for every create and update, unless one of those needs it first.

    Such a step loses data, deletes a server, gives up a public address or releases a volume.
    """
    constructive = [
        step.id for step in graph.steps.values() if step.action in ("create", "update") or step.check == "postcondition"
    ]
    if graph.context.deferred:
        graph.node(LATER)
        constructive.append(LATER)
    final = [each.step_id for each in graph.removed if _is_final(graph, each)]
    needed = graph.ancestors(constructive) if final else set()
    if constructive and (final := [id for id in final if id not in needed]):
        barrier = graph.add(Step(id="all is made", action="gate", key="", resource=""))
        for id in constructive:
            graph.edge(barrier, id)
        for id in final:
            graph.edge(id, barrier)


def _is_final(graph: StepGraph, removed: Removed) -> bool:
    """Return whether a removal cannot be undone. A released volume keeps its data, but no rollback takes it back."""
    step, kind = graph.steps[removed.step_id], removed.kind
    holds_something = not removed.is_empty and (kind.runs_guests or kind.irreplaceable)
    return bool(step.loses_data or step.releases_address or holds_something)
