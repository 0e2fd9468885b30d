"""The rows that put each further service in the histories. Each file here has `SORTS`: its `Sort`s by name."""

import importlib
import pkgutil

BY_SERVICE = {
    each.name: importlib.import_module(f"{__name__}.{each.name}").SORTS for each in pkgutil.iter_modules(__path__)
}
SORTS = {name: sort for sorts in BY_SERVICE.values() for name, sort in sorts.items()}
assert len(SORTS) == sum(map(len, BY_SERVICE.values())), "two sorts have one name"


def sorts_of(service):
    """Return the rows that a history of this service can have: its own, and those that they refer to."""
    names = list(BY_SERVICE.get(service, ()))
    for name in names:
        names += [other for other in SORTS[name].references().values() if other in SORTS and other not in names]
    return {name: SORTS[name] for name in names}
