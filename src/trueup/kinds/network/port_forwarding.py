"""The `port_forwarding` kind: the link that sends one port of a floating IP to a port of a fixed address."""

from collections.abc import Iterator

from trueup.kinds.collections import FLOATING_IPS, PORT_FORWARDINGS, PORTS
from trueup.kinds.common import delete_path, unless_gone
from trueup.kinds.extensions import needs_extension
from trueup.kinds.network import binding_checks
from trueup.kinds.network.floating_ip import outlasts_update, paths_required
from trueup.kinds.network.floating_ip_routes import reroute_reason
from trueup.kinds.network.forwarding_conflicts import forwardings_of, identity
from trueup.kinds.network.ip_addresses import same_address
from trueup.kinds.network.neutron import STANDARD_FIELDS
from trueup.kinds.network.topology import expected, is_id, label
from trueup.kinds.rest import on_wire, put
from trueup.model.cloud_view import CloudView
from trueup.model.field_types import IP_ADDRESS, choice, integer
from trueup.model.fields import Field
from trueup.model.kind import Draft, Finding, Job, Kind, Link, LinkChanges, OrderKey, StepError
from trueup.model.objects import Change
from trueup.model.values import Json, is_known

_ENDS = ("floating_ip", "protocol", "external_port")
_TARGET = ("port", "fixed_ip", "internal_port")
_NUMBER = integer(1, 65535)


def _values(body: Json, names: tuple[str, ...]) -> Json:
    """Return a live forwarding's values for these fields."""
    return {name: body.get(PORT_FORWARDING.fields[name].wire or name) for name in names}


def _agrees(body: Json, fields: Json, names: tuple[str, ...]) -> bool:
    return _values(body, names).items() <= fields.items()


def _extract(fields: Json, id: str, cloud_view: CloudView) -> Json | None:
    if id and (body := cloud_view.get(PORT_FORWARDINGS, id)) and _agrees(body, fields, _ENDS):
        return body
    listed = cloud_view.list(PORT_FORWARDINGS, floatingip_id=fields["floating_ip"]) or []
    return next((each for each in listed if _agrees(each, fields, _ENDS)), None)


async def _current(job: Job) -> Json | None:
    with unless_gone():
        listed = await job.cloud.find(PORT_FORWARDINGS, {"floatingip_id": job.fields["floating_ip"]})
        return next((job.cache(PORT_FORWARDINGS, each) for each in listed if _agrees(each, job.fields, _ENDS)), None)
    return None


async def _forward(job: Job) -> str:
    """Make the forwarding, or bring the one that is there up to date."""
    live, wanted = await _current(job), on_wire(PORT_FORWARDING, job.fields)
    if live is None:
        body = {key: value for key, value in wanted.items() if value != ""}  # A description needs an extension.
        return str(job.cache(PORT_FORWARDINGS, await job.cloud.create(PORT_FORWARDINGS, body))["id"])
    if job.record.intent == "create" and not job.is_forced and not _agrees(live, job.fields, _TARGET):
        raise StepError(f"{live['protocol']} port {live['external_port']} is forwarded elsewhere by now")
    asked = on_wire(PORT_FORWARDING, {name: job.fields[name] for name in job.changed})
    if changes := {key: value for key, value in asked.items() if value != live.get(key, "")}:
        await put(job, PORT_FORWARDINGS, live, changes)
    return str(live["id"])


async def _remove(job: Job) -> None:
    """Delete the forwarding, unless someone has put another in its place."""
    if (live := await _current(job)) and (live["id"] == job.id or _agrees(live, job.fields, _TARGET)):
        await delete_path(job.cloud, "network", PORT_FORWARDINGS.item_path(live["id"]))


def _as_binding(live: Json) -> Json:
    """Return a forwarding's target under the keys that a bound floating IP has for its own."""
    return {"port_id": live["internal_port_id"], "fixed_ip_address": live["internal_ip_address"]}


def _displacement(live: Json, changes: LinkChanges) -> str:
    floating_ip = changes.cloud_view.get(FLOATING_IPS, live["floatingip_id"])
    is_rerouted = floating_ip and reroute_reason(floating_ip | _as_binding(live), changes)
    return "it is taken out while its path through a router is replaced" if is_rerouted else ""


def _bound_to(draft: Draft) -> list[Json]:
    """Return the floating IPs that are bound to the forwarding's port now."""
    port = draft.fields["port"]
    return list(draft.cloud_view.grouped(FLOATING_IPS, "port_id").get(port, ())) if isinstance(port, str) else []


def _awaits(draft: Draft) -> Iterator[OrderKey]:
    """Return what must go first: old paths, bindings, and the forwardings that tie the floating IP to its router."""
    yield from binding_checks.paths_for_binding(draft)
    yield from (("binding", draft.fields["floating_ip"]), ("forwarding on", draft.fields["floating_ip"]))
    for each in _bound_to(draft):
        yield ("binding", each["id"])
        yield from (("floating IP of", each["port_id"], address) for address in (None, each["fixed_ip_address"]))


def _check_bindings(draft: Draft) -> Iterator[Finding]:
    """Report a floating IP that is bound whole: the forwarding's own, or one that its port has already."""
    own = draft.fields["floating_ip"]
    live = draft.cloud_view.get(FLOATING_IPS, own) or {}
    stays_bound = live.get("port_id") and not draft.is_released(("binding", own))
    if draft.outlook.having("binding", "floating_ip", own) or (stays_bound and not draft.is_deleted(live["port_id"])):
        yield Finding("its floating IP is bound to a port, and so cannot also forward ports", "floating_ip")
    for each in _bound_to(draft):
        if each["id"] != own and not draft.is_released(("binding", each["id"])) and not draft.is_deleted(each["id"]):
            message = (
                f"floating IP {each['floating_ip_address']} is bound to its port, so Neutron forwards nothing there"
            )
            yield Finding(message, "port")


def _check_target(draft: Draft) -> Iterator[Finding]:
    """Report another forwarding to the same port of the same address."""
    names, fields = ("protocol", *_TARGET), draft.fields
    wanted = {name: fields[name] for name in names}
    if not is_id(fields["port"]) or not is_known(wanted | {"port": ""}):
        return
    rivals = [
        each
        for each in draft.outlook.having("port_forwarding", "port", fields["port"])
        if wanted.items() <= each.items()
    ]
    outside = [
        each
        for ip in (draft.cloud_view.list(FLOATING_IPS) if isinstance(fields["port"], str) else None) or []
        for each in forwardings_of(ip)
        if _agrees(each, wanted, names) and (key := identity(ip["id"], each)) != PORT_FORWARDING.identity(fields)
        if not draft.is_released(key)
    ]
    if outside or len(set(map(PORT_FORWARDING.identity, rivals))) > 1:
        where = f"{fields['protocol']} port {fields['internal_port']}"
        port = label(draft, "port", expected(draft, PORTS, fields["port"]) or {"id": fields["port"]})
        yield Finding(f"another forwarding leads to {where} of {port}, and only one can", "internal_port")


def _check(draft: Draft) -> Iterator[Finding]:
    if draft.action == "create":
        yield from needs_extension(draft, "floating-ip-port-forwarding", "port forwarding")
        yield from _check_bindings(draft)
    if draft.action != "delete":
        yield from binding_checks.check_path(draft)
        yield from _check_target(draft)


PORT_FORWARDING: Kind = Kind(
    name="port_forwarding",
    fields={
        "floating_ip": Field(Change.REPLACE, wire="floatingip_id", refers="floating_ip", required=True),
        "protocol": Field(
            Change.REPLACE, type=choice("tcp", "udp", "icmp", "ipv6-icmp", "sctp", "dccp"), required=True
        ),
        "external_port": Field(Change.REPLACE, type=_NUMBER, required=True),
        # Neutron moves a forwarding only between ports that are behind one router.
        "port": Field(Change.REPLACE, wire="internal_port_id", refers="port", required=True, contested=True),
        "fixed_ip": Field(
            type=IP_ADDRESS, wire="internal_ip_address", same=same_address, required=True, contested=True
        ),
        "internal_port": Field(type=_NUMBER, required=True, contested=True),
        "description": STANDARD_FIELDS["description"],
    },
    link=Link(
        ends=_ENDS,
        parents={"": PORT_FORWARDINGS},
        extract=_extract,
        signs=lambda fields, live: [identity(fields["floating_ip"], live)],
        rests_on={"port": "fixed_ips"},
        outlasts=lambda live, *rest: outlasts_update(_as_binding(live), *rest),
        displacement=_displacement,
        occupies=lambda live: [("forwarding on", live["floatingip_id"])],
        awaits=_awaits,
    ),
    create=_forward,
    update=_forward,
    delete=_remove,
    holds=lambda fields: [("forwarded port", fields["port"], fields["protocol"], fields["internal_port"])],
    may_share=lambda fields, peer, cloud_view: True,  # One for each of the port's addresses. `_check_target` tells.
    provides=lambda id, fields, peer: [("forwarding to", fields["port"])],
    requires=paths_required,
    lock=lambda fields, live: fields["floating_ip"],
    check=_check,
)
