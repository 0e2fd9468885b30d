"""Swift's accounts, containers and objects as collections. Swift shows each in headers, which become a body here."""

import hashlib
from urllib.parse import quote

from trueup.model.cloud import BARE_LIST, Collection, NotFoundError, Response, ServiceApi
from trueup.model.values import Json

SWIFT = "object-store"
NEWEST = {"X-Newest": "true"}
"""Asks every replica. Otherwise one answers, which may not have the latest write."""
OWN_ACCOUNT = "own"
"""The id of the login's account."""
OURS = "trueup-"
"""How the metadata keys begin that trueup writes for itself."""
MARK, SEAL = f"{OURS}mark", f"{OURS}seal"
URL_KEYS = {"temp_url_key": "temp-url-key", "temp_url_key_2": "temp-url-key-2"}
"""By field, the metadata keys whose values sign temporary URLs."""
CONTAINER_HEADERS = {
    "read_acl": "x-container-read",
    "write_acl": "x-container-write",
    "sync_to": "x-container-sync-to",
    "sync_key": "x-container-sync-key",
    "versions_location": "x-versions-location",
    "history_location": "x-history-location",
    **{field: f"x-container-meta-{key}" for field, key in URL_KEYS.items()},
}
"""By field, the headers that hold a text. An empty one clears it."""
OBJECT_HEADERS = {
    "content_type": "content-type",
    "content_disposition": "content-disposition",
    "content_encoding": "content-encoding",
    "manifest": "x-object-manifest",
}
_OF_THE_REPLY = ("date", "connection", "keep-alive", "x-trans-id", "x-openstack-request-id", "vary", "server")


def object_path(id: str) -> str:
    """Return the path for `CONTAINER/NAME`. A name's slashes are escaped if a proxy might tidy them away."""
    container, _, name = id.partition("/")
    is_tidy = all(segment.strip(".") for segment in name.split("/"))
    return f"{CONTAINERS.item_path(container)}/{quote(name, safe='/' * is_tidy)}"


def seal(id: str, etag: str = "") -> str:
    """Return what ties an object's mark to its name and its content, since a copy takes the metadata along."""
    return hashlib.sha256(f"{id}\n{etag}".encode()).hexdigest()[:16]


def metadata_in(headers: Json, level: str) -> Json:
    prefix = f"x-{level}-meta-"
    return {name.removeprefix(prefix): value for name, value in headers.items() if name.startswith(prefix)}


def _body(api: ServiceApi, path: str, reply: Response, level: str, *without: str) -> Json:
    """Return what all three levels have. Swift also stores bytes that are not UTF-8, which become U+FFFD here."""
    pairs = (
        [text.encode(errors="surrogateescape").decode(errors="replace") for text in each]
        for each in reply.headers.items()
    )
    headers = {name.lower(): value for name, value in pairs if name.lower() not in (*_OF_THE_REPLY, *without)}
    metadata = {key: value for key, value in metadata_in(headers, level).items() if not key.startswith(OURS)}
    counts = {
        name: int(headers.get(f"x-{level}-{name.replace('_', '-')}", 0)) for name in ("object_count", "bytes_used")
    }
    return {"url": api.url + path, "headers": headers, "metadata": metadata, **counts}


async def _read_account(api: ServiceApi, item: Json) -> Json:
    return item | _body(api, "", await api.request("HEAD", "", headers=NEWEST), "account")


async def _read_container(api: ServiceApi, item: Json) -> Json:
    """Read a container with the start of its list of versions, since its headers count only current objects."""
    path = CONTAINERS.item_path(id := item["id"])
    if "/" in id:  # Swift would read an object.
        raise NotFoundError("no container's name has a slash", status=404)
    reply = await api.request("GET", f"{path}?versions&limit=1", headers=NEWEST)
    body = _body(api, path, reply, "container", "content-length", "content-type", "transfer-encoding")
    headers = body["headers"]
    return body | {
        **{field: headers.get(name, "") for field, name in CONTAINER_HEADERS.items()},
        "id": id,
        "name": id,
        "metadata": {key: value for key, value in body["metadata"].items() if key not in URL_KEYS.values()},
        "marks": [value for key, value in metadata_in(headers, "container").items() if key.startswith(MARK)],
        "versioning": headers.get("x-versions-enabled", "").lower() == "true",
        "storage_policy": headers.get("x-storage-policy"),
        "storage_class": headers.get("x-storage-class"),
        "is_empty": not (reply.json or body["object_count"]),
    }


async def _read_object(api: ServiceApi, item: Json) -> Json:
    path = object_path(id := item["id"])
    body = _body(api, path, await api.request("HEAD", path, headers=NEWEST), "object")
    headers, (container, _, name) = body["headers"], id.partition("/")
    etag, own = headers.get("etag", "").strip('"'), metadata_in(headers, "object")
    return body | {
        **{field: headers.get(header, "") for field, header in OBJECT_HEADERS.items()},
        "id": id,
        "container": container,
        "name": name,
        "etag": etag,
        "marks": [own.get(MARK)] if own.get(SEAL) in (seal(id), seal(id, etag)) else [],
    }


ACCOUNTS = Collection(
    name="storage_account", service=SWIFT, path="", view_path="/", plural="accounts", is_id=bool, read=_read_account
)
CONTAINERS = Collection(
    name="storage_container",
    service=SWIFT,
    path="",
    plural=BARE_LIST,
    unwrap=lambda item: item | {"id": item["name"]},
    is_id=lambda text: "/" not in text,
    name_filter=lambda name: {"prefix": name},
    read=_read_container,
)
OBJECTS = Collection(
    name="storage_object", service=SWIFT, path="", view_path="/{}", plural="objects", read=_read_object
)
"""A container may hold millions of objects, so they are never listed."""
