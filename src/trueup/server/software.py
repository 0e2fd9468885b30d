"""Software configs and deployments."""

from aiohttp import web

routes = web.RouteTableDef()
