"""The ports of Manila's share servers. They are the project's, and outlast the last share by seconds."""

from trueup.kinds.collections import PORTS, SUBNETS
from trueup.kinds.common import delete_from
from trueup.kinds.share.collections import SHARE_NETWORKS
from trueup.model.cloud import CloudError
from trueup.model.kind import Draft, Job
from trueup.model.values import Json

SHARE_SERVER = "manila:share"


def subnets_of(share_network: Json) -> list[Json]:
    """Return a share network's subnets, the default one first. Before 2.51 it has only that, among its own keys."""
    subnets = share_network.get("share_network_subnets", [share_network])
    return sorted(subnets, key=lambda each: bool(each.get("availability_zone")))


def is_share_port_removed(draft: Draft, port: Json) -> bool:
    """Return whether a share server's port goes by itself, because no share network will be on its subnet."""
    subnets = {each["subnet_id"] for each in port["fixed_ips"]}
    return not any(
        not draft.is_deleted(network["id"])
        and any(each["neutron_subnet_id"] in subnets for each in subnets_of(network))
        for network in draft.cloud_view.list(SHARE_NETWORKS) or []
    )


async def delete_subnet(job: Job) -> None:
    """Delete a subnet. If Neutron refuses that, wait for the ports that share servers still have there."""
    try:
        await delete_from(SUBNETS)(job)
    except CloudError as error:
        query = {"network_id": job.fields["network"], "device_owner": SHARE_SERVER}
        ports = await job.cloud.find(PORTS, query) if error.status == 409 else []
        if not (
            ids := [port["id"] for port in ports if any(each["subnet_id"] == job.id for each in port["fixed_ips"])]
        ):
            raise
        for id in ids:
            await job.wait(PORTS, id, lambda port: port is None, "a share server still has it", is_brief=True)
        await delete_from(SUBNETS)(job)
