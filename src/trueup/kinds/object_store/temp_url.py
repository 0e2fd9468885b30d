"""The `temp_url` kind: a signed URL of an object. It is signed once, and lives only in the state."""

import asyncio
import hmac
import time
import uuid
from collections.abc import Iterator
from urllib.parse import unquote, urlsplit

from trueup.kinds.object_store.account import ACCOUNT_SETTINGS
from trueup.kinds.object_store.collections import ACCOUNTS, CONTAINERS, OWN_ACCOUNT, SWIFT, URL_KEYS, object_path
from trueup.kinds.object_store.stored_object import id_of_object
from trueup.model.field_types import STRING, FieldType, choice, integer
from trueup.model.fields import Field
from trueup.model.kind import Draft, Finding, Job, Kind, StepError
from trueup.model.objects import Change
from trueup.model.values import Json, Secret, Value

_NO_KEY = "neither its container nor the account has a key to sign it with"
_SET_A_KEY = "Put Temp-URL-Key in the metadata of one of them."


def _keys(container: Json | None, account: Json | None) -> list[Value]:
    """Return the keys that Swift accepts a signature by, the container's first."""
    found = [(container or {}).get(name) for name in URL_KEYS]
    return list(filter(None, [*found, *map((account or {}).get("metadata", {}).get, URL_KEYS.values())]))


async def _sign(job: Job) -> str:
    fields, cloud = job.fields, job.cloud
    container, account = await asyncio.gather(
        cloud.get(CONTAINERS, fields["container"]), cloud.get(ACCOUNTS, OWN_ACCOUNT)
    )
    if not account or not (key := fields.get("key") or next(iter(_keys(container, account)), "")):
        raise StepError(_NO_KEY, hint=_SET_A_KEY)
    url, expires = account["url"] + object_path(id_of_object(fields)), int(time.time()) + fields["ttl"]
    _, start, rest = unquote(urlsplit(url).path).partition(fields.get("split", "/v1/"))
    if not start:
        raise StepError(f"the path of {account['url']} does not have {fields.get('split', '/v1/')}")
    text = f"{fields.get('method', 'get').upper()}\n{expires}\n{start}{rest}"
    signature = hmac.new(key.encode(), text.encode(), fields.get("digest", "sha1")).hexdigest()
    job.save_private(url=f"{url}?temp_url_sig={signature}&temp_url_expires={expires}")
    return str(uuid.uuid4())


async def _forget(job: Job) -> None:
    """Do nothing: only a change of its key revokes a temporary URL."""


def _check(draft: Draft) -> Iterator[Finding]:
    view, name, outlook = draft.cloud_view, draft.fields["container"], draft.outlook
    if draft.action != "create":
        return
    if error := view.access_error(SWIFT):
        yield Finding(error.message, hint=error.hint, code=error.code)
    elif isinstance(name, str) and "key" not in draft.fields and outlook.is_whole:
        account, own = view.get(ACCOUNTS, OWN_ACCOUNT), outlook.having(CONTAINERS.name, "name", name)
        is_planned = any(outlook.having("account_metadata", "key", key) for key in URL_KEYS.values())
        if account and not is_planned and not _keys(own[0] if own else view.get(CONTAINERS, name), account):
            yield Finding(_NO_KEY, hint=_SET_A_KEY)


def _signed(type: FieldType, default: Value = None, **options: Value) -> Field:
    return Field(Change.REPLACE, default, type, readable=False, **options)


TEMP_URL = Kind(
    name="temp_url",
    fields={
        "container": _signed(STRING, required=True),
        "name": _signed(STRING, required=True),
        "method": _signed(choice("get", "post"), "get"),
        "ttl": _signed(integer(1), required=True),
        "key": _signed(STRING, secret=True),
        "digest": _signed(choice("sha1", "sha256", "sha512"), "sha1"),
        "split": _signed(STRING, "/v1/"),
    },
    reads_cloud=True,
    create=_sign,
    delete=_forget,
    present=lambda body, private: body | {"url": Secret(private.get("url", ""))},
    requires=lambda fields, peer: [ACCOUNT_SETTINGS, ("container", fields["container"])],
    check=_check,
)
