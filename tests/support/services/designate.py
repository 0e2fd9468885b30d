"""Designate."""

from support.conformance import Case
from support.services import Service
from support.stack import listed

ZONE = {"name": "NAME.example.", "email": "a@example.org"}
SHARED = {"description": "said"}
UNTRIED = {"Designate takes no further keys": "extra", "it takes no step": "disable_status_check"}


def zones(api):
    return [each | {"description": each["description"] or ""} for each in listed(api, "dns", "/zones", "zones")]


def recordsets(api):
    """Those that users have made, each with its type in its name."""
    return [
        each
        | {
            "name": f"{each['name']} {each['type']}",
            "records": sorted(each["records"]),
            "description": each["description"] or "",
        }
        for each in listed(api, "dns", "/recordsets", "recordsets")
        if each["type"] not in ("SOA", "NS")
    ]


SERVICE = Service(
    "dns",
    lists={"zones": "/zones"},
    cases={
        "dns_zone": Case(
            ZONE,
            {"email": "b@example.org", "name": "NAME-2.example.", "ttl": 60, "attributes": {"a": "b"}, **SHARED},
            [{"type": "SECONDARY", "email": None, "masters": ["127.0.0.1:53"]}],
            untried=UNTRIED,
        ),
        "dns_recordset": Case(
            {"zone": "@zone", "name": "www.NAME.example.", "type": "A", "records": ["192.0.2.1"]},
            {"records": ["192.0.2.2", "192.0.2.3"], "name": "*.NAME.example.", "type": "TXT", "ttl": 60, **SHARED},
            [{"zone": "@other", "name": "NAME-2.example."}],
            {"zone": ("dns_zone", ZONE), "other": ("dns_zone", ZONE | {"name": "NAME-2.example."})},
            untried=UNTRIED,
        ),
    },
    holdings={
        "dns_zone": (zones, "name type email ttl description masters attributes"),
        "dns_recordset": (recordsets, "name zone_id ttl description records"),
    },
)
