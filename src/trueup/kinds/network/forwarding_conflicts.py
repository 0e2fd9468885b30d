"""The port forwardings that stand in the way of other steps. A floating IP's body lists its own, so no call is made."""

from collections.abc import Callable, Iterator

from trueup.kinds.collections import FLOATING_IPS
from trueup.model.kind import Draft, Finding, OrderKey
from trueup.model.values import Json, Value


def forwardings_of(floating_ip: Json | None) -> list[Json]:
    return (floating_ip or {}).get("port_forwardings") or []


def identity(floating_ip: Value, forwarding: Json) -> OrderKey:
    """Return the `Kind.identity` of a live forwarding. One for a range of ports has no external port."""
    return ("port_forwarding", floating_ip, forwarding["protocol"], forwarding.get("external_port"))


def described(forwarding: Json) -> str:
    """Describe a live forwarding, as in "forwarding of tcp port 2222 to 10.0.0.5"."""
    ports = f"port {forwarding['external_port']}" if forwarding.get("external_port") else "ports"
    return f"forwarding of {forwarding['protocol']} {ports} to {forwarding['internal_ip_address']}"


def in_the_way(
    draft: Draft, floating_ip: Json | None, why: str, matters: Callable[[Json], object] = lambda forwarding: True
) -> Iterator[Finding]:
    """Report each forwarding of a floating IP that `matters` and that the plan leaves. `why` ends the message."""
    for each in forwardings_of(floating_ip):
        if floating_ip and matters(each) and not draft.is_released(identity(floating_ip["id"], each)):
            address = floating_ip["floating_ip_address"]
            hint = f"Remove the forwarding first. `openstack floating ip port forwarding list {address}` shows it."
            yield Finding(f"floating IP {address} has a {described(each)}, {why}", hint=hint)


def on_addresses(draft: Draft, addresses: list[str]) -> Iterator[Finding]:
    """Report the forwardings to addresses that a port gives up. Neutron would delete them without a word.

    Older releases of Neutron do not show a forwarding's port in its floating IP, and the address could be another's.
    """

    def is_lost(forwarding: Json) -> bool:
        return forwarding.get("internal_port_id") == draft.live["id"] and forwarding["internal_ip_address"] in addresses

    for floating_ip in draft.cloud_view.list(FLOATING_IPS) or []:
        yield from in_the_way(draft, floating_ip, "which Neutron would delete", is_lost)
