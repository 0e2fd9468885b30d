"""Nova."""

from . import actions, build, disks, flavors, groups, keypairs, labels, nics, servers

__all__ = ["actions", "build", "disks", "flavors", "groups", "keypairs", "labels", "nics", "servers"]
