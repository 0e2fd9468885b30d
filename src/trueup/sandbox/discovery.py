"""Each service's version document, and microversion negotiation."""

import re

from .errors import Refusal, no_route
from .routes import PREFIXES, Call, Reply
from .table import Row

LOWEST = {"compute": "2.1", "volume": "3.0", "share": "2.0"}
"""The lowest microversion of each service that has microversions."""
OWN_HEADERS = {"compute": "X-OpenStack-Nova-API-Version", "share": "X-OpenStack-Manila-API-Version"}


def _highest(call: Call) -> str:
    settings = call.cloud.settings
    return {"compute": settings.compute_version, "volume": settings.volume_version, "share": settings.share_version}[
        call.service
    ]


def asked_version(service: str, standard: str | None, legacy: str | None) -> str | None:
    """Return the microversion that the `OpenStack-API-Version` header, or else the service's own, asks for."""
    for entry in (standard or "").split(","):
        name, _, version = entry.strip().partition(" ")
        if name == service != "share":
            return version.strip()
    return legacy


def negotiate(call: Call, asked: str | None) -> dict[str, str]:
    """Set the call's microversion, and return the reply headers that state it."""
    if call.service not in LOWEST:
        return {}
    lowest, highest = LOWEST[call.service], _highest(call)
    version = highest if asked == "latest" else asked or lowest
    if not re.fullmatch(r"[1-9][0-9]*\.(0|[1-9][0-9]*)", version):
        raise Refusal(400, f"API Version String {version} is of invalid format. Must be of format MajorNum.MinorNum.")
    low, wanted, high = ([int(part) for part in each.split(".")] for each in (lowest, version, highest))
    if not low <= wanted <= high:
        raise Refusal(
            406, f"Version {version} is not supported by the API. Minimum is {lowest} and maximum is {highest}."
        )
    call.minor = wanted[1]
    legacy = {OWN_HEADERS[call.service]: version} if call.service in OWN_HEADERS else {}
    return {"OpenStack-API-Version": f"{call.service} {version}", "Vary": "OpenStack-API-Version", **legacy}


def document(call: Call, versioned: bool) -> Reply:
    """Return the version document at a service's root, or at its versioned root, such as `/compute/v2.1`."""
    service = call.service

    def version(name: str, status: str = "CURRENT", prefix: str = PREFIXES[service], **more: str) -> Row:
        links = [{"rel": "self", "href": f"{call.origin}/{service}{prefix}/"}]
        return {"id": name, "status": status, **more, "links": links}

    if service == "identity":
        current = version("v3.14", "stable", updated="2020-04-07T00:00:00Z")
        return Reply(200, {"version": current}) if versioned else Reply(300, {"versions": {"values": [current]}})
    if service == "network":
        return Reply(200, {"resources": []} if versioned else {"versions": [version("v2.0")]})
    if service == "image":
        if versioned:
            raise no_route()
        older = [version(f"v2.{minor}", "SUPPORTED") for minor in (15, 9, 7, 6, 5, 4, 3, 2, 1, 0, 13, 12, 11, 10, 8)]
        return Reply(300, {"versions": [version("v2.17"), *older]})
    if service in ("dns", "load-balancer"):
        return Reply(200, {"versions": [version("v2")]})
    if service == "key-manager":
        current = version("v1", "stable")
        return Reply(200, {"version": current}) if versioned else Reply(300, {"versions": {"values": [current]}})
    lowest = LOWEST[service]
    current = version(f"v{lowest}", version=_highest(call), min_version=lowest, updated="2013-07-23T11:33:21Z")
    if service in ("volume", "share"):
        return Reply(200 if versioned else 300, {"versions": [current]})
    legacy = version("v2.0", "SUPPORTED", "/v2", version="", min_version="", updated="2011-01-21T11:33:21Z")
    return Reply(200, {"version": current} if versioned else {"versions": [legacy, current]})
