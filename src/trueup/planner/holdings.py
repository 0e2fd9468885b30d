"""The things that only one object may hold at a time, such as an IP address or a key pair's name."""

from trueup.model.kind import Kind, OrderKey, located
from trueup.model.locations import Location
from trueup.model.values import Json, Unknown
from trueup.planner.entry import Removed


def held_by(removed: Removed) -> list[OrderKey]:
    """Return what a leaving object holds, by its record and by what the cloud shows."""
    return held(removed.kind, removed.record.fields, removed.live, removed.location)


def held(kind: Kind, fields: Json, live: Json, location: Location | None) -> list[OrderKey]:
    """Return what an existing object holds: what its recorded fields ask for, and what the cloud has given it."""
    if kind.link:
        occupied = kind.link.occupies(live) if kind.link.occupies else ()
        return [*holdings(kind, fields, location), *(located(key, location) for key in occupied)]
    found = {name: value for name, value in kind.live_fields(live).items() if value}
    return list(dict.fromkeys([*holdings(kind, found | fields, location), *holdings(kind, fields | found, location)]))


def holdings(kind: Kind, fields: Json, location: Location | None) -> list[OrderKey]:
    """Return what an object with these fields holds. A link also holds its own identity.

    A holding that rests on an unknown value is left out, unless that value is a new object's id.
    """
    keys = [*(kind.holds(fields) if kind.holds else ()), *([kind.identity(fields)] if kind.link else ())]
    return [located(key, location) for key in keys if all(not isinstance(part, Unknown) or part.id_of for part in key)]
