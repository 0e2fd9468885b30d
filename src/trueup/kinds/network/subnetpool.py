"""The `subnetpool` kind: ranges of addresses from which Neutron allocates subnets."""

import ipaddress
from collections.abc import Iterator
from itertools import combinations
from typing import Any

from trueup.kinds.collections import ADDRESS_SCOPES, SUBNETPOOLS, SUBNETS
from trueup.kinds.common import TEXT, flag, reference
from trueup.kinds.network.neutron import STANDARD_FIELDS
from trueup.kinds.network.policies import open_to_all, sharing_flag
from trueup.kinds.rest import rest_kind
from trueup.model.field_types import CIDR, integer, list_of
from trueup.model.fields import Field
from trueup.model.kind import Draft, Finding, Job
from trueup.model.objects import Change
from trueup.model.values import Json, Value, is_known

_LENGTHS = ("min_prefixlen", "default_prefixlen", "max_prefixlen")
_DEFAULT_BOUNDS = {4: (8, 32), 6: (64, 128)}


def _prefixes_fault(prefixes: Value) -> str:
    if not prefixes:
        return "cannot be empty"
    return "mix IPv4 and IPv6" if len({":" in each for each in prefixes}) > 1 else ""


def _ranges(prefixes: Value) -> list[Any]:
    """Return the prefixes as Neutron stores them, with neighbours merged; [] if they are unknown or faulty."""
    if not is_known(prefixes) or _PREFIXES.fault_in(prefixes):
        return []
    networks: list[Any] = [ipaddress.ip_network(each, strict=False) for each in prefixes]
    return list(ipaddress.collapse_addresses(networks))


def _is_within(network: Any, ranges: list[Any]) -> bool:
    return any(network.version == each.version and network.subnet_of(each) for each in ranges)


def _read(live: Json) -> Json:
    """Return the pool's prefix lengths as numbers. Neutron shows them as text."""
    return {name: int(live[name]) for name in _LENGTHS if name in live}


def _lengths(fields: Json, version: int) -> Json:
    """Return the least, default and greatest prefix length, with Neutron's choice for each that is left out."""
    least, most = _DEFAULT_BOUNDS[version]
    least = fields.get("min_prefixlen", least)
    return {name: fields.get(name, usual) for name, usual in zip(_LENGTHS, (least, least, most), strict=True)}


def _check_lengths(lengths: Json, stated: Json) -> Iterator[Finding]:
    """Report the first pair of prefix lengths that is out of order."""
    known = [name for name in _LENGTHS if isinstance(lengths.get(name), int)]
    for low, high in combinations(known, 2):
        if lengths[low] > lengths[high]:
            unstated = next((name for name in (low, high) if name not in stated), "")
            message = f"{low} of {lengths[low]} is above {high} of {lengths[high]}"
            yield Finding(message, low if low in stated else high, unstated and f"State {unstated} too.")
            return


def _validate(fields: Json) -> Iterator[Finding]:
    yield from _check_lengths(fields, fields)
    for first in _ranges(fields["prefixes"])[:1]:
        for name in _LENGTHS:
            if isinstance(fields.get(name), int) and fields[name] > first.max_prefixlen:
                message = f"{name} is above {first.max_prefixlen}, the length of an IPv{first.version} address"
                yield Finding(message, name)


def _blocked_reason(draft: Draft) -> str:
    wanted = _ranges(draft.fields.get("prefixes")) if draft.action == "update" and "prefixes" in draft.changed else []
    lost = ", ".join(str(each) for each in _ranges(draft.live.get("prefixes")) if not _is_within(each, wanted))
    if wanted and lost:
        return f"the pool has {lost}, and its prefixes can only grow (unless the pool is replaced)"
    return ""


def _check(draft: Draft) -> Iterator[Finding]:
    if draft.action == "delete":
        for subnet in draft.cloud_view.list(SUBNETS, subnetpool_id=draft.live["id"]) or []:
            if not draft.is_deleted(subnet["id"]):
                yield Finding(f"subnet {subnet['name'] or subnet['id']} is drawn from it", hint="Delete that first.")
    elif ranges := _ranges(draft.fields["prefixes"]):
        fields, version = draft.fields, ranges[0].version
        if not any(_check_lengths(fields, fields)):
            yield from _check_lengths(_lengths(_read(draft.live) | fields, version), fields)
        if scope := fields.get("address_scope"):
            found = draft.peer(scope) or draft.cloud_view.get(ADDRESS_SCOPES, scope) or {}
            if isinstance(found.get("ip_version"), int) and found["ip_version"] != version:
                yield Finding(f"its address scope is not for IPv{version}", "address_scope")


def check_allocation(draft: Draft) -> Iterator[Finding]:
    """Report why a new subnet cannot be allocated from its pool. The draft is the subnet's."""
    id = draft.fields["subnetpool"]
    live = draft.cloud_view.get(SUBNETPOOLS, id) or {}
    pool = live | _read(live) | draft.peer(id)
    if not (ranges := _ranges(pool.get("prefixes"))):
        return
    cidr, version, length = draft.fields.get("cidr"), ranges[0].version, draft.fields.get("prefixlen")
    wanted = _ranges([cidr]) if cidr else []
    length = wanted[0].prefixlen if wanted else length
    least, _, most = _lengths(pool, version).values()
    if wanted and not _is_within(wanted[0], ranges):
        yield Finding(f"{cidr} is not in its subnet pool, which has {', '.join(map(str, ranges))}", "cidr")
    elif draft.fields.get("ip_version", version if cidr else 4) == {4: 6, 6: 4}[version]:
        yield Finding(f"its subnet pool is for IPv{version}", "subnetpool", f"Set ip_version to {version}.")
    elif all(isinstance(each, int) for each in (least, length, most)) and not least <= length <= most:
        yield Finding(f"its subnet pool gives prefix lengths of {least} to {most}", "cidr" if cidr else "prefixlen")


def _clashes(new: Json, old: Json) -> bool:
    """Return whether two pools overlap within one address scope, which Neutron forbids."""
    if not new.get("address_scope") or new["address_scope"] != old.get("address_scope"):
        return False
    return any(a.overlaps(b) for a in _ranges(new["prefixes"]) for b in _ranges(old["prefixes"]))


_PREFIXES = Field(type=list_of(CIDR), required=True, same=lambda a, b: _ranges(a) == _ranges(b), fault=_prefixes_fault)


async def _with_default_length(job: Job) -> Json:
    """Return the fields for a create. Neutron fails to derive default_prefixlen from a min_prefixlen of 0."""
    return {"default_prefixlen": 0} | job.fields if job.fields.get("min_prefixlen") == 0 else job.fields


SUBNETPOOL = rest_kind(
    SUBNETPOOLS,
    {
        "name": Field(required=True, type=TEXT),
        "prefixes": _PREFIXES,
        "address_scope": reference("address_scope"),
        "min_prefixlen": Field(default=lambda live: _DEFAULT_BOUNDS[live["ip_version"]][0], type=integer(0)),
        "max_prefixlen": Field(default=lambda live: _DEFAULT_BOUNDS[live["ip_version"]][1], type=integer(0)),
        "default_prefixlen": Field(default=lambda live: _read(live)["min_prefixlen"], type=integer(0)),
        # Neutron takes no null here, and 0 means no quota too.
        "default_quota": Field(default=0, type=integer(0)),
        "is_default": flag(False),
        "shared": sharing_flag(Change.REPLACE),
        **STANDARD_FIELDS,
    },
    marked_in="description",
    read=lambda live: _read(live) | {"default_quota": live.get("default_quota") or 0},
    prepare_create=_with_default_length,
    prepare=open_to_all,
    clashes=_clashes,
    validate=_validate,
    blocked_reason=_blocked_reason,
    check=_check,
)
