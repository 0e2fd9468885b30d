"""The resource types that make objects in the cloud."""

from trueup.languages.heat.types.cloud import (
    compute,
    dns,
    ec2,
    floating_ips,
    identity,
    images,
    key_manager,
    load_balancers,
    networks,
    object_store,
    offerings,
    policies,
    pools,
    ports,
    routers,
    security_groups,
    server,
    shares,
    trunks,
    volumes,
)
from trueup.languages.heat.types.resource_type import ResourceType

_NEUTRON = (floating_ips, networks, policies, pools, ports, routers, security_groups, trunks)
_MODULES = (
    identity,
    offerings,
    object_store,
    shares,
    compute,
    dns,
    ec2,
    images,
    key_manager,
    load_balancers,
    *_NEUTRON,
    server,
    volumes,
)
TYPES: dict[str, ResourceType] = {name: type for module in _MODULES for name, type in module.TYPES.items()}
