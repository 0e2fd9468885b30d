"""The cloud client: login, HTTP, microversions, paging, retries and shared pollers."""

import asyncio
import importlib
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, closing
from typing import TYPE_CHECKING

from msgspec import structs

from trueup.cloud.login import Login
from trueup.cloud.timing import TIMING

if TYPE_CHECKING:
    from trueup.cloud.client import Client

__all__ = ["TIMING", "Login", "connect"]


@asynccontextmanager
async def connect(login: Login) -> AsyncIterator["Client"]:
    """Log in and yield a client, which implements `model.cloud.Cloud` and also has the login's `location`."""
    # These bring in aiohttp and openstacksdk, which commands that stay offline should not pay for.
    from trueup.cloud.identity import Identity
    from trueup.cloud.settings import resolve

    settings = structs.replace(login.acting(), login=login) if login.acting else resolve(login)
    with closing(Identity(settings)) as identity:
        # The client imports aiohttp, which is slow, so do that while the login waits for Keystone.
        await asyncio.gather(identity.log_in(), asyncio.to_thread(importlib.import_module, "trueup.cloud.client"))
        from trueup.cloud.client import Client

        client = Client(identity)
        try:
            yield client.in_region(settings.other_region)
        finally:
            await client.close()
