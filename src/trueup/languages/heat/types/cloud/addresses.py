"""A server's address attributes. They come from its ports, which outlive it, so a replacement leaves them known."""

from msgspec import Struct

from trueup.kinds.compute.nova import plug_order
from trueup.languages.heat.types.cloud.common import body_of, item
from trueup.languages.heat.types.cloud.ports import subnets_of
from trueup.languages.heat.types.resource_type import Context
from trueup.languages.servers import nic_key, ports_of
from trueup.model.marks import unmarked_text
from trueup.model.values import Json, Unknown, Value, is_known, reveal, unknown_from

_MAC, _TYPE = "OS-EXT-IPS-MAC:mac_addr", "OS-EXT-IPS:type"


class _Port(Struct):
    """One of the server's ports. Any member may be Unknown."""

    id: Value
    network: Value
    mac: Value
    fixed_ips: Value

    def addresses(self) -> Value:
        """Return the fixed addresses with IPv4 first, since Nova's own order is arbitrary."""
        if not is_known(self.fixed_ips):
            return unknown_from(self.fixed_ips)
        return sorted((each["ip_address"] for each in self.fixed_ips), key=lambda address: ":" in address)


def _ports(context: Context) -> list[_Port] | Unknown:
    engine = context.engine
    bodies = ports_of(context.address, engine)
    if not bodies:
        return _ports_that_nova_made(context)
    ports = []
    for index, body in enumerate(bodies):
        port = _Port(*(item(body, name) for name in ("id", "network_id", "mac_address", "fixed_ips")))
        if (nic := engine.view(nic_key(context.address, index))) and (view := engine.owner(nic.fields["port"])):
            port.network = reveal(view.fields.get("network", port.network))
        ports.append(port)
    return _in_plug_order(context, ports)


def _in_plug_order(context: Context, ports: list[_Port]) -> list[_Port]:
    """Sort the ports as the guest has them, if two share a network. Reordering `networks` does not change that."""
    if len({port.network for port in ports}) == len(ports) or not isinstance(listed := context.live("addresses"), dict):
        return ports
    return sorted(ports, key=lambda port: plug_order(listed, port.mac))


def _port_that_nova_will_make(context: Context, unknown: Unknown) -> list[_Port] | Unknown:
    """Return the port of a new server that names no network, if Nova has just one to choose and no plan changes it."""
    engine, project, view = context.engine, context.engine.stack.project_id, context.view()
    if not view or view.fields.get("auto_network") is not True or isinstance(project, Unknown):
        return unknown
    own, shared = engine.find("network", project_id=project), engine.find("network", shared="true")
    if isinstance(own, Unknown) or isinstance(shared, Unknown):
        return unknown
    texts = {each["id"]: each.get("description") or "" for each in (*own, *shared)}
    is_settled = len(texts) == 1 and all(text == unmarked_text(text) for text in texts.values())
    return [_Port(unknown, id, unknown, unknown) for id in texts] if is_settled else unknown


def _ports_that_nova_made(context: Context) -> list[_Port] | Unknown:
    addresses = context.live("addresses")
    if isinstance(addresses, Unknown):
        return _port_that_nova_will_make(context, addresses)
    if not addresses:
        return []
    found = context.engine.find("port", device_id=context.id())
    if isinstance(found, Unknown):
        return found
    return [_Port(each["id"], each["network_id"], each["mac_address"], each["fixed_ips"]) for each in found]


def _network_name(context: Context, port: _Port) -> Value:
    if view := context.engine.owner(port.network):
        return reveal(view.fields.get("name", item(view.live, "name")))
    listed = context.live("addresses")
    for name, entries in listed.items() if isinstance(listed, dict) else ():
        if any(entry.get(_MAC) == port.mac for entry in entries):
            return name
    return item(body_of(context, "network", port.network), "name") or port.network


def first_address(context: Context) -> Value:
    """Return the first address on the network whose name sorts last."""
    ports = _ports(context)
    if isinstance(ports, Unknown):
        return ports
    if len({port.network for port in ports}) > 1:
        names = [_network_name(context, port) for port in ports]
        if not is_known(names):
            return unknown_from(names)
        ports = [port for _, port in sorted(zip(names, ports, strict=True), key=lambda pair: pair[0], reverse=True)]
    addresses = next(filter(None, (port.addresses() for port in ports)), [""])
    return addresses if isinstance(addresses, Unknown) else addresses[0]


def _floating_ips(context: Context) -> Value:
    """Return the project's floating IPs. One list call serves every server of the stack."""
    engine, project = context.engine, context.engine.stack.project_id
    listed = project if isinstance(project, Unknown) else engine.find("floating_ip", project_id=project)
    if isinstance(listed, Unknown):
        return listed
    # The list may be older than this run's steps, so the stack's own view of an address wins.
    views = ((each, engine.owner(each["id"])) for each in listed)
    return [view.live if view and isinstance(view.live, dict) else each for each, view in views]


def _entries(context: Context, port: _Port, *, detailed: bool) -> list[Json] | Unknown:
    fixed = port.addresses()
    floating = fixed if isinstance(fixed, Unknown) else _floating_ips(context)
    if isinstance(floating, Unknown):
        return floating
    details = {"port": port.id}
    if detailed:
        details |= {
            "subnets": subnets_of(context, port.fixed_ips),
            "network": body_of(context, "network", port.network),
        }
    entries = []
    for address in fixed:
        common = {"version": 6 if ":" in address else 4, _MAC: port.mac}
        entries.append({"addr": address, _TYPE: "fixed", **common, **details})
        entries += [
            {"addr": each["floating_ip_address"], _TYPE: "floating", **common, "port": None}
            for each in floating
            if (each["port_id"], each["fixed_ip_address"]) == (port.id, address)
        ]
    return entries


def _by_network(context: Context, *, detailed: bool) -> Value:
    """Return each network's address entries, under both its name and its id."""
    ports = _ports(context)
    if isinstance(ports, Unknown):
        return ports
    names = [_network_name(context, port) for port in ports]
    if not is_known(names):
        return unknown_from(names)
    networks: Json = {}
    for port, name in zip(ports, names, strict=True):
        entries = _entries(context, port, detailed=detailed)
        # An unknown id is left out: a template can look it up only with an Unknown key, which gives Unknown anyway.
        for label in dict.fromkeys(filter(is_known, (name, port.network))):
            before = networks.get(label, [])
            is_whole = isinstance(before, list) and isinstance(entries, list)
            networks[label] = before + entries if is_whole else unknown_from(before, entries)
    return networks


def addresses(context: Context) -> Value:
    """Return the attribute `addresses`: by network, each address with its port, subnets and network."""
    return _by_network(context, detailed=True)


def networks(context: Context) -> Value:
    """Return the attribute `networks`: by network, a list of addresses."""
    found = _by_network(context, detailed=False)
    if isinstance(found, Unknown):
        return found
    return {
        label: entries if isinstance(entries, Unknown) else [entry["addr"] for entry in entries]
        for label, entries in found.items()
    }
