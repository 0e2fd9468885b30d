"""Manila's collections."""

import json
from typing import Any
from urllib.parse import quote

from trueup.model.cloud import CloudError, Collection, ServiceApi
from trueup.model.marks import STACK_PROPERTY
from trueup.model.values import Json

MANILA = "share"


async def _shown(api: ServiceApi, collection: Collection, item: Json) -> Json:
    """Return a listed item as it is, and read one of which only the id is known."""
    return (
        item
        if len(item) > 1
        else (await api.request("GET", collection.item_path(item["id"]))).json[collection.singular]
    )


async def _read_share(api: ServiceApi, item: Json) -> Json:
    """Read a share with its access rules. Those of another project's public share are hidden."""
    share = await _shown(api, SHARES, item)
    try:
        reply = await api.request("GET", f"/share-access-rules?share_id={quote(share['id'], safe='')}")
    except CloudError as error:
        if error.status == 400:  # The share has just gone, which a show then says.
            await _shown(api, SHARES, {"id": share["id"]})
        if not (error.is_refusal and share["is_public"]):
            raise
        return share
    return share | {"access_list": reply.json["access_list"]}


async def _read_network(api: ServiceApi, item: Json) -> Json:
    network = await _shown(api, SHARE_NETWORKS, item)
    reply = await api.request("GET", f"/security-services?share_network_id={quote(network['id'], safe='')}")
    return network | {"security_service_ids": [each["id"] for each in reply.json["security_services"]]}


def _manila(name: str, path: str, singular: str = "", **more: Any) -> Collection:
    singular = singular or name
    return Collection(name=name, service=MANILA, path=path, singular=singular, plural=f"{singular}s", **more)


def _detailed(name: str, path: str, singular: str = "", **more: Any) -> Collection:
    return _manila(name, path, singular, list_path=f"{path}/detail", name_filter=lambda text: {"name": text}, **more)


SHARES = _detailed(
    "share", "/shares", by_stack=lambda stack: {"metadata": json.dumps({STACK_PROPERTY: stack})}, read=_read_share
)
SHARE_NETWORKS = _detailed("share_network", "/share-networks", read=_read_network)
SHARE_SNAPSHOTS = _detailed("share_snapshot", "/snapshots", "snapshot", pinned=True)
SHARE_TYPES = _manila("share_type", "/types", small=True, pinned=True)
SHARE_ZONES = _manila("share_zone", "/availability-zones", "availability_zone", small=True)
SECURITY_SERVICES = _manila("security_service", "/security-services", small=True)
EXPORT_LOCATIONS = _manila("export_location", "/shares/{share_id}/export_locations")
