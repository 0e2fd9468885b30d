"""What both languages need for Barbican's types: an object's URL, and a secret's payload."""

import base64

from trueup.kinds.key_manager.collections import PAYLOADS
from trueup.model.program import EvalContext
from trueup.model.values import Secret, Unknown, Value


def url_of(id: Value, url: Value) -> Value:
    """Return an object's URL. Until the object exists, its Unknown id stands for that, so the plan shows the link."""
    return id if isinstance(id, Unknown) else url


def payload_of(engine: EvalContext, id: Value, *, encodes_binary: bool = False) -> Value:
    """Return a secret's payload as a Secret, or None if it has none.

    It is in Base64 if it is not UTF-8, and with `encodes_binary` whenever its content type is not text.
    """
    found = engine.named(PAYLOADS.name, id) if isinstance(id, str) else id
    if isinstance(found, Unknown):
        return Unknown(found.sources)
    if not found or "payload" not in found[0]:
        return None
    content, is_text = found[0]["payload"], found[0].get("content_types", {}).get("default") == "text/plain"
    text = content.decode(errors="replace")
    is_plain = text.encode() == content and (is_text or not encodes_binary)
    return Secret(text if is_plain else base64.b64encode(content).decode())
