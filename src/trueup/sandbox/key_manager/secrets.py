"""Barbican's secrets, with their payloads and metadata."""

import base64
import operator
from datetime import UTC, datetime
from urllib.parse import unquote_plus

from .. import schema
from ..errors import Refusal
from ..routes import Call
from ..table import Row
from .common import add, barbican, checked, claim, exists, found, having, listed, own_rows, ref, view

_LARGEST_PAYLOAD = 20_000
_BINARY = ("application/octet-stream", "application/pkcs8")
_KEY = schema.matching("[A-Za-z0-9_-]{0,255}")
_COMPARISONS = {"gt": operator.gt, "gte": operator.ge, "lt": operator.lt, "lte": operator.le}


def _in_utc(text: object) -> str:
    moment = datetime.fromisoformat(schema.string(text))
    return (moment.astimezone(UTC) if moment.tzinfo else moment).isoformat()[:19]


def _future(text: object) -> str:
    if _in_utc(text) <= datetime.now(UTC).isoformat()[:19]:
        raise ValueError("'expiration' is before current time")
    return _in_utc(text)


def _content_type(text: object) -> str:
    plain = schema.string(text).lower().replace(" ", "").removesuffix(";charset=utf-8")
    return str(schema.one_of("text/plain", *_BINARY)(plain))


FIELDS: schema.Fields = {
    "name": schema.nullable(lambda name: schema.text(name).strip()),
    "algorithm": schema.text,
    "mode": schema.text,
    "bit_length": schema.integer(1, 32767),
    "expiration": _future,
    "secret_type": schema.one_of("symmetric", "passphrase", "private", "public", "certificate", "opaque"),
    "payload_content_type": _content_type,
}


def add_secret(call: Call, given: Row) -> Row:
    fields = {key: given.get(key) for key in ("name", "algorithm", "mode", "bit_length", "expiration")}
    return add(call, "secrets", fields | {"secret_type": given.get("secret_type", "opaque"), "_metadata": {}})


def store(call: Call, secret: Row, content: bytes, content_type: str, encoding: str | None = None) -> None:
    """Give a secret its payload."""
    if not content:
        raise Refusal(400, "If 'payload' specified, must be non empty")
    if len(content) > _LARGEST_PAYLOAD:
        raise Refusal(413, "Provided information too large to process")
    try:
        content_type = _content_type(content_type)
        if encoding and content_type in _BINARY:
            schema.one_of("base64")(encoding)
            content = base64.b64decode(content)
    except ValueError:
        raise Refusal(400, "The content type or the encoding of the payload is not supported.") from None
    call.cloud.secrets.update(secret, _payload=content.hex(), content_types={"default": content_type})


@barbican("POST", "/secrets", 201)
def create_secret(call: Call) -> Row:
    given = checked(call, {**FIELDS, "payload": schema.string, "payload_content_encoding": schema.one_of("base64")})
    content_type, encoding = given.get("payload_content_type", ""), given.get("payload_content_encoding")
    if ("payload" in given) != bool(content_type):
        raise Refusal(400, "'payload' and 'payload_content_type' must be supplied together.")
    if content_type and bool(encoding) != (content_type in _BINARY):
        raise Refusal(400, "payload_content_encoding is not one of those that the content type supports")
    claim(call, "secrets")
    secret = add_secret(call, given)
    if content_type:
        store(call, secret, given["payload"].strip().encode(), content_type, encoding)
    return ref(call, "secrets", secret["id"])


@barbican("PUT", "/secrets/*", 204)
def put_payload(call: Call, secret_id: str) -> None:
    secret, content_type = found(call, "secrets", secret_id), call.headers.get("Content-Type", "application/json")
    if content_type.partition(";")[0] not in ("application/octet-stream", "text/plain"):
        raise Refusal(415, "Unexpected content type.")
    if "_payload" in secret:
        raise Refusal(409, "Secret already has data, cannot modify it.")
    content = call.body if isinstance(call.body, bytes) else b""
    store(call, secret, content, content_type, call.headers.get("Content-Encoding"))


def _at_times(call: Call, rows: list[Row], field: str) -> list[Row]:
    for condition in filter(None, (call.param(field) or "").split(",")):
        word = condition.partition(":")[0]
        try:
            bound = _in_utc(condition.removeprefix(f"{word}:") if word in _COMPARISONS else condition)
        except ValueError:
            raise Refusal(400, "URI provided invalid query string parameters.") from None
        rows = [row for row in rows if row[field] and _COMPARISONS.get(word, operator.eq)(row[field], bound)]
    return rows


@barbican("GET", "/secrets")
def list_secrets(call: Call) -> Row:
    rows = own_rows(call, "secrets")
    if call.flag("acl_only"):
        everyone = (row for row in call.cloud.secrets.rows.values() if exists(call, row))
        rows = [row for row in everyone if call.user in row.get("_acl", {}).get("users", ())]
    if name := call.param("name"):
        call.query = call.query | {"name": [unquote_plus(name)]}  # Barbican decodes it twice.
    rows = having(call, rows, name="name", alg="algorithm", mode="mode", bits="bit_length", secret_type="secret_type")
    for field in ("created", "updated", "expiration"):
        rows = _at_times(call, rows, field)
    return listed(call, "secrets", rows, lambda call, row: view(call, "secrets", row))


@barbican("GET", "/secrets/*")
def show_secret(call: Call, secret_id: str) -> Row:
    return view(call, "secrets", found(call, "secrets", secret_id, for_readers=True))


@barbican("GET", "/secrets/*/payload")
def show_payload(call: Call, secret_id: str) -> bytes:
    secret = found(call, "secrets", secret_id, for_readers=True)
    if call.headers.get("Accept") == "application/json":
        raise Refusal(406, "A secret's payload cannot be shown as JSON.")
    if "_payload" not in secret:
        raise Refusal(404, "Not Found. Sorry but your secret has no payload.")
    return bytes.fromhex(secret["_payload"])


@barbican("DELETE", "/secrets/*", 204)
def delete_secret(call: Call, secret_id: str) -> None:
    call.cloud.secrets.remove(found(call, "secrets", secret_id))


@barbican("GET", "/secrets/*/metadata")
def show_metadata(call: Call, secret_id: str) -> Row:
    return {"metadata": found(call, "secrets", secret_id, for_readers=True)["_metadata"]}


@barbican("PUT", "/secrets/*/metadata", 201)
def replace_metadata(call: Call, secret_id: str) -> Row:
    given = checked(
        call, {"metadata": lambda all: {_KEY(k).lower(): v for k, v in schema.metadata(all).items()}}, "metadata"
    )
    call.cloud.secrets.update(found(call, "secrets", secret_id), _metadata=given["metadata"])
    return {"metadata_ref": call.endpoint + call.path}


@barbican("POST", "/secrets/*/metadata", 201)
@barbican("PUT", "/secrets/*/metadata/*")
def set_metadatum(call: Call, secret_id: str, old_key: str | None = None) -> Row:
    secret, given = (
        found(call, "secrets", secret_id),
        checked(call, {"key": _KEY, "value": schema.text}, "key", "value"),
    )
    key, metadata = given["key"].lower(), secret["_metadata"]
    if old_key is not None and old_key not in metadata:
        raise Refusal(404, "Secret metadata not found.")
    if old_key != (key if key in metadata else None):
        raise Refusal(409, "Conflict. Key in request is already in the secret metadata")
    call.cloud.secrets.update(secret, _metadata=metadata | {key: given["value"]})
    return {"key": key, "value": given["value"]}


@barbican("DELETE", "/secrets/*/metadata/*", 204)
def delete_metadatum(call: Call, secret_id: str, key: str) -> None:
    secret = found(call, "secrets", secret_id)
    call.cloud.secrets.update(secret, _metadata={k: v for k, v in secret["_metadata"].items() if k != key})
