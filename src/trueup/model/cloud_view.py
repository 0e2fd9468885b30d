"""`CloudView`: read-only access to the cloud, for code that runs while a plan is made."""

from collections.abc import Mapping, Sequence
from typing import Protocol

from trueup.model.cloud import Collection, Microversion, Service
from trueup.model.diagnostics import Diagnostic
from trueup.model.values import Json, Value


class CloudView(Protocol):
    """The cloud as a plan sees it, in one location. A kind's planning hooks read the cloud only through this.

    No method sends a request. A question that has no answer yet is noted and returns None; the engine then fetches the
    answers and plans again. None also stands for an object that is gone, a read that the cloud refused, or an argument
    that is still Unknown.
    """

    @property
    def project_id(self) -> Value:
        """Return the id of the project, which is Unknown when there is no login."""

    @property
    def user_id(self) -> str:
        """Return the id of the user who is logged in."""

    def get(self, collection: Collection, id: Value) -> Json | None:
        """Return the body of one object."""

    def list(self, collection: Collection, **filters: Value) -> list[Json] | None:
        """Return the bodies that a list call with these query parameters gives."""

    def grouped(self, collection: Collection, by: str) -> Mapping[str, Sequence[Json]]:
        """Return the whole collection, grouped by the value of the key `by`. It is empty until it has been fetched.

        One list call serves all callers, so prefer this to a filtered `list` for each of many objects.
        """

    def read(self, service: Service, path: str, **query: Value) -> Json | None:
        """Return the reply to a GET of a path that belongs to no collection, such as a quota."""

    def highest(self, service: Service) -> Microversion | None:
        """Return the highest microversion that the service offers."""

    def access_error(self, service: Service, probe: str = "") -> Diagnostic | None:
        """Return why this login cannot use the service: the cloud lacks it, or it refuses the user.

        `probe` is the path of a list to try in place of the service's own, for a part that only some may use.
        """
