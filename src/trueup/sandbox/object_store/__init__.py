"""Swift. Its paths are made of users' names and its settings are headers, so it has no table of routes."""

import hmac
import re

from .. import identity
from ..errors import Refusal
from ..routes import Call, Reply
from . import containers, objects
from .headers import not_found

_DIGESTS = {40: "sha1", 64: "sha256", 128: "sha512"}


def _is_signed(call: Call, method: str, project: str, container: str) -> bool:
    """Return whether the call has the valid signature of a temporary URL."""
    signature, expires = call.param("temp_url_sig") or "", call.param("temp_url_expires") or ""
    if len(signature) not in _DIGESTS or not expires.isdecimal() or int(expires) < call.cloud.now:
        return False
    holders = call.cloud.swift_accounts.get(project), call.cloud.swift_containers.get(f"{project}/{container}")
    keys = [v for row in holders if row for k, v in row["headers"].items() if re.search("meta-temp-url-key(-2)?$", k)]
    text = f"{method}\n{expires}\n/v1{call.path}".encode()
    return any(hmac.new(key.encode(), text, _DIGESTS[len(signature)]).hexdigest() == signature for key in keys)


def _authorize(call: Call, method: str, project: str, container: str, name: str) -> None:
    """Let in the project's members, a temporary URL, and anyone who reads an object of a public container."""
    row = call.cloud.swift_containers.get(f"{project}/{container}")
    is_public = row and method in ("GET", "HEAD") and ".r:*" in row["headers"].get("x-container-read", "").split(",")
    if not (name and (is_public or _is_signed(call, method, project, container))):
        identity.authenticate(call, "POST")  # The reader role gives no access.
        if project != call.project:
            raise Refusal(403, "Access was denied to this resource.")
    call.project = project


def answer(call: Call, method: str, parts: list[str]) -> Reply:
    """Return the reply to a request for `/AUTH_PROJECT[/CONTAINER[/OBJECT]]`."""
    account, container, name = [*"/".join(parts).split("/", 2), "", ""][:3]
    if not account.startswith("AUTH_"):
        raise not_found()
    _authorize(call, method, account.removeprefix("AUTH_"), container, name)
    handlers = objects.HANDLERS if name else containers.HANDLERS if container else containers.ACCOUNT_HANDLERS
    if method not in handlers:
        raise Refusal(405, "The method is not allowed for this resource.")
    return handlers[method](call, *filter(None, (container, name)))
