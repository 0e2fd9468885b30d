"""The sandbox's Nova. Importing this package registers its routes."""

from . import actions, build, disks, flavors, images, keypairs, metadata, network_proxies, nics, server_groups, servers
