"""Lowering Swift's metadata, in either language. The keys that sign temporary URLs are among it, and are secrets."""

from trueup.kinds.object_store.collections import OWN_ACCOUNT, URL_KEYS
from trueup.kinds.object_store.headers import stored_key
from trueup.model.values import Json, Secret, Value, is_known, reveal

_KEY_FIELDS = {key: field for field, key in URL_KEYS.items()}


def is_url_key(key: str) -> bool:
    """Return whether the metadata under this key signs temporary URLs."""
    return stored_key(key) in _KEY_FIELDS


def _hidden(value: Value) -> Value:
    return Secret(reveal(value)) if is_known(value) else value


def container_fields(fields: Json) -> Json:
    """Return a container's fields with its keys as secrets, each in a field of its own and not in its metadata."""
    metadata = fields.get("metadata") or {}
    keys = {_KEY_FIELDS[stored_key(key)]: value for key, value in metadata.items() if is_url_key(key)}
    keys |= {"sync_key": fields["sync_key"]} if "sync_key" in fields else {}
    rest = {"metadata": {key: value for key, value in metadata.items() if not is_url_key(key)}}
    return fields | (rest if metadata else {}) | {name: _hidden(value) for name, value in keys.items()}


def account_entries(metadata: Json) -> dict[str, Json]:
    """Return the fields of each entry of an account's metadata, by the name of its inline object."""
    entries = {stored_key(key): value for key, value in metadata.items() if reveal(value) not in ("", None)}
    return {
        f"account{index}": {
            "account": OWN_ACCOUNT,
            "key": key,
            "value": _hidden(value) if is_url_key(key) else value,
        }
        for index, (key, value) in enumerate(entries.items())
    }
