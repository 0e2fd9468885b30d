"""How a port keeps its id and MAC address, and so its place in its server, while its subnet is replaced."""

from ipaddress import ip_address

from trueup.kinds.collections import PORTS, SUBNETS
from trueup.kinds.common import current
from trueup.kinds.network.ip_addresses import decode_fixed_ips, is_from_mac, is_host, retained_fixed_ips
from trueup.kinds.network.port_checks import maps_in
from trueup.kinds.network.topology import is_automatic, known_subnets_on, version_of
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
    if "fixed_ips" in draft.fields:
        retained = retained_fixed_ips(maps_in(draft.fields["fixed_ips"]), {"fixed_ips": lasting}, record)
        return Relocation([each for each in retained if each and not is_from_mac(each["ip_address"])])
    staying = [each for each in decode_fixed_ips(lasting) if not is_from_mac(each["ip_address"])]
    had = [*record.private.get(VACATED, ()), *decode_fixed_ips(draft.live["fixed_ips"])]
    lost = [each for each in had if each not in staying and not is_from_mac(each["ip_address"])]
    subnets = [subnet for each in lost if (subnet := _new_subnet(draft, each))]
    if not lost or not (staying or subnets):
        return None
    ids = dict.fromkeys(each["id"] for each in subnets if not is_automatic(each))
    kept = [each["subnet"] for each in staying]
    return Relocation(staying, [*staying, *({"subnet": id} for id in ids if id not in kept)])


async def _is_free(job: Job, subnet: Json, address: str) -> bool:
    """Return whether Neutron might have chosen this address on the subnet by itself."""
    if is_automatic(subnet) or not is_host(address, subnet["cidr"]):
        return False
    number, pools = int(ip_address(address)), subnet["allocation_pools"]
    is_in_pool = any(int(ip_address(pool["start"])) <= number <= int(ip_address(pool["end"])) for pool in pools)
    query = {"network_id": subnet["network_id"], "fixed_ips": f"ip_address={address}"}
    return is_in_pool and not await job.cloud.find(PORTS, query)


async def with_former_addresses(job: Job, entries: list[Json]) -> list[Json]:
    """Return the entries for a port's update, with the vacated addresses where it can have them back."""
    result = [dict(each) for each in entries]
    for address in (each["ip_address"] for each in job.record.private.get(VACATED, ())):
        is_named = any(each.get("ip_address") == address for each in result)
        for entry in (each for each in result if "ip_address" not in each and not is_named):
            if await _is_free(job, await current(job, SUBNETS, entry["subnet"]), address):
                entry["ip_address"] = address
                break
    return result
