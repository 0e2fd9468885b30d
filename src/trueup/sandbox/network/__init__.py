"""Neutron."""

from . import extensions, floating, networks, pools, ports, routers, security, subnets

__all__ = ["extensions", "floating", "networks", "pools", "ports", "routers", "security", "subnets"]
