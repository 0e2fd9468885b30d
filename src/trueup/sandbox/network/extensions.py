"""Neutron's list of API extensions, and its one availability zone."""

from ..errors import Refusal
from ..routes import Call, neutron
from ..table import Row

ZONE = "nova"
ZONED = ("network", "router")
ALIASES = """
    address-scope allowed-address-pairs availability_zone binding empty-string-filtering ext-gw-mode external-net
    extra_dhcp_opt extraroute extraroute-atomic filter-validation fip-port-details net-mtu net-mtu-writable
    network_availability_zone pagination port-security port-security-groups-filtering project-id quota_details quotas
    dvr l3-ha qos qos-bw-limit-direction qos-default rbac-policies trunk trunk-details
    floating-ip-port-forwarding floating-ip-port-forwarding-description expose-port-forwarding-in-fip
    revision-if-match router router_availability_zone security-group security-groups-normalized-cidr sorting
    standard-attr-description standard-attr-revisions standard-attr-tag standard-attr-timestamp
    stateful-security-group subnet-external-network subnet-service-types subnet_allocation tag-creation
"""


@neutron("GET", "/extensions")
def list_extensions(call: Call) -> Row:
    return {"extensions": [show_extension(call, alias)["extension"] for alias in ALIASES.split()]}


@neutron("GET", "/extensions/*")
def show_extension(call: Call, alias: str) -> Row:
    if alias not in ALIASES.split():
        raise Refusal(404, f"Extension with alias {alias} does not exist")
    constant = {"description": "", "updated": "2020-01-01T10:00:00-00:00", "links": []}
    return {"extension": {"alias": alias, "name": alias, **constant}}


@neutron("GET", "/availability_zones")
def list_zones(call: Call) -> Row:
    zones = [{"name": ZONE, "resource": each, "state": "available"} for each in ZONED]
    return {"availability_zones": zones}


def check_zones(row: Row) -> None:
    """Refuse a new network or router whose hints name another zone."""
    if unknown := [name for name in row["availability_zone_hints"] if name != ZONE]:
        raise Refusal(404, f"AvailabilityZone {unknown[0]} could not be found.", "AvailabilityZoneNotFound")
