"""Octavia's worker: it ends a balancer's pending change, and keeps the ports that a balancer needs."""

from ..cloud_state import CloudState, asked_delay, asks_to_fail, new_id, step
from ..errors import Refusal
from ..network.ports import add_service_port, remove_port
from ..routes import Call
from ..table import Row
from .resources import BALANCER, LISTENER, POLICY, POOL, RESOURCES, Resource
from .rules import invalid

_OWN_PROJECT = "0c7a" * 8
"""The project of Octavia's own ports and security groups."""


def _faults(balancer: Row) -> Row:
    """Return the balancer with its tags as metadata too, in which other objects ask for faults."""
    return balancer | {"metadata": dict(tag.split("=", 1) for tag in balancer["tags"] if "=" in tag)}


def vip_for(call: Call, values: Row) -> Row:
    """Return a new balancer's subnet and network, and the address of a port that it is given."""
    cloud = call.cloud
    if not (values["vip_port_id"] or values["vip_subnet_id"] or values["vip_network_id"]):
        raise invalid("VIP must contain one of: vip_port_id, vip_network_id, vip_subnet_id.")
    for noun, table in {"port": cloud.ports, "subnet": cloud.subnets, "network": cloud.networks}.items():
        if (row_id := values[f"vip_{noun}_id"]) and not call.visible(table, row_id):
            raise Refusal(400, f"{noun.title()} {row_id} not found.")
    if port := cloud.ports.get(values["vip_port_id"]):
        if port["device_id"]:
            raise invalid(f"Port {port['id']} is already used by device {port['device_id']} ")
        entries = [each for each in port["fixed_ips"] if values["vip_subnet_id"] in (None, each["subnet_id"])]
        if len(entries) != 1:
            raise invalid("VIP port's subnet could not be determined. Please specify either a VIP subnet or address.")
        place = {"vip_subnet_id": entries[0]["subnet_id"], "vip_address": entries[0]["ip_address"]}
        return place | {"vip_network_id": port["network_id"]}
    on_network = sorted(cloud.subnets.where("network_id", values["vip_network_id"]), key=lambda row: row["ip_version"])
    if not (subnet := cloud.subnets.get(values["vip_subnet_id"]) or next(iter(on_network), None)):
        raise invalid("Supplied network does not contain a subnet.")
    return {"vip_subnet_id": subnet["id"], "vip_network_id": subnet["network_id"]}


def add_vip_port(cloud: CloudState, balancer: Row) -> None:
    """Make the VIP port of a balancer that was given none."""
    wanted = {"subnet_id": balancer["vip_subnet_id"]}
    wanted |= {"ip_address": balancer["vip_address"]} if balancer["vip_address"] else {}
    device = f"lb-{balancer['id']}"
    port = add_service_port(cloud, balancer["_project"], balancer["vip_network_id"], "Octavia", device, [wanted])
    cloud.ports.update(port, name=f"octavia-{device}", admin_state_up=False, port_security_enabled=True)
    cloud.lb_loadbalancers.update(balancer, vip_port_id=port["id"], vip_address=port["fixed_ips"][0]["ip_address"])


def _plug(cloud: CloudState, balancer: Row, subnet_ids: set[str]) -> None:
    """Give the balancer's appliance a port on each of these subnets, and on no other."""
    plugged = {port["fixed_ips"][0]["subnet_id"]: port for port in cloud.ports.where("_balancer", balancer["id"])}
    for subnet_id in plugged.keys() - subnet_ids:
        remove_port(cloud, plugged[subnet_id])
    for subnet in filter(None, map(cloud.subnets.get, sorted(subnet_ids - plugged.keys()))):
        wanted = [{"subnet_id": subnet["id"]}]
        port = add_service_port(cloud, _OWN_PROJECT, subnet["network_id"], "compute:nova", new_id(), wanted)
        role = "vrrp" if subnet["id"] == balancer["vip_subnet_id"] else "member"
        seen_by = [cloud.networks[subnet["network_id"]]["_project"]]
        cloud.ports.update(port, name=f"octavia-lb-{role}-{new_id()}", _balancer=balancer["id"], _seen_by=seen_by)


def _unplug(cloud: CloudState, balancer: Row) -> None:
    _plug(cloud, balancer, set())
    if port := cloud.ports.get(balancer["vip_port_id"]):
        cloud.ports.update(port, security_groups=[each for each in port["security_groups"] if each != balancer["id"]])
        if port["device_owner"] == "Octavia":
            remove_port(cloud, port)


def _remove(cloud: CloudState, resource: Resource, row: Row) -> None:
    for child in RESOURCES:
        for each in child.under(cloud, row):
            _remove(cloud, child, each)
    for listener in cloud.lb_listeners.where("default_pool_id", row["id"]) if resource is POOL else ():
        cloud.lb_listeners.update(listener, default_pool_id=None)
    resource.table(cloud).remove(row)
    for policy in cloud.lb_l7policies.where("_parent", row["_parent"]) if resource is POLICY else ():
        cloud.lb_l7policies.update(policy, position=policy["position"] - (policy["position"] > row["position"]))


def begin(cloud: CloudState, balancer: Row, status: str, is_own: bool = False) -> None:
    """Make the balancer pending, and schedule the end of that. `is_own` if the change is not one of a child."""
    cloud.lb_loadbalancers.update(balancer, provisioning_status=status)
    cloud.schedule(end_balancer_change, balancer["id"], is_own, delay=asked_delay(_faults(balancer)))


@step
def end_balancer_change(cloud: CloudState, balancer_id: str, is_own: bool) -> None:
    balancer = cloud.lb_loadbalancers[balancer_id]
    status, listeners = balancer["provisioning_status"], LISTENER.under(cloud, balancer)
    if status == "PENDING_DELETE":
        _unplug(cloud, balancer)
        return _remove(cloud, BALANCER, balancer)
    fails = bool(listeners) and asks_to_fail(_faults(balancer), "update")
    if status == "PENDING_CREATE" and (fails or asks_to_fail(_faults(balancer), "create")):
        _unplug(cloud, balancer)
        fails = True
    if fails and is_own:
        for listener in listeners:
            cloud.lb_listeners.update(listener, provisioning_status="ERROR")
        cloud.lb_loadbalancers.update(balancer, provisioning_status="ERROR")
        return None
    if status == "PENDING_CREATE" and (port := cloud.ports.get(balancer["vip_port_id"])):
        cloud.ports.update(port, security_groups=[balancer_id])  # It stands for a group that no member can see.
    subnets = {each["fixed_ips"][0]["subnet_id"] for each in cloud.ports.having("_balancer", balancer_id)}
    if any(each["provisioning_status"] != "ACTIVE" for each in cloud.lb_members.having("_balancer", balancer_id)):
        subnets = set()  # Only a change of members unplugs a subnet, so a port outlives a deleted pool.
    _settle_rows(cloud, balancer, fails)
    subnets |= {each["subnet_id"] for each in cloud.lb_members.having("_balancer", balancer_id) if each["subnet_id"]}
    try:
        return _plug(cloud, balancer, subnets | {balancer["vip_subnet_id"]})
    except Refusal:
        cloud.lb_loadbalancers.update(balancer, provisioning_status="ERROR")
        return None


def _settle_rows(cloud: CloudState, balancer: Row, fails: bool) -> None:
    for resource in RESOURCES:
        table = resource.table(cloud)
        for row in table.where("_balancer", balancer["id"]):
            if row["provisioning_status"].startswith("PENDING"):
                if fails and row is not balancer:
                    table.update(row, provisioning_status="ERROR")
                elif row["provisioning_status"] == "PENDING_DELETE":
                    _remove(cloud, resource, row)
                else:
                    active = {"provisioning_status": "ACTIVE", "operating_status": "ONLINE"}
                    table.update(row, **active, updated_at=cloud.stamp()[:-1])
