"""Finding the stack's objects by `ObjectId`. An id alone is not enough: a key pair's is its name, which is any text."""

from collections.abc import Iterable, Mapping
from typing import TypeVar

from trueup.kinds import KINDS
from trueup.model.cloud import Collection
from trueup.model.kind import Kind
from trueup.model.objects import ObjectId
from trueup.model.values import Json, Value

T = TypeVar("T")
_CLOUD_KINDS = [name for name, kind in KINDS.items() if kind.collection and not kind.id_field]
STATE_KINDS = [name for name, kind in KINDS.items() if not (kind.collection or kind.link or kind.id_field)]
"""The kinds that live only in the state, and whose ids are not names."""


def with_id(index: Mapping[ObjectId, T], reference: Value, kinds: Iterable[str] = _CLOUD_KINDS) -> T | None:
    """Return what the index has for an ObjectId, or for a bare id among `kinds`.

    By default a bare id finds only an object whose id the cloud generated, since no two of those have the same.
    """
    keys = [reference] if isinstance(reference, ObjectId) else (ObjectId(kind, reference) for kind in kinds)
    return next((index[key] for key in keys if key in index), None)


def referent(kind: str, fields: Json, name: str) -> ObjectId:
    """Return the object that one field refers to, such as a link's end. If it is no reference, no index has that."""
    refers = KINDS[kind].fields[name].refers if name else ""
    return ObjectId(refers if isinstance(refers, str) else "", fields.get(name))


def read_from(kind: Kind) -> dict[str, Collection]:
    """Return the collections that show an object of this kind, as `Link.parents` has them."""
    if kind.link:
        return kind.link.parents
    return {"": kind.collection} if kind.collection else {}
