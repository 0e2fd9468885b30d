"""Designate."""

from support.services import Service

SERVICE = Service("dns", lists={"zones": "/zones"})
