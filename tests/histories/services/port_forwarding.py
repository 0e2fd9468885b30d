"""Port forwardings, to ports whose subnets and routers change under them."""

from support.services.port_forwarding import forwardings

from histories.blocks import Ref, block, number_of
from histories.sort import Sort


def _numbers(it):
    return {"protocol": it["protocol"], "external_port": 2000 + number_of(it)}


def _heat(it):
    address = Ref(it["port"], "", "fixed_ips.0.ip_address")
    target = {"internal_port": Ref(it["port"]), "internal_ip_address": address, "internal_port_number": it["number"]}
    return block("OS::Neutron::FloatingIPPortForward", floating_ip=Ref(it["ip"]), **target, **_numbers(it))


def _terraform(it):
    address = Ref(it["port"], "", "all_fixed_ips.0")
    target = {"internal_port_id": Ref(it["port"]), "internal_ip_address": address, "internal_port": it["number"]}
    return block("openstack_networking_portforwarding_v2", floatingip_id=Ref(it["ip"]), **target, **_numbers(it))


def _router_of(it, design):
    return design.things[design.things[it["port"]]["net"]]["router"]


def _is_valid(it, design):
    """Return whether neither end has a binding, and all of the floating IP's forwardings go through one router."""
    is_bound = any(ip["port"] == it["port"] or (ip["port"] and ip.uid == it["ip"]) for ip in design.of("ip"))
    routers = {_router_of(each, design) for each in design.of("forwarding") if each["ip"] == it["ip"]}
    return not is_bound and routers != {None} and len(routers) == 1


def _free_ip(e):
    ip = e.design.things[e.one("ip")]
    ip["port"] = None
    return ip.uid


SORTS = {
    "forwarding": Sort(
        heat=_heat,
        terraform=_terraform,
        parents={"ip": "ip", "port": "port"},
        values={"ip": _free_ip, "protocol": ["tcp", "udp"], "number": [22, 23]},
        unique=("port", "protocol", "number"),
        is_valid=_is_valid,
        read=lambda api: [each | {"id": f"{each['floatingip_id']}/{each['id']}"} for each in forwardings(api)],
        facts=lambda it: (
            _numbers(it) | {"floatingip_id": it["ip"], "internal_port_id": it["port"], "internal_port": it["number"]}
        ),
        known_by=("external_port",),
        may_be_remade=True,
        is_marked=False,
        create="POST /floatingips/[^/]+/port_forwardings",
    )
}
