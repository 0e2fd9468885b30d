"""Barbican. Importing these modules registers their routes."""

from . import containers, orders, secrets

__all__ = ["containers", "orders", "secrets"]
