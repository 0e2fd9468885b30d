"""Barbican's collections. It names each object by a URL, whose last part serves as the id."""

import asyncio
import re
from collections.abc import Awaitable, Callable
from contextlib import suppress
from typing import Any

from trueup.model.cloud import CloudError, Collection, NotFoundError, Query, ServiceApi
from trueup.model.values import Json, is_uuid

SERVICE = "key-manager"


def id_in(ref: str) -> str:
    """Return the id at the end of an object's URL. Any other text is returned as it is."""
    last = ref.rstrip("/").rpartition("/")[2]
    return last if is_uuid(last) else ref


def by_name(name: str | None) -> Query:
    """Return a name filter. Barbican reads it as a pattern of SQL's LIKE, and decodes a secret's twice."""
    return {"name": re.sub(r"(?<=%)\w\w|[+\\]", lambda found: "_" * len(found[0]), name.strip()) if name else None}


async def _part(api: ServiceApi, path: str) -> Json:
    """Return the JSON at a path, or {} if the object is gone or an ACL keeps this user out."""
    try:
        found: Json = (await api.request("GET", path)).json
    except CloudError as error:
        if not isinstance(error, NotFoundError) and not (error.is_refusal and error.status == 403):
            raise
        return {}
    return found


async def _acl(api: ServiceApi, path: str, body: Json) -> Json:
    acl = (await _part(api, f"{path}/acl")).get("read", {})
    return {"acl": acl, "readers": acl.get("users", []), "project_access": acl.get("project-access", True)}


async def _metadata_and_acl(api: ServiceApi, path: str, secret: Json) -> Json:
    metadata, acl = await asyncio.gather(_part(api, f"{path}/metadata"), _acl(api, path, secret))
    return {"metadata": {}} | metadata | acl


async def _payload(api: ServiceApi, path: str, secret: Json) -> Json:
    with suppress(NotFoundError):
        reply = await api.request("GET", f"{path}/payload", headers={"Accept": "application/octet-stream"})
        return {"payload": reply.content}
    return {}


async def _generated(api: ServiceApi, path: str, order: Json) -> Json:
    """Return the secrets that an order has generated and that still exist, by role, and the metadata of each by id."""
    entries = [{"name": "key", "secret_ref": order["secret_ref"]}] if "secret_ref" in order else []
    if "container_ref" in order:
        entries = (await _part(api, CONTAINERS.item_path(id_in(order["container_ref"])))).get("secret_refs", [])
    ids = {entry["name"]: id_in(entry["secret_ref"]) for entry in entries}
    replies = await asyncio.gather(*(_part(api, f"{SECRETS.item_path(id)}/metadata") for id in ids.values()))
    metadata = {id: reply["metadata"] for id, reply in zip(ids.values(), replies, strict=True) if reply}
    return {"generated": {role: id for role, id in ids.items() if id in metadata}, "generated_metadata": metadata}


def _collection(
    name: str, noun: str, details: Callable[[ServiceApi, str, Json], Awaitable[Json]], **more: Any
) -> Collection:
    """Return a collection. `details(api, path, body)` returns what Barbican shows of an item only in further calls."""

    def unwrap(body: Json) -> Json:
        if "meta" in body:  # Barbican shows an order's pass phrase.
            body = body | {"meta": {key: value for key, value in body["meta"].items() if not key.endswith("phrase")}}
        return body | {"id": id_in(body[f"{noun}_ref"])}

    async def read(api: ServiceApi, item: Json) -> Json:
        path = collection.item_path(item["id"])
        body = item if f"{noun}_ref" in item else unwrap((await api.request("GET", path)).json)
        return body | await details(api, path, body)

    collection = Collection(
        name=name, service=SERVICE, path=f"/{noun}s", plural=f"{noun}s", unwrap=unwrap, read=read, as_id=id_in, **more
    )
    return collection


SECRETS = _collection("secret", "secret", _metadata_and_acl, name_filter=by_name)
PAYLOADS = _collection("secret_payload", "secret", _payload, view_path="/secrets/{}")
"""A secret with its `payload`, as bytes. It is read only for a template that asks for that."""
CONTAINERS = _collection("secret_container", "container", _acl, name_filter=by_name)
ORDERS = _collection("key_order", "order", _generated)
