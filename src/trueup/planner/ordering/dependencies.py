"""The ordering passes for what one object needs of another: references, `depends_on`, and OpenStack's own rules."""

from collections import defaultdict
from collections.abc import Iterable, Iterator

from msgspec import structs

from trueup.model.kind import OrderKey, Peer, located
from trueup.model.objects import Resource
from trueup.model.records import Record
from trueup.model.values import Json, Unknown, Value, is_known, leaves
from trueup.planner.actions import changing_ends
from trueup.planner.displaced_links import consumed_by
from trueup.planner.drafts import draft_of
from trueup.planner.entry import Entry, Removed, references
from trueup.planner.holdings import held, held_by, holdings
from trueup.planner.ordering.graph import Strength
from trueup.planner.ordering.pauses import pause_around
from trueup.planner.ordering.step_graph import LATER, StepGraph
from trueup.planner.outlook import outlooks
from trueup.planner.removals import is_unreadable
from trueup.planner.steps import postcondition_barrier, step_id


def follow_resource_dependencies(graph: StepGraph) -> None:
    """Make each resource's steps wait for those of the resources that it depends on.

    This pass also adds the barriers for postconditions and pauses, and fills `graph.done`.
    """
    own = defaultdict(list)
    for entry in graph.context.entries.values():
        if (real := entry.alias_of or entry).has_step:
            own[entry.resource.address].append((step_id(real), real is entry))
    for address, resource in graph.context.resources.items():
        needed = list(dict.fromkeys(graph.done[other] for other in sorted(resource.depends_on) if other in graph.done))
        if len(own[address]) > 1 and len(needed) > 1:
            needed = [graph.barrier(f"start {address}", address, needed, Strength.NEEDED)]
        may_go_early = bool(needed and own[address]) and _only_generates(graph, resource)
        for id, is_own in own[address]:
            for other in needed if is_own else ():
                graph.edge(id, other, Strength.BUNDLING if may_go_early else Strength.NEEDED)
        after = [id for id, _ in own[address]] or needed
        if may_go_early:  # Its dependents still wait for its dependencies.
            after += needed
        if resource.postcondition and own[address]:
            after = [_postcondition(graph, resource, after)]
        if address in graph.watched:
            after = [pause_around(graph, resource, after)]
        if after:
            graph.done[address] = graph.barrier(f"done {address}", address, after, Strength.NEEDED)


def _only_generates(graph: StepGraph, resource: Resource) -> bool:
    """Return whether the resource only generates a random value, such as a password, from known inputs.

    Nothing outside the state shows when that happens, so in a cycle it can come before the resource's dependencies.
    """
    return all(
        each.is_random and is_known(graph.context.entries[each.key].resolved.fields) for each in resource.objects
    )


def _postcondition(graph: StepGraph, resource: Resource, own_steps: list[str]) -> str:
    barrier = postcondition_barrier(resource, [graph.steps[id] for id in own_steps])
    graph.add(barrier)
    for id in own_steps:
        graph.edge(barrier.id, id)
    return barrier.id


def sources_of(graph: StepGraph, entry: Entry) -> Iterable[Entry]:
    """Return the entries with a step that this entry's fields name, or take an unknown value from."""
    fields = entry.wanted | entry.resolved.fields
    keys = {key for leaf in leaves(fields) if isinstance(leaf, Unknown) for key in leaf.sources}
    named = (graph.context.entry_of(id) for _, id in references(entry, fields))
    found = (*(graph.context.entries.get(key) for key in sorted(keys)), *named)
    return [real for other in found if other and (real := other.alias_of or other).has_step]


def follow_references(graph: StepGraph) -> None:
    """Make each create and update wait for the objects that its fields refer to. A new mark comes last."""
    for entry in graph.active:
        for other in sources_of(graph, entry):
            graph.edge(step_id(entry), step_id(other))
        graph.edge(f"mark {entry.key}", step_id(entry))


def await_consumed_objects(graph: StepGraph) -> None:
    """Leave to a later round the steps that need an object which the cloud may delete along with a link."""
    consumed = {entry.id for each in graph.removed if (entry := consumed_by(graph.context, each))}
    for entry in graph.active if consumed else ():
        if any(id.id in consumed for _, id in references(entry, entry.resolved.fields)):
            graph.node(LATER)
            graph.edge(step_id(entry), LATER)


def reverse_old_dependencies(graph: StepGraph) -> None:
    """Remove resources in the reverse of the dependency order that the last apply recorded."""
    own = defaultdict(list)
    for removed in graph.removed:
        if removed.kind.part_of or not removed.bundled_into:  # A part goes with its topmost ancestor's delete.
            own[removed.record.resource].append((removed.bundled_into or removed).step_id)
    unreadable = {record.resource for record in graph.deferred_records if is_unreadable(graph.context, record)}
    if unreadable:  # What their removal has to precede waits until their location is back.
        graph.node(LATER)
    blockers: dict[str, dict[str, None]] = defaultdict(dict)
    for address, resource in reversed([*graph.context.tree.recorded.items()]) if own else ():
        for id in own[address]:
            for other in blockers[address]:
                graph.edge(id, other, Strength.DECLARED)
        after = [*(own[address] or blockers[address]), *[LATER] * (address in unreadable)]
        if resource.depends_on and after:
            gone = graph.barrier(f"gone {address}", address, after, Strength.DECLARED)
            for other in resource.depends_on:
                blockers[other][gone] = None


def reverse_old_references(graph: StepGraph) -> None:
    """Remove an object only after the objects that refer to it are removed, or refer to it no longer.

    An object that a deferred resource still refers to waits for a later round.
    """

    def leaving(holder: Entry | Removed | Record, fields: Json) -> Iterator[Removed]:
        for _, id in references(holder, fields):
            used = graph.removed_by_id.get(id)
            # An object that keeps its id when it is replaced, such as a key pair, need not outlive its users.
            if used and not (used.successor and used.successor.id == id.id):
                yield used

    for removed in graph.removed:
        name = "" if removed.is_released else removed.kind.relocatable  # The cloud may have chosen what it refers to.
        chosen = {name: removed.kind.live_fields(removed.live)[name]} if name else {}
        for used in (*leaving(removed, removed.record.fields), *leaving(removed, chosen)):
            if used is not removed.bundled_into:
                graph.edge(used.step_id, removed.step_id)
        if removed.bundled_into:
            graph.edge(removed.step_id, removed.bundled_into.step_id)
        for base in changing_ends(graph.context, removed.kind, removed.record):
            graph.edge(graph.release_of(base), removed.step_id)
            if removed.successor:
                graph.edge(step_id(removed.successor), step_id(base))
        for id in removed.kind.users(removed.live) if removed.kind.users else ():
            if user := graph.context.with_id(graph.removed_by_id, id):
                graph.edge(removed.step_id, user.step_id, Strength.DECLARED)
    for entry in graph.active:
        for change in entry.changes if entry.action == "update" else ():
            for used in leaving(entry, {change.field: change.before}):
                if change.field == entry.kind.relocatable:
                    graph.await_release(used.step_id, entry)
                else:
                    graph.edge(used.step_id, step_id(entry))
    if graph.deferred_records:
        graph.node(LATER)
        for record in graph.deferred_records:
            for used in leaving(record, record.fields):
                graph.edge(used.step_id, LATER)
                if used.kind.part_of and used.bundled_into:
                    graph.edge(used.bundled_into.step_id, LATER)


def _in_region(graph: StepGraph, holder: Entry | Removed, keys: Iterable[OrderKey]) -> list[OrderKey]:
    """Return keys that match only in the holder's region. They match across its projects, which may share networks."""
    return [(graph.context.at(holder.location).stack.region, *key) for key in keys]


def _provided(graph: StepGraph, holder: Entry | Removed, id: Value, fields: Json, peer: Peer) -> list[OrderKey]:
    return _in_region(graph, holder, holder.kind.provides(id, fields, peer) if holder.kind.provides else ())


def _required(graph: StepGraph, holder: Entry | Removed, fields: Json, peer: Peer) -> list[OrderKey]:
    return _in_region(graph, holder, holder.kind.requires(fields, peer) if holder.kind.requires else ())


def follow_implicit_needs(graph: StepGraph) -> None:
    """Order steps by `Kind.provides` and `Kind.requires`, as a port needs a subnet that it does not name.

    An object is created after its providers, and removed before them.
    """
    providers, old_users, unplugged = defaultdict(list), defaultdict(list), defaultdict(list)
    for removed in graph.removed:
        for order_key in _required(graph, removed, removed.record.fields, graph.context.old_peer):
            old_users[order_key].append(removed.step_id)
        # While a NIC that leaves is still plugged in, a floating IP for its server could land on it.
        if removed.kind.link and removed.kind.link.bundled_into and not removed.bundled_into:
            for order_key in _provided(
                graph, removed, removed.record.id, removed.record.fields, graph.context.old_peer
            ):
                unplugged[order_key].append(removed.step_id)
    for entry in graph.active:
        for order_key in _provided(graph, entry, entry.id, entry.resolved.fields, graph.context.peer):
            providers[order_key].append(step_id(entry))
            for user in old_users[order_key] if entry.action == "update" else ():
                graph.edge(step_id(entry), user, Strength.DECLARED)
    for entry in graph.active:
        # In a cycle, a link that changes in place is removed and made again, and does not go ahead of its providers.
        strength = Strength.NEEDED if entry.kind.link and entry.action == "update" else Strength.BUNDLING
        for order_key in _required(graph, entry, entry.resolved.fields, graph.context.peer):
            for provider in providers[order_key]:
                graph.edge(step_id(entry), provider, strength)
            for provider in unplugged[order_key] if entry.is_new else ():
                graph.edge(step_id(entry), provider, Strength.DECLARED)
        if entry.is_in_place and entry.record:
            for order_key in _required(graph, entry, entry.record.fields, graph.context.old_peer):
                old_users[order_key].append(step_id(entry))
    # The cloud refuses to remove a link that another needs, as a router interface under a route.
    strengths = {each.step_id: Strength.BUNDLING for each in graph.removed if each.kind.link}
    strengths |= dict.fromkeys(graph.links_in_place, Strength.NEEDED)
    for removed in graph.removed:
        for order_key in _provided(graph, removed, removed.record.id, removed.record.fields, graph.context.old_peer):
            for user in old_users[order_key] if not removed.bundled_into else ():
                graph.edge(removed.step_id, user, strengths.get(user, Strength.DECLARED))


def await_departures(graph: StepGraph) -> None:
    """Make a create wait for the delete of an object that the cloud might place it on, as a new port on an old subnet.

    The edge gives way where the deletion must itself wait, as for a server whose successor has to run first.
    """
    leaving = defaultdict(list)
    for removed in graph.removed:
        for order_key in _in_region(
            graph, removed, removed.kind.attracts(removed.record.fields) if removed.kind.attracts else ()
        ):
            leaving[order_key].append(removed.step_id)
    for entry in (each for each in graph.active if each.is_new) if leaving else ():
        for order_key in _required(graph, entry, entry.resolved.fields, graph.context.peer):
            for deletion in leaving[order_key]:
                graph.edge(step_id(entry), deletion, Strength.PREFERRED)


def free_exclusive_holdings(graph: StepGraph) -> None:
    """Make an object wait until another has given up what only one may hold, such as an IP address."""
    holders, rivals, yielding = defaultdict(list), defaultdict(list), defaultdict(list)
    for removed in graph.removed:
        if not removed.is_released:
            rivals[removed.kind.name, removed.location].append(removed)
            for order_key in held_by(removed):
                holders[order_key].append(removed.step_id)
    for entry in graph.active:
        if entry.action == "update" and entry.record and entry.live and entry.kind.holds:
            kept = holdings(entry.kind, entry.resolved.fields, entry.location)
            for order_key in (
                each for each in held(entry.kind, entry.record.fields, entry.live, entry.location) if each not in kept
            ):
                yielding[order_key].append(entry)
    outlook_at = outlooks(graph.context)
    for entry in graph.active if rivals or yielding else ():
        kind, fields = entry.kind, entry.object.initial | entry.resolved.fields
        wanted = holdings(kind, fields, entry.location)
        if kind.link and kind.link.awaits:
            draft = structs.replace(draft_of(graph.context, entry, frozenset()), outlook=outlook_at(entry.location))
            wanted += (located(key, entry.location) for key in kind.link.awaits(draft))
        for order_key in wanted:
            if (holders[order_key] or yielding[order_key]) and not _is_shared(graph, entry, order_key):
                for holder in holders[order_key]:
                    graph.edge(step_id(entry), holder)
                for other in yielding[order_key]:
                    graph.await_release(step_id(entry), other)
        for removed in rivals[kind.name, entry.location] if kind.clashes else ():
            if kind.clashes and kind.clashes(fields, removed.record.fields):
                graph.edge(step_id(entry), removed.step_id)


def _is_shared(graph: StepGraph, entry: Entry, order_key: OrderKey) -> bool:
    """Return whether this link may hold the thing beside another link, as with a multi-attach volume."""
    kind, context = entry.kind, graph.context.at(entry.location)
    may_share = kind.may_share if kind.link and kind.link.bundled_into and order_key[0] != kind.name else None
    return bool(may_share and may_share(entry.resolved.fields, context.peer, context.cloud_view))
