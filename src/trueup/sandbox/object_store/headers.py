"""The headers in which Swift takes and shows metadata and access lists."""

import re

from ..errors import Refusal
from ..routes import Call
from ..table import Row


def not_found() -> Refusal:
    return Refusal(404, "The resource could not be found.")


def given(call: Call, level: str, *others: str) -> Row:
    """Return the request's metadata for an account, a container or an object, and the `others` that it has.

    A header that asks for a removal comes back empty. The web server drops a name with an underscore.
    """
    found, prefix = {}, f"x-{level}-meta-"
    for spelt, value in call.headers.items():
        name = spelt.lower().replace("x-remove-", "x-", 1)
        if "_" not in name and (name.startswith(prefix) or name in others):
            found[name] = value.strip() if name == spelt.lower() else ""
    metadata = {name.removeprefix(prefix): value.encode() for name, value in found.items() if name.startswith(prefix)}
    if any(not 0 < len(key) <= 128 or len(value) > 256 for key, value in metadata.items()):
        raise Refusal(400, "Metadata name empty or too long, or value longer than 256")
    if len(metadata) > 90 or sum(len(key) + len(value) for key, value in metadata.items()) > 4096:
        raise Refusal(400, "Too many metadata items, or total metadata too large")
    return found


def merged(have: Row, changes: Row) -> Row:
    return {name: value for name, value in (have | changes).items() if value}


def cleaned_acl(name: str, text: str) -> str:
    """Return an access list as Swift stores it, or refuse it."""
    entries = []
    for entry in filter(None, map(str.strip, text.split(","))):
        if referrer := re.fullmatch(r"\.r(?:ef|eferr?er)?\s*:\s*(-?)\s*(?:\*(?=.))?(.+)", entry):
            if name.endswith("write"):
                raise Refusal(400, f"Referrers not allowed in write ACL: {entry!r}")
            entry = f".r:{referrer[1]}{referrer[2]}"
        elif entry.startswith(".") and ":" in entry:
            raise Refusal(400, f"Unknown designator in ACL: {entry!r}")
        entries.append(entry)
    return ",".join(entries)
