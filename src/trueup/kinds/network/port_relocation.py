"""How a port keeps its id and MAC address, and so its place in its server, while its subnet is replaced."""

from collections import Counter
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
from trueup.kinds.network.topology import is_automatic, known_subnets_on, subnets_on, version_of
from trueup.kinds.rest import put
from trueup.model.cloud import CloudError
from trueup.model.kind import Draft, Job
from trueup.model.records import Record
from trueup.model.relocation import VACATED, Relocation
from trueup.model.values import Json


def _new_subnet(draft: Draft, lost: Json, *, of_any_version: bool) -> Json:
    """Return the subnet for an address that is lost: the old one's successor, or else preferably one that fits it."""
    address, heir = lost["ip_address"], draft.outlook.successor_of(lost["subnet"])
    subnets = [
        each
        for each in known_subnets_on(draft, draft.live["network_id"])
        if each and (of_any_version or version_of(each) == ip_address(address).version)
    ]
    usable = (each for each in subnets if not each.get("service_types"))
    return min(usable, key=lambda each: (each != heir, not is_host(address, each.get("cidr"))), default={})


def _new_subnets(draft: Draft, lost: list[Json], staying: list[Json]) -> list[Json]:
    """Return a subnet for each lost address that has one. Rather than have no address, a port changes IP version."""
    subnets = [subnet for each in lost if (subnet := _new_subnet(draft, each, of_any_version=False))]
    if subnets or staying:
        return subnets
    return [subnet for each in lost[:1] if (subnet := _new_subnet(draft, each, of_any_version=True))]


def relocation(draft: Draft, record: Record) -> Relocation | None:
    """Return the addresses that a port keeps and, if the template states none, those that it is to have.

    The answer is None if Neutron does all that is needed, or if the port has an address and would be left with none.
    """
    lasting = [each for each in draft.live["fixed_ips"] if not draft.is_deleted(each["subnet_id"])]
    kept = decode_fixed_ips(lasting)
    staying = [each for each in kept if not is_from_mac(each["ip_address"])]
    # After an unfinished run, the addresses that the port had and those that it has may stand for each other.
    had = record.private.get(VACATED, ()), decode_fixed_ips(draft.live["fixed_ips"])
    lost = [[each for each in entries if each not in kept] for entries in had]
    needs_update = any(not is_from_mac(each["ip_address"]) for entries in lost for each in entries)
    if "fixed_ips" in draft.fields:
        retained = retained_fixed_ips(maps_in(draft.fields["fixed_ips"]), {"fixed_ips": lasting}, record)
        named = [each for each in retained if each and not is_from_mac(each["ip_address"])]
        return Relocation(named) if needs_update or "fixed_ips" in draft.changed else None
    subnets = [_new_subnets(draft, entries, staying) for entries in lost]
    before, now = (Counter(each["id"] for each in chosen if not is_automatic(each)) for chosen in subnets)
    added = [{"subnet": id} for id in ((before | now) - Counter(each["subnet"] for each in staying)).elements()]
    is_stranded = not draft.live["fixed_ips"] and subnets_on(draft, draft.live["network_id"]) == []
    if added or is_stranded or (needs_update and (kept or any(subnets))):  # The port's check reports a stranded one.
        return Relocation(staying, [*staying, *added])
    return None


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
    if is_automatic(subnet) or is_from_mac(address) or not is_host(address, subnet["cidr"]):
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
