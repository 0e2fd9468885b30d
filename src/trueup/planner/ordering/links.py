"""The ordering passes for the links of servers, such as volume attachments and NICs, and for parts."""

from collections import defaultdict
from itertools import pairwise

from trueup.kinds import KINDS
from trueup.model.kind import located
from trueup.model.steps import Step
from trueup.planner.actions import changing_ends
from trueup.planner.ordering.graph import Strength
from trueup.planner.ordering.step_graph import StepGraph
from trueup.planner.parts import new_whole
from trueup.planner.steps import step_id


def bundle_links(graph: StepGraph) -> None:
    """Make a server's create wait for the dependencies of the links that are bundled into it.

    A link that is declared as a resource of its own is unbundled if that closes a cycle, or if its dependency fails.
    """
    for key, server in graph.bundles.items():
        entry = graph.context.entries[key]
        link, is_inline = step_id(entry), entry.resource is server.resource
        graph.steps[link].bundled_into = step_id(server)
        for other in list(graph.before[link]):
            if is_inline:
                graph.edge(step_id(server), other)
            elif other != graph.done.get(server.resource.address):
                graph.edge(step_id(server), other, Strength.BUNDLING, soft=True, bundled_link=link)


def bundle_parts(graph: StepGraph) -> None:
    """Let a new object's create call make its parts. It waits for none of their dependencies, but only for the records
    of its predecessor's parts to go.
    """
    for entry in graph.active if not graph.watched else ():
        if whole := new_whole(graph.context, entry):
            graph.steps[step_id(entry)].bundled_into = step_id(whole)
    for removed in graph.removed:
        heir = removed.bundled_into and removed.bundled_into.successor
        if removed.kind.part_of and heir and heir.delete_first:
            graph.edge(step_id(heir), removed.step_id, Strength.PREFERRED)


def serialize_shared_attachments(graph: StepGraph) -> None:
    """Attach or detach a shared volume for one server at a time, as Cinder requires."""
    queues = defaultdict(list)
    links = [(d.step_id, d.kind, d.record.fields) for d in graph.removed if not d.bundled_into]
    for id, kind, fields in [*links, *((step_id(e), e.kind, e.resolved.fields) for e in graph.active if e.is_new)]:
        if kind.link and kind.link.bundled_into and kind.holds:
            for order_key in kind.holds(fields):
                queues[located(order_key, graph.steps[id].location)].append(graph.steps[id])
    for steps in queues.values():
        for first, second in pairwise(steps):
            graph.edge(second.bundled_into or second.id, first.id, Strength.PREFERRED, soft=True)


def queue_by_lock(graph: StepGraph) -> None:
    """Order the steps on one server: detach, then update the server, then attach in the declared order.

    The server's volumes change before it does, since its update may shelve it. An update that an earlier run left
    unfinished goes first.
    """
    queues = defaultdict(list)
    for step in graph.steps.values():
        if not step.lock or step.bundled_into:
            continue
        if KINDS[step.kind].link or (step.key == step.lock and step.action == "update"):
            queues[step.lock].append(step)
        elif step.action == "update" and (server := graph.context.entries.get(step.lock)):
            if server.action == "update" and server.record and not server.record.intended:
                graph.edge(step_id(server), step.id, Strength.PREFERRED, soft=True)
    for name, queue in queues.items():
        record = graph.context.entries[name].record if name in graph.context.entries else None
        rank = {"delete": 0, "update": -1 if record and record.intended else 1}
        queue.sort(key=lambda step: rank.get(step.action, 2))
        _order_swap(graph, [step for step in queue if step.interrupts], [s for s in queue if s.action == "create"])
        for first, second in pairwise(queue):
            graph.edge(second.id, first.id, Strength.PREFERRED, soft=True)


def _order_swap(graph: StepGraph, interruptions: list[Step], attaches: list[Step]) -> None:
    """Detach nothing until the objects to be attached exist, and delete nothing detached until they are attached."""
    needed = [other for step in attaches for other in graph.before[step.id] if graph.steps[other].action != "delete"]
    for step in interruptions if attaches else ():
        if step.action == "delete":
            for other in needed:
                graph.edge(step.id, other, Strength.CAREFUL)
            for change in step.changes:
                if isinstance(change.before, str) and (
                    loose := graph.context.with_id(graph.removed_by_id, change.before)
                ):
                    graph.edge(loose.step_id, attaches[-1].id, Strength.CAREFUL)


def plug_back_regardless(graph: StepGraph) -> None:
    """Give a server back a disk that was taken only for an update of the volume, even if that update fails.

    The steps that wait for the link then wait for the update themselves.
    """
    for removed in graph.removed:
        link, successor = removed.kind.link, removed.successor
        if not (link and link.bundled_into and successor) or successor.changes or successor.key in graph.bundles:
            continue
        if not changing_ends(graph.context, removed.kind, removed.record):
            continue
        new = step_id(successor)
        earlier = [graph.steps[id] for id in graph.before[new] if id in graph.steps]
        graph.run_regardless(
            new, (step.id for step in earlier if step.action in ("update", "gate") and not (step.pause or step.check))
        )
