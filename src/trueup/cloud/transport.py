"""The HTTP transport to one service. It retries a request for as long as that is safe and may help."""

import asyncio
import logging
import re
import time
from collections.abc import Callable, Mapping
from contextlib import AbstractAsyncContextManager, nullcontext
from typing import Any

import aiohttp
from msgspec import Struct
from yarl import URL

from trueup.cloud.identity import CERTIFICATE_HINT, Identity, with_hint
from trueup.cloud.limiter import Limiter
from trueup.cloud.replies import Reply, describe
from trueup.cloud.timing import TIMING, Backoff
from trueup.model.cloud import CloudError, GatewayError, NotFoundError
from trueup.model.connections import USER_AGENT, root_cause
from trueup.model.remedies import parts_of
from trueup.model.services import SERVICES, ServiceDescriptor

log = logging.getLogger("trueup.cloud")

_IDEMPOTENT = frozenset(["GET", "HEAD", "PUT", "DELETE"])
_NEVER_SENT = (aiohttp.ClientConnectorError, aiohttp.ConnectionTimeoutError, aiohttp.ClientHttpProxyError)
_USER_TEXT = re.compile(r"(?:(?<=/tags/)|(?<=/metadata/)).+")
"""A tag or a metadata key in a path, which may be a secret."""
_NEVER_FORWARDED = frozenset([401, 413, 414, 429])
"""A gateway gives these statuses only for a request that it has not passed on."""
_GATEWAY_HINT = (
    "The reply has no request id, so a gateway sent it and the service did not. "
    "Run the command again, and if the error stays, check the endpoint with the cloud's operator."
)
_HIDDEN_HINT = (
    "This reply does not say that the object is gone. A service gives it for a route that it lacks, "
    "and to a login whose role does not allow the request. Check the login's role in the project."
)

Stream = Callable[[], AbstractAsyncContextManager[Any]]
"""A function that opens a streamed body. It is called again for each attempt."""


class FailedAttempt(Struct):
    """A failed attempt at a request, with the facts that decide whether to retry it."""

    error: CloudError
    patience: float = 0
    """For how many seconds a retry may help; 0 if it will not."""
    may_have_acted: bool = False
    """Whether the service may have carried out the request despite the error."""
    retry_after: float | None = None


async def _only_once(request: aiohttp.ClientRequest, send: aiohttp.ClientHandlerType) -> aiohttp.ClientResponse:
    """Keep aiohttp from repeating a write by itself, which would hide that the first attempt may have worked."""
    try:
        return await send(request)
    except (aiohttp.ClientOSError, aiohttp.ServerDisconnectedError) as error:
        if request.method in ("GET", "HEAD") or isinstance(error, _NEVER_SENT):
            raise
        raise aiohttp.ClientConnectionError(root_cause(error)) from None


def new_session(reply_timeout: float, keep_alive: bool = True) -> aiohttp.ClientSession:
    """Return an aiohttp session with trueup's user agent and timeouts, and with no cookies or connection limit."""
    reuse: dict[str, Any] = {"keepalive_timeout": TIMING.keep_alive} if keep_alive else {"force_close": True}
    return aiohttp.ClientSession(
        connector=aiohttp.TCPConnector(limit=0, **reuse),
        headers={"User-Agent": USER_AGENT},
        middlewares=[_only_once],
        cookie_jar=aiohttp.DummyCookieJar(),
        skip_auto_headers=["Content-Type"],  # Nova refuses aiohttp's default type on a PUT without a body.
        timeout=aiohttp.ClientTimeout(sock_connect=TIMING.connect_timeout, sock_read=reply_timeout),
    )


class Transport:
    """Sends requests to one service, with the login's token and under the service's concurrency limit."""

    def __init__(self, service: str, url: str, identity: Identity, session: aiohttp.ClientSession) -> None:
        self._service, self._identity, self._session = service, identity, session
        self._proxy_tls: dict[str, Any] = {"proxy": identity.proxy_for(url)}
        if url.lower().startswith("https"):
            self._proxy_tls["ssl"] = identity.tls
        self._limiter = Limiter()
        self._failing_since: float | None = None
        self._has_warned = False

    async def request(
        self, method: str, url: str, path: str, headers: Mapping[str, str], body: bytes | Stream | None = None
    ) -> Reply:
        """Return a reply with a 2xx status, or 300 for a list of API versions. Raise CloudError for any other outcome.

        A 401 renews the token. A POST or PATCH that may have been acted on is never sent again. `path` names the
        request in messages.
        """
        label = f"{self._service} {method} {_USER_TEXT.sub('(hidden)', path)}"
        backoff, renewals, may_have_acted = Backoff(), 0, False
        while True:
            async with self._limiter.slot(method == "GET"):
                if method != "GET":
                    self._identity.before_write()
                self._identity.renew_if_due()
                credentials, narrowings = self._identity.headers, self._limiter.narrowings
                second = SERVICES[self._service].token_header
                repeated = {second: credentials.get("X-Auth-Token", "")} if second else {}
                outcome = await self._attempt(label, method, url, {**headers, **credentials, **repeated}, body)
                if isinstance(outcome, Reply) or not outcome.patience:
                    self._limiter.widen()
                    self._failing_since, self._has_warned = None, False
                else:
                    self._limiter.narrow(narrowings)
            if isinstance(outcome, Reply):
                outcome.is_repeated = may_have_acted
                return outcome
            error = outcome.error
            # A fresh token can run out while its request waits for a slot, so one renewal is not always enough.
            if error.status == 401 and renewals < 2:
                renewals += 1
                await self._identity.renew(credentials)
                continue
            if may_have_acted and method == "DELETE" and isinstance(error, NotFoundError):
                return Reply(204, {}, b"")
            if may_have_acted and method != "GET" and error.status == 400:
                # The 400 probably refuses a repeat of what the first attempt did, so it must not count as a refusal.
                message = f"{error}. An earlier attempt got no clear reply, and may have worked."
                raise CloudError(message, reason=error.reason, type=error.type, request_id=error.request_id)
            if not outcome.patience or (outcome.may_have_acted and method not in _IDEMPOTENT):
                raise error
            may_have_acted |= outcome.may_have_acted
            self._note_outage(error)
            pause = backoff.pause(outcome.patience, outcome.retry_after, self._failing_since)
            if pause is None:
                hint = error.diagnostics[0].hint or "Run it again once the service is back."
                raise with_hint(error, (f"Tried {backoff.retries + 1} times.", *parts_of(hint)))
            await asyncio.sleep(pause)

    def _note_outage(self, error: CloudError) -> None:
        """Record when the service began to fail, and warn once if that has lasted `TIMING.notice_after`."""
        now = time.monotonic()
        self._failing_since = self._failing_since or now
        if not self._has_warned and now - self._failing_since >= TIMING.notice_after:
            self._has_warned = True
            log.warning("%s. Still trying.", str(error).rstrip("."))

    async def _attempt(
        self, label: str, method: str, url: str, headers: dict[str, str], body: bytes | Stream | None
    ) -> Reply | FailedAttempt:
        streamed = callable(body)
        try:
            async with (
                # aiohttp resends by itself on a keep-alive connection, and would send only the rest of a stream.
                new_session(10 * self._identity.reply_timeout, keep_alive=False)
                if streamed
                else nullcontext(self._session) as session,
                body() if callable(body) else nullcontext(body) as data,
                # A redirect would carry the token to wherever it points.
                session.request(
                    method, URL(url, encoded=True), headers=headers, data=data, allow_redirects=False, **self._proxy_tls
                ) as response,
            ):
                reply = Reply(response.status, response.headers, await response.read())
        except (aiohttp.ClientError, OSError) as error:
            failure = _classify_exception(label, url, error)
            log.debug("%s", failure.error)  # The exception's repr holds the request's headers, including the token.
            return failure
        log.debug("%s: %s %s", label, reply.status, reply.request_id)
        return _classify_reply(SERVICES[self._service], label, method, headers["Accept"], reply)


def _classify_exception(label: str, url: str, error: Exception) -> FailedAttempt:
    """Return the failure for an attempt that got no reply."""
    reason = root_cause(error)
    if isinstance(error, aiohttp.ClientResponseError):
        reason = f"{error.status} {error.message}"  # The error's own text holds the proxy's URL and password.
    failure = CloudError(describe(label, 0, f"{reason} at {url.split('/')[2].rpartition('@')[2]}"), reason=reason)
    if isinstance(error, aiohttp.ClientConnectorCertificateError):
        return FailedAttempt(with_hint(failure, CERTIFICATE_HINT))
    if isinstance(error, aiohttp.InvalidURL):
        return FailedAttempt(failure)
    return FailedAttempt(failure, TIMING.patience, may_have_acted=not isinstance(error, _NEVER_SENT))


def _classify_reply(
    service: ServiceDescriptor, label: str, method: str, accept: str, reply: Reply
) -> Reply | FailedAttempt:
    """Return the reply if it is a success from the service itself, or else the failure that it stands for."""
    status = reply.status
    is_readable = isinstance(reply.json, (dict, list) if service.marker_field else dict) or accept != "application/json"
    unreadable = status == 200 and method == "GET" and not is_readable
    is_from_proxy = unreadable or (reply.is_proxy_page and (status < 300 or status == 404))
    if status <= 300 and not is_from_proxy:
        return reply
    kind, reason = reply.fault(service.message_keys)
    if is_from_proxy:
        status, reason = 502, f"a page with status {status} came instead of the service's reply: {reason}"
    elif status < 400:
        reason = f"redirected to {reply.headers.get('Location', 'another address')}"
    message = describe(label, status, reason, reply.request_id)
    details: dict[str, Any] = {"status": status, "reason": reason, "type": kind, "request_id": reply.request_id}
    if status == 404 and reply.request_id and service.is_absent(kind, reason):
        return FailedAttempt(NotFoundError(message, **details))
    error = CloudError(message, **details, is_lasting=service.is_lasting(kind, reason))
    is_ambiguous = status == 404 or (error.is_refusal and method != "GET" and status not in _NEVER_FORWARDED)
    if is_ambiguous and not reply.request_id:
        patience = TIMING.route_patience if status == 404 else 0
        return FailedAttempt(with_hint(GatewayError(message, **details), _GATEWAY_HINT), patience, may_have_acted=True)
    if status == 404:
        return FailedAttempt(with_hint(error, _HIDDEN_HINT))
    if error.is_lasting:
        return FailedAttempt(error)
    if status == 429 or (status == 503 and reply.request_id):
        return FailedAttempt(error, TIMING.patience, retry_after=reply.retry_after)
    if status == 408 or (status >= 500 and status != 501):
        patience = TIMING.error_patience if status == 500 and not reply.is_proxy_page else TIMING.patience
        return FailedAttempt(error, patience, may_have_acted=True, retry_after=reply.retry_after)
    return FailedAttempt(error)
