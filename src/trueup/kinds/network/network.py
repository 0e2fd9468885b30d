"""The `network` kind."""

from collections.abc import Iterator
from operator import eq

from msgspec import structs

from trueup.kinds.collections import NETWORKS, PORTS, SUBNETS
from trueup.kinds.common import EXTRA, NAME, flag, reference
from trueup.kinds.network.default_policy import for_operators
from trueup.kinds.network.ip_addresses import is_from_mac
from trueup.kinds.network.neutron import DNS_NAME, STANDARD_FIELDS, ZONE_HINTS, check_zone_hints
from trueup.kinds.network.policies import DEFAULT_QOS_POLICY, open_to_all, sharing_flag
from trueup.kinds.network.topology import is_port_removed, label
from trueup.kinds.rest import rest_kind
from trueup.model.field_types import BOOLEAN, STRING, integer
from trueup.model.fields import Field
from trueup.model.kind import Draft, Finding, Job
from trueup.model.objects import Change
from trueup.model.values import Json

_TRANSPARENT = "vlan_transparent"


def _check_delete(draft: Draft) -> Iterator[Finding]:
    """Report others' subnets, which Neutron would delete with the network, and the ports that no subnet reports."""
    for id in draft.live["subnets"]:
        if not draft.is_deleted(id) and (subnet := draft.cloud_view.get(SUBNETS, id)):
            message = f"subnet {subnet['name'] or id} is not the stack's to delete, and would be deleted with it"
            yield Finding(message, hint="Delete the subnet first, or keep the network.")
    for port in draft.cloud_view.list(PORTS, network_id=draft.live["id"]) or []:
        if all(is_from_mac(each["ip_address"]) for each in port["fixed_ips"]) and draft.outlook.is_whole:
            if not is_port_removed(draft, port):
                yield Finding(f"{label(draft, 'port', port)} is on it", hint="Delete the port, or keep the network.")


def _check(draft: Draft) -> Iterator[Finding]:
    if draft.action == "delete":
        yield from _check_delete(draft)
    yield from check_zone_hints(draft)
    yield from for_operators(draft, "shared", "external", unless=False)
    yield from for_operators(draft, "network_type", "physical_network", "segmentation_id")


async def _with_transparency(job: Job) -> Json:
    """Return the fields for a create. A cloud without the extension refuses vlan_transparent even if it is false."""
    extra = {_TRANSPARENT: True} if job.fields.get("transparent_vlan") else {}
    return job.fields | {"extra": extra | (job.fields.get("extra") or {})}


def _same_extra(wanted: Json, applied: Json) -> bool:
    """Return whether the extension attributes agree. Earlier releases recorded transparent_vlan among them."""
    return wanted == {name: value for name, value in applied.items() if name != _TRANSPARENT}


NETWORK = rest_kind(
    NETWORKS,
    {
        "name": NAME,
        "admin_state_up": flag(True),
        "shared": sharing_flag(),
        "external": sharing_flag(wire="router:external", action="access_as_external"),
        "port_security_enabled": Field(default=True, type=BOOLEAN, extension="port-security"),
        "mtu": Field(type=integer(0), same=lambda wanted, live: wanted == 0),  # Neutron takes 0 as its default.
        "dns_domain": DNS_NAME,
        "qos_policy": reference("qos_policy"),
        "availability_zone_hints": ZONE_HINTS,
        "network_type": Field(Change.REPLACE, type=STRING, wire="provider:network_type", readable=False, echoes=eq),
        "physical_network": Field(
            Change.REPLACE, type=STRING, wire="provider:physical_network", readable=False, echoes=eq
        ),
        "segmentation_id": Field(type=integer(0), wire="provider:segmentation_id", readable=False, echoes=eq),
        "transparent_vlan": Field(
            Change.REPLACE,
            type=BOOLEAN,
            wire="-",
            readable=False,
            is_met=lambda on, live, view: on == bool(live.get(_TRANSPARENT)),
        ),
        **STANDARD_FIELDS,
        "extra": structs.replace(EXTRA, same=_same_extra),
    },
    marked_in="description",
    prepare_create=_with_transparency,
    prepare=open_to_all,
    requires=lambda fields, peer: [DEFAULT_QOS_POLICY],
    check=_check,
)
