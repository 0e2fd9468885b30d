"""What Neutron would refuse of a floating IP's binding."""

from collections.abc import Iterator

from msgspec import structs

from trueup.kinds.collections import FLOATING_IPS, PORTS
from trueup.kinds.network import routing_checks
from trueup.kinds.network.port_checks import maps_in
from trueup.kinds.network.topology import expected, is_id, label
from trueup.model.kind import Draft, Finding
from trueup.model.values import Unknown


def _check_rivals(draft: Draft) -> Iterator[Finding]:
    """Report another floating IP of the same network that will be bound to the same address."""
    own, port, wanted = (draft.fields.get(name) for name in ("floating_ip", "port", "fixed_ip"))
    is_only = len(maps_in(expected(draft, PORTS, port).get("fixed_ips"))) <= 1
    bound = [(each["floating_ip"], each.get("fixed_ip")) for each in draft.outlook.having("binding", "port", port)]
    bound += [
        (each["id"], each["fixed_ip_address"])
        for each in (draft.cloud_view.list(FLOATING_IPS, port_id=port) if isinstance(port, str) else None) or []
        if not draft.is_deleted(each["id"]) and not draft.is_released(("binding", each["id"]))
    ]
    network = expected(draft, FLOATING_IPS, own).get("network")
    for id in dict.fromkeys(id for id, fixed in bound if is_only or (isinstance(wanted, str) and fixed == wanted)):
        if id != own and is_id(network) and (rival := expected(draft, FLOATING_IPS, id)).get("network") == network:
            hint = "An address takes one floating IP from each external network."
            yield Finding(f"{label(draft, 'floating IP', rival)} is bound to the same address", "port", hint)


def _check_unknown_port(draft: Draft) -> Iterator[Finding]:
    """Warn if none of the stack's ports would do, for a port that an attribute or a data source will give."""
    found: list[Finding] = []
    for port in draft.outlook.every("port"):
        supposed = structs.replace(draft, fields=draft.fields | {"port": port["id"]})
        if not (found := list(routing_checks.check_binding(supposed))):
            return
    for finding in found:
        yield Finding(f"if its port is one of this stack's, {finding.message}", "port", finding.hint, "warning")


def check(draft: Draft) -> Iterator[Finding]:
    """Report a binding whose port has no path to the floating IP's network, or has such a floating IP already."""
    yield from routing_checks.check_binding(draft)
    if draft.action == "create" and not draft.is_replacing and draft.outlook.is_whole:
        if is_id(port := draft.fields.get("port")):
            yield from _check_rivals(draft)
        elif isinstance(port, Unknown) and not draft.outlook.having("server", "auto_network", True):
            yield from _check_unknown_port(draft)
