"""The cloud client: login, HTTP, microversions, paging, retries and shared pollers."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import TYPE_CHECKING

from trueup.cloud.login import Login
from trueup.cloud.timing import TIMING

if TYPE_CHECKING:
    from trueup.cloud.client import Client

__all__ = ["TIMING", "Login", "connect"]


@asynccontextmanager
async def connect(login: Login) -> AsyncIterator["Client"]:
    """Log in, and give a `model.cloud.Cloud` that also has a `place`."""
    # These bring in aiohttp and openstacksdk, which commands that stay offline should not pay for.
    from trueup.cloud.client import Client
    from trueup.cloud.identity import Identity
    from trueup.cloud.settings import resolve

    identity = Identity(resolve(login))
    try:
        await identity.log_in()
        client = Client(identity)
        try:
            yield client
        finally:
            await client.close()
    finally:
        identity.close()
