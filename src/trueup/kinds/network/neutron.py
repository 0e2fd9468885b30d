"""The fields that several of Neutron's kinds have."""

from collections.abc import Iterator

from trueup.kinds.collections import NETWORKS, ROUTERS
from trueup.kinds.common import EXTRA, TAGS, TEXT, same_members, same_text
from trueup.model.field_types import STRING, choice, list_of
from trueup.model.fields import Field
from trueup.model.kind import Draft, Finding
from trueup.model.objects import Change

STANDARD_FIELDS = {
    "description": Field(default="", type=TEXT, same=same_text),
    "tags": TAGS,
    "extra": EXTRA,
}
"""Neutron takes no tags in a create call, so its objects are marked in their description."""
IP_VERSION = choice(4, 6)
DNS_NAME = Field(
    default="",
    type=STRING,
    readable=False,
    extension="dns-integration",
    echoes=lambda wanted, shown: shown == wanted.lower(),
)
"""Neutron shows a DNS name or domain in lower case. Nova changes a port's name later."""
ZONE_HINTS = Field(
    Change.REPLACE,
    type=list_of(),
    readable=False,
    is_met=lambda wanted, live, cloud_view: same_members(wanted, live.get("availability_zone_hints")),
)


def _has_hidden_zones(draft: Draft) -> bool:
    """Return whether any network or router is in a zone. Neutron lists no zones to a user whom its policy excludes."""
    listed = (draft.cloud_view.list(each) or [] for each in (NETWORKS, ROUTERS))
    return any(body.get("availability_zones") for bodies in listed for body in bodies)


def check_zone_hints(draft: Draft) -> Iterator[Finding]:
    """Report the hints of a new network or router that name none of Neutron's availability zones."""
    hints = draft.fields.get("availability_zone_hints") if draft.action == "create" else None
    if hints and isinstance(hints, list) and (reply := draft.cloud_view.read("network", "/availability_zones")):
        zones = sorted({each["name"] for each in reply["availability_zones"]})
        if not zones and _has_hidden_zones(draft):
            message = "the cloud's policy hides its network zones, so these hints are not checked"
            yield Finding(message, "availability_zone_hints", severity="warning")
            return
        hint = f"There is: {', '.join(zones)}." if zones else "This cloud has none, so leave the hints out."
        for name in (each for each in hints if isinstance(each, str) and each not in zones):
            yield Finding(f"there is no network zone named {name!r}", "availability_zone_hints", hint)
