"""The `load_balancer` kind. Its create and delete calls also make and remove its children."""

import asyncio
from collections.abc import Iterator
from typing import ClassVar

from trueup.kinds.collections import FLOATING_IPS, NETWORKS, PORTS, SUBNETS
from trueup.kinds.common import TEXT, current, delete_path, reference, same_members, unless_gone
from trueup.kinds.load_balancer.collections import BALANCERS, STATUS
from trueup.kinds.load_balancer.common import DESCRIBED, octavia_kind, request_for
from trueup.kinds.load_balancer.contents import check_children
from trueup.kinds.load_balancer.graph import CHILD_KINDS, graph_of
from trueup.kinds.load_balancer.turns import is_pending
from trueup.kinds.network.ip_addresses import is_host, same_address
from trueup.kinds.network.topology import expected, label
from trueup.kinds.rest import put
from trueup.model.cloud import CloudError
from trueup.model.cloud_view import CloudView
from trueup.model.documents import Document
from trueup.model.field_types import IP_ADDRESS, list_of
from trueup.model.fields import Field
from trueup.model.kind import Draft, Finding, Job, Kind, OrderKey, StepError
from trueup.model.objects import Change
from trueup.model.values import Json

_PLACES = ("vip_port", "vip_subnet", "vip_network")


class FormerVip(Document, kw_only=True):
    """What a replaced balancer leaves to its successor. Octavia deletes the VIP port along with the balancer."""

    family: ClassVar[str] = "former_vip"
    place: Json
    """The fields `vip_subnet` and `vip_network`."""
    address: str
    floating_ips: list[str]


def _document_id(job: Job) -> str:
    return f"{job.stack.id} {job.record.key}"


def _inherited(job: Job) -> Json:
    """Return the predecessor's address, if the template leaves that open and the balancer stays where it was."""
    former, stated = job.documents.get(FormerVip, _document_id(job)), job.fields
    if not former or stated.keys() & {"vip_address", "vip_port"}:
        return {}
    return {"vip_address": former.address} if all(stated.get(k, id) == id for k, id in former.place.items()) else {}


async def _vip_ports(job: Job) -> dict[str, str]:
    """Return the id of each VIP port that Octavia has made in the project, with that of its balancer."""
    ports = await job.cloud.find(PORTS, {"device_owner": "Octavia", "project_id": job.cloud.project_id})
    return {each["id"]: each["device_id"][3:] for each in ports if each["device_id"].startswith("lb-")}


async def _remove_abandoned_port(job: Job, earlier: dict[str, str]) -> None:
    """Delete the VIP port that Octavia leaves behind when it refuses a child in a balancer's create request."""
    if new := (await _vip_ports(job)).items() - earlier.items():
        await asyncio.sleep(job.grace)  # Someone else's new port also comes a moment before its balancer shows.
        for port, balancer in new:
            if await job.cloud.get(BALANCERS, balancer) is None:
                await delete_path(job.cloud, "network", PORTS.item_path(port))


async def _create(job: Job) -> str:
    """Create the balancer with its children and its former address, or else without what Octavia refuses of those."""

    async def send(more: Json) -> str:
        made = await job.cloud.create(BALANCERS, request_for(BALANCER, job.fields, job.mark) | more)
        return str(job.cache(BALANCERS, made)["id"])

    graph, inherited = graph_of(job), _inherited(job)
    for extras in filter(None, (graph and graph | inherited, inherited)):
        earlier = await _vip_ports(job)
        try:
            return await send(extras)
        except CloudError as error:
            if not error.is_refusal:
                raise
        await _remove_abandoned_port(job, earlier)
    return await send({})


async def _set_groups(job: Job) -> None:
    if "security_groups" in job.changed:
        port = await current(job, PORTS, (await current(job, BALANCERS, job.id))["vip_port_id"])
        await put(job, PORTS, port, {"security_groups": job.fields["security_groups"]})


async def _complete(job: Job) -> None:
    """Give the new VIP port its security groups, and the floating IPs that the predecessor's had."""
    live = job.cached(BALANCERS, job.id) or await current(job, BALANCERS, job.id)
    if groups := job.fields.get("security_groups"):
        await put(job, PORTS, {"id": live["vip_port_id"]}, {"security_groups": groups})
    if former := job.documents.get(FormerVip, _document_id(job)):
        for id in former.floating_ips if live["vip_subnet_id"] == former.place["vip_subnet"] else ():
            if (floating_ip := await job.fresh(FLOATING_IPS, id)) and not floating_ip["port_id"]:
                await put(job, FLOATING_IPS, floating_ip, {"port_id": live["vip_port_id"]})
        job.documents.drop(former)


async def _leave_vip(job: Job, live: Json) -> None:
    """Store what a successor is to have. One that has failed passes on what it was left."""
    former = job.documents.get(FormerVip, _document_id(job))
    if former and not job.is_replacing:
        job.documents.drop(former)
    elif not former and job.is_replacing and not job.record.retired and live["vip_port_id"]:
        bound = await job.cloud.find(FLOATING_IPS, {"port_id": live["vip_port_id"]})
        place = {name: live[f"{name}_id"] for name in _PLACES[1:]}
        owner: Json = {"id": _document_id(job), "project": job.stack.project_id, "parent": job.stack.id}
        ids = [each["id"] for each in bound]
        job.documents.put(FormerVip(**owner, place=place, address=live["vip_address"], floating_ips=ids))


async def _delete(job: Job) -> None:
    def is_over(body: Json | None) -> bool:
        return body is None or not is_pending(body)

    if live := await job.wait(BALANCERS, job.id, is_over):
        await check_children(job, BALANCERS, live)
        await _leave_vip(job, live)
        with unless_gone():
            await job.cloud.call(BALANCERS.service, "DELETE", BALANCERS.item_path(job.id), query={"cascade": "true"})
        if await job.wait(BALANCERS, job.id, is_over):
            raise StepError("it is still there, in status ERROR", hint="Try again, or ask the cloud's operator.")


def _released_addresses(live: Json, new_values: Json | None, cloud_view: CloudView) -> list[str]:
    """Return the VIP if it is public, and goes with the balancer because Octavia made its port."""
    if new_values is None and (cloud_view.get(NETWORKS, live["vip_network_id"]) or {}).get("router:external"):
        if (cloud_view.get(PORTS, live["vip_port_id"]) or {}).get("device_id"):
            return [live["vip_address"]]
    return []


def _holds(fields: Json) -> Iterator[OrderKey]:
    if fields.get("vip_port"):
        yield ("VIP port", fields["vip_port"])
    if fields.get("vip_address"):
        yield ("VIP address", fields.get("vip_subnet") or fields.get("vip_network"), fields["vip_address"])


def _validate(fields: Json) -> Iterator[Finding]:
    if not fields.keys() & _PLACES:
        yield Finding("a load balancer needs a subnet, a network or a port for its VIP")


def _check(draft: Draft) -> Iterator[Finding]:
    if draft.action == "delete" and draft.is_replacing and draft.live[STATUS] == "ACTIVE" and draft.live["listeners"]:
        message = "its connections end, and its address may not answer until the new load balancer is ready"
        yield Finding(message, severity="warning", code="interruption")
    if draft.action != "create":
        return
    address, subnet = draft.fields.get("vip_address"), expected(draft, SUBNETS, draft.fields.get("vip_subnet"))
    if subnet and is_host(address, subnet.get("cidr")) is False:
        yield Finding(f"{address} is not a host address of {label(draft, 'subnet', subnet)}", "vip_address")
    port = draft.cloud_view.get(PORTS, draft.fields.get("vip_port")) or {}
    if (device := port.get("device_id")) and not draft.is_deleted(device) and not draft.recorded(port["id"]):
        yield Finding(f"{label(draft, 'port', port)} is in use by {device}", "vip_port")


BALANCER: Kind = octavia_kind(
    BALANCERS,
    {
        "vip_subnet": reference("subnet", Change.REPLACE, wire="vip_subnet_id"),
        "vip_network": reference("network", Change.REPLACE, wire="vip_network_id"),
        "vip_port": reference("port", Change.REPLACE, wire="vip_port_id"),
        "vip_address": Field(Change.REPLACE, type=IP_ADDRESS, same=same_address),
        "vip_qos_policy": reference("qos_policy", wire="vip_qos_policy_id"),
        "flavor": reference("lb_flavor", Change.REPLACE, wire="flavor_id"),
        "availability_zone": Field(Change.REPLACE, type=TEXT),
        # "octavia" is the older name of the same provider.
        "provider": Field(Change.REPLACE, type=TEXT, same=lambda *names: {*names} <= {"amphora", "octavia"}),
        "project": Field(Change.REPLACE, type=TEXT, wire="project_id"),
        "security_groups": Field(type=list_of(), wire="-", refers="security_group", readable=False, same=same_members),
        **DESCRIBED,
    },
    create=_create,
    after_create=_complete,
    settle=_set_groups,
    delete=_delete,
    delete_first=True,
    holds=_holds,
    released_addresses=_released_addresses,
    requires=lambda fields, peer: [("subnet on", fields["vip_network"])] if "vip_network" in fields else [],
    validate=_validate,
    check=_check,
)
OCTAVIA_KINDS = (BALANCER, *CHILD_KINDS.values())
