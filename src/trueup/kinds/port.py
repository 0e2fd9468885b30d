from collections.abc import Iterator

from trueup.kinds.addressing import canonical_address
from trueup.kinds.collections import PORTS
from trueup.kinds.common import NAME, current, same_members, same_text, wanted_whole
from trueup.kinds.neutron import neutron_kind, put
from trueup.kinds.subnet import same_entries
from trueup.model.fields import Field
from trueup.model.kind import Draft, Finding, Job, Kind, Link, Peer, Sight, Tag
from trueup.model.objects import Change
from trueup.model.values import Json


def encode_fixed_ips(entries: list[Json]) -> list[Json]:
    return [{"subnet_id" if name == "subnet" else name: value for name, value in entry.items()} for entry in entries]


def decode_fixed_ips(entries: list[Json] | None) -> list[Json]:
    return [{"subnet": entry["subnet_id"], "ip_address": entry["ip_address"]} for entry in entries or []]


def _encode(body: Json) -> Json:
    if "fixed_ips" in body:
        body["fixed_ips"] = encode_fixed_ips(body["fixed_ips"])
    if "network_id" in body and body.get("allowed_address_pairs") == []:
        del body["allowed_address_pairs"]  # Even an empty list is refused on another project's network.
    if body.get("port_security_enabled") is False:
        body["security_groups"] = []
    return body


def _holds(fields: Json) -> Iterator[Tag]:
    entries = fields.get("fixed_ips")
    for entry in entries if isinstance(entries, list) else []:
        if isinstance(entry, dict) and isinstance(entry.get("ip_address"), str):
            yield ("address", fields["network"], canonical_address(entry["ip_address"]))
    if isinstance(fields.get("mac_address"), str):
        yield ("MAC address", fields["network"], fields["mac_address"].lower())


def _requires(fields: Json, peer: Peer) -> list[Tag]:
    return [("subnet on", fields["network"])]


def _validate(fields: Json) -> Iterator[Finding]:
    if fields.get("port_security_enabled") is False and isinstance(fields.get("security_groups"), list):
        if fields["security_groups"]:
            yield Finding("a port without port security cannot have security groups", "security_groups")


def _check(draft: Draft) -> Iterator[Finding]:
    server = draft.live.get("device_id")
    if draft.action == "delete" and draft.live.get("device_owner", "").startswith("compute:"):
        if not draft.is_released(("port", draft.live["id"])) and not draft.is_deleted(server):
            yield Finding(f"it is plugged into server {server}, and this plan does not unplug it")


SECURITY_GROUP_LIST = Field(
    default=lambda live: ["default"] if live.get("port_security_enabled", True) else [],
    refers="security_group",
    same=same_members,
    shared="once stated",
)

PORT = neutron_kind(
    PORTS,
    {
        "network": Field(Change.REPLACE, wire="network_id", refers="network", required=True),
        "name": NAME,
        "admin_state_up": Field(Change.INTERRUPT, True),
        "fixed_ips": Field(Change.INTERRUPT, refers={"subnet": "subnet"}, same=same_entries),
        "mac_address": Field(Change.REPLACE, same=lambda wanted, live: wanted.lower() == live),
        "security_groups": SECURITY_GROUP_LIST,
        "port_security_enabled": Field(default=True),
        "allowed_address_pairs": Field(default=[], same=same_entries),
        "extra_dhcp_opts": Field(readable=False),
        "vnic_type": Field(Change.REPLACE, wire="binding:vnic_type"),
        "device_id": Field(same=same_text, contested=True),
        "device_owner": Field(same=same_text, contested=True),
        "dns_name": Field(default="", readable=False),
        "qos_policy": Field(default=None, wire="qos_policy_id", refers="qos_policy"),
    },
    encode=_encode,
    bulk=lambda body: body["network_id"],
    read=lambda live: {"fixed_ips": decode_fixed_ips(live.get("fixed_ips"))},
    holds=_holds,
    requires=_requires,
    users=lambda live: [live["device_id"]] if live["device_owner"].startswith("compute:") else [],
    inlinable=True,
    validate=_validate,
    check=_check,
)

_GROUP_FIELDS = {
    "port": Field(Change.REPLACE, refers="port", required=True),
    "groups": Field(default=[], wire="security_groups", refers="security_group", same=same_members, shared="always"),
    "only_groups": Field(wire="security_groups", refers="security_group", same=same_members),
}


def _extract_groups(fields: Json, id: str, sight: Sight) -> Json | None:
    return sight.get(PORTS, fields["port"])


async def _set_groups(job: Job) -> None:
    live = await current(job, PORTS, job.fields["port"])
    name = "only_groups" if "only_groups" in job.fields else "groups"
    wanted = wanted_whole(job, _GROUP_FIELDS, name, live["security_groups"])
    if not same_members(wanted, live["security_groups"]):
        await put(job, PORTS, live, {"security_groups": wanted})


async def _add_groups(job: Job) -> str:
    await _set_groups(job)
    return str(job.fields["port"])


async def _remove_groups(job: Job) -> None:
    ours = [*job.fields.get("groups", []), *job.fields.get("only_groups", [])]
    live = await job.fresh(PORTS, job.fields["port"])
    if live and set(ours) & set(live["security_groups"]):
        await put(job, PORTS, live, {"security_groups": [each for each in live["security_groups"] if each not in ours]})


PORT_GROUPS = Kind(
    name="port_groups",
    fields=_GROUP_FIELDS,
    link=Link(ends=("port",), parents={"port": PORTS}, extract=_extract_groups),
    create=_add_groups,
    update=_set_groups,
    delete=_remove_groups,
)
"""Security groups on a port that is declared elsewhere, or not at all."""
