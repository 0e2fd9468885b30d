"""Manila. Importing the modules registers their routes."""

from . import access, networks, shares

__all__ = ["access", "networks", "shares"]
