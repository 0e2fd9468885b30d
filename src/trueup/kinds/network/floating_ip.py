"""The `floating_ip` kind, and the `binding` kind: the link that points a floating IP at a port or a server."""

from collections.abc import Iterator

from msgspec import structs

from trueup.kinds.collections import FLOATING_IPS, NETWORKS, PORTS, SERVERS, SUBNETS
from trueup.kinds.common import current, reference, stated
from trueup.kinds.compute.nova import plug_order
from trueup.kinds.network import binding_checks, forwarding_conflicts, routing_checks
from trueup.kinds.network.floating_ip_routes import reroute_reason
from trueup.kinds.network.ip_addresses import decode_fixed_ips, is_on, pair_fixed_ips, retained_fixed_ips, same_address
from trueup.kinds.network.neutron import DNS_NAME, STANDARD_FIELDS
from trueup.kinds.network.port_checks import maps_in
from trueup.kinds.network.router import ANY_NETWORK, OTHER_NETWORK
from trueup.kinds.network.topology import is_id
from trueup.kinds.rest import put, rest_kind
from trueup.model.cloud_view import CloudView
from trueup.model.field_types import IP_ADDRESS
from trueup.model.fields import KEEP, Field
from trueup.model.kind import Draft, Finding, Job, Kind, Link, LinkChanges, OrderKey, Peer, StepError
from trueup.model.objects import Change
from trueup.model.records import Record
from trueup.model.values import Json, Value

_PREVIOUS_FIXED_IP = "previous_fixed_ip"
# Neutron cannot change the DNS fields, and a replacement for their sake would give up the public address.
_DNS = structs.replace(DNS_NAME, change=Change.AT_CREATION, default=KEEP)


def _is_from_subnet(subnet_id: Value, live: Json, cloud_view: CloudView) -> bool:
    subnet = cloud_view.get(SUBNETS, subnet_id)
    if subnet is None or subnet["network_id"] != live["floating_network_id"]:
        return False
    return is_on(live["floating_ip_address"], subnet["cidr"])


def _forwardings(live: Json, record: Record) -> Iterator[tuple[OrderKey, str]]:
    for each in forwarding_conflicts.forwardings_of(live):
        yield forwarding_conflicts.identity(live["id"], each), f"a {forwarding_conflicts.described(each)}"


def _check(draft: Draft) -> Iterator[Finding]:
    yield from routing_checks.check_floating_ip(draft)
    if draft.action == "delete":
        yield from forwarding_conflicts.in_the_way(draft, draft.live, "which this plan does not remove")


FLOATING_IP = rest_kind(
    FLOATING_IPS,
    {
        "network": reference("network", Change.REPLACE, required=True, wire="floating_network_id"),
        "subnet": structs.replace(reference("subnet", Change.REPLACE), readable=False, is_met=_is_from_subnet),
        "address": Field(Change.REPLACE, wire="floating_ip_address", same=same_address, type=IP_ADDRESS),
        "dns_name": _DNS,
        "dns_domain": _DNS,
        **STANDARD_FIELDS,
    },
    marked_in="description",
    # Any update binds a floating IP anew, and Neutron cannot choose among a port's several addresses.
    restate=lambda live: {key: live[key] for key in ("port_id", "fixed_ip_address") if live.get("port_id")},
    is_unused=lambda live: not live.get("port_id") and not forwarding_conflicts.forwardings_of(live),
    additions=_forwardings,
    released_addresses=lambda live, new_values, cloud_view: [live["floating_ip_address"]] if new_values is None else [],
    holds=lambda fields: [("floating address", fields["address"])] if "address" in fields else [],
    requires=lambda fields, peer: [("subnet on", fields["network"])],
    check=_check,
)


def _extract(fields: Json, id: str, cloud_view: CloudView) -> Json | None:
    live = cloud_view.get(FLOATING_IPS, fields["floating_ip"])
    if not live or not live["port_id"]:
        return None
    port = cloud_view.get(PORTS, live["port_id"]) if "server" in fields else None
    return live | {"server": (port or {}).get("device_id")}


async def _ports_of(job: Job) -> list[str]:
    """Return the ports that the binding may be on. After an unfinished update it can name a port and a server."""
    named = [job.fields["port"]] if job.fields.get("port") else []
    if not job.fields.get("server"):
        return named
    wanted = job.fields.get("fixed_ip")
    ports = await job.cloud.find(PORTS, {"device_id": job.fields["server"]})
    return named + [
        job.cache(PORTS, port)["id"]
        for port in ports
        if any(
            same_address(wanted, ip["ip_address"]) if wanted else "." in ip["ip_address"] for ip in port["fixed_ips"]
        )
    ]


async def _choose_address(job: Job, port_ids: list[str]) -> tuple[str, str | None]:
    """Return the port to bind to, and the fixed address if there is a choice.

    That is the address that the binding's predecessor had, or else the first address of the first port.
    """
    ports = [job.cached(PORTS, id) or await current(job, PORTS, id) for id in port_ids]
    if len(ports) > 1:
        listed = (await current(job, SERVERS, job.fields["server"]))["addresses"]
        ports.sort(key=lambda port: plug_order(listed, port["mac_address"]))
    choices = [(port["id"], address) for port in ports for address in _ipv4_addresses(job, port)]
    if len(choices) < 2:
        return port_ids[0], None
    return next((each for each in choices if each[1] == job.fields.get(_PREVIOUS_FIXED_IP)), choices[0])


def _ipv4_addresses(job: Job, port: Json) -> list[str]:
    """Return the port's IPv4 addresses, in the order in which the template lists them, if it does."""
    have = decode_fixed_ips(port["fixed_ips"])
    listed = pair_fixed_ips((job.applied("port", port["id"]) or {}).get("fixed_ips") or [], have)
    return list(dict.fromkeys(each["ip_address"] for each in [*listed, *have] if each and "." in each["ip_address"]))


async def _bind(job: Job) -> str:
    live, ports = await current(job, FLOATING_IPS, job.fields["floating_ip"]), await _ports_of(job)
    if not ports:
        raise StepError(f"server {job.fields['server']} has no port with a fitting IPv4 address")
    fixed_ip = job.fields.get("fixed_ip")
    if live["port_id"] not in ports or (fixed_ip and not same_address(fixed_ip, live["fixed_ip_address"])):
        port, fixed_ip = (ports[0], fixed_ip) if fixed_ip else await _choose_address(job, ports)
        await put(job, FLOATING_IPS, live, stated(port_id=port, fixed_ip_address=fixed_ip))
        server = job.fields.get("server") or (job.cached(PORTS, port) or {}).get("device_id")
        if server and job.cached(SERVERS, server):  # Later steps may read its addresses.
            await job.fresh(SERVERS, server)
    return str(live["id"])


async def _unbind(job: Job) -> None:
    """Unbind the floating IP, unless someone has pointed it elsewhere."""
    live = await job.fresh(FLOATING_IPS, job.fields["floating_ip"])
    if live and live["port_id"] and live["port_id"] in await _ports_of(job):
        await put(job, FLOATING_IPS, live, {"port_id": None})


def outlasts_update(live: Json, new_values: Json, port: Json, record: Record, cloud_view: CloudView) -> bool:
    """Return whether the port's update can name the bound address, as Neutron demands. See `port._keep_addresses`."""
    known = maps_in(new_values["fixed_ips"])
    for entry, met in zip(known, retained_fixed_ips(known, port, record), strict=True):
        if met and met["ip_address"] == live["fixed_ip_address"]:
            network = {} if "ip_address" in entry else cloud_view.get(NETWORKS, port["network_id"]) or {}
            return "ip_address" in entry or network.get("project_id") == cloud_view.project_id
    return False


def _replug_reason(live: Json, changes: LinkChanges) -> str:
    """Return why a floating IP must be bound again if its server swaps the bound port for another, or else ""."""
    is_unplugged = any(fields["port"] == live["port_id"] for fields, _ in changes.leaving["nic"])
    ports = [nic["port"] for nic in changes.planned["nic"] if nic["server"] == live["server"]] if is_unplugged else []
    if any(map(is_id, ports)) and live["port_id"] not in ports:
        return "the port that it is bound to leaves the server, so it moves to another, and keeps its address"
    return ""


def _server_behind(live: Json) -> str:
    port = live.get("port_details") or {}
    return str(port["device_id"]) if port.get("device_owner", "").startswith("compute:") else ""


def paths_required(fields: Json, peer: Peer) -> list[OrderKey]:
    """Return the keys of the gateways, router interfaces and NICs through which a floating IP reaches its target."""
    network = peer(fields.get("port")).get("network", ANY_NETWORK)
    return [("gateway",), ("path from", network), ("path from", OTHER_NETWORK), ("NIC of", fields.get("server"))]


def _validate(fields: Json) -> Iterator[Finding]:
    if ("port" in fields) == ("server" in fields):
        yield Finding("a floating IP is bound to either a port or a server")


BINDING = Kind(
    name="binding",
    fields={
        "floating_ip": Field(Change.REPLACE, refers="floating_ip", required=True),
        "port": Field(wire="port_id", refers="port", contested=True),
        "server": Field(refers="server", contested=True),
        "fixed_ip": Field(wire="fixed_ip_address", same=same_address, contested=True, type=IP_ADDRESS),
    },
    link=Link(
        ends=("floating_ip",),
        parents={"floating_ip": FLOATING_IPS},
        extract=_extract,
        rests_on={"port": "fixed_ips"},
        outlasts=outlasts_update,
        displacement=lambda live, changes: _replug_reason(live, changes) or reroute_reason(live, changes),
        awaits=lambda draft: [*binding_checks.paths_for_binding(draft), ("forwarding on", draft.fields["floating_ip"])],
        serves=_server_behind,
        inherits=lambda live: {_PREVIOUS_FIXED_IP: live["fixed_ip_address"]},
    ),
    create=_bind,
    update=_bind,
    delete=_unbind,
    holds=lambda fields: [("floating IP of", fields.get("port") or fields.get("server"), fields.get("fixed_ip"))],
    may_share=lambda fields, peer, cloud_view: True,  # One per external network. Neutron refuses more.
    # Neutron makes no port forwarding to a port that has a floating IP, but takes the two in the other order.
    requires=lambda fields, peer: [*paths_required(fields, peer), ("forwarding to", fields.get("port"))],
    validate=_validate,
    check=binding_checks.check,
)
