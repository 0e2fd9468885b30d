"""`AdoptionHooks`: what `adopt`, `import` and `recover` must know of a kind, beyond its `Kind`."""

import re
from collections.abc import Callable

from msgspec import Struct

from trueup.model.cloud import Query
from trueup.model.cloud_view import CloudView
from trueup.model.objects import Object, Resource
from trueup.model.records import Record
from trueup.model.values import Json

Fit = Callable[[Json, Json], bool]
"""`(fields from InlineMatcher.describe, body)`: return whether the inline object may be the one with this body."""

DIES_WITH = "dies_with"
"""In `Record.private`: the id of the server that the cloud made this inline object for, and will delete it with."""


class InlineMatcher(Struct, frozen=True, kw_only=True):
    """How to tell which of an adopted server's volumes or ports each inline object of its template is."""

    listed: Callable[[Json, CloudView], list[Json]]
    """`(server's body, cloud_view)`: return the bodies of the server's objects of this kind, as candidates."""
    describe: Callable[[Object, Resource, Callable[[], Json]], Json]
    """`(inline object, its resource, resolve)`: return the fields that `fits` compare, including where the server is to
    have the object. `resolve()` returns its fields with names resolved. Called for each inline object.
    """
    fits: tuple[Fit, ...]
    """The tests that pair inline objects with candidates. They are tried in turn, so the strictest comes first."""
    may_be_inline: Callable[[Json], bool] = lambda body: True
    """`(body)`: return whether an object counts as a candidate. Called for those that have no mark."""
    is_certain_match: Callable[[Object, Resource, Json], bool]
    """`(inline object, its resource, body)`: return whether a pairing with an unmarked object needs no confirmation.

    The only candidate that fits may still be unmanaged, if the server never had this inline object or has lost it.
    """
    dies_with: Callable[[Json], str] = lambda body: ""
    """`(body)`: return the id of the server that the cloud will delete the object with, or "". Called when an inline
    object is adopted, and recorded as `DIES_WITH`.
    """
    inherited_fields: Callable[[Json, Json, CloudView], tuple[Json, str]] = lambda fields, body, cloud_view: ({}, "")
    """`(fields, body, cloud_view)`: return the fields that the object's successor inherits, and a warning about what it
    cannot inherit, or "". Called when the server that the object dies with is replaced.
    """


def _marks_in_description(body: Json) -> list[str | None]:
    """Return the end of the description, and the tags, which have the mark of a description without room for it."""
    return [*re.findall(r"\[([^\[\]]+)\]$", body.get("description") or ""), *(body.get("tags") or [])]


def _project_filter(stack_mark: str, project_id: str) -> Query:
    """Return a query for all of the project's objects, since Neutron can match only a whole description."""
    return {"project_id": project_id, "fields": ["id", "description", "tags"]}


class AdoptionHooks(Struct, frozen=True, kw_only=True):
    """How a kind's objects are recognised and recorded. The defaults suit Neutron's, with a mark in the description."""

    marks: Callable[[Json], list[str | None]] = _marks_in_description
    """`(body)`: return the texts that may be an ownership mark. Called whenever an object's mark is read."""
    marked: Callable[[str, str], Query] = _project_filter
    """`(stack's mark, project's id)`: return a list query that shows all objects with that mark, and perhaps others.
    Called to search for a stack's objects, if the collection has no `by_stack` filter.
    """
    has_room: Callable[[Json], bool] = lambda fields: True
    """`(stated fields)`: return whether such an object has room for its kind's mark. If not, `recover` goes by the
    fields that the kind is `identified_by`.
    """
    id_from: Callable[[Json], str] | None = None
    """`(stated fields)`: return the id that the object would have, or "". For a collection that has no list, so that
    `recover` cannot search it for marks.
    """
    may_be_copy: Callable[[Json, str], bool] = lambda body, create_id: False
    """`(body, create id in its mark)`: return whether the object may have got the mark from an object that it is a copy
    of. Called before a mark is taken as showing which create made the object.
    """
    is_made_from: Callable[[Json, Json], bool] = lambda fields, body: True
    """`(fields, body)`: return whether a create with these fields could have made the object all the same. Called when
    `may_be_copy` is true.
    """
    inherits_marks: bool = False
    """Whether the cloud itself copies marks to such objects, so that a mark that `may_be_copy` names no owner."""
    members: Callable[[Json, CloudView], list[str]] = lambda body, cloud_view: []
    """`(body, cloud_view)`: return the ids of the objects in it, whose marks show whose it is. Called by `recover` for
    each object with the right fields, if the kind has no room for a mark.
    """
    is_proven: Callable[[Json, Json], bool] = lambda fields, body: False
    """`(stated fields, body)`: return whether the object's own content shows it to be the template's. Called as
    `members` is.
    """
    origins: Callable[[Json], Json] = lambda body: {}
    """`(body)`: return the values that it shows for fields that are not readable, such as a volume's image. Called on
    adoption, to pin names and to tell which fields are only assumed to match.
    """
    loses: Callable[[Json], str] = lambda fields: ""
    """`(fields)`: describe what only the lost state held, or return "". Called when an object is recovered with no
    claim on it. The text becomes a warning.
    """
    settle: Callable[[Record, Json, Json, CloudView, Callable[[str], list[Json]]], None] | None = None
    """`(record, stated fields, body, cloud_view, candidates)`: correct a new record in place, once the adoption has
    filled it. `candidates(kind's name)` returns a server's unclaimed volumes or ports.
    """
    settles: tuple[str, ...] = ()
    """The unreadable fields that `settle` checks against the cloud, and which are therefore not reported as assumed."""
    retained_field: Callable[[Json], str] = lambda body: ""
    """`(link's body)`: return the field that names an inline object which would now outlive its server, or "". Called
    when a link is adopted. That object is then recorded as retained.
    """
    part: InlineMatcher | None = None
    """Set if the kind can be declared inside a server."""


def is_made_by_nova(body: Json) -> bool:
    """Return whether a port or a volume has no name, or the name that Nova gives to a blank volume."""
    return not body.get("name") or str(body["name"]).endswith("-blank-vol")
