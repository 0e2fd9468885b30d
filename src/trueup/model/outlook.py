"""`Outlook`: the stack's objects as they will be once a plan has run, for a kind's checks."""

from collections.abc import Iterable, Sequence
from typing import Protocol

from trueup.model.values import Json, Value


class Outlook(Protocol):
    """The template's objects, each as the fields that it will have and its "id". Any of them may be Unknown.

    An existing object also has the live value of each field that the plan leaves alone.
    """

    @property
    def is_whole(self) -> bool:
        """Return whether every object of the template is known, since no resource waits for a later round."""

    def of(self, id: Value) -> Json:
        """Return the object with this id, or {} if the template does not have it."""

    def successor_of(self, id: str) -> Json:
        """Return the object that has the key of the stack's recorded object with this id, or {} if there is none."""

    def key_of(self, id: Value) -> str:
        """Return the key of the object with this id, or "" if the template does not have it."""

    def every(self, kind: str) -> Iterable[Json]:
        """Return all the objects of a kind."""

    def having(self, kind: str, field: str, value: Value) -> Sequence[Json]:
        """Return the objects of a kind that have this single value in a field. None finds those without the field."""

    def knows(self, kind: str, field: str) -> bool:
        """Return whether `having` misses nothing: the plan is whole, and can tell this field of every such object."""
