"""Templates' text as HTTP headers: what may be sent, and how Swift shows it again."""

import re
from collections.abc import Iterator

from trueup.kinds.object_store.collections import OURS, URL_KEYS
from trueup.model.cloud import CloudError
from trueup.model.field_types import STRING, map_of
from trueup.model.fields import Field, target
from trueup.model.kind import Draft, Finding, Job
from trueup.model.records import Record
from trueup.model.remedies import Hint, Run
from trueup.model.values import Json, Secret, Value, is_known

_SECRET_HEADER = re.compile(rf"x-\w+-(meta-({'|'.join(URL_KEYS.values())})|sync-key)")
_LONGEST_KEY, _LONGEST_VALUE = 128, 256


def stored_key(key: str) -> str:
    """Return a metadata key as it is sent. Web servers drop a header with an underscore, or read that as a hyphen."""
    return key.lower().replace("_", "-")


def text_fault(text: Value) -> str:
    return "has a control character, which no header can hold" if re.search(r"[\0-\x08\n-\x1f\x7f]", str(text)) else ""


def key_fault(key: str) -> str:
    if stored_key(key).startswith(OURS):
        return f"begins with {OURS}, as only the ownership mark may"
    is_token = re.fullmatch(r"[A-Za-z0-9!#$%&'*+.^_`|~-]+", key)
    return "" if is_token else "is not a header's name, which has only ASCII letters, digits and a few signs such as -"


def _metadata_fault(metadata: Json) -> str:
    for key, value in metadata.items():
        if fault := key_fault(key):
            return f"has the key {key!r}, which {fault}"
        if fault := STRING.fault(value) or text_fault(value):
            return f"has a value for {key} that {fault}"
    return "" if len(set(map(stored_key, metadata))) == len(metadata) else "has two keys that Swift takes for one"


def as_stored(metadata: Json) -> Json:
    """Return metadata as Swift keeps it: without the spaces around a value, and without empty values."""
    return {stored_key(key): value.strip() for key, value in metadata.items() if value.strip()}


METADATA = Field(
    default={},
    type=map_of(),
    shared="always",
    fault=_metadata_fault,
    same=lambda wanted, other: (
        not _metadata_fault(wanted) and is_known(other) and as_stored(wanted) == as_stored(other)
    ),
)


def header(**options: Value) -> Field:
    """Return a field that is one header's text. `options` are members of `Field`."""
    usual: Json = {"default": "", "type": STRING, "fault": text_fault}
    usual["same"] = lambda wanted, other: wanted.strip() == (other or "").strip()
    return Field(**usual | options)


def spelt_as_stated(live: Json, record: Record) -> Json:
    """Return, for `Kind.obscured`, the live metadata with each key as the template has spelt it."""
    stated = {stored_key(key): key for each in (record.fields, record.intended) for key in each.get("metadata") or ()}
    return {"metadata": {stated.get(key, key): value for key, value in live["metadata"].items()}}


def wanted_metadata(job: Job, live: Json) -> Json:
    """Return the job's metadata as Swift stores it, with the keys that others have added to the live body's."""
    wanted, applied = (as_stored(each.get("metadata") or {}) for each in (job.fields, job.record.fields))
    merged: Json = target(METADATA, wanted, applied, live.get("metadata"))
    return merged


def as_headers(level: str, metadata: Json) -> Json:
    return {f"x-{level}-meta-{key}": value for key, value in metadata.items()}


def with_keys_hidden(body: Json, private: Json) -> Json:
    """Return a body as templates see it: without trueup's own headers, and with each key as a secret."""
    plain = {name: value for name, value in body["headers"].items() if f"-meta-{OURS}" not in name}
    return body | {"headers": {k: Secret(v) if _SECRET_HEADER.fullmatch(k) else v for k, v in plain.items()}}


def check_sizes(draft: Draft, longest_name: int) -> Iterator[Finding]:
    """Warn of a name or of metadata that is too long for a Swift with the default limits."""
    name, metadata = draft.fields.get("name"), draft.fields.get("metadata")
    if draft.action == "create" and isinstance(name, str) and len(name.encode()) > longest_name:
        yield Finding(f"by default, Swift refuses a name of over {longest_name} bytes", "name", severity="warning")
    for key, value in metadata.items() if "metadata" in draft.changed and isinstance(metadata, dict) else ():
        if len(key) > _LONGEST_KEY or (isinstance(value, str) and len(value.encode()) > _LONGEST_VALUE):
            message = f"by default, Swift takes {_LONGEST_KEY} bytes in a key and {_LONGEST_VALUE} in a value"
            yield Finding(f"its metadata {key[:40]!r} is too long: {message}", "metadata", severity="warning")


def _way_to_have(id: str) -> Hint:
    return "Choose another name.", Run("Or take that one over with {}.", "import", ("STACK", "ADDRESS", id))


def name_is_taken(noun: str, id: str) -> Finding:
    return Finding(f"the {noun} {id!r} exists already", "name", _way_to_have(id))


def name_was_taken(noun: str, id: str) -> CloudError:
    """Return the refusal of a create that Swift itself would have accepted, by writing over what has the name."""
    message = f"the {noun} {id!r} exists already, and is left as it is"
    return CloudError(message, status=412, reason=message, is_lasting=True)
