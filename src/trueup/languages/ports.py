"""How a port changes, where that depends on its use. Both languages share it."""

from trueup.model.objects import Change
from trueup.model.program import EvalContext
from trueup.model.values import Value, reveal


def vnic_policies(address: str, vnic_type: Value, context: EvalContext) -> dict[str, Change]:
    """Return a port's `Object.policies`. Neutron changes a vnic_type in place only while no device has the port."""
    records = [each for each in context.recorded(address) if each.kind == "port" and each.id]
    if not records or records[0].fields.get("vnic_type", "normal") == reveal(vnic_type or "normal"):
        return {}
    found = context.named("port", records[0].id)
    is_free = isinstance(found, list) and not any(each["device_id"] or each.get("binding:host_id") for each in found)
    return {"vnic_type": Change.UPDATE} if is_free else {}
