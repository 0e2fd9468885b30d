"""HTTP replies from a service or from a proxy in front of it, and the wording of their errors."""

import html
import re
import time
from collections.abc import Mapping
from email.utils import parsedate_to_datetime
from typing import Any

import msgspec

_MAX_REASON_LENGTH = 700


class Reply:
    """An HTTP response. `headers` must be case-insensitive. `json` is None unless the body is JSON."""

    def __init__(self, status: int, headers: Mapping[str, str], content: bytes) -> None:
        self.status, self.headers, self.content = status, headers, content
        self.is_repeated = False
        try:
            self.json: Any = msgspec.json.decode(content) if content else None
        except (msgspec.DecodeError, UnicodeDecodeError):
            self.json = None

    @property
    def request_id(self) -> str:
        return self.headers.get("X-OpenStack-Request-ID") or self.headers.get("X-Compute-Request-ID") or ""

    @property
    def is_proxy_page(self) -> bool:
        """Whether a proxy wrote the body, and not the service. A proxy's 404 says nothing about any object."""
        if self.json is not None or self.request_id:
            return False
        return self.content.lstrip().startswith((b"<", b"404 page not found", b"default backend"))

    @property
    def retry_after(self) -> float | None:
        """The Retry-After header in seconds, or None if it is missing or malformed."""
        text = self.headers.get("Retry-After", "").strip()
        if re.fullmatch(r"\d+(\.\d+)?", text):
            return float(text)
        try:
            return max(0, parsedate_to_datetime(text).timestamp() - time.time())
        except ValueError:
            return None

    def fault(self, message_keys: tuple[str, ...] = ("message",)) -> tuple[str, str]:
        """Return the error's type and its message, from any service's error format."""
        kind, detail = "", self.json
        if isinstance(detail, dict) and detail and detail.keys().isdisjoint(message_keys):
            kind, detail = next(iter(detail.items()))
        if isinstance(detail, dict) and (message := next(filter(None, map(detail.get, message_keys)), None)):
            kind = str(detail.get("type") or detail.get("title") or kind)
            return kind, _plain_text(f"{message} {detail.get('detail') or ''}")
        text = detail if isinstance(detail, str) else self.content.decode(errors="replace")
        return kind, _plain_text(text)


def _plain_text(text: str) -> str:
    """Return an error body as one line of limited length, without HTML."""
    text = text[:50_000]
    if text.lstrip().startswith("<"):
        text = re.sub(r"(?is)<(head|script|style)\b.*?</\1>|<[^<>]*>", " ", text)
    # Glance puts breaks in its JSON. Other angle brackets there are part of the message.
    text = " ".join(html.unescape(re.sub(r"<br\s*/?>", " ", text)).split())
    return text if len(text) <= _MAX_REASON_LENGTH else text[:_MAX_REASON_LENGTH] + "..."


def describe(label: str, status: int, reason: str, request_id: str = "") -> str:
    """Return the message for a failed request, which `label` names. A status of 0 means that no reply came."""
    outcome = f"failed with {status}" if status else "got no reply"
    return f"{label} {outcome}" + (f": {reason}" if reason else "") + (f" (request {request_id})" if request_id else "")
