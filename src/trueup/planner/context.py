"""The planner's working state during one pass. It also answers the program's questions."""

from collections import defaultdict
from collections.abc import Container, Iterable, Mapping, Sequence
from typing import Protocol, TypeVar

from msgspec import structs

from trueup.kinds import KINDS
from trueup.kinds.object_ids import STATE_KINDS, id_in, referent, with_id
from trueup.model.claims import Claims
from trueup.model.cloud_cache import CloudCache, Denied
from trueup.model.diagnostics import Code, Diagnostic, Severity, Span, errors_in
from trueup.model.kind import Finding, Kind, OrderKey
from trueup.model.locations import Destination, Location, shown
from trueup.model.objects import ObjectId, Output, Resource
from trueup.model.program import StackInfo, View
from trueup.model.records import Record, ResourceRecord
from trueup.model.relocation import Relocation
from trueup.model.remedies import Hint, Run
from trueup.model.steps import Drift, Step
from trueup.model.values import UNKNOWN, Json, Secret, Unknown, Value, id_of, is_known, reveal
from trueup.planner import inline_objects
from trueup.planner.entry import Entry, Options
from trueup.planner.joint_lists import JointLists
from trueup.planner.record_index import RecordIndex
from trueup.planner.resource_tree import ResourceTree
from trueup.planner.secrets import Secrets

T = TypeVar("T")
Names = dict[tuple[Location | None, str, Value], dict[str, Value]]
"""By location, kind and name: the key and id of each of the stack's own objects that has it."""


def live_of(kind: Kind, fields: Json, id: str, cloud_view: CloudCache) -> Json | None:
    """Return the cloud's body for an object or a link, or None if it is gone or has not been fetched yet."""
    if kind.link:
        return (
            kind.link.extract(fields, id, cloud_view) if is_known([fields.get(end) for end in kind.link.ends]) else None
        )
    if kind.collection:
        return cloud_view.get(kind.collection, id)
    return {"id": id} if id else None


class AdoptionSource(Protocol):
    """Finds existing objects for entries that have no record. `adoption.Adopter` implements it."""

    claims: Claims
    """The ids that the user, another tool or the marks give for the stack's objects."""
    only_adopts: bool
    """Whether adopted objects are left as they are, with no step planned for their differences."""

    def take(self, entry: Entry) -> Record | None:
        """Called for an object with no record. Return a record for it if it is claimed and exists."""

    def take_link(self, entry: Entry) -> Record | None:
        """Called for a link with no record, once `entry.live` is read. Return a record for it if it is adopted."""


class PlanContext:
    """Implements `model.program.EvalContext`, which documents the methods that a program calls.

    After the last pass it belongs to the `ApplyEvaluator`, which sets `is_applying` and updates entries as steps end.

    There is one context for each location, which `at` gives. They share every attribute but those in `__slots__`.
    """

    __slots__ = ("__dict__", "cloud_view", "stack")

    def __init__(
        self,
        stack: StackInfo,
        records: list[Record],
        tree: dict[str, ResourceRecord],
        cloud_view: CloudCache,
        options: Options,
        expected_names: Names,
    ) -> None:
        self.stack, self.cloud_view, self.options = stack, cloud_view, options
        self.record_index = RecordIndex(records)
        self.is_applying = False
        self.steps: dict[str, Step] = {}
        """This round's steps by id, once they are ordered."""
        self.adopter: AdoptionSource | None = None
        self.resources: dict[str, Resource] = {}
        self.tree = ResourceTree(self.resources, tree)
        self.entries: dict[str, Entry] = {}
        self.by_id: dict[ObjectId, Entry] = {}
        self.links: dict[OrderKey, Entry] = {}
        self.changing: set[str] = set()
        self.deferred: set[str] = set()
        self.displaced: dict[str, str] = {}
        """By key, why an object or link is removed and made again. An earlier pass finds these."""
        self.relocations: dict[str, Relocation] = {}
        """By key, how an object's relocatable field changes. An earlier pass finds these too."""
        self.diagnostics: dict[Diagnostic, None] = {}
        self.drift: list[Drift] = []
        self.labels: dict[str, str] = {}
        self.secrets, self.joint_lists = Secrets(), JointLists([])
        self.names: Names = defaultdict(dict)
        self.names_used: Names = {}
        self._expected_names = expected_names
        self._claims: dict[tuple[str, str], list[str]] = {}
        self._contexts: dict[Location | None, PlanContext] = {None: self}
        for record in records:
            self.at(record.location)

    @property
    def location(self) -> Location | None:
        return self.cloud_view.location

    def at(self, location: Location | None) -> "PlanContext":
        """Return the context whose cloud view, names, project and region are those of this location."""
        if location not in self._contexts:
            assert location
            other = self._contexts[location] = PlanContext.__new__(PlanContext)
            other.__dict__, other.cloud_view = self.__dict__, self.cloud_view.at(location)
            other.stack = structs.replace(
                self.stack, project_id=other.cloud_view.project_id, region=location.region or UNKNOWN
            )
        return self._contexts[location]

    def reach(self, destination: Destination, span: Span | None, address: str) -> "PlanContext":
        error = self.cloud_view.reached.get(destination)
        if (
            isinstance(error, Diagnostic)
            and errors_in([error])
            and all(each.message != error.message for each in self.diagnostics)
        ):
            self.report(structs.replace(error, span=span, address=address))
        return self.at(self.cloud_view.locate(destination).location)

    def location_name(self, location: Location | None) -> str:
        own, location = self.at(None).stack, shown(location, self.cloud_view.secret_locations)
        return location.seen_from(own.project_id) if location else str(own.region)

    def body_of(self, record: Record) -> Json | None:
        """Return the cloud's body for a recorded object or link, as `live_of` does."""
        return live_of(KINDS[record.kind], record.fields, record.id, self.cloud_view.at(record.location))

    def here(self, reference: Value) -> Value:
        """Return what a kind or a language means by a reference. The ObjectIds that they make have no location."""
        return id_in(reference.kind, reference.id, self.location) if isinstance(reference, ObjectId) else reference

    def with_id(self, index: Mapping[ObjectId, T], reference: Value) -> T | None:
        """Return what the index has for an ObjectId, or for a bare id in any location, this one first."""
        return with_id(index, reference, dict.fromkeys([self.location, *self._contexts]))

    def add(self, entry: Entry) -> None:
        """Index an entry that has been decided, so that later objects can refer to it."""
        self.entries[entry.key] = entry
        self.joint_lists.add(entry)
        if entry.record:
            self.secrets.add_applied(entry.record, entry.resolved.fields)
        if entry.kind.link:
            return
        if isinstance(entry.id, str):
            self.by_id[ObjectId(entry.kind.name, entry.id, entry.location)] = entry
        if collection := entry.kind.collection:
            kept_name = None if entry.is_new else (entry.live or {}).get(collection.name_field)
            name = entry.resolved.fields.get("name") or kept_name or entry.object.initial.get("name")
            for text in (name, entry.resolved.fields.get("id")):  # An id that the template chooses serves as a name.
                if isinstance(text, str):
                    self.names[entry.location, collection.name, text][entry.key] = entry.id
            if collection.canonical:
                self.names[entry.location, f"canonical {collection.name}", entry.id][entry.key] = entry.canonical_form

    def canonical_form(self, kind: str, id: Value) -> Value:
        """Return what `Collection.canonical` gives for the template's object with this id, which may come later."""
        if entry := self.entry_of(ObjectId(kind, id, self.location)):
            return entry.canonical_form
        return next(iter(self.own_named(f"canonical {kind}", id).values()), id if isinstance(id, Unknown) else UNKNOWN)

    def own_named(self, kind: str, name: Value) -> dict[str, Value]:
        """Return the id, by key, of each of the stack's own objects that has this name in this location.

        A name may refer to an object that comes later, so the answer is the last pass's. `names_settled` then checks
        it.
        """
        named = self.location, kind, name
        if self.is_applying:
            return {key: self.entries[key].id for key in self.names.get(named, {})}
        found = self._expected_names.get(named) or dict(self.names.get(named, {}))
        self.names_used.setdefault(named, found)
        return found

    @property
    def names_settled(self) -> bool:
        """Whether every name that this pass looked up turned out to mean what it was taken to mean."""
        return all(self.names.get(name, {}) == found for name, found in self.names_used.items())

    def entry_of(self, reference: Value) -> Entry | None:
        """Return the template's entry that an ObjectId, an Unknown id or an id from the cloud stands for."""
        id = reference.id if isinstance(reference, ObjectId) else reference
        if isinstance(id, Unknown):
            return self.entries.get(id.id_of or "")
        return self.with_id(self.by_id, reference) if isinstance(id, str) else None

    def peer(self, reference: Value) -> Json:
        """Return the stated fields of the template's object with this id, or {} for an unmanaged object."""
        entry = self.entry_of(self.here(reference))
        return entry.resolved.fields if entry else {}

    def old_peer(self, id: Value) -> Json:
        """Return the last applied fields of the stack's object with this id, or {} if it has no record."""
        record = self.with_id(self.record_index.by_id, self.here(id))
        return record.fields if record else {}

    def made_before(self, step_id: str, kind: str) -> list[str]:
        """Return the keys of the objects of a kind that are created before a step runs."""
        earlier: set[str] = set()
        waiting = [self.steps[step_id]] if step_id in self.steps else []
        while waiting:
            step = waiting.pop()
            ids = {id for id in (*step.after, *step.follows) if id in self.steps} - earlier
            earlier |= ids
            waiting += (self.steps[id] for id in ids)
        made = (self.steps[id] for id in earlier)
        return sorted(step.key for step in made if (step.action, step.kind) == ("create", kind))

    def unfinished(self, id: Value) -> Json:
        """Return the values that an unfinished update set out to give the object with this id."""
        record = self.with_id(self.record_index.by_id, self.here(id))
        return record.intended if record else {}

    def add_diagnostic(
        self,
        entry: Entry,
        message: str,
        field: str = "",
        hint: Hint = "",
        severity: Severity = "error",
        code: Code = "preflight",
    ) -> None:
        """Report a problem with an entry, at the position of `field` if the template has one for it."""
        span = entry.object.spans.get(field) or entry.object.span or entry.resource.span
        self.report(Diagnostic(message, span, hint, severity, entry.key, code=code))

    def add_findings(self, entry: Entry, findings: Iterable[Finding]) -> None:
        """Report what one of a kind's checks has found in an entry."""
        for each in findings:
            self.add_diagnostic(entry, each.message, each.field, each.hint, each.severity, each.code)

    def conceal(self, text: str) -> str:
        return self.secrets.conceal(text, [each.region for each in self.cloud_view.secret_locations])

    def with_secrets_marked(self, address: str, value: Value, *, is_lookup: bool = False) -> Value:
        return self.secrets.marked(address, value, is_lookup)

    def with_secret_outputs_hidden(self, outputs: dict[str, Output]) -> dict[str, Output]:
        """Return the outputs, with each one that contains a secret wrapped as a Secret."""
        return {
            name: Output(Secret(reveal(each.value)), each.description) if self.secrets.shows_one(each.value) else each
            for name, each in outputs.items()
        }

    def report(self, diagnostic: Diagnostic) -> None:
        self.diagnostics[diagnostic] = None

    def view(self, key: str) -> View | None:
        if (named := self.entries.get(key)) is None:
            return None
        entry = named.alias_of or named
        live = self._live(entry)
        found = {} if isinstance(live, Unknown) or entry.action == "hold" else self._found_fields(entry)
        fields = entry.object.initial | found | entry.wanted | entry.resolved.fields
        if entry.record and not entry.is_new:
            for path in list(fields) if "*" in entry.object.ignored else entry.object.ignored:
                name, _, part = path.partition(".")
                fields[name] = entry.wanted.get(name) if part else (entry.record.fields | found).get(name)
        for name in entry.resolved.secret:
            fields[name] = Secret(fields.get(name))
        pending: Value = entry.action if entry.has_step else ""
        return View(
            key=key,
            kind=entry.kind.name,
            id=entry.id,
            fields=fields,
            live=live,
            pending=pending,
            changed=entry.changed,
            private=entry.record.private if entry.record else {},
        )

    def _body(self, entry: Entry) -> Json | None:
        if not self.is_applying or not entry.record:
            return entry.live
        return self.body_of(entry.record) or entry.live

    def _found_fields(self, entry: Entry) -> Json:
        body = self._body(entry)
        return {name: v for name, v in entry.kind.live_fields(body).items() if v is not None} if body else {}

    def _live(self, entry: Entry) -> Json | Unknown:
        """Return the body that templates see. Each part that a pending step will change is Unknown."""
        if entry.record is None or entry.action == "defer" or (entry.is_new and not entry.is_done):
            return Unknown(frozenset([entry.key]))
        is_unread = self.is_applying and not self.body_of(entry.record)
        if is_unread and self.cloud_view.open:  # A program may keep what it takes for known.
            return Unknown(frozenset([entry.key]))
        if (body := self._body(entry)) is None:
            return {entry.kind.fields[name].wire or name: v for name, v in entry.record.fields.items()} | {
                "id": entry.id
            }
        shown = entry.kind.shown(body, entry.record.private)
        if entry.action != "update" or entry.is_done:
            return shown
        if entry.record.intent == "create":
            return Unknown(frozenset([entry.key]))
        coming = {}
        for change in entry.changes:
            field, value = entry.kind.fields[change.field], entry.wanted.get(change.field)
            is_exact = isinstance(value, str | bool) and not field.refers and change.field not in entry.resolved.secret
            coming[field.wire or change.field] = value if is_exact else Unknown(frozenset([entry.key]))
        return shown | coming

    def owner(self, reference: Value) -> View | None:
        id = self.here(reference.value if isinstance(reference, Secret) else reference)
        entry = self.entry_of(id) or (
            with_id(self.by_id, id, self._contexts, STATE_KINDS) if isinstance(id, str) else None
        )
        return self.view(entry.key) if entry else None

    def current_id(self, unknown: Unknown) -> Value:
        """Return the id that an Unknown stands for, if that object has one by now, and else an Unknown."""
        entry = self.entries.get(unknown.id_of or "")
        return (entry.alias_of or entry).id if entry else id_of(unknown.id_of) if unknown.id_of else unknown

    def find(self, collection: str, **filters: Value) -> list[Json] | Unknown:
        return self._listed(collection, self.cloud_view.ask("list", collection, query=reveal(filters)))

    def named(self, collection: str, text: str) -> list[Json] | Unknown:
        return self._listed(collection, self.cloud_view.ask("named", collection, str(text)))

    def _listed(self, collection: str, answer: Value) -> list[Json] | Unknown:
        if isinstance(answer, Denied):
            message = f"cannot look up a {collection.replace('_', ' ')}: {answer.reason}"
            self.report(Diagnostic(message, code="forbidden"))
        if not isinstance(answer, list):
            return UNKNOWN
        return [KINDS[collection].shown(body, {}) for body in answer] if collection in KINDS else answer

    def is_changing(self, addresses: Iterable[str]) -> bool:
        is_at_rest = self.is_applying or (self.adopter and self.adopter.only_adopts)
        return not (self.deferred if is_at_rest else self.changing).isdisjoint(addresses)

    def is_reshaped(self, key: str) -> bool:
        return key in self.options.reshaped

    def claim(
        self,
        address: str,
        kind: str,
        entries: Sequence[tuple[str, ...]],
        span: Span | None,
        settled: Container[str] = (),
    ) -> list[str]:
        if (address, kind) not in self._claims or len(self._claims[address, kind]) != len(entries):
            records = [
                r for r in self.record_index.of_resource(address).values() if r.kind == kind and r.key != address
            ]
            self._claims[address, kind], unclear = inline_objects.match(
                address, kind, entries, records, bool(KINDS[kind].data), settled
            )
            if unclear:
                which = " and ".join(f"{record.key} ({record.id})" for record in unclear)
                sentence = f"Say so with {{}}, where N counts the inline {kind}s from 1. A tag on each avoids this."
                hint = Run(sentence, "move", (self.stack.name, unclear[0].key, f"{address}/{kind}@N"))
                message = f"cannot tell which entry of the list is {which}"
                self.report(Diagnostic(message, span, hint, address=address, code="move"))
        return self._claims[address, kind]

    def recorded_region(self, address: str) -> str:
        records = (r for r in self.record_index.with_links(address) if KINDS[r.kind].is_located)
        places = (self.at(r.location).stack for r in records if r.id or not r.intent)
        return next((str(each.region) for each in places if each.project_id == self.stack.project_id), "")

    def recorded(self, address: str) -> list[Record]:
        def followed(reference: ObjectId) -> Value:
            old = self.record_index.by_id.get(reference) if isinstance(reference.id, str) else None
            is_other = old and old.key in self.entries and old.resource != address
            return id_of(old.key) if old and is_other else reference.id

        def with_successors(record: Record) -> Record:
            fields = {name: followed(referent(record, name)) for name in record.fields}
            hidden = {name: Secret(fields[name]) for name in record.secret if name in fields}
            return structs.replace(record, fields=fields | hidden)

        records = self.record_index.with_links(address)
        return [with_successors(r) for r in records if r.location == self.location or not KINDS[r.kind].is_located]

    def memory(self, address: str) -> Json:
        return resource.memory if (resource := self.tree.recorded.get(address)) else {}
