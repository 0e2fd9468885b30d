"""The sandbox's exceptions, and the format of each service's error replies."""

from http import HTTPStatus
from typing import Any

FAULT_NAMES = {
    400: "badRequest",
    403: "forbidden",
    404: "itemNotFound",
    405: "badMethod",
    409: "conflictingRequest",
    413: "overLimit",
    415: "badMediaType",
    429: "overLimit",
    501: "notImplemented",
    503: "serviceUnavailable",
}
_NO_ROUTE = "HTTPNotFound"
"""Marks a 404 for an unknown path. The web framework writes it, so Nova and Cinder give it in Glance's format."""
NO_PARENT = "NoParent"
"""Marks Octavia's 404 for the parent in a nested path, which has a format of its own."""


class SandboxError(Exception):
    """The sandbox cannot start, or cannot carry out a call to a method of `Sandbox`."""


class Refusal(Exception):
    """Raised by a handler to send an error reply and roll the request back. `kind` is Neutron's error type."""

    def __init__(self, status: int, message: str, kind: str | None = None) -> None:
        super().__init__(message)
        self.status, self.message, self.kind = status, message, kind

    def body(self, service: str) -> dict[str, Any] | str:
        """Return the reply's body in the given service's error format."""
        title = phrase(self.status)
        if service == "object-store":
            return f"<html><h1>{title}</h1><p>{self.message}</p></html>"
        if service == "identity" or self.status == 401:
            return {"error": {"code": self.status, "title": title, "message": self.message}}
        if service == "network":
            kind = self.kind or "HTTP" + title.replace(" ", "")
            return {"NeutronError": {"type": kind, "message": self.message, "detail": ""}}
        if self.kind == NO_PARENT:
            return {"code": self.status, "title": "Bad Request", "description": self.message}
        if service == "load-balancer" and self.kind != _NO_ROUTE:
            return {"faultcode": "Client", "faultstring": self.message, "debuginfo": None}
        if service == "dns":
            kind = "not_found" if self.kind == _NO_ROUTE else self.kind or title.lower().replace(" ", "_")
            return {"code": self.status, "type": kind, "message": self.message}
        if service == "key-manager":
            return {"code": self.status, "title": title, "description": "" if self.kind == _NO_ROUTE else self.message}
        if service == "image" or self.kind == _NO_ROUTE:
            return {"message": f"{self.message}<br /><br />\n\n\n", "code": f"{self.status} {title}", "title": title}
        retry = {"retryAfter": "0"} if self.status == 413 else {}
        return {FAULT_NAMES.get(self.status, "computeFault"): {"code": self.status, "message": self.message, **retry}}


def phrase(status: int) -> str:
    return next((known.phrase for known in HTTPStatus if known == status), "Error")


def no_route() -> Refusal:
    return Refusal(404, "The resource could not be found.", _NO_ROUTE)


def invalid_volume(reason: str) -> Refusal:
    """Return Cinder's refusal of a volume whose state does not allow the request. Nova passes it on."""
    return Refusal(400, f"Invalid volume: {reason}")


def invalid_input(reason: str) -> Refusal:
    """Return Cinder's refusal of a value in the request."""
    return Refusal(400, f"Invalid input received: {reason}")
