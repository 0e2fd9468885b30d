"""Splits an update in two where another step waits for what the object gives up, and the update waits for that step.

Two ports that swap addresses are an example, and so is a port whose subnet must go before its successor can exist. The
first half is an interim step, which only gives up. The object itself stays.
"""

from collections import defaultdict
from itertools import pairwise

from trueup.model.objects import ObjectId
from trueup.model.steps import Step
from trueup.model.values import Unknown
from trueup.planner.entry import references
from trueup.planner.holdings import holdings
from trueup.planner.ordering.dependencies import sources_of
from trueup.planner.ordering.graph import Strength
from trueup.planner.ordering.step_graph import StepGraph
from trueup.planner.steps import interim_step_id, step_id


def must_vacate(graph: StepGraph) -> set[str]:
    """Return the keys of more objects that need an interim step, since their update closes a cycle."""
    chosen: dict[str, str] = {}
    for key, waiting in graph.awaiting_release.items():
        id = step_id(graph.context.entries[key])
        if not waiting.isdisjoint(graph.ancestors([id], lambda other: other not in chosen, Strength.DECLARED)):
            chosen[id] = key
    return set(chosen.values())


def keep_links_in_use(graph: StepGraph) -> None:
    """Move an object after the links of its new place are made, and before those of its old place are removed.

    A server thus has a router on both subnets while the others take their turns.
    """
    if not graph.context.relocations:
        return
    new: dict[ObjectId, list[str]] = defaultdict(list)
    old: dict[ObjectId, list[str]] = defaultdict(list)
    for link in (each for each in graph.active if each.kind.link and each.is_new):
        for _, id in references(link, link.resolved.fields):
            new[id].append(step_id(link))
    for removed in (each for each in graph.removed if each.kind.link):
        for _, id in references(removed, removed.kind.live_fields(removed.live)):
            old[id] += [removed.step_id] if id in graph.removed_by_id else []
    for entry in graph.active:
        moves = entry.key in graph.context.relocations and entry.key not in graph.vacating
        for change in (each for each in entry.changes if moves and each.field == entry.kind.relocatable):
            for _, id in references(entry, {change.field: change.after}):
                for other in new[id] if isinstance(id.id, Unknown) else ():
                    graph.edge(step_id(entry), other, Strength.CAREFUL)
            for _, id in references(entry, {change.field: change.before}):
                for other in old[id]:
                    graph.edge(other, step_id(entry), Strength.CAREFUL)


def vacate_late(graph: StepGraph) -> None:
    """Make each interim step, and the removals before it, wait for the steps that need nothing to be taken away."""
    if not graph.vacating:
        return
    entries = [graph.context.entries[key] for key in sorted(graph.vacating)]
    taking = {id for id, step in graph.steps.items() if step.action == "delete" or step.is_interim}
    needed = sorted(graph.ancestors(map(step_id, entries)) & graph.steps.keys())
    early = [id for id in needed if graph.steps[id].action in ("create", "update") and id not in taking]
    early = [id for id in early if taking.isdisjoint(graph.ancestors([id]))]
    ready = graph.add(Step(id="ready to vacate", action="gate", key="", resource=""))
    for id in early:
        graph.edge(ready, id)
    interim = [*map(interim_step_id, entries)]
    for id in sorted({*interim, *graph.ancestors(interim, taking.__contains__)}):
        graph.edge(id, ready, Strength.CAREFUL)


def return_in_turn(graph: StepGraph) -> None:
    """Keep the cloud from handing out a value that another object is about to ask for, once values were vacated.

    The objects that state a value go first, then those that may take theirs back, and then the others.
    """
    for kind in sorted({graph.context.entries[key].kind.name for key in graph.vacating}):
        turns: list[list[str]] = [[], [], []]
        for entry in graph.active:
            if entry.kind.name == kind and (entry.is_new or entry.key in graph.vacating):
                turn = 0 if holdings(entry.kind, entry.resolved.fields, entry.location) else 2 if entry.is_new else 1
                turns[turn].append(step_id(entry))
        for turn, (earlier, later) in enumerate(pairwise(filter(None, turns))):
            barrier = graph.add(Step(id=f"{kind} turn {turn}", action="gate", key="", resource=""))
            for id in earlier:
                graph.edge(barrier, id, Strength.PREFERRED, soft=True)
            for id in later:
                graph.edge(id, barrier, Strength.PREFERRED, soft=True)


def return_regardless(graph: StepGraph) -> None:
    """Give a vacated object its new value even if a resource fails that it only depends on, and takes no value from."""
    for entry in (graph.context.entries[key] for key in sorted(graph.vacating)):
        resource, needed = entry.resource, {step_id(each) for each in sources_of(graph, entry)}
        declared = {f"start {resource.address}", *(graph.done.get(each, "") for each in resource.depends_on)} - needed
        earlier = (graph.steps[id] for id in sorted(declared & graph.steps.keys()))
        graph.run_regardless(step_id(entry), (step.id for step in earlier if not (step.pause or step.check)))
