"""Cinder."""

from . import actions, attachments, backups, snapshots, types, volumes

__all__ = ["actions", "attachments", "backups", "snapshots", "types", "volumes"]
