"""Swift's containers, and the S3 bucket that Heat makes one for."""

from urllib.parse import urlsplit

from trueup.languages.heat.operands import on_plain_values
from trueup.languages.heat.types.cloud.common import compact, converted, from_properties, has_shape, without_effect
from trueup.languages.heat.types.resource_type import Context, ResourceType, live
from trueup.languages.heat.types.schema import boolean, list_of, map_of, string
from trueup.languages.object_store import account_entries, container_fields, is_url_key
from trueup.model.objects import Object, Removal
from trueup.model.values import Json, Unknown, is_known, reveal

_KIND = "storage_container"
_PUBLIC = ("PublicRead", "PublicReadWrite")
_PRIVATE = ("Private", "AuthenticatedRead", "BucketOwnerRead", "BucketOwnerFullControl")
_as_text = on_plain_values(str)


def _texts(metadata: Json) -> Json:
    return {str(key): _as_text(value) for key, value in metadata.items() if value is not None}


def _main(context: Context, metadata: Json, *, purges: bool, **fields: object) -> Object:
    """Make the container. A request to Heat's API can itself be consent, so there PurgeOnDelete is needed as well."""
    fields |= {"metadata": _texts(metadata) or None, "keeps_objects": (context.is_served and not purges) or None}
    return from_properties(context, _KIND, container_fields(fields), named=True)


def _container(context: Context) -> list[Object]:
    """Lower a container. As in Heat, what it has set on the account outlives it."""
    properties = context.properties
    own, account = properties["X-Container-Meta"], properties["X-Account-Meta"]
    if isinstance(own, Unknown) or isinstance(account, Unknown):
        return context.defer()
    span = properties.span("X-Account-Meta")
    entries = [
        context.object("account_metadata", fields, part=part, span=span, on_remove=Removal.RETAIN)
        for part, fields in account_entries(_texts(account)).items()
    ]
    return [_main(context, own, purges=reveal(properties["PurgeOnDelete"]) is True), *entries]


def _bucket(context: Context) -> list[Object]:
    properties = context.properties
    tags, site, access = properties["Tags"], properties["WebsiteConfiguration"], reveal(properties["AccessControl"])
    if not has_shape(tags, "Key") or isinstance(site, Unknown) or not is_known(access):
        return context.defer()
    metadata = {f"S3-Tag-{reveal(tag['Key'])}": tag["Value"] for tag in tags or []}
    metadata |= compact({"Web-Index": site["IndexDocument"], "Web-Error": site["ErrorDocument"]}) if site else {}
    if access == "AuthenticatedRead":
        without_effect(context, properties, "AccessControl", "here: only the project's members can read the bucket")
    acls = {"read_acl": ".r:*" if access in _PUBLIC else None, "write_acl": ".r:*" if access == _PUBLIC[1] else None}
    return [_main(context, metadata, purges=False, **acls)]


_ADDRESSES = {"DomainName": converted(live("url"), lambda url: urlsplit(url).hostname), "WebsiteURL": live("url")}

TYPES = {
    "OS::Swift::Container": ResourceType(
        properties={
            "name": string(field="name"),
            "X-Container-Read": string(field="read_acl"),
            "X-Container-Write": string(field="write_acl"),
            "X-Container-Meta": map_of(default={}, is_secret_key=is_url_key),
            "X-Account-Meta": map_of(default={}, is_secret_key=is_url_key),
            "PurgeOnDelete": boolean(default=False),
        },
        lower=_container,
        attributes={
            **_ADDRESSES,
            "RootURL": converted(live("url"), lambda url: url.rpartition("/")[0]),
            "ObjectCount": converted(live("object_count"), str),
            "BytesUsed": converted(live("bytes_used"), str),
            "HeadContainer": live("headers"),
            "show": live("headers"),
        },
        collection=_KIND,
    ),
    "AWS::S3::Bucket": ResourceType(
        properties={
            "AccessControl": string(allowed=(*_PRIVATE, *_PUBLIC)),
            "WebsiteConfiguration": map_of({"IndexDocument": string(), "ErrorDocument": string()}),
            "Tags": list_of(map_of({"Key": string(required=True), "Value": string(required=True)})),
        },
        lower=_bucket,
        attributes={**_ADDRESSES, "show": lambda context: None},
        collection=_KIND,
    ),
}
