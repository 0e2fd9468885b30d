"""`Listener`, the HTTP server: it logs each request, applies injected faults, and writes the reply."""

import asyncio
import json
import socket
import struct
import threading
import time
import traceback
from collections.abc import Callable
from typing import Any, TypeVar
from urllib.parse import parse_qs

from aiohttp import web

from .cloud_state import new_id
from .discovery import OWN_HEADERS, asked_version
from .errors import Refusal, phrase
from .faults import Fault, LoggedRequest
from .gateway import Gateway, decode, locate
from .routes import Reply

Result = TypeVar("Result")
LOG_LIMIT = 100_000
LONGEST_URL = 8192
KEPT_UPLOAD = 1 << 20
"""How many bytes of an uploaded body stay in the request log."""


class Listener:
    """Serves a bound socket from a thread with its own event loop."""

    def __init__(self, bound: socket.socket, gateway: Gateway, log: list[LoggedRequest], faults: list[Fault]) -> None:
        self._socket, self.gateway, self._log, self._faults = bound, gateway, log, faults
        self._loop = asyncio.new_event_loop()
        self._stopping = asyncio.Event()
        self._thread = threading.Thread(target=self._run, name="sandbox", daemon=True)
        self._thread.start()

    def stop(self) -> None:
        self._loop.call_soon_threadsafe(self._stopping.set)
        self._thread.join()

    def between_requests(self, function: Callable[[], Result]) -> Result:
        """Call `function` on the server's thread, while no handler is running, and return its result."""

        async def run() -> Result:
            return function()

        return asyncio.run_coroutine_threadsafe(run(), self._loop).result()

    def _run(self) -> None:
        with asyncio.Runner(loop_factory=lambda: self._loop) as runner:
            runner.run(self._serve())

    async def _serve(self) -> None:
        http = web.Server(self._handle, access_log=None, max_line_size=1 << 16)
        server = await self._loop.create_server(http, sock=self._socket, backlog=1024)
        await self._stopping.wait()
        server.close()
        await asyncio.sleep(0)  # connections that were just accepted get their transports
        for connection in http.connections:
            connection.force_close()
        await asyncio.sleep(0)

    async def _handle(self, raw: web.BaseRequest) -> web.StreamResponse:
        target = locate(raw.rel_url.raw_path)
        try:
            content = await raw.content.read()
        except (ConnectionError, web.RequestPayloadError):
            return web.Response(status=400)
        headers = raw.headers
        request = LoggedRequest(
            method=raw.method,
            service=target.service,
            path=target.path,
            query=parse_qs(raw.rel_url.raw_query_string, keep_blank_values=True),
            body=content if target.service == "object-store" else decode(content, headers.get("Content-Type", "")),
            microversion=asked_version(
                target.service, headers.get("OpenStack-API-Version"), headers.get(OWN_HEADERS.get(target.service, ""))
            ),
            user_agent=headers.get("User-Agent", ""),
            time=time.time(),
            region=target.region,
        )
        if len(self._log) >= LOG_LIMIT:
            del self._log[: LOG_LIMIT // 10]
        self._log.append(request)
        faults = self._matching_faults(request)

        def act() -> Reply:
            if len(raw.raw_path) > LONGEST_URL:
                return Reply(414, "<html><body><h1>Request-URI Too Long</h1></body></html>")
            if target.service == "compute" and "json" not in headers.get("Content-Type", "json"):
                return Reply(415, {"badMediaType": {"code": 415, "message": "Unsupported Content-Type"}})
            reply = self.gateway.answer(target, request, headers, any(fault.fail_download for fault in faults))
            if isinstance(request.body, bytes):
                request.body = request.body[:KEPT_UPLOAD]
            return reply

        if fault := await self._run_faults(faults, "before", request):
            if fault.act_later is not None:
                self._loop.call_later(fault.act_later, act)
            return _fault_response(raw, request, fault)
        response = _respond(act())
        if fault := await self._run_faults(faults, "after", request):
            return _fault_response(raw, request, fault)
        request.status = response.status
        return response

    def _matching_faults(self, request: LoggedRequest) -> list[Fault]:
        """Return the faults that affect a request. Only one may replace its reply; others that would are saved."""
        faults: list[Fault] = []
        for fault in tuple(self._faults):
            if not (fault.replaces_reply and any(each.replaces_reply for each in faults)) and fault.applies_to(request):
                faults.append(fault)
        return faults

    async def _run_faults(self, faults: list[Fault], when: str, request: LoggedRequest) -> Fault | None:
        """Run the delays and hooks of the phase `when`, and return the fault that replaces the reply, if any."""
        now = [fault for fault in faults if when == ("before" if fault.act_later is not None else fault.when)]
        for fault in now:
            if fault.delay:
                await asyncio.sleep(fault.delay)
            if fault.hook:
                try:
                    await asyncio.to_thread(fault.hook, request)
                except Exception:
                    self.gateway.crashes.append(traceback.format_exc())
        return next((fault for fault in now if fault.replaces_reply), None)


def _respond(reply: Reply) -> web.Response:
    body: Any = reply.body
    if body is None:
        return web.Response(status=reply.status, headers=reply.headers)
    if isinstance(body, bytes):
        media = "application/octet-stream"
    elif isinstance(body, str):
        body, media = body.encode(), "text/html"
    else:
        body, media = json.dumps(body).encode(), "application/json"
    return web.Response(status=reply.status, headers={"content-type": media, **(reply.headers or {})}, body=body)


def _fault_response(raw: web.BaseRequest, request: LoggedRequest, fault: Fault) -> web.Response:
    """Reset the connection or build an error reply, as the fault asks."""
    if fault.reset or not (fault.status or fault.html or fault.gateway):
        if raw.transport:
            # Closing with a linger time of zero sends a reset instead of an orderly end.
            linger = struct.pack("ii", 1, 0)
            raw.transport.get_extra_info("socket").setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, linger)
            raw.transport.abort()
        return web.Response(status=500)
    request.status = status = fault.status or 502
    headers = {} if fault.retry_after is None else {"Retry-After": str(fault.retry_after)}
    if fault.html:
        title = f"{status} {phrase(status)}"
        page = f"<html>\n<head><title>{title}</title></head>\n<body><h1>{title}</h1><hr>proxy</body>\n</html>\n"
        return _respond(Reply(status, page, headers))
    if fault.gateway:
        return _respond(Reply(status, {"message": phrase(status)} if fault.gateway == "json" else None, headers))
    headers["x-openstack-request-id"] = f"req-{new_id()}"
    return _respond(Reply(status, Refusal(status, f"{phrase(status)} (injected fault)").body(request.service), headers))
