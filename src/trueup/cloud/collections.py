"""Functions that read a collection: one item, every page of a list, or many ids in few calls."""

import asyncio
from collections.abc import Awaitable, Iterable
from typing import Any, TypeVar
from urllib.parse import parse_qs, urlsplit

from trueup.cloud.api import Api
from trueup.model.cloud import CloudError, Collection, NotFoundError, Query
from trueup.model.services import SERVICES
from trueup.model.values import Json

T = TypeVar("T")
ReadResults = dict[str, Json | CloudError | None]
"""By id: the item, None if it does not exist, or the error from reading it."""

_IDS_PER_CALL = 100


def item_in(collection: Collection, reply: Json, parents: Query) -> Json:
    """Return the item in the reply to a show or a create. Raise CloudError if the reply has none."""
    item = reply.get(collection.singular) if collection.singular else reply
    if not isinstance(item, dict):
        raise _malformed(collection, collection.singular)
    return _unwrapped(collection, item, parents)


def items_in(collection: Collection, reply: Json, parents: Query) -> list[Json]:
    """Return the items in the reply to a list or a bulk create. Raise CloudError if the reply has no list."""
    items = reply.get(collection.plural)
    if not isinstance(items, list):
        raise _malformed(collection, collection.plural)
    return [_unwrapped(collection, item, parents) for item in items]


def _unwrapped(collection: Collection, item: Json, parents: Query) -> Json:
    item = collection.unwrap(item) if collection.unwrap else item
    parents = parents or {name: item[name] for name in collection.parents}
    return {**item, **parents, "id": "/".join([*parents.values(), item["id"]])} if parents else item


def split_parents(collection: Collection, values: Query) -> tuple[Json, Json]:
    """Return the parents' ids in a query or an item, and the rest of it. Raise CloudError if a parent is missing."""
    if missing := [name for name in collection.parents if not values.get(name)]:
        reason = f"{collection.service} {collection.path} needs the id of its {missing[0]}"
        raise CloudError(reason, status=400, reason=reason)
    rest = dict(values)
    return {name: rest.pop(name) for name in collection.parents}, rest


def _malformed(collection: Collection, key: str) -> CloudError:
    return CloudError(f"the reply of {collection.service} {collection.path} has no {key!r}", status=502)


async def _read_whole(api: Api, collection: Collection, items: list[Json]) -> list[Json]:
    """Return the items as `Collection.read` completes them, without those that are gone."""
    if not (read := collection.read):
        return items

    async def whole(item: Json) -> Json | None:
        try:
            return await read(api, item)
        except NotFoundError:
            return None

    return list(filter(None, await asyncio.gather(*map(whole, items))))


async def get(api: Api, collection: Collection, id: str) -> Json | None:
    """Return the item with this id, or None if the service says that it does not exist."""
    parts = id.split("/", len(collection.parents))
    if not all(parts) or len(parts) <= len(collection.parents):
        return None  # No item has such an id. With an empty one, the URL would list the whole collection.
    if collection.read:
        return next(iter(await _read_whole(api, collection, [{"id": id}])), None)
    try:
        reply = await api.call("GET", collection.item_path(id), version=collection.version)
    except CloudError as error:
        is_hidden = error.is_refusal and any(phrase in error.reason for phrase in collection.absent_reasons)
        if is_hidden or isinstance(error, NotFoundError):
            return None
        raise
    item = item_in(collection, reply, collection.parents_of(id))
    return item | {"id": id} if collection.view_path else item


def _next_link(reply: Json) -> Any:
    """Return what the reply gives as its next page: in `next`, in `links.next`, or in a list of links with a `rel`."""
    for key, value in reply.items():
        if key.endswith("links") and isinstance(value, list):
            value = {link.get("rel"): link.get("href") for link in value}
        if link := value.get("next") if isinstance(value, dict) else "next" in key.lower() and value:
            return link
    return ""


def _next_page(collection: Collection, reply: Json) -> Query:
    """Return the query for the page after this one, which has items, or `{}` if this is the last.

    Only the position is taken from a link: its host may be an internal one, and must not get the token. Raise if the
    link has no position, since part of a list must never pass for the whole.
    """
    if marker_field := SERVICES[collection.service].marker_field:
        return {"marker": reply[collection.plural][-1][marker_field]}
    if not (link := _next_link(reply)):
        return {}
    query = parse_qs(urlsplit(str(link)).query)
    position = "marker" if "marker" in query else "offset"
    if position not in query:
        message = f"the list at {collection.service} {collection.path} goes on, in a form of paging that is not known"
        raise CloudError(message, status=502)
    return {name: query[name] for name in (position, "limit") if name in query}


async def find(api: Api, collection: Collection, query: Query | None, until_ids: Iterable[str] = ()) -> list[Json]:
    """Return the items on every page of a list. With `until_ids`, stop paging once all those ids have been seen."""
    if any(value in ([], ()) for value in (query or {}).values()):
        return []  # An empty list of values matches nothing, but would reach the cloud as no filter at all.
    if collection.within and collection.parents[0] not in (query or {}):
        return await _find_under_each(api, collection, await find(api, collection.within, None), query or {})
    query = {"limit": SERVICES[collection.service].page_size, **(query or {})}
    is_across = bool(collection.all_path) and query.keys().isdisjoint(collection.parents)
    parents, query = ({}, query) if is_across else split_parents(collection, query)
    path = collection.all_path if is_across else collection.path_under(parents, collection.list_path)
    found: list[Json] = []
    position: Query = {}
    earlier: list[tuple[Query, int]] = []  # Each page's position, and how many items came before it.
    refused: list[Query] = []
    awaited = set(until_ids)
    while True:
        try:
            reply = await api.call("GET", path, query={**query, **position})
        except CloudError as error:
            # If the item that the paging marker names has been deleted, the page before now gives another marker.
            if not position or error.status not in (400, 404) or position in refused:
                raise
            refused.append(position)
            position, count = earlier.pop()
            del found[count:]
            awaited = set(until_ids).difference(str(item.get("id")) for item in found)
            continue
        earlier.append((position, len(found)))
        page = items_in(collection, reply, parents)
        found += page
        previous, position = position, _next_page(collection, reply) if page else {}
        unseen = awaited.difference(str(item.get("id")) for item in page)
        if not position or position == previous or (awaited and not unseen):
            return await _read_whole(api, collection, found)
        awaited = unseen


async def _find_under_each(api: Api, collection: Collection, parents: list[Json], query: Query) -> list[Json]:
    async def under(parent: Json) -> list[Json]:
        try:
            return await find(api, collection, {**query, collection.parents[0]: parent["id"]})
        except NotFoundError:
            return []

    return [item for items in await asyncio.gather(*map(under, parents)) for item in items]


async def _or_error(reading: Awaitable[T]) -> T | CloudError:
    try:
        return await reading
    except CloudError as error:
        return error


async def get_each(api: Api, collection: Collection, ids: list[str]) -> ReadResults:
    """Read the ids concurrently, with one GET for each."""
    return dict(zip(ids, await asyncio.gather(*(_or_error(get(api, collection, id)) for id in ids)), strict=True))


async def get_many(
    api: Api, collection: Collection, ids: list[str], stack: str, all_pages: bool = True, *, with_marked: bool = False
) -> ReadResults:
    """Read many ids with list calls where the collection allows it, and with one GET for each id that is not listed.

    A list by the stack's ownership mark also returns the stack's other items. Without `all_pages`, that list stops once
    every id has been seen. With `with_marked`, lists are used even for a single id.
    """
    lists: list[tuple[Query | None, list[str]]] = []
    by_stack = False
    if len(ids) < 2 and not (with_marked and collection.by_stack):
        pass
    elif collection.by_ids:
        chunks = [ids[start : start + _IDS_PER_CALL] for start in range(0, len(ids), _IDS_PER_CALL)]
        lists = [(collection.by_ids(chunk), chunk) for chunk in chunks]
    elif collection.by_stack:
        lists, by_stack = [(collection.by_stack(stack), [] if all_pages else ids)], True
    elif collection.within:
        lists = [({collection.parents[0]: parent}, []) for parent in dict.fromkeys(id.split("/")[0] for id in ids)]
    elif collection.small:
        lists = [(None, ids)]

    listed: ReadResults = {}
    for page in await asyncio.gather(*(_or_error(find(api, collection, *each)) for each in lists)):
        if not isinstance(page, CloudError):
            listed |= {str(item["id"]): item for item in page}
        elif collection.within and isinstance(page, NotFoundError):
            continue
        elif page.status not in (400, 403, 414):  # A cloud may forbid the filter or the list, yet show each item.
            raise page
    if not by_stack:
        listed = {id: listed[id] for id in ids if id in listed}
    return listed | await get_each(api, collection, [id for id in ids if id not in listed])
