"""Barbican's secrets, containers and orders. A reference to one gives its URL."""

from collections.abc import Callable

from trueup.kinds.key_manager.barbican import ACL_FIELDS, TEXT_TYPE
from trueup.kinds.key_manager.container import CONTAINER
from trueup.kinds.key_manager.order import ORDER
from trueup.kinds.key_manager.secret import SECRET
from trueup.languages.heat.operands import on_plain_values
from trueup.languages.heat.types.cloud.common import converted, filled, from_properties, has_shape, present
from trueup.languages.heat.types.cloud.overlay import overlay
from trueup.languages.heat.types.resource_type import Attribute, Context, ResourceType, live
from trueup.languages.heat.types.schema import Property, list_of, map_of, string
from trueup.languages.key_manager import payload_of, url_of
from trueup.model.objects import Object
from trueup.model.values import Json, reveal

_NO_CERTIFICATES = "Barbican no longer issues certificates. Store one in an OS::Barbican::Secret."
_OF_CERTIFICATES = ("request_type", "subject_dn", "source_container_ref", "ca_id", "profile", "request_data")


def _url(key: str) -> Attribute:
    return lambda context: url_of(context.id(), context.live(key))


def _secret(context: Context) -> list[Object]:
    """Lower a secret. As through Heat, a payload is text by default, and loses the white space around it."""
    fields: Json = {}
    if (payload := filled(context.properties["payload"])) is not None:
        fields["payload"] = on_plain_values(str.strip)(payload)
        fields["payload_content_type"] = context.properties["payload_content_type"] or TEXT_TYPE
    return [from_properties(context, SECRET.name, fields)]


def _order(context: Context) -> list[Object]:
    if reveal(context.properties["type"]) == "certificate":
        context.error(
            "an order of type certificate is not supported", context.properties.span("type"), _NO_CERTIFICATES
        )
    return [from_properties(context, ORDER.name)]


def _generic(context: Context) -> list[Object]:
    if not has_shape(secrets := context.properties["secrets"]):
        return context.defer()
    entries = [{"name": on_plain_values(str.lower)(each["name"]), "secret": each["ref"]} for each in secrets or []]
    return [from_properties(context, CONTAINER.name, {"type": "generic", "secrets": entries})]


def _container(properties: dict[str, Property], lower: Callable[[Context], list[Object]]) -> ResourceType:
    by_name = converted(live("secret_refs"), lambda entries: {each["name"]: each["secret_ref"] for each in entries})
    return overlay(
        CONTAINER,
        properties,
        without=CONTAINER.fields.keys() - {"name"},
        shows="status consumers",
        attributes={"container_ref": _url("container_ref"), "secret_refs": by_name},
        lower=lower,
        reference=_url("container_ref"),
    )


def _container_of(type: str, *parts: str) -> ResourceType:
    """Return a type of container that has a property `PART_ref` for each of its parts."""

    def lower(context: Context) -> list[Object]:
        given = present(context.properties, *(f"{part}_ref" for part in parts))
        entries = [{"name": name.removesuffix("_ref"), "secret": context.properties[name]} for name in given]
        return [from_properties(context, CONTAINER.name, {"type": type, "secrets": entries})]

    return _container({f"{part}_ref": string(fixed=True) for part in parts}, lower)


def _generated(role: str) -> Attribute:
    return lambda context: payload_of(context.engine, context.live("generated", role))


TYPES = {
    "OS::Barbican::Secret": overlay(
        SECRET,
        {},
        without=("user_metadata", *ACL_FIELDS),
        shows="status",
        attributes={"decrypted_payload": lambda context: payload_of(context.engine, context.live("id"))},
        lower=_secret,
        reference=_url("secret_ref"),
    ),
    "OS::Barbican::GenericContainer": _container(
        {"secrets": list_of(map_of({"name": string(required=True), "ref": string(required=True)}), field="secrets")},
        _generic,
    ),
    "OS::Barbican::RSAContainer": _container_of("rsa", "private_key", "private_key_passphrase", "public_key"),
    "OS::Barbican::CertificateContainer": _container_of(
        "certificate", "certificate", "private_key", "private_key_passphrase", "intermediates"
    ),
    "OS::Barbican::Order": overlay(
        ORDER,
        {
            "type": {"allowed": ("key", "asymmetric", "certificate")},
            **{name: {"required": False} for name in ("algorithm", "bit_length")},
            **{name: string(unsupported=_NO_CERTIFICATES) for name in _OF_CERTIFICATES},
        },
        names={"passphrase": "pass_phrase"},
        shows="status secret_ref container_ref",
        attributes={"order_ref": _url("order_ref")}
        | {role: _generated(role) for role in ("public_key", "private_key", "certificate", "intermediates")},
        lower=_order,
        reference=_url("order_ref"),
    ),
}
