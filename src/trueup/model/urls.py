"""Whether a URL is under one of those that an operator allows."""

import re
from collections.abc import Iterable
from urllib.parse import unquote, urlsplit

_PORTS = {"http": 80, "https": 443}
NOT_ALLOWED = "the server's operator does not allow this URL"


def is_allowed(url: str, allowed: Iterable[str]) -> bool:
    parts = _parts(url)
    return bool(parts) and any((start := _parts(each)) and parts[: len(start)] == start for each in allowed)


def without_secrets(url: str) -> str:
    """A URL may hold a password, or a signature in its query."""
    return re.sub(r"(?<=//)[^/]*@|[?].*", "", url)


def _parts(url: str) -> list[str]:
    """The scheme, host, port and path segments. Nothing for a URL that two programs might read differently."""
    if re.search(r"[\x00-\x20\x7f\\]", url):
        return []
    try:
        split = urlsplit(url)
        origin = [split.scheme, split.hostname or "", str(_PORTS[split.scheme] if split.port is None else split.port)]
    except (ValueError, KeyError):
        return []
    segments: list[str] = []
    for segment in map(unquote, split.path.split("/")[1:]):
        if segment == "..":
            del segments[-1:]
        elif re.search(r"(^|[/\\])\.\.($|[/\\;\x00])|%(2[5ef]|5c)", segment, re.IGNORECASE):
            return []
        elif segment != ".":
            segments.append(segment)
    return [*origin, *(segments[:-1] if segments[-1:] == [""] else segments)] if all(origin) else []
