"""Open a file or a URL as the body of an upload."""

import asyncio
import re
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import AsyncExitStack, asynccontextmanager
from urllib.parse import unquote, urlsplit

import aiohttp

from trueup.cloud.identity import proxy_for
from trueup.cloud.replies import root_cause
from trueup.cloud.timing import TIMING
from trueup.cloud.transport import new_session
from trueup.model.diagnostics import TrueupError

_CHUNK = 1 << 20
_READ_ERRORS = (aiohttp.ClientError, OSError, ValueError)


@asynccontextmanager
async def open_source(source: str) -> AsyncIterator[AsyncIterator[bytes]]:
    """A source that fails raises TrueupError, so that it is not taken for the cloud failing."""
    failures: list[Exception] = []

    def unreadable(problem: str) -> TrueupError:
        # A URL may hold a password, or a signature in its query.
        return TrueupError(f"cannot read {re.sub(r'(?<=//)[^/]*@|[?].*', '', source)}: {problem}")

    async def chunks(read: Callable[[], Awaitable[bytes]]) -> AsyncIterator[bytes]:
        try:
            while chunk := await read():
                yield chunk
        except _READ_ERRORS as error:
            failures.append(error)
            raise

    async with AsyncExitStack() as stack:
        try:
            if re.match(r"https?://", source, re.IGNORECASE):
                session = await stack.enter_async_context(new_session(TIMING.reply_timeout))
                request = session.get(source, proxy=proxy_for(source), headers={"Accept-Encoding": "identity"})
                response = await stack.enter_async_context(request)
                if response.status != 200:
                    raise unreadable(f"{response.status} {response.reason}")
                body = chunks(lambda: response.content.read(_CHUNK))
            else:
                path = unquote(urlsplit(source).path) if source.startswith("file://") else source
                file = stack.enter_context(open(path, "rb"))  # noqa: SIM115
                body = chunks(lambda: asyncio.to_thread(file.read, _CHUNK))
        except _READ_ERRORS as error:
            raise unreadable(root_cause(error)) from error
        try:
            yield body
        finally:
            if failures:
                raise unreadable(root_cause(failures[0]))
