"""Splits an update in two where another step waits for what the object gives up, and the update waits for that step.

Two ports that swap addresses are an example, and so is a port whose subnet must go before its successor can exist. The
first half is an interim step, which only gives up. The object itself stays.
"""

from itertools import pairwise

from trueup.model.steps import Step
from trueup.planner.holdings import holdings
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


def vacate_late(graph: StepGraph) -> None:
    """Make each interim step, and the removals before it, wait for the creates that need nothing to be taken away."""
    if not graph.vacating:
        return
    entries = [graph.context.entries[key] for key in sorted(graph.vacating)]
    taking = {id for id, step in graph.steps.items() if step.action == "delete" or step.is_interim}
    needed = sorted(graph.ancestors(map(step_id, entries)) & graph.steps.keys())
    early = [id for id in needed if graph.steps[id].action == "create" and taking.isdisjoint(graph.ancestors([id]))]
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
                turn = 0 if holdings(entry.kind, entry.resolved.fields) else 2 if entry.is_new else 1
                turns[turn].append(step_id(entry))
        for turn, (earlier, later) in enumerate(pairwise(filter(None, turns))):
            barrier = graph.add(Step(id=f"{kind} turn {turn}", action="gate", key="", resource=""))
            for id in earlier:
                graph.edge(barrier, id, Strength.PREFERRED, soft=True)
            for id in later:
                graph.edge(id, barrier, Strength.PREFERRED, soft=True)
