"""The resource types and data sources for Barbican's secrets, containers and orders."""

import re

from trueup.kinds.key_manager.barbican import ACL_FIELDS, KEY_FIELDS
from trueup.kinds.key_manager.collections import by_name
from trueup.kinds.key_manager.container import CONTAINER
from trueup.kinds.key_manager.order import ORDER
from trueup.kinds.key_manager.secret import SECRET
from trueup.languages.key_manager import payload_of, url_of
from trueup.languages.terraform.resource_type import Getter, ResourceContext, if_known, live, live_keys
from trueup.languages.terraform.schema import blocks, boolean, positive_integer, string, string_set
from trueup.languages.terraform.types.common import in_seconds, live_list, live_time, openstack
from trueup.languages.terraform.types.overlay import argument_of, overlay
from trueup.languages.terraform.types.search import lookup
from trueup.model.objects import Object
from trueup.model.values import Json, Secret, Unknown, Value

_READ = {"project_access": boolean(default=True), "users": string_set()}
_ACL = blocks(
    {"read": blocks(_READ, single=True)},
    single=True,
    affects=tuple(f"{kind.name}.{name}" for kind in (SECRET, CONTAINER) for name in ACL_FIELDS),
)
_SECRET_REFS = blocks(
    {"name": string("name"), "secret_ref": string("secret", required=True)},
    "secrets",
)
_META = blocks(
    {name: argument_of(ORDER.fields[name].type, name, required=ORDER.fields[name].required) for name in KEY_FIELDS},
    "meta",
    single=True,
    affects=tuple(f"{ORDER.name}.{name}" for name in KEY_FIELDS),
)
_FILTERS = {"algorithm": "alg", "bit_length": "bits", "mode": "mode", "secret_type": "secret_type"}
_TIME_FILTERS = {"created_at_filter": "created", "updated_at_filter": "updated", "expiration_filter": "expiration"}


def _fields(context: ResourceContext) -> Json:
    """Return the fields, with the whole ACL if there is such a block."""
    fields = context.fields()
    for acl in context.values.get("acl", []):
        read: Json = next(iter(acl.get("read", [])), {})
        fields |= {"readers": read.get("users", []), "project_access": read.get("project_access", True)}
    return fields


def _secret(context: ResourceContext) -> list[Object]:
    fields = _fields(context)
    if isinstance(metadata := fields.get("user_metadata"), dict):  # Barbican keeps the keys in lower case.
        fields["user_metadata"] = {key.lower(): value for key, value in metadata.items()}
    return [context.main(fields)]


def _order(context: ResourceContext) -> list[Object]:
    fields = context.fields()
    if not (meta := fields.pop("meta", None)):
        context.fail("an order needs a meta block")
    return [context.main(fields | meta[0])]


def _acl(context: ResourceContext) -> Value:
    read = {"project_access": context.live("project_access"), "users": if_known(context.live("readers"), set)}
    acl = context.live("acl", {})
    times = {
        f"{key}_at": acl if isinstance(acl, Unknown) else in_seconds(acl.get(key)) for key in ("created", "updated")
    }
    return [{"read": [read | times]}]


def _url(key: str) -> dict[str, Getter]:
    return {key: lambda context: url_of(context.id, context.live(key))}


def _payload(context: ResourceContext) -> Value:
    return payload_of(context.eval_context, context.live("id"), encodes_binary=True) or Secret("")


def _secrets(context: ResourceContext, values: Json) -> list[Json] | Unknown:
    for name in _TIME_FILTERS.keys() & values.keys():
        if not re.fullmatch(r"((gt|lt)e?:)?\d{4}-\d\d-\d\dT.+", values[name]):
            context.fail(f"{name} is not like gt:2030-12-31T23:59:00Z", name)
    query = {key: values[name] for name, key in (_FILTERS | _TIME_FILTERS).items() if name in values}
    query |= {"acl_only": True} if values.get("acl_only") else {}
    return context.eval_context.find(SECRET.name, **by_name(values.get("name")), **query)


def _is_named(body: Json, name: str) -> bool:
    """Compare as Barbican does: in any case, and with `%` for any text."""
    return bool(re.fullmatch(".*".join(map(re.escape, name.split("%"))), body["name"] or "", re.IGNORECASE))


_ATTRIBUTES = live_keys("creator_id", "status") | {f"{key}_at": live_time(key) for key in ("created", "updated")}
_ATTRIBUTES |= {"acl": _acl}
_SECRET_ATTRIBUTES = _ATTRIBUTES | _url("secret_ref") | {"content_types": live("content_types", {})}
_CONTAINER_ATTRIBUTES = _ATTRIBUTES | _url("container_ref")
_CONTAINER_ATTRIBUTES |= {
    "consumers": live_list("consumers", name="name", url="URL"),
    "secret_refs": live_list("secret_refs", name="name", secret_ref="secret_ref"),
}

TYPES = {
    "openstack_keymanager_secret_v1": overlay(
        SECRET,
        {"payload": string("payload", sensitive=True), "acl": _ACL},
        _SECRET_ATTRIBUTES | {"all_metadata": live("metadata", {})},
        names={"user_metadata": "metadata"},
        without=ACL_FIELDS,
        computed=("algorithm", "bit_length", "mode", "secret_type", "acl"),
        lower=_secret,
    ),
    "openstack_keymanager_container_v1": overlay(
        CONTAINER,
        {"secret_refs": _SECRET_REFS, "acl": _ACL},
        _CONTAINER_ATTRIBUTES,
        without=ACL_FIELDS,
        computed=["acl"],
        lower=lambda context: [context.main(_fields(context))],
    ),
    "openstack_keymanager_order_v1": openstack(
        {"type": argument_of(ORDER.fields["type"].type, "type", required=True), "meta": _META},
        live_keys("container_ref", "secret_ref", "creator_id", "status", "sub_status", "sub_status_message")
        | {key: live_time(key) for key in ("created", "updated")}
        | _url("order_ref"),
        kind=ORDER.name,
        lower=_order,
    ),
    "data.openstack_keymanager_secret_v1": lookup(
        SECRET.name,
        {name: string() for name in ("name", "algorithm", "mode", "secret_type", *_TIME_FILTERS)}
        | {"bit_length": positive_integer(), "acl_only": boolean()},
        _SECRET_ATTRIBUTES
        | live_keys("name", "algorithm", "mode", "secret_type", "payload_content_encoding")
        | {
            "bit_length": live("bit_length", 0),
            "expiration": lambda context: if_known(context.live("expiration"), lambda text: text and in_seconds(text)),
            "metadata": live("metadata", {}),
            "payload": _payload,
            "payload_content_type": lambda context: if_known(
                context.live("content_types", {}), lambda types: types.get("default", "")
            ),
        },
        _secrets,
        name=_is_named,
    ),
    "data.openstack_keymanager_container_v1": lookup(
        CONTAINER.name,
        {"name": string()},
        _CONTAINER_ATTRIBUTES | live_keys("name", "type"),
        lambda context, values: context.eval_context.find(CONTAINER.name, **by_name(values.get("name"))),
        name=_is_named,
    ),
}
