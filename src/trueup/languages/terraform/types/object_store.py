"""The resource types for Swift's accounts, containers, objects and temporary URLs."""

import time
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime
from functools import partial

from trueup.kinds.object_store.collections import OWN_ACCOUNT
from trueup.kinds.object_store.container import CONTAINER
from trueup.kinds.object_store.headers import with_keys_hidden
from trueup.kinds.object_store.stored_object import OBJECT
from trueup.kinds.object_store.temp_url import TEMP_URL
from trueup.languages.object_store import account_entries, container_fields
from trueup.languages.terraform.hcl import unwrap
from trueup.languages.terraform.resource_type import Getter, ResourceContext, if_known, live, require_known
from trueup.languages.terraform.schema import blocks, boolean, integer, positive_integer, string, string_map
from trueup.languages.terraform.types.common import PROJECT, first, openstack, stated
from trueup.languages.terraform.types.overlay import overlay
from trueup.model.objects import Object, ObjectId
from trueup.model.values import Json, Secret, Value, reveal

_ORIGINS = ("content", "source", "copy_from", "object_manifest")
_LOCATIONS = ("versions_location", "history_location")


def _metadata(context: ResourceContext) -> Json:
    """Return the stated metadata. Its keys decide what the resource lowers to, so a map that is secret is opened."""
    entries, is_secret = unwrap(context.values.get("metadata", {}))
    return {key: Secret(reveal(value)) if is_secret else value for key, value in require_known(entries).items()}


def _stated_metadata(context: ResourceContext) -> Value:
    """Return the metadata as it was written, since Swift spells its keys otherwise."""
    return context.values.get("metadata", {})


def _container(context: ResourceContext) -> list[Object]:
    fields = context.fields() | {"metadata": _metadata(context) or None}
    for legacy in context.values.get("versioning_legacy", []):
        if (name := f"{require_known(legacy['type']).lower()}_location") not in _LOCATIONS:
            context.fail("type must be versions or history", "type", inside=legacy)
        fields[name] = legacy["location"]
    return [context.main(container_fields(fields))]


def _epoch(context: ResourceContext, text: str) -> int:
    try:
        return int((datetime.fromisoformat(text) - datetime.fromtimestamp(0, UTC)).total_seconds())
    except (ValueError, TypeError):  # A time without a zone cannot be subtracted.
        context.fail('delete_at is not a timestamp such as "2030-01-31T12:00:00Z"', "delete_at")


def _object(context: ResourceContext) -> list[Object]:
    values, fields = context.values, context.fields()
    if values.spans.keys().isdisjoint(_ORIGINS):
        context.fail(f"an object needs one of {', '.join(_ORIGINS)}")
    if "source" in values:
        fields["source"] = if_known(reveal(values["source"]), context.host.in_checkout)
    if "delete_at" in values:
        fields["delete_at"] = if_known(reveal(values["delete_at"]), partial(_epoch, context))
    if require_known(values.get("detect_content_type")):
        fields["content_type"] = None
    main, holder = (
        context.main(fields),
        context.eval_context.owner(ObjectId(CONTAINER.name, reveal(fields["container"]))),
    )
    if holder and holder.pending in ("create", "replace"):  # Even under the old name, it starts out empty.
        main.replace_because = f"{holder.key} is a new container"
    return [main]


def _header(name: str, convert: Value) -> Getter:
    return lambda context: if_known(context.live("headers", {}), lambda all: convert(all[name]) if name in all else "")


def _rfc3339(moment: datetime) -> str:
    return moment.strftime("%Y-%m-%dT%H:%M:%SZ")


_MODIFIED = _header("last-modified", lambda text: _rfc3339(parsedate_to_datetime(text)))
_EXPIRY = _header("x-delete-at", lambda text: _rfc3339(datetime.fromtimestamp(int(text), UTC)))


def _temp_url(context: ResourceContext) -> list[Object]:
    main = context.main(context.fields())
    for record in context.eval_context.recorded(context.address):
        expires = record.private.get("url", "").rpartition("temp_url_expires=")[2]
        if record.retired or record.intent:
            continue
        if not expires.isdecimal():
            main.replace_because = "its URL is lost"
        elif int(expires) < time.time() and require_known(context.values.get("regenerate")):
            main.replace_because = "it has expired"
    return [main]


def _account(context: ResourceContext) -> list[Object]:
    entries = account_entries(_metadata(context)).items()
    return [context.main({}), *(context.part(part, "account_metadata", fields) for part, fields in entries)]


def _account_headers(context: ResourceContext) -> Value:
    if context.eval_context.is_changing([context.address]):
        return context.unknown
    account = first(context.eval_context.named("storage_account", OWN_ACCOUNT))
    return if_known(account, lambda body: {k.title(): v for k, v in with_keys_hidden(body, {})["headers"].items()})


def _count(header: str) -> Getter:
    return lambda context: if_known(_account_headers(context), lambda all: int(all.get(f"X-Account-{header}", 0)))


TYPES = {
    "openstack_objectstorage_container_v1": overlay(
        CONTAINER,
        {
            "container_sync_key": string("sync_key", sensitive=True),
            "content_type": string(),  # Swift ignores it.
            "force_destroy": boolean(default=False),  # The data guard decides.
            "versioning_legacy": blocks(
                {"type": string(required=True), "location": string(required=True)},
                single=True,
                affects=tuple(f"{CONTAINER.name}.{name}" for name in _LOCATIONS),
            ),
        },
        {"metadata": _stated_metadata, "container_sync_key": stated("container_sync_key")},
        names={"read_acl": "container_read", "write_acl": "container_write", "sync_to": "container_sync_to"},
        without=(*_LOCATIONS, "temp_url_key", "temp_url_key_2", "keeps_objects"),
        lower=_container,
    ),
    "openstack_objectstorage_object_v1": overlay(
        OBJECT,
        {
            "delete_at": string("delete_at"),
            "delete_after": positive_integer("delete_after"),
            "detect_content_type": boolean(default=False),
        },
        {
            "metadata": _stated_metadata,
            "content_length": _header("content-length", int),
            "delete_at": lambda context: context.values.get("delete_at") or _EXPIRY(context),
            "last_modified": _MODIFIED,
            "date": _MODIFIED,  # The provider gives those of its latest request, which would never settle.
            "trans_id": lambda context: "",
        },
        names={"container": "container_name", "manifest": "object_manifest"},
        lower=_object,
        computed=("content_disposition", "content_encoding", "delete_at"),
        exclusive=(_ORIGINS,),
    ),
    "openstack_objectstorage_tempurl_v1": overlay(
        TEMP_URL,
        {
            "method": string("method", default="get", allowed=("get", "post")),
            "ttl": integer("ttl", required=True, minimum=1),
            "key": string("key", sensitive=True),
            "regenerate": boolean(),
        },
        {"url": live("url")},
        names={"name": "object"},
        lower=_temp_url,
    ),
    "openstack_objectstorage_account_v1": openstack(
        PROJECT | {"metadata": string_map(affects=("account_metadata.value",))},
        {
            "id": lambda context: context.eval_context.stack.project_id,
            "headers": _account_headers,
            **{
                name: _count(name.title().replace("_", "-"))
                for name in ("bytes_used", "container_count", "object_count")
            },
            "quota_bytes": _count("Meta-Quota-Bytes"),
        },
        kind="value",
        lower=_account,
    ),
}
