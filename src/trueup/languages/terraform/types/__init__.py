"""Every resource type and data source. To add one, write its table and list it in its file's `TYPES`."""

from trueup.languages.terraform.types import (
    companions,
    compute,
    data_sources,
    dns,
    identity,
    instance,
    key_manager,
    keys,
    load_balancers,
    networking,
    object_store,
    offerings,
    policies,
    pools,
    randoms,
    security_groups,
    shares,
    storage,
    templates,
    trunks,
)

_FILES = (
    identity,
    offerings,
    object_store,
    shares,
    instance,
    compute,
    storage,
    networking,
    policies,
    pools,
    trunks,
    security_groups,
    data_sources,
    companions,
    randoms,
    templates,
    keys,
    load_balancers,
    dns,
    key_manager,
)
TYPES = {name: type for file in _FILES for name, type in file.TYPES.items()}
"""Every type by its name. The name of a data source starts with `data.`."""

PROVIDERS = frozenset(name.removeprefix("data.").partition("_")[0] for name in TYPES)
