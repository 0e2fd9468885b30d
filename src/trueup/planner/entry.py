"""The planner's working notes on one object, and the options that a plan is made with."""

from typing import Literal

from msgspec import Struct, field, structs

from trueup.kinds import KINDS
from trueup.model.kind import Kind
from trueup.model.locations import Location
from trueup.model.objects import Change, Object, ObjectId, Resource
from trueup.model.records import Record
from trueup.model.remedies import Hint
from trueup.model.steps import FieldChange, Step
from trueup.model.values import UNKNOWN, Json, Unknown, Value, id_of, is_known, leaves

Decision = Literal["", "create", "update", "replace", "hold", "defer"]
"""`hold` leaves alone an object that is missing or that someone else has taken. `defer` waits for a later round."""


class Options(Struct, kw_only=True, forbid_unknown_fields=True):
    """What the user, or an earlier round, asks of a plan. A saved plan stores these."""

    replace: list[str] = []
    """The globs of `--replace`."""
    unhealthy: list[str] = []
    """Keys to replace if the template still has them."""
    replaced: list[str] = []
    """Keys that an earlier round, or an unfinished run, has made anew. `replace` no longer applies to them."""
    triggered: dict[str, str] = {}
    """As `StackRecord.triggered`: the replacements that an unfinished run still owes."""
    settled: list[str] = []
    """The keys that an earlier round brought up to date. A value that no plan can know does not change them again."""
    unchanged: dict[str, list[str]] = {}
    """By key, the fields whose real values a barrier of an earlier round found unchanged. They count as settled."""
    reshaped: list[str] = []
    """The keys that are made anew with other objects around them, as an earlier pass or round has found."""
    released: list[str] = []
    """As `StackRecord.releasing`."""
    repair: list[str] = []
    """The globs of `--repair`."""
    keep_data: bool = False
    """Release, and do not delete, the objects that hold data, and those that they cannot do without."""
    keep_member_data: bool = False
    """Release, and do not delete, the declared volumes of the members that a group gives up."""
    keep_contents: bool = False
    """Release, and do not delete, an object that holds what is not the stack's to delete. `keep_data` implies this."""
    no_interrupt: bool = False
    is_rollback: bool = False
    """If set, a field that cannot go back, such as a volume's size, stays as it is and is no error."""
    ignore_tfstate: bool = False


class Resolved(Struct, kw_only=True):
    """An object's stated fields, with secrets unwrapped and names turned into ids."""

    fields: Json = {}
    pins: Json = {}
    """What each name resolved to, as in `Record.pins`."""
    secret: list[str] = []
    """The names of the fields that hold secrets."""


class Entry(Struct, kw_only=True):
    """One object of the template, and what the planner has decided for it."""

    object: Object
    kind: Kind
    resource: Resource
    resolved: Resolved = field(default_factory=Resolved)
    record: Record | None = None
    """The object's record. For a replacement, this is the predecessor's until the create has run."""
    live: Json | None = None
    """The cloud's body for `record`, or for a link, if the cloud has it."""
    action: Decision = ""
    reason: str = ""
    hint: Hint = ""
    """For an object that is held: how the user can end that."""
    changes: list[FieldChange] = []
    wanted: Json = {}
    """The stated fields, and the defaults of those that are no longer stated."""
    recorded: Json = {}
    """The fields to record once its step, if any, has run."""
    inherited: Json = {}
    """The values that a successor takes from its predecessor, for fields that are not stated."""
    id: str | Unknown = UNKNOWN
    delete_first: bool = False
    """The predecessor is deleted before the successor is created."""
    is_tentative: bool = False
    """The object is replaced only if a value that is not known yet turns out to differ."""
    overlaps: bool = False
    """The object is a server, or a server's port, that is created while its predecessor still serves."""
    waits_for: list[str] = []
    """The disks and ports that the predecessor must give up first, though the template asks to create first."""
    is_forced: bool = False
    """`--repair` names the object."""
    is_borrowed: bool = False
    """As `Record.is_borrowed`."""
    is_done: bool = False
    """The object's step has run."""
    create_id: str = ""
    """The create id of the new record, once the create has been evaluated."""
    alias_of: "Entry | None" = None
    """An earlier entry that is the same link. That entry has the step."""

    @property
    def key(self) -> str:
        return self.object.key

    @property
    def location(self) -> Location | None:
        """Where the object is to be. A predecessor may be elsewhere: see `record.location`."""
        return self.resource.location if self.kind.is_located else None

    @property
    def is_new(self) -> bool:
        return self.action in ("create", "replace")

    @property
    def has_step(self) -> bool:
        return self.action in ("create", "update", "replace")

    @property
    def is_in_place(self) -> bool:
        """Whether the step works on an existing object: an update, or the create of a link that is there."""
        return self.action == "update" or (self.action == "create" and self.live is not None)

    @property
    def changed(self) -> frozenset[str]:
        return frozenset(change.field for change in self.changes)

    @property
    def canonical_form(self) -> Value:
        """What `Collection.canonical` will give for the object, or an Unknown while what defines it is not known."""
        fields, collection = self.object.initial | self.resolved.fields, self.kind.collection
        if not (collection and collection.canonical):
            return self.id
        defining = (name for name, each in self.kind.fields.items() if each.required or each.change is Change.REPLACE)
        if not is_known([fields.get(name) for name in defining]):
            return id_of(self.key)
        live = self.kind.live_fields(self.live) if self.live and not self.is_new else {}
        return collection.canonical(self.object.initial | live | self.resolved.fields | {"id": self.id})

    def outcome(self, record: Record) -> Record:
        """Return the record as it should be stored once the entry's step, if any, has run."""
        return structs.replace(
            record,
            key=self.key,
            resource=self.resource.address,
            fields=self.recorded,
            pins=self.resolved.pins,
            secret=sorted({*self.resolved.secret, *(name for name in record.secret if self._keeps(record, name))}),
            traits=self.object.traits,
            on_remove=self.object.on_remove,
            protected=self.object.protected,
            timeouts=self.object.timeouts,
            is_borrowed=self.is_borrowed,
            intent="",
            intended={},
        )

    def _keeps(self, record: Record, name: str) -> bool:
        """Return whether a field stays recorded with an older value than the template states."""
        return name in self.recorded and self.recorded[name] != self.resolved.fields.get(name)


class Removed(Struct, kw_only=True):
    """A recorded object that leaves the stack: it is deleted, or released and left in the cloud."""

    record: Record
    kind: Kind
    live: Json
    reason: str
    successor: Entry | None = None
    is_released: bool = False
    is_empty: bool = False
    """The object provably holds no data and runs nothing."""
    is_unmanaged: bool = False
    """Someone else added the link, and a repair removes it. Nothing shows whose it is, so that needs consent."""
    bundled_into: "Removed | None" = None
    """For a link or a part: the server or the topmost ancestor whose deletion removes it too."""

    @property
    def location(self) -> Location | None:
        return self.record.location

    @property
    def step_id(self) -> str:
        return f"{'release' if self.is_released else 'delete'} {self.record.key} {self.record.create_id}"


def references(holder: Entry | Removed | Record | Step, fields: Json) -> list[tuple[str, ObjectId]]:
    """Return each object that the holder's fields may refer to, with the name of its field. Its id may be Unknown."""
    kind = KINDS[holder.kind] if isinstance(holder.kind, str) else holder.kind
    found = []
    for name, value in fields.items():
        refers = kind.fields[name].refers
        value = value.get("id") if isinstance(value, dict) and isinstance(refers, str) else value  # It is canonical.
        for other in refers.values() if isinstance(refers, dict) else filter(None, [refers]):
            found += [
                (name, ObjectId(other, leaf, holder.location))
                for leaf in leaves(value)
                if isinstance(leaf, str | Unknown)
            ]
    return found
