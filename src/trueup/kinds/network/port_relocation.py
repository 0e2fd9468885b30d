"""How a port keeps its id and MAC address, and so its place in its server, while its subnet is replaced."""

from ipaddress import ip_address

from trueup.kinds.collections import NETWORKS, PORTS, SUBNETS
from trueup.kinds.common import current
from trueup.kinds.network.ip_addresses import (
    decode_fixed_ips,
    encode_fixed_ips,
    is_from_mac,
    is_host,
    retained_fixed_ips,
)
from trueup.kinds.network.port_checks import maps_in
from trueup.kinds.network.topology import is_automatic, known_subnets_on, version_of
from trueup.kinds.rest import put
from trueup.model.cloud import CloudError
from trueup.model.kind import Draft, Job
from trueup.model.records import Record
from trueup.model.relocation import VACATED, Relocation
from trueup.model.values import Json


def _new_subnet(draft: Draft, lost: Json) -> Json:
    """Return the subnet for an address that is lost: the old one's successor, or else preferably one that fits it."""
    address, heir = lost["ip_address"], draft.outlook.successor_of(lost["subnet"])
    subnets = [
        each
        for each in known_subnets_on(draft, draft.live["network_id"])
        if each and version_of(each) == ip_address(address).version and not each.get("service_types")
    ]
    return min(subnets, key=lambda each: (each != heir, not is_host(address, each.get("cidr"))), default={})


def relocation(draft: Draft, record: Record) -> Relocation | None:
    """Return the addresses that a port keeps and, if the template states none, those that it is to have.

    The answer is None if Neutron does all that is needed, or if the port would be left with no address.
    """
    lasting = [each for each in draft.live["fixed_ips"] if not draft.is_deleted(each["subnet_id"])]
    staying = [each for each in decode_fixed_ips(lasting) if not is_from_mac(each["ip_address"])]
    had = [*record.private.get(VACATED, ()), *decode_fixed_ips(draft.live["fixed_ips"])]
    lost = [each for each in had if each not in staying and not is_from_mac(each["ip_address"])]
    if "fixed_ips" in draft.fields and (lost or "fixed_ips" in draft.changed):
        retained = retained_fixed_ips(maps_in(draft.fields["fixed_ips"]), {"fixed_ips": lasting}, record)
        return Relocation([each for each in retained if each and not is_from_mac(each["ip_address"])])
    subnets = [subnet for each in lost if (subnet := _new_subnet(draft, each))]
    if not lost or not (staying or subnets):
        return None
    ids = dict.fromkeys(each["id"] for each in subnets if not is_automatic(each))
    kept = [each["subnet"] for each in staying]
    return Relocation(staying, [*staying, *({"subnet": id} for id in ids if id not in kept)])


async def off_leaving_subnets(job: Job) -> Json:
    """Return a new port's fields. If Neutron might choose a subnet that this run deletes, they name lasting ones."""
    network = job.cached(NETWORKS, job.fields["network"]) or {}
    if "fixed_ips" in job.fields or not any(map(job.is_deleted, network.get("subnets", ()))):
        return job.fields
    subnets = await job.cloud.find(SUBNETS, {"network_id": network["id"]})
    usable = [each for each in subnets if not (is_automatic(each) or each.get("service_types"))]
    chosen = {each["ip_version"]: {"subnet": each["id"]} for each in usable if not job.is_deleted(each["id"])}
    is_needed = chosen and any(job.is_deleted(each["id"]) for each in usable)
    return job.fields | {"fixed_ips": list(chosen.values())} if is_needed else job.fields


def _is_in_pool(address: str, subnet: Json) -> bool:
    """Return whether Neutron might choose this address on the subnet by itself."""
    if is_automatic(subnet) or not is_host(address, subnet["cidr"]):
        return False
    pools = subnet["allocation_pools"]
    return any(int(ip_address(p["start"])) <= int(ip_address(address)) <= int(ip_address(p["end"])) for p in pools)


async def take_back_addresses(job: Job, port: Json, entries: list[Json]) -> list[Json]:
    """Give a port its vacated addresses where the entries leave the choice open, and return the entries that it has.

    It does without if another port, such as the new subnet's DHCP port, was quicker. `port` is brought up to date.
    """
    named = [dict(each) for each in entries]
    for address in (each["ip_address"] for each in job.record.private.get(VACATED, ())):
        is_named = any(each.get("ip_address") == address for each in named)
        for entry in (each for each in named if "ip_address" not in each and not is_named):
            if _is_in_pool(address, await current(job, SUBNETS, entry["subnet"])):
                entry["ip_address"] = address
                break
    if named != entries:
        try:
            port |= await put(job, PORTS, port, {"fixed_ips": encode_fixed_ips(named)})
        except CloudError as error:
            if error.status != 409:
                raise
            return entries
    return named
