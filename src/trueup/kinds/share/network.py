"""The `share_network` kind."""

from collections.abc import Iterator

from trueup.kinds.collections import SUBNETS
from trueup.kinds.common import NAME, current, merged_value, same_set
from trueup.kinds.rest import rest_kind
from trueup.kinds.share.collections import MANILA, SECURITY_SERVICES, SHARE_NETWORKS, SHARES
from trueup.kinds.share.server_ports import subnets_of
from trueup.model.field_types import REFERENCE, list_of
from trueup.model.fields import Field
from trueup.model.kind import Draft, Finding, Job
from trueup.model.marks import is_crowded
from trueup.model.records import Record
from trueup.model.values import Json

_OF_ITS_SUBNET = ("neutron_net_id", "neutron_subnet_id", "network_type", "segmentation_id", "cidr", "ip_version")
_NEEDS_NO_SERVERS = ("network", "subnet", "security_services")


def _descriptions(record: Record) -> list[str | None]:
    """Return the descriptions that the stack has given it. One that leaves no room for the mark stands in for that."""
    return [each.get("description") for each in (record.fields, record.intended)]


def _present(body: Json, private: Json) -> Json:
    subnet: Json = next(iter(subnets_of(body)), {})
    return body | {key: subnet.get(key) for key in _OF_ITS_SUBNET}


async def _with_network(job: Job, values: Json) -> Json:
    """Return the values with the network and the subnet, if they have either. Manila takes only both together."""
    if values.keys().isdisjoint(("network", "subnet")):
        return values
    subnet = await current(job, SUBNETS, job.fields["subnet"])
    return values | {"subnet": subnet["id"], "network": subnet["network_id"]}


async def _settle_security_services(job: Job) -> None:
    have = (await current(job, SHARE_NETWORKS, job.id))["security_service_ids"]
    if "security_services" not in job.fields:
        return
    wanted = merged_value(job, SHARE_NETWORK.fields, "security_services", have)
    for id in sorted(set(have) ^ set(wanted), key=lambda id: id in wanted):  # It can have only one of each type.
        action = {f"{'add' if id in wanted else 'remove'}_security_service": {"security_service_id": id}}
        await job.cloud.call(MANILA, "POST", f"{SHARE_NETWORKS.item_path(job.id)}/action", action)
        await job.fresh(SHARE_NETWORKS, job.id)


def _check(draft: Draft) -> Iterator[Finding]:
    network, subnet = draft.fields.get("network"), draft.fields.get("subnet")
    if draft.action != "delete" and network is not None and subnet is None:
        yield Finding("a share network with a network needs a subnet too", "network")
    if draft.action != "delete" and isinstance(network, str) and (live := draft.cloud_view.get(SUBNETS, subnet)):
        if live["network_id"] != network:
            yield Finding("its subnet is not on its network", "subnet")
    moved = [name for name in _NEEDS_NO_SERVERS if name in draft.changed and draft.action == "update"]
    if moved or (draft.action == "delete" and draft.outlook.is_whole):
        for share in draft.cloud_view.list(SHARES, share_network_id=draft.live["id"]) or []:
            name = share["name"] or share["id"]
            if moved:
                yield Finding(f"its {moved[0].replace('_', ' ')} cannot change while share {name} uses it", moved[0])
            elif not draft.is_deleted(share["id"]):
                yield Finding(f"share {name} uses it", hint="Keep the share network, or delete that share first.")


SHARE_NETWORK = rest_kind(
    SHARE_NETWORKS,
    {
        "name": NAME,
        "description": NAME,
        "network": Field(type=REFERENCE, wire="neutron_net_id", refers="network"),
        "subnet": Field(type=REFERENCE, wire="neutron_subnet_id", refers="subnet"),
        "security_services": Field(
            default=[], type=list_of(REFERENCE), wire="-", refers=SECURITY_SERVICES.name, same=same_set
        ),
    },
    marked_in="description",
    prepare_create=lambda job: _with_network(job, job.fields),
    prepare=lambda job, live, values: _with_network(job, values),
    settle=_settle_security_services,
    present=_present,
    read=lambda body: {"security_services": body.get("security_service_ids", [])},
    is_ours=lambda record, live: is_crowded(live["description"]) and live["description"] in _descriptions(record),
    check=_check,
    usage=lambda fields: {(MANILA, "share_networks"): 1},
)
