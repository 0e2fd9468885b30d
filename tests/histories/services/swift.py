"""Swift's containers, objects with their temporary URLs, and the account's metadata."""

from support.services.swift import Swift, containers, object_ids

from histories.blocks import Ref, block, plain_name
from histories.sort import Sort


def _colour(it):
    return {"colour": it["colour"]} if it["colour"] else {}


def _with_suffix(body):
    """A name that is an id too would be taken for a reference, so only its end is compared."""
    return body | {"suffix": body["name"].partition("-")[2]}


def _objects(api):
    replies = {id: Swift(api)("GET", *id.split("/")) for id in object_ids(api)}
    return [
        {
            "id": id,
            "name": id.partition("/")[2],
            "content": reply.body.decode(),
            "metadata": Swift(api).metadata(*id.split("/")),
        }
        | {"mark": reply.headers["X-Object-Meta-Trueup-Mark"]}
        for id, reply in replies.items()
    ]


def _object(it):
    box = Ref(it["bucket"])
    stored = {"container_name": box, "name": plain_name(it), "content": it["content"], "metadata": _colour(it) or None}
    signed = {"container": box, "object": plain_name(it), "ttl": 60, "key": "a key for the histories"}
    return [
        block("openstack_objectstorage_object_v1", **stored),
        block("openstack_objectstorage_tempurl_v1", "_url", **signed),
    ]


def _entries(api):
    return [_with_suffix({"id": key, "name": key, "value": value}) for key, value in Swift(api).metadata().items()]


def _recolour(api, body):
    if "colour" in body["metadata"]:
        Swift(api)("POST", body["id"], X_Container_Meta_Colour="grey")


SORTS = {
    "bucket": Sort(
        heat=lambda it: block(
            "OS::Swift::Container",
            name=plain_name(it),
            **{"X-Container-Read": it["read"], "X-Container-Meta": _colour(it)},
        ),
        terraform=lambda it: block(
            "openstack_objectstorage_container_v1",
            name=plain_name(it),
            container_read=it["read"],
            metadata=_colour(it) or None,
        ),
        values={"read": [None, ".r:*"], "colour": [None, "red", "blue"]},
        replacing=("name",),
        read=lambda api: list(map(_with_suffix, containers(api))),
        facts=lambda it: {"suffix": it.suffix, "x-container-read": it["read"], "metadata": _colour(it)},
        holds_data=lambda body: body["x-container-object-count"] != "0",
        create="PUT /AUTH_[^/]+/[^/]+$",
        by_hand=(_recolour,),
    ),
    "blob": Sort(
        terraform=_object,
        parents={"bucket": "bucket"},
        values={"content": ["one", "two"], "colour": [None, "red"]},
        replacing=("name",),
        read=_objects,
        facts=lambda it: {"name": plain_name(it), "content": it["content"], "metadata": _colour(it)},
        create="PUT /AUTH_[^/]+/[^/]+/.",
    ),
    "entry": Sort(
        terraform=lambda it: block("openstack_objectstorage_account_v1", metadata={plain_name(it): it["value"]}),
        values={"value": ["one", "two"]},
        replacing=("name",),
        read=_entries,
        facts=lambda it: {"suffix": it.suffix, "value": it["value"]},
        is_marked=False,
        is_importable=False,
        create="POST /AUTH_[^/]+$",
    ),
}
