"""The sandbox's Neutron. Importing this package registers its routes."""

from . import (
    extensions,
    floating_ips,
    networks,
    pools,
    port_forwardings,
    ports,
    qos,
    rbac,
    routers,
    security_groups,
    subnets,
    trunks,
)
