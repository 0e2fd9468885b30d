"""The `port` kind. The link that plugs a port into a server is in `kinds/compute/nic.py`."""

from collections.abc import Iterator

from trueup.kinds.collections import FLOATING_IPS, NETWORKS, PORTS, SUBNETS
from trueup.kinds.common import NAME, current, flag, reference, same_members, same_text
from trueup.kinds.network import forwarding_conflicts, port_checks
from trueup.kinds.network.ip_addresses import (
    ADDRESS_ORDER,
    ANY_IPV4,
    FIXED_IPS,
    by_age,
    canonical_address,
    canonical_mac,
    decode_fixed_ips,
    dropped_addresses,
    encode_fixed_ips,
    retained_fixed_ips,
    same_entries,
    same_fixed_ips,
)
from trueup.kinds.network.neutron import DNS_NAME, STANDARD_FIELDS
from trueup.kinds.network.port_relocation import off_leaving_subnets, relocation, take_back_addresses
from trueup.kinds.network.trunk import trunks_in_the_way
from trueup.kinds.rest import put, rest_kind
from trueup.model.cloud_view import CloudView
from trueup.model.field_types import BOOLEAN, CIDR, STRING, list_of, map_of
from trueup.model.fields import Field, target
from trueup.model.kind import Draft, Finding, Job, OrderKey, Peer
from trueup.model.objects import Change
from trueup.model.relocation import VACATED
from trueup.model.values import Json, Unknown, Value, leaves


class _OwnPair(dict[str, Value]):
    """A live address pair that has the port's own MAC. It reads as a template spells such a pair: with no MAC."""

    def __init__(self, ip_address: str, mac: str) -> None:
        super().__init__(ip_address=ip_address)
        self.mac = mac


def _encode(body: Json) -> Json:
    if "fixed_ips" in body:
        body["fixed_ips"] = encode_fixed_ips(body["fixed_ips"])
    if "network_id" in body and body.get("allowed_address_pairs") == []:
        del body["allowed_address_pairs"]  # Even an empty list is refused on another project's network.
    if body.get("port_security_enabled") is False:
        body["security_groups"] = []
    return body


async def _keep_addresses(job: Job, live: Json, values: Json) -> Json:
    """Record the order of the port's addresses, and return the update's values with the addresses that stay named.

    Otherwise Neutron chooses which to drop, and refuses the update if a floating IP is bound to the port.
    """
    wanted, private = values["fixed_ips"], job.record.private
    had = [entry["ip_address"] for entry in by_age([*private.get(VACATED, ()), *live["fixed_ips"]], private)]
    job.save_private(**{ADDRESS_ORDER: list(dict.fromkeys(had))})
    lasting = {"fixed_ips": [each for each in live["fixed_ips"] if not job.is_deleted(each["subnet_id"])]}
    if any("." in each for each in had) and not any("." in each["ip_address"] for each in lasting["fixed_ips"]):
        wanted = await _with_ipv4_subnet(job, live["network_id"], wanted)
    retained = list(zip(wanted, retained_fixed_ips(wanted, lasting, job.record), strict=True))
    retained = [(entry, met) for entry, met in retained if met or entry != ANY_IPV4]
    wanted = [{"subnet": met["subnet"]} if met and entry == ANY_IPV4 else entry for entry, met in retained]
    named = [met if met and "ip_address" not in entry else entry for entry, met in retained]
    named = await take_back_addresses(job, live, named)
    # Only a network's owner may name an address on it.
    if named != wanted and (await current(job, NETWORKS, live["network_id"]))["project_id"] == job.cloud.project_id:
        return values | {"fixed_ips": named}
    return values | {"fixed_ips": wanted}


async def _with_ipv4_subnet(job: Job, network: str, entries: list[Json]) -> list[Json]:
    """Return the entries with one of the network's lasting IPv4 subnets, if it has any, for `ANY_IPV4`."""
    if ANY_IPV4 not in entries:
        return entries
    subnets = await job.cloud.find(SUBNETS, {"network_id": network, "ip_version": 4})
    usable = [each["id"] for each in subnets if not each.get("service_types") and not job.is_deleted(each["id"])]
    return [*({"subnet": id} for id in usable[:1]), *(each for each in entries if each != ANY_IPV4)]


async def _choose_subnets(job: Job) -> Json:
    if not job.fields.get("fixed_ips"):
        return await off_leaving_subnets(job)
    return job.fields | {"fixed_ips": await _with_ipv4_subnet(job, job.fields["network"], job.fields["fixed_ips"])}


async def _set_what_bulk_ignored(job: Job) -> None:
    """Set what a new port lacks of its request. From Ussuri to Wallaby, a bulk create ignores these attributes."""
    if job.record.intent != "create" or (live := job.cached(PORTS, job.id)) is None:
        return
    lists = {name: job.fields.get(name) for name in ("allowed_address_pairs", "extra_dhcp_opts")}
    binding = {"binding:vnic_type": job.fields.get("vnic_type")} | (job.fields.get("extra") or {})
    asked = lists | {key: value for key, value in binding.items() if key.startswith("binding:")}
    unset = {key for key, value in live.items() if not value or (key, value) == ("binding:vnic_type", "normal")}
    if ignored := {key: value for key, value in asked.items() if value and key in unset and value != live[key]}:
        await put(job, PORTS, {"id": job.id}, ignored)


def _with_removed_options(job: Job, wanted: list[Json], live: Json) -> list[Json]:
    """Add a null for each of our DHCP options that is no longer wanted. Neutron merges options, and removes those."""

    def names(options: list[Json] | None) -> set[tuple[str, int]]:
        return {(each["opt_name"], int(each.get("ip_version", 4))) for each in options or []}

    ours = names(job.record.fields.get("extra_dhcp_opts")) | names(job.record.intended.get("extra_dhcp_opts"))
    removed = sorted((ours & names(live.get("extra_dhcp_opts"))) - names(wanted))
    return [*wanted, *({"opt_name": name, "opt_value": None, "ip_version": version} for name, version in removed)]


def _has_options(wanted: list[Json], shown: list[Json]) -> bool:
    """Return whether a port has each of these DHCP options. Neutron may drop one with no value."""
    have = {(each["opt_name"], each["opt_value"]) for each in shown}
    return all((each["opt_name"], str(each["opt_value"])) in have for each in wanted if each.get("opt_value"))


async def _prepare(job: Job, live: Json, values: Json) -> Json:
    if "extra_dhcp_opts" in values:
        values = values | {"extra_dhcp_opts": _with_removed_options(job, values["extra_dhcp_opts"], live)}
    return await _keep_addresses(job, live, values) if "fixed_ips" in values else values


def _read(live: Json) -> Json:
    own = canonical_mac(live["mac_address"])  # Neutron keeps a pair's MAC as it was spelt.
    pairs = [
        _OwnPair(pair["ip_address"], own) if canonical_mac(pair["mac_address"]) == own else pair
        for pair in live.get("allowed_address_pairs") or []
    ]
    return {"fixed_ips": decode_fixed_ips(live.get("fixed_ips")), "allowed_address_pairs": pairs}


def _same_pairs(wanted: Value, other: Value) -> bool:
    """Return whether two lists of address pairs match. A pair that states no MAC asks for the port's own."""
    asked = [pair if "mac_address" in pair else {"ip_address": pair["ip_address"], "is_own": True} for pair in wanted]
    have = [
        {"mac_address": getattr(pair, "mac", ""), "is_own": "mac_address" not in pair} | pair for pair in other or []
    ]
    return same_entries(asked, have)


def _present(body: Json, private: Json) -> Json:
    return body | {"fixed_ips": by_age(body["fixed_ips"], private)} if ADDRESS_ORDER in private else body


def _holds(fields: Json) -> Iterator[OrderKey]:
    entries = fields.get("fixed_ips")
    for entry in entries if isinstance(entries, list) else []:
        if isinstance(entry, dict) and isinstance(entry.get("ip_address"), str):
            yield ("address", fields["network"], canonical_address(entry["ip_address"]))
    if isinstance(fields.get("mac_address"), str):
        yield ("MAC address", fields["network"], canonical_mac(fields["mac_address"]) or fields["mac_address"])


def _requires(fields: Json, peer: Peer) -> list[OrderKey]:
    is_left_to_neutron = "fixed_ips" not in fields
    return [("subnet on", fields["network"]), *[("whichever subnet on", fields["network"])] * is_left_to_neutron]


def _pairs_in_the_way(draft: Draft) -> Iterator[Finding]:
    """Report the address pairs that others added, which keep port security from being turned off."""
    ours = draft.applied.get("allowed_address_pairs")
    for pair in target(_ADDRESS_PAIRS, [], ours, _read(draft.live)["allowed_address_pairs"]):
        message = f"someone added the address pair {pair['ip_address']}, which needs port security"
        yield Finding(message, "port_security_enabled", "Have its owner remove the pair, or keep port security on.")


def _bindings_in_the_way(draft: Draft) -> Iterator[Finding]:
    """Report the floating IPs that others bound to a port that is replaced, or to an address that it gives up.

    Neutron unbinds a deleted port's floating IPs, and refuses such an update. Only the stack's own bindings follow.
    """
    wanted = draft.fields.get("fixed_ips") if draft.action == "update" else []
    is_vague = any(isinstance(leaf, Unknown) and not leaf.id_of for leaf in leaves(wanted))
    dropped = [] if is_vague else dropped_addresses(draft.live["fixed_ips"], wanted)
    yield from forwarding_conflicts.on_addresses(draft, dropped) if dropped else ()
    for ip in draft.cloud_view.grouped(FLOATING_IPS, "port_id").get(draft.live["id"], ()) if dropped else ():
        goes = draft.is_released(("binding", ip["id"])) or draft.is_deleted(ip["id"])
        if not goes and ip["fixed_ip_address"] in dropped:
            address = ip["floating_ip_address"]
            hint = f"Unbind it first, which keeps the address: `openstack floating ip unset --port {address}`."
            yield Finding(f"floating IP {address} is bound to it outside this stack, and would be unbound", hint=hint)


def _check(draft: Draft) -> Iterator[Finding]:
    yield from trunks_in_the_way(draft) if draft.action == "delete" else port_checks.check_request(draft)
    if (draft.action == "delete" and draft.is_replacing) or (draft.action == "update" and "fixed_ips" in draft.changed):
        yield from _bindings_in_the_way(draft)
    if draft.action == "update" and draft.fields.get("port_security_enabled") is False:
        yield from _pairs_in_the_way(draft)
    server = draft.live.get("device_id")
    if draft.action == "delete" and draft.live.get("device_owner", "").startswith("compute:"):
        if not draft.is_released(("port", draft.live["id"])) and not draft.is_deleted(server):
            yield Finding(f"it is plugged into server {server}, and this plan does not unplug it")


def released_with_server(server: Json, new_values: Json | None, cloud_view: CloudView) -> list[str]:
    """Return the public addresses that a server's step gives up along with the ports that Nova made.

    Nova deletes those ports with their server, or when it unplugs them.
    """
    if new_values is not None and new_values.get("auto_network") is not False:
        return []
    ports = cloud_view.grouped(PORTS, "device_id").get(server["id"], ())
    made_by_nova = (port for port in ports if not port.get("name") and not port.get("description"))
    return [address for port in made_by_nova for address in _released_addresses(port, None, cloud_view)]


def _released_addresses(live: Json, new_values: Json | None, cloud_view: CloudView) -> list[str]:
    """Return the addresses that a step drops, if they are public: the port is directly on an external network."""
    dropped = dropped_addresses(live["fixed_ips"], [] if new_values is None else new_values.get("fixed_ips"))
    return dropped if dropped and (cloud_view.get(NETWORKS, live["network_id"]) or {}).get("router:external") else []


_ADDRESS_PAIR = map_of("ip_address", ip_address=CIDR, mac_address=STRING)
_ADDRESS_PAIRS = Field(default=[], type=list_of(_ADDRESS_PAIR), same=_same_pairs, shared="always")
SECURITY_GROUP_LIST = Field(
    default=lambda live: ["default"] if live.get("port_security_enabled", True) else [],
    type=list_of(),
    refers="security_group",
    same=same_members,
    shared="once stated",
    joint_on=lambda id, fields, private: [id],
)

PORT = rest_kind(
    PORTS,
    {
        "network": reference("network", Change.REPLACE, required=True),
        "name": NAME,
        "admin_state_up": flag(True, Change.INTERRUPT),
        "fixed_ips": Field(Change.INTERRUPT, type=FIXED_IPS, refers={"subnet": "subnet"}, same=same_fixed_ips),
        "mac_address": Field(Change.REPLACE, type=STRING, same=lambda wanted, live: canonical_mac(wanted) == live),
        "security_groups": SECURITY_GROUP_LIST,
        "port_security_enabled": Field(default=True, type=BOOLEAN, extension="port-security"),
        "allowed_address_pairs": _ADDRESS_PAIRS,
        "extra_dhcp_opts": Field(default=[], type=list_of(map_of()), readable=False, echoes=_has_options),
        "vnic_type": Field(Change.REPLACE, type=STRING, wire="binding:vnic_type"),
        "device_id": Field(type=STRING, same=same_text, contested=True),
        "device_owner": Field(type=STRING, same=same_text, contested=True),
        "dns_name": DNS_NAME,
        "qos_policy": reference("qos_policy"),
        **STANDARD_FIELDS,
    },
    marked_in="description",
    encode=_encode,
    bulk=lambda body: body["network_id"],
    prepare_create=_choose_subnets,
    prepare=_prepare,
    settle=_set_what_bulk_ignored,
    read=_read,
    present=_present,
    holds=_holds,
    relocatable="fixed_ips",
    relocation=relocation,
    requires=_requires,
    users=lambda live: [live["device_id"]] if live["device_owner"].startswith("compute:") else [],
    is_unused=lambda live: not live.get("device_id"),
    inlinable=True,
    validate=port_checks.validate,
    blocked_reason=port_checks.hidden_group,
    check=_check,
    released_addresses=_released_addresses,
)
