"""The data guard where no plan is shown and nobody can be asked: the request itself is the consent, or is not."""

from trueup.kinds import KINDS
from trueup.languages.heat.outline import outline
from trueup.model.diagnostics import Diagnostic, TrueupError
from trueup.model.steps import Step
from trueup.planner import Planning

CONSENT_TAG = "allow-data-loss"


def _is_scaled_away(planning: Planning, step: Step, groups: set[str]) -> bool:
    """It is in a member that a group of the template no longer has."""
    world = planning.world
    return any(
        address not in world.resources and address in world.tree and world.tree[address].parent in groups
        for address in world.lineage(step.resource)
    )


def losses_of_update(planning: Planning, tags: list[str]) -> dict[str, str]:
    """Scaling a group down is consent, and so is taking a server out, with the disks that it declares."""
    if CONSENT_TAG in tags:
        return {}
    world = planning.world
    groups = {address for address, part in outline(planning.program, world).items() if part.is_group}
    leaving = (each for each in planning.removals.doomed if each.record.resource not in world.resources)
    servers = {each.record.resource for each in leaving if KINDS[each.record.kind].runs_guests}
    return {
        step.key: step.loses_data
        for step in planning.plan.steps
        if step.loses_data and step.resource not in servers and not _is_scaled_away(planning, step, groups)
    }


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
