"""Finding the stack's objects by `ObjectId`. An id alone is not enough: a key pair's is its name, which is any text."""

from collections.abc import Iterable, Mapping
from typing import TypeVar

from trueup.kinds import KINDS
from trueup.model.cloud import Collection
from trueup.model.kind import Kind
from trueup.model.locations import Location
from trueup.model.objects import ObjectId
from trueup.model.records import Record
from trueup.model.values import Value

T = TypeVar("T")
_CLOUD_KINDS = [name for name, kind in KINDS.items() if kind.collection and not kind.id_field]
STATE_KINDS = [name for name, kind in KINDS.items() if not (kind.collection or kind.link or kind.id_field)]
"""The kinds that live only in the state, and whose ids are not names."""


def id_in(kind: str, id: Value, location: Location | None) -> ObjectId:
    """Return what a kind and an id mean to an object in this location."""
    return ObjectId(kind, id, None if kind in KINDS and not KINDS[kind].is_located else location)


def with_id(
    index: Mapping[ObjectId, T],
    reference: Value,
    locations: Iterable[Location | None],
    kinds: Iterable[str] = _CLOUD_KINDS,
) -> T | None:
    """Return what the index has for an ObjectId, or for a bare id among `kinds` in the first location that has it.

    By default a bare id finds only an object whose id the cloud generated, since no two of those have the same.
    """
    if isinstance(reference, ObjectId):
        return index.get(reference)
    keys = (ObjectId(kind, reference, location) for location in locations for kind in kinds)
    return next((index[key] for key in keys if key in index), None)


def referent(record: Record, name: str) -> ObjectId:
    """Return the object that one field refers to, such as a link's end. If it is no reference, no index has that."""
    refers = KINDS[record.kind].fields[name].refers if name else ""
    return ObjectId(refers if isinstance(refers, str) else "", record.fields.get(name), record.location)


def read_from(kind: Kind) -> dict[str, Collection]:
    """Return the collections that show an object of this kind, as `Link.parents` has them."""
    if kind.link:
        return kind.link.parents
    return {"": kind.collection} if kind.collection else {}
