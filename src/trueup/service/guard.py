"""The data guard where no plan is shown and nobody can be asked: the request itself is the consent, or is not."""

from trueup.languages.heat.outline import outline
from trueup.model.diagnostics import Diagnostic, TrueupError
from trueup.model.records import Record
from trueup.model.values import is_known
from trueup.planner import Planning
from trueup.planner.entry import Entry
from trueup.planner.world import World

CONSENT_TAG = "allow-data-loss"


def _groups(planning: Planning) -> dict[str, bool]:
    """By address, whether each group only shrinks. One that also gains a member is replacing another."""
    world, parts = planning.world, outline(planning.program, planning.world)
    growing = {part.holder for address, part in parts.items() if address not in world.tree}
    return {
        address: address not in growing and not _is_retyped(world, address)
        for address, part in parts.items()
        if part.is_scalable
    }


def _is_retyped(world: World, address: str) -> bool:
    old, new = world.tree.get(address), world.resources.get(address)
    return bool(old and new and old.type != new.type)


def _succeeds(world: World, new: Entry, old: Record) -> bool:
    """The old server under another name or in another stack, or what a change of type puts in its place."""
    shared = set(world.lineage(old.resource)).intersection(world.lineage(new.resource.address))
    fields = new.resolved.fields
    compared = [name for name in {*fields, *old.fields} - {"name"} if is_known(fields.get(name))]
    is_alike = all(fields.get(name) == old.fields.get(name) for name in compared)
    return is_alike or any(_is_retyped(world, address) for address in shared)


def _servers_taken_out(planning: Planning) -> set[str]:
    world = planning.world
    arriving = [entry for entry in world.entries.values() if entry.kind.runs_guests and not entry.record]
    return {
        each.record.resource
        for each in planning.removals.doomed
        if each.kind.runs_guests
        and each.record.resource not in world.resources
        and not any(_succeeds(world, entry, each.record) for entry in arriving)
    }


def losses_of_update(planning: Planning, tags: list[str]) -> dict[str, str]:
    """Scaling a group down is consent, and so is taking a server out, with the disks that it declares."""
    if CONSENT_TAG in tags:
        return {}
    world, groups, servers = planning.world, _groups(planning), _servers_taken_out(planning)

    def is_consented(resource: str) -> bool:
        for address in world.lineage(resource):
            if address not in world.resources and address in world.tree and world.tree[address].parent in groups:
                return groups[world.tree[address].parent]
        return resource in servers

    return {s.key: s.loses_data for s in planning.plan.steps if s.loses_data and not is_consented(s.resource)}


def losses_of_rollback(planning: Planning, tags: list[str], older: list[str]) -> dict[str, str]:
    """Asking for rollback is consent to lose what the failed operation made, and nothing else."""
    if CONSENT_TAG in tags:
        return {}
    old = set(older)
    made = {record.id for record in planning.world.ledger.by_id.values() if record.token not in old}
    return {s.key: s.loses_data for s in planning.plan.steps if s.loses_data and s.physical_id not in made}


def refusal_of(losses: dict[str, str]) -> str:
    lost = "; ".join(f"{key} would lose {loss}" for key, loss in losses.items())
    return f"The data guard refused this: {lost}. To consent, give the stack the tag {CONSENT_TAG}."


def refuse_swaps(planning: Planning) -> None:
    """An external_id that names another object would leave ours behind, with nobody having seen that in a plan."""
    world = planning.world
    for address, part in outline(planning.program, world).items():
        own = world.ledger.of_resource(address).get(address) if part.is_external else None
        if own and own.id and own.id != world.resources[address].physical_id:
            message = f"{address} can become external only with its own id, {own.id}"
            raise TrueupError(Diagnostic(message, world.resources[address].span, address=address))
