"""The port forwardings of Neutron's floating IPs, in the shared tests."""

from support.conformance import Case
from support.conformance_cases import ROUTED, several
from support.services import Service


def forwardings(api):
    """Return each forwarding of the project, with its floating IP and a name."""
    return [
        each | {"floatingip_id": ip["id"], "name": f"{each['protocol']} {each['external_port']}"}
        for ip in api("network", "GET", f"/floatingips?project_id={api.project_id}")["floatingips"]
        for each in api("network", "GET", f"/floatingips/{ip['id']}/port_forwardings")["port_forwardings"]
    ]


def _port(*addresses):
    return "port", {"network": "@net", "fixed_ips": [{"subnet": "@net_subnet", "ip_address": ip} for ip in addresses]}


SERVICE = Service(
    "network",
    extension="floating-ip-port-forwarding",
    cases={
        "port_forwarding": Case(
            {"floating_ip": "@ip", "protocol": "tcp", "external_port": 2222}
            | {"port": "@port", "fixed_ip": "10.1.0.5", "internal_port": 22},
            {"floating_ip": "@second", "protocol": "udp", "external_port": 2223}
            | {"fixed_ip": "10.1.0.6", "internal_port": 23, "description": "said"},
            [{"port": "@spare", "fixed_ip": "10.1.0.7"}],
            ROUTED
            | {"port": _port("10.1.0.5", "10.1.0.6"), "spare": _port("10.1.0.7")}
            | several("floating_ip", {"network": "public"}, "ip", "second"),
        )
    },
    holdings={"port_forwarding": (forwardings, "floatingip_id internal_port_id internal_ip_address internal_port")},
)
