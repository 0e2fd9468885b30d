"""What the conformance suite runs on: a `Case` of sample values, and a `Life` that states a kind's fields directly."""

import asyncio
import os
import sqlite3
from contextlib import closing, suppress
from dataclasses import dataclass, field
from types import SimpleNamespace

from support.stack import Stack

from trueup.kinds import KINDS
from trueup.kinds.guests import GUEST_KINDS
from trueup.languages.heat.types.callers import caller
from trueup.languages.heat.types.resource_type import ResourceType
from trueup.languages.heat.types.schema import map_of, string
from trueup.model.cloud import OWN_USER, Collection, NotFoundError

TYPE_NAME = "Test::Object"


def _lower(context):
    kind, fields = context.properties["kind"], context.properties["fields"]
    return [context.object(kind, fields, initial={"caller": caller(context)} if KINDS[kind] in GUEST_KINDS else {})]


OBJECT = ResourceType(properties={"kind": string(), "fields": map_of()}, lower=_lower)
"""A Heat type that is one object of any kind, so that the suite depends on no language's names."""


@dataclass
class Case:
    """Sample values for one kind. Each of its fields must be in `base` or a sample, and be changed or `untried`.

    In a value, `@KEY` is the id of an object in `needs`. NAME, FOLDER and IMAGE_URL stand for the test's own.
    """

    base: dict
    """The fields of the smallest object."""
    each: dict = field(default_factory=dict)
    """By field, a value that differs from the base's. Each is tried by itself."""
    together: list = field(default_factory=list)
    """Sets of values that only work together. None takes a field of the base out."""
    needs: dict = field(default_factory=dict)
    """By key, the kind and the fields of each other object that the values refer to."""
    as_operator: list = field(default_factory=list)
    """Sets of values that only an operator may state. They would disturb other projects, so they need the sandbox."""
    on_a_cloud: dict = field(default_factory=dict)
    """Like `each`, for extensions that the sandbox lacks."""
    untried: dict = field(default_factory=dict)
    """By reason, the fields that have no sample, with spaces between."""
    is_for_operators: bool = False
    """Whether only an operator may make such an object at all."""
    is_unmarked: bool = False
    """Whether the object has no mark, so that `recover` may ask for its id."""

    def samples(self, is_real=False):
        single = self.each | (self.on_a_cloud if is_real else {})
        return [{name: value} for name, value in single.items()] + self.together


class _RawService:
    """The `ServiceApi` that `Collection.read` is given, on the tests' own client."""

    def __init__(self, api, service):
        self.api, self.service, self.url = api, service, api.endpoint(service)

    async def request(self, method, path, headers=None):
        reply = self.api.reply(self.service, method, path, headers=headers)
        if reply.status == 404:
            raise NotFoundError(path)
        assert reply.status < 300, reply
        shown = {name: value.encode("latin-1").decode() for name, value in reply.headers.items()}
        return SimpleNamespace(status=reply.status, headers=shown, json=reply.body)


class _RawView:
    """The `CloudView` that links are read with, on the tests' own client."""

    def __init__(self, api):
        self.api, self.project_id = api, api.project_id

    def get(self, collection: Collection, id):
        if collection.read:
            with suppress(NotFoundError):
                return asyncio.run(collection.read(_RawService(self.api, collection.service), {"id": id}))
            return None
        if not id:
            return None
        path, version = collection.item_path(id), collection.version and "{}.{}".format(*collection.version)
        reply = self.api.reply(collection.service, "GET", path.replace(OWN_USER, self.api.user_id), version=version)
        assert reply.status in (200, 404), reply
        body = reply.body.get(collection.singular, reply.body) if reply.status == 200 else None
        return body and body | collection.parents_of(id) | ({"id": id} if collection.view_path else {})

    def list(self, collection, **filters):
        parents = {key: filters.pop(key) for key in collection.parents}
        query = "&".join(f"{key}={value}" for key, value in filters.items())
        path = collection.path_under(parents).replace(OWN_USER, self.api.user_id)
        return self.api(collection.service, "GET", f"{path}?{query}")[collection.plural]


class Life:
    """One object, at the key `it`, in a stack with what it needs."""

    def __init__(self, stack, kind, case, image_url):
        self.stack, self.kind, self.case, self.view = stack, KINDS[kind], case, _RawView(stack.api)
        self.words = {"NAME": stack.name, "FOLDER": str(stack.folder), "IMAGE_URL": image_url}

    def spelt(self, value, reference):
        if isinstance(value, dict):
            return {key: self.spelt(each, reference) for key, each in value.items() if each is not None}
        if isinstance(value, list):
            return [self.spelt(each, reference) for each in value]
        if isinstance(value, str) and value.startswith("@"):
            return reference(value[1:])
        for word, text in self.words.items() if isinstance(value, str) else ():
            value = value.replace(word, text)
        return value

    def template(self, sample=None):
        """With the object as `sample` changes it, or with no sample only what the object needs."""
        objects = {"anchor": ("security_group", {})} | self.case.needs  # A stack is recovered by its marks.
        objects |= {} if sample is None else {"it": (self.kind.name, self.case.base | sample)}
        properties = {key: {"kind": kind, "fields": fields} for key, (kind, fields) in objects.items()}
        properties = self.spelt(properties, lambda key: {"get_resource": key})
        resources = {key: {"type": TYPE_NAME, "properties": each} for key, each in properties.items()}
        if sample is not None:
            resources["it"]["depends_on"] = list(self.case.needs)
        return resources

    def apply(self, sample=None, stack=None, **options):
        """Apply it until it has settled, and return the actions that were taken on the object."""
        outcome = (stack or self.stack).apply(self.template(sample), lose=["*"], **options)
        return sorted(step.action for step in outcome.done if step.key == "it")

    def stated(self, sample):
        return self.spelt(self.case.base | sample, self.stack.ids.get)

    def live(self, sample, id=None):
        """The object's body, or None if the cloud has none."""
        id = id or self.stack.ids["it"]
        if self.kind.link:
            return self.kind.link.extract(self.stated(sample), id, self.view)
        return self.view.get(self.kind.collection, id) if self.kind.collection else {"id": id}

    def behind_its_back(self, sample):
        """Change the cloud from a copy of the state, as someone else would."""
        copy = str(self.stack.folder / "copy.db")
        with closing(sqlite3.connect(self.stack.folder / "state.db")) as ours, closing(sqlite3.connect(copy)) as theirs:
            ours.backup(theirs)
        os.chmod(copy, 0o600)  # A state that others can read may hold no secret.
        self.apply(sample, Stack(self.stack.folder, self.stack.api, self.stack.writes, self.stack.name, copy))
