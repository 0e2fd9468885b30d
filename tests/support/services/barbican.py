"""Barbican."""

from support.services import Service

SERVICE = Service("key-manager")
