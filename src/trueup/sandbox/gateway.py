"""`Gateway`, which authenticates a request, negotiates its microversion, and runs its handler in a transaction."""

import json
import re
import traceback
from typing import Any, NamedTuple
from urllib.parse import unquote

from . import (
    assignments,
    compute,
    credentials,
    directory,
    discovery,
    dns,
    identity,
    image,
    image_data,
    image_members,
    key_manager,
    load_balancer,
    network,
    object_store,
    qcow2,
    quota_sets,
    quotas,
    share,
    trusts,
    volume,
)
from .cloud_state import CloudState, new_id
from .errors import Refusal, SandboxError, no_route
from .faults import LoggedRequest
from .routes import PREFIXES, Call, Reply, dispatch
from .seed import seed_region
from .settings import REGION, REGIONS

SERVICES = (
    assignments,
    credentials,
    directory,
    image_members,
    quota_sets,
    identity,
    trusts,
    compute,
    volume,
    network,
    image,
    image_data,
    load_balancer,
    quotas,
    dns,
    key_manager,
    share,
)
"""The modules that define handlers. Importing them registers their routes."""


class Target(NamedTuple):
    """A parsed request path. `parts` are the segments after the service, the API version and the project."""

    service: str
    versioned: bool
    project: str | None
    parts: list[str]
    region: str = REGION

    @property
    def path(self) -> str:
        return "/" + "/".join(self.parts)


def locate(raw_path: str) -> Target:
    """Parse a request's path, such as `/volume/v3/PROJECT/volumes/ID`."""
    parts = [unquote(part) for part in raw_path.strip("/").split("/")]
    region = parts.pop(0) if parts[0] in REGIONS[1:] and parts[1:] else REGION
    service = parts.pop(0)
    is_alias = (service, parts[:1]) == ("load-balancer", ["v2.0"])  # Octavia also answers at Neutron's version.
    versioned = is_alias or (bool(parts) and f"/{parts[0]}" == PREFIXES.get(service))
    parts = parts[versioned:]
    project = parts.pop(0) if parts and service in discovery.LOWEST and re.fullmatch("[0-9a-f]{32}", parts[0]) else None
    if parts and service == "network":
        parts[-1] = parts[-1].removesuffix(".json")
    return Target(service, versioned, project, parts, region)


def decode(content: bytes, content_type: str) -> Any:
    """Return a request's body as parsed JSON, or as bytes if it is an upload or is not valid JSON."""
    if content_type.startswith(("application/octet-stream", "application/pkcs8", "text/plain")):
        return content
    try:
        return json.loads(content) if content else None
    except (ValueError, RecursionError):
        return content


class Gateway:
    """Handles parsed requests, independently of HTTP. It appends the traceback of any sandbox bug to `crashes`."""

    def __init__(self, cloud: CloudState, origin: str, crashes: list[str]) -> None:
        self.cloud, self.origin, self.crashes = cloud, origin, crashes

    def answer(self, target: Target, request: LoggedRequest, headers: Any, fail_download: bool) -> Reply:
        """Return the reply to a request. Due transitions run before it, and those that a read releases run after it."""
        cloud, service = self.cloud.regions[target.region], target.service
        origin = self.origin if target.region == REGION else f"{self.origin}/{target.region}"
        call = Call(cloud, origin, service, target.path, request.query, request.body, headers, f"req-{new_id()}")
        call.fail_download = fail_download
        extra = {"x-openstack-request-id": call.request_id}
        if service in discovery.LOWEST:
            extra["x-compute-request-id"] = call.request_id
        try:
            if target.region != REGION and not cloud.cloud.get(target.region):
                cloud.cloud.add({"id": target.region})
                seed_region(cloud)
            cloud.before_request()
            try:
                reply = self._route(call, target, request, extra)
            except Refusal as refusal:
                cloud.rollback()
                reply = Reply(refusal.status, refusal.body(service))
            cloud.after_request(was_read=request.method == "GET")
        except Exception as error:
            cloud.rollback()
            self.crashes.append(f"{request.method} {service} {request.path}\n{traceback.format_exc()}")
            reason = str(error) if isinstance(error, SandboxError) else f"Unexpected error in the sandbox: {error!r}"
            reply = Reply(500, Refusal(500, reason).body(service))
        if reply.status == 401:
            extra["WWW-Authenticate"] = f'Keystone uri="{self.origin}/identity"'
        return Reply(reply.status, reply.body, {**extra, **(reply.headers or {})})

    def _route(self, call: Call, target: Target, request: LoggedRequest, headers: dict[str, str]) -> Reply:
        if (target.service, target.path) == ("files", "/disk.qcow2"):
            return Reply(200, qcow2.empty_disk())
        if target.service not in PREFIXES:
            raise no_route()
        if target.service == "object-store":
            return object_store.answer(call, request.method, target.parts)
        if not target.parts and not target.project:
            return discovery.document(call, target.versioned)
        if (target.service, request.method, target.path) != ("identity", "POST", "/auth/tokens"):
            identity.authenticate(call, request.method)
        if not target.parts or not target.versioned:
            raise no_route()
        headers.update(discovery.negotiate(call, request.microversion))
        if target.project not in (None, call.project):
            raise Refusal(400, "Malformed request url")
        method = "GET" if request.method == "HEAD" else request.method
        if method == "GET" and call.token and "reader" not in call.token.roles(call.cloud):
            return _read_without_role(call, target.parts)
        return dispatch(call, method, target.parts)


def _read_without_role(call: Call, parts: list[str]) -> Reply:
    """Answer a GET from a user without the reader role.

    Only Nova always answers 403. The other services make an existing object look missing.
    """
    if call.service == "identity" or parts[0] == "os-keypairs":
        return dispatch(call, "GET", parts)
    is_list = len(parts) == 1 or parts[1] == "detail"
    if call.service == "compute" or (is_list and call.service != "network"):
        raise Refusal(403, f"Policy doesn't allow GET {call.path} to be performed.")
    reply = dispatch(call, "GET", parts)
    if is_list:
        return Reply(200, {name: [] for name in reply.body if not name.endswith("_links")})
    raise Refusal(404, f"Volume {parts[1]} could not be found.") if call.service == "volume" else no_route()
