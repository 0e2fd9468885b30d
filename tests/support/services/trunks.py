"""Neutron's trunks, in the shared tests."""

from support.conformance import Case
from support.conformance_cases import NO_EXTRA, STANDARD, net, port
from support.services import Service

_PORTS = net() | port("parent") | port("port") | port("spare")

SERVICE = Service(
    "network",
    extension="trunk",
    lists={"trunks": "/trunks?project_id={project}"},
    cases={
        "trunk": Case(
            {"port": "@parent"},
            {"port": "@spare", "name": "NAME", "admin_state_up": False, **STANDARD},
            needs=_PORTS,
            untried=NO_EXTRA,
        ),
        "subport": Case(
            {"trunk": "@trunk", "port": "@port", "segmentation_type": "vlan", "segmentation_id": 7},
            {"trunk": "@locked", "port": "@spare", "segmentation_id": 8},
            needs=_PORTS
            | port("other")
            | {
                "trunk": ("trunk", {"port": "@parent"}),
                "locked": ("trunk", {"port": "@other", "admin_state_up": False}),
            },
            untried={"`inherit` needs a VLAN network": "segmentation_type"},
        ),
    },
    holdings={
        "trunk": (
            lambda api: api("network", "GET", "/trunks")["trunks"],
            "description admin_state_up port_id sub_ports",
        )
    },
)
