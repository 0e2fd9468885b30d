"""Designate. Importing these modules registers their routes."""

from . import recordsets, zones

__all__ = ["recordsets", "zones"]
