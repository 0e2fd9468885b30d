"""The routes that a guest's credential opens."""

from aiohttp import web


async def answer(request: web.Request) -> web.Response | None:
    """None unless the request carries a guest's credential."""
    return None
