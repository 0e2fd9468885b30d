"""The cloud's answers so far, and the planner's questions that have no answer yet.

The planner only asks. `stacks` fetches the answers and plans again, so planning makes no call.
"""

import json
from collections.abc import Mapping, Sequence
from typing import Literal

from msgspec import Struct

from trueup.model.cloud import Collection, Microversion, Service
from trueup.model.diagnostics import Diagnostic
from trueup.model.values import Json, Value, is_known


class Question(Struct, frozen=True):
    """One read from the cloud that the planner wants made."""

    form: Literal["get", "list", "named", "read", "highest", "access"]
    subject: str
    """A collection's name, or a service."""
    text: str = ""
    """An id, a name or a path."""
    query: str = "{}"


class Denied(Struct, frozen=True):
    """The answer to a question that the cloud refused."""

    reason: str


class CloudCache:
    """Implements `model.cloud_view.CloudView`."""

    def __init__(self, project_id: Value, user_id: str = "") -> None:
        self.project_id, self.user_id = project_id, user_id
        self.bodies: dict[tuple[str, str], Json | None] = {}
        self.answers: dict[Question, Value] = {}
        self.open: dict[Question, None] = {}
        self.denied: dict[Question, Denied] = {}
        """The refusals that checks ran into."""
        self._groups: dict[tuple[str, str], dict[str, Sequence[Json]]] = {}

    def clear(self) -> None:
        """Forget every body and answer, so that each is asked for again."""
        for cache in (self.bodies, self.answers, self._groups):
            cache.clear()

    def ask(self, form: Value, subject: str, text: str = "", query: Json | None = None) -> Value:
        """Return the answer to a question, which may be Denied. If there is none yet, note the question and return
        None.
        """
        if not is_known(query):
            return None
        question = Question(form, subject, text, json.dumps(query, sort_keys=True) if query else "{}")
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

    def access_error(self, service: Service) -> Diagnostic | None:
        found: Diagnostic | None = self.ask("access", service)
        return found
