"""The cloud's answers so far, and the planner's questions that have no answer yet.

The planner only asks. `stacks` fetches the answers and plans again, so planning makes no call.
"""

import json
from collections.abc import Mapping, Sequence
from typing import Literal

from msgspec import Struct

from trueup.model.cloud import Collection, Microversion, Service
from trueup.model.diagnostics import Diagnostic
from trueup.model.locations import Destination, Location
from trueup.model.values import UNKNOWN, Json, Value, is_known


class Question(Struct, frozen=True):
    """One read from the cloud that the planner wants made."""

    form: Literal["get", "list", "named", "read", "highest", "access"]
    subject: str
    """A collection's name, or a service."""
    text: str = ""
    """An id, a name or a path."""
    query: str = "{}"
    location: Location | None = None


class Denied(Struct, frozen=True):
    """The answer to a question that the cloud refused."""

    reason: str


class CloudCache:
    """Implements `model.cloud_view.CloudView` for one location. `at` gives the cache of another."""

    def __init__(self, project_id: Value, user_id: str = "") -> None:
        self.project_id, self.user_id = project_id, user_id
        self.location: Location | None = None
        self.is_cut_off = False
        """Whether the location cannot be read. It then takes no question, and what it lacks may well exist."""
        self.bodies: dict[tuple[str, str], Json | None] = {}
        self.answers: dict[Question, Value] = {}
        self._groups: dict[tuple[str, str], dict[str, Sequence[Json]]] = {}
        # The caches of all locations share the rest.
        self.views: dict[Location | None, CloudCache] = {None: self}
        self.open: dict[Question | Destination, None] = {}
        self.denied: dict[Question, Denied] = {}
        """The refusals that checks ran into."""
        self.reached: dict[Destination, Location | Diagnostic | None] = {Destination(): None}
        """Where each destination has led, or why it leads nowhere."""
        self.secret_locations: Sequence[Location] = ()
        """As `StackRecord.secret_locations`."""

    def at(self, location: Location | None) -> "CloudCache":
        if location not in self.views:
            assert location
            view = self.views[location] = CloudCache(location.project_id if location.auth_url else UNKNOWN)
            view.location, view.views, view.open = location, self.views, self.open
            view.denied, view.reached, view.secret_locations = self.denied, self.reached, self.secret_locations
        return self.views[location]

    def locate(self, destination: Destination) -> "CloudCache":
        """Return the cache of the location that a destination leads to.

        Until that is known, and if the login fails, this is a placeholder whose location has no `auth_url`.
        """
        if destination not in self.reached:
            self.open[destination] = None
        elif not isinstance(location := self.reached[destination], Diagnostic):
            return self.at(location)
        placeholder = self.at(Location("", destination.region, destination.secret or destination.login))
        placeholder.is_cut_off = destination in self.reached
        return placeholder

    def clear(self) -> None:
        """Forget every body and answer, so that each is asked for again."""
        for cache in (self.bodies, self.answers, self._groups):
            cache.clear()

    def ask(self, form: Value, subject: str, text: str = "", query: Json | None = None) -> Value:
        """Return the answer to a question, which may be Denied. If there is none yet, note the question and return
        None.
        """
        if self.is_cut_off or not is_known(query):
            return None
        question = Question(form, subject, text, json.dumps(query, sort_keys=True) if query else "{}", self.location)
        if question not in self.answers:
            self.open[question] = None
        return self.answers.get(question)

    def _if_allowed(self, form: Value, subject: str, text: str = "", query: Json | None = None) -> Value:
        answer = self.ask(form, subject, text, query)
        if isinstance(answer, Denied):
            self.denied[Question(form, subject, text)] = answer
            return None
        return answer

    def get(self, collection: Collection, id: Value) -> Json | None:
        if not isinstance(id, str) or not id:
            return None
        if (collection.name, id) not in self.bodies:
            self._if_allowed("get", collection.name, id)
        return self.bodies.get((collection.name, id))

    def list(self, collection: Collection, **filters: Value) -> list[Json] | None:
        found: list[Json] | None = self._if_allowed("list", collection.name, query=filters)
        return found

    def grouped(self, collection: Collection, by: str) -> Mapping[str, Sequence[Json]]:
        if (collection.name, by) not in self._groups and (items := self.list(collection)) is not None:
            groups = self._groups[collection.name, by] = {}
            for item in items:
                groups[item[by]] = [*groups.get(item[by], ()), item]
        return self._groups.get((collection.name, by), {})

    def read(self, service: Service, path: str, **query: Value) -> Json | None:
        found: Json | None = self._if_allowed("read", service, path, query)
        return found

    def highest(self, service: Service) -> Microversion | None:
        found: Microversion | None = self._if_allowed("highest", service)
        return found

    def access_error(self, service: Service, probe: str = "") -> Diagnostic | None:
        found: Diagnostic | None = self.ask("access", service, probe)
        return found
