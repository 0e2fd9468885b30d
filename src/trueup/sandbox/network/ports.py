"""Neutron's ports, and the assignment of their IP and MAC addresses."""

import secrets
from ipaddress import ip_interface
from typing import Any

from .. import schema
from ..cloud_state import CloudState
from ..errors import Refusal
from ..lists import Selection
from ..routes import Call
from ..table import Row
from .qos import BINDING, check_binding
from .resources import (
    ADMIN_STATE,
    NAMED,
    REQUIRED,
    UNSTATED,
    Attribute,
    Resource,
    add_row,
    address,
    bad_request,
    find,
    fixed,
    forbidden,
    many,
    revise,
    serve,
)
from .security_groups import default_group
from .subnets import (
    INTERFACE,
    add_automatic_address,
    free_address,
    has_ip,
    is_automatic,
    mac_address_on,
    port_at,
    set_addresses,
)


def _mac(value: Any) -> str:
    return str(schema.matching(r"([0-9a-fA-F]{2}:){5}[0-9a-fA-F]{2}")(value))


def _address_or_cidr(value: Any) -> Any:
    ip_interface(schema.string(value))
    return value


def _exhausted(port: Row) -> Refusal:
    return Refusal(
        409, f"No more IP addresses available on network {port['network_id']}.", "IpAddressGenerationFailure"
    )


def _take(cloud: CloudState, port: Row, subnet: Row, ip: str) -> None:
    if port_at(cloud, subnet, ip):
        raise Refusal(409, f"IP address {ip} already allocated in subnet {subnet['id']}", "IpAddressAlreadyAllocated")
    set_addresses(cloud, port, [*port["fixed_ips"], {"subnet_id": subnet["id"], "ip_address": ip}])


def assign_addresses(cloud: CloudState, port: Row, wanted: list[Row] | None, held: list[Row] | None = None) -> None:
    """Give the port the `wanted` fixed IPs or, if that is None, one address of each IP version.

    An entry that names only a subnet reuses an address from `held`, the port's earlier fixed IPs, if it can.
    """
    subnets = cloud.subnets.where("network_id", port["network_id"])
    set_addresses(cloud, port, [])
    if wanted is None:
        stateful = [subnet for subnet in subnets if not is_automatic(subnet)]
        for version in sorted({subnet["ip_version"] for subnet in stateful}):
            for subnet in stateful:
                if subnet["ip_version"] == version and (ip := free_address(cloud, subnet)):
                    _take(cloud, port, subnet, ip)
                    break
            else:
                raise _exhausted(port)
    for entry in sorted(wanted or (), key=lambda entry: "ip_address" not in entry):
        subnet = _subnet_for(cloud, port, subnets, entry)
        if is_automatic(subnet) and port["device_owner"] != INTERFACE:
            if entry.get("ip_address") not in (None, mac_address_on(subnet, port)):
                raise bad_request(f"IPv6 address {entry['ip_address']} cannot be directly assigned to a port")
            continue
        kept = (old["ip_address"] for old in held or () if old["subnet_id"] == subnet["id"])
        ip = entry.get("ip_address") or next((each for each in kept if each not in port["_ips"]), None)
        if not (ip := ip or free_address(cloud, subnet)):
            raise _exhausted(port)
        _take(cloud, port, subnet, ip)
    for subnet in subnets:
        add_automatic_address(cloud, subnet, port)


def _subnet_for(cloud: CloudState, port: Row, subnets: list[Row], entry: Row) -> Row:
    ip = entry.get("ip_address")
    if "subnet_id" in entry:
        if not (subnet := cloud.subnets.get(entry["subnet_id"])):
            raise Refusal(404, f"Subnet {entry['subnet_id']} could not be found.", "SubnetNotFound")
        if subnet["network_id"] != port["network_id"]:
            raise bad_request(
                f"Failed to create port on network {port['network_id']}, because fixed_ips included invalid "
                f"subnet {subnet['id']}"
            )
        if ip and not has_ip(subnet, ip) and ip != subnet["gateway_ip"]:
            raise Refusal(400, f"IP address {ip} is not a valid IP for the specified subnet.", "InvalidIpForSubnet")
        return subnet
    if not ip:
        raise bad_request("IP allocation requires subnet_id or ip_address")
    if subnet := next((each for each in subnets if has_ip(each, ip)), None):
        return subnet
    raise Refusal(
        400,
        f"IP address {ip} is not a valid IP for any of the subnets on the specified network.",
        "InvalidIpForNetwork",
    )


def _assign_mac(cloud: CloudState, port: Row) -> None:
    mac = port.get("mac_address")
    while not mac:
        mac = "fa:16:3e:" + secrets.token_bytes(3).hex(":")
        mac = None if cloud.ports.first("mac_address", mac) else mac
    if any(
        other is not port and other["network_id"] == port["network_id"]
        for other in cloud.ports.having("mac_address", mac)
    ):
        raise Refusal(
            409,
            f"Unable to complete operation for network {port['network_id']}. The mac address {mac} is in use.",
            "MacAddressInUse",
        )
    cloud.ports.update(port, mac_address=mac)


def add_service_port(
    cloud: CloudState, project: str, network_id: str, owner: str, device: str, wanted: list[Row] | None
) -> Row:
    """Add a port that Neutron itself creates, for a router or a floating IP."""
    fields = {"network_id": network_id, "device_owner": owner, "device_id": device, "security_groups": []}
    port = add_row(cloud, PORTS, project, {**fields, "port_security_enabled": False})
    _assign_mac(cloud, port)
    assign_addresses(cloud, port, wanted)
    return port


def _check_policy(call: Call, port: Row, changed: set[str], verb: str) -> None:
    """Refuse changes to the fields that only the network's owner may set."""
    if call.owns(call.cloud.networks[port["network_id"]]):
        return
    reserved = changed & {"mac_address", "port_security_enabled", "allowed_address_pairs"}
    if "fixed_ips" in changed and any("ip_address" in entry for entry in port["fixed_ips"]):
        reserved.add("fixed_ips:ip_address")
    if "fixed_ips" in changed and verb == "update":
        reserved.add("fixed_ips")
    if reserved:
        raise forbidden(f"{verb}_port:{min(reserved)}")


def _check_security(call: Call, port: Row) -> None:
    for group_id in port["security_groups"]:
        find(call, "security_group", group_id)
    if not port["port_security_enabled"] and port["allowed_address_pairs"]:
        raise Refusal(
            409,
            "Port Security must be enabled in order to have allowed address pairs on a port.",
            "AddressPairAndPortSecurityRequired",
        )
    pairs = [{"mac_address": port["mac_address"], **pair} for pair in port["allowed_address_pairs"]]
    options = [{"ip_version": 4, **option} for option in port["extra_dhcp_opts"]]
    groups = sorted(set(port["security_groups"]))
    call.cloud.ports.update(port, allowed_address_pairs=pairs, extra_dhcp_opts=options, security_groups=groups)


def _created(call: Call, port: Row) -> None:
    cloud = call.cloud
    network = find(call, "network", port["network_id"])
    if not (network["shared"] or call.owns(network) or call.project in network.get("_shared_with", ())):
        raise forbidden("create_port")
    check_binding(call, port)
    stated = {key for key, attribute in PORTS.attributes.items() if port.get(key, UNSTATED) is not attribute.default}
    _check_policy(call, port, stated, "create")
    secured = port.get("port_security_enabled", network["port_security_enabled"])
    if not secured and port.get("security_groups"):
        raise Refusal(
            400,
            "Port security must be enabled and port must have an IP address in order to use security groups.",
            "PortSecurityAndIPRequiredForSecurityGroups",
        )
    usual = (
        [default_group(cloud, port["_project"])["id"]]
        if secured and not port["device_owner"].startswith("network:")
        else []
    )
    cloud.ports.update(port, port_security_enabled=secured, security_groups=port.get("security_groups", usual), tags=[])
    _assign_mac(cloud, port)
    assign_addresses(cloud, port, port.get("fixed_ips"))
    _check_security(call, port)


def _updated(call: Call, port: Row, before: Row) -> None:
    check_binding(call, port, before)
    changed = {key for key in port if port[key] != before.get(key)}
    if "mac_address" in changed and not call.is_operator:
        raise forbidden("update_port:mac_address")
    _check_policy(call, port, changed, "update")
    if not port["port_security_enabled"] and port["security_groups"]:
        raise Refusal(
            409,
            "Port has security group associated. Cannot disable port security or IP address until security "
            "group is removed.",
            "PortSecurityPortHasSecurityGroup",
        )
    if "fixed_ips" in changed:
        named = {address.get("ip_address") for address in port["fixed_ips"]}
        if any(each["fixed_ip_address"] not in named for each in call.cloud.floatingips.where("port_id", port["id"])):
            raise Refusal(400, "The port's fixed IP cannot change while a floating IP is bound to it.", "BadRequest")
        assign_addresses(call.cloud, port, port["fixed_ips"], before["fixed_ips"])
        forwardings = call.cloud.port_forwardings.where("internal_port_id", port["id"])
        remove_forwardings(
            call.cloud, [each for each in forwardings if each["internal_ip_address"] not in port["_ips"]]
        )
        if port["_router"] and any("." in ip for ip in {*port["_ips"]} ^ {*before["_ips"]}):
            raise Refusal(400, f"IP address change is not allowed for port {port['id']}.", "IPAddressChangeNotAllowed")
    if "extra_dhcp_opts" in changed:
        merged = {
            (each["opt_name"], each.get("ip_version", 4)): each
            for each in before["extra_dhcp_opts"] + port["extra_dhcp_opts"]
        }
        call.cloud.ports.update(
            port, extra_dhcp_opts=[each for each in merged.values() if each["opt_value"] is not None]
        )
    call.cloud.ports.update(port, tags=before["tags"])
    _check_security(call, port)


def _deleting(call: Call, port: Row) -> None:
    if port["device_owner"].startswith("compute:") and not call.is_operator:
        raise forbidden("delete_port")
    if port["_router"] or (
        port["device_owner"].startswith("network:") and call.cloud.floatingips.get(port["device_id"])
    ):
        raise Refusal(
            409,
            f"Port {port['id']} cannot be deleted directly via the port API: has device owner {port['device_owner']}.",
            "ServicePortInUse",
        )
    for field, role, type in (("_subports", "a subport", "SubPort"), ("port_id", "a parent port", "TrunkParent")):
        if trunk := call.cloud.trunks.first(field, port["id"]):
            raise Refusal(409, f"Port {port['id']} is currently {role} for trunk {trunk['id']}.", f"PortInUseAs{type}")
    _disassociate(call.cloud, port)


def remove_forwardings(cloud: CloudState, forwardings: list[Row]) -> None:
    """Remove port forwardings. A floating IP leaves its router with the last of its own."""
    for forwarding in forwardings:
        cloud.port_forwardings.remove(forwarding)
        if not cloud.port_forwardings.first("_floating", forwarding["_floating"]):
            cloud.floatingips.update(cloud.floatingips[forwarding["_floating"]], router_id=None)


def _disassociate(cloud: CloudState, port: Row) -> None:
    remove_forwardings(cloud, cloud.port_forwardings.where("internal_port_id", port["id"]))
    for floating in cloud.floatingips.where("port_id", port["id"]):
        revise(cloud, cloud.floatingips, floating, port_id=None, fixed_ip_address=None, router_id=None)


def remove_port(cloud: CloudState, port: Row) -> None:
    _disassociate(cloud, port)
    cloud.ports.remove(port)


def _computed(call: Call, port: Row) -> Row:
    """Return the empty binding that an operator is shown for a port that was given none, and the port's trunk."""
    unbound: Row = {"binding:host_id": "", "binding:profile": {}}
    shown = {key: value for key, value in unbound.items() if call.is_operator and key not in port}
    if trunk := call.cloud.trunks.first("port_id", port["id"]):
        macs = [each | {"mac_address": call.cloud.ports[each["port_id"]]["mac_address"]} for each in trunk["sub_ports"]]
        shown["trunk_details"] = {"trunk_id": trunk["id"], "sub_ports": macs}
    return shown


def _listing(call: Call, selection: Selection) -> None:
    conditions = [each.partition("=") for each in call.query.get("fixed_ips", ())]
    for key, field in (("ip_address", "_ips"), ("subnet_id", "_subnets")):
        if wanted := [value for name, _, value in conditions if name == key]:
            selection.having(field, *wanted)


DHCP_OPTION = {"opt_name": schema.text, "opt_value": schema.nullable(schema.string), "ip_version": schema.integer(4, 6)}
PORTS = Resource(
    "port",
    {
        **NAMED,
        **ADMIN_STATE,
        **BINDING,
        "network_id": fixed(schema.uuid, REQUIRED),
        "mac_address": Attribute(lambda value: _mac(value).lower()),
        "fixed_ips": Attribute(many(schema.record({"subnet_id": schema.uuid, "ip_address": address}))),
        "device_id": Attribute(schema.text, ""),
        "device_owner": Attribute(schema.text, ""),
        "security_groups": Attribute(many(schema.uuid)),
        "port_security_enabled": Attribute(schema.boolean),
        "allowed_address_pairs": Attribute(
            many(schema.record({"ip_address": _address_or_cidr, "mac_address": _mac}, ["ip_address"])), []
        ),
        "extra_dhcp_opts": Attribute(many(schema.record(DHCP_OPTION, ["opt_name", "opt_value"])), []),
        "binding:vnic_type": Attribute(schema.text, "normal"),
        "binding:host_id": Attribute(schema.nullable(schema.text), operator_only=True),
        "binding:profile": Attribute(schema.anything, operator_only=True),
        "tags": fixed(many(schema.text)),
    },
    created=_created,
    updated=_updated,
    deleting=_deleting,
    computed=_computed,
    listing=_listing,
    own_filters=("fixed_ips",),
    initial={"status": "DOWN", "_router": None},
)
serve(PORTS)
