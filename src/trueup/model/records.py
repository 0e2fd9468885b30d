"""The structs that the state stores. A member that is renamed here keeps its stored name."""

from typing import Literal

from msgspec import Struct, field, structs

from trueup.model.locations import Destination
from trueup.model.locations import Location as Location
from trueup.model.marks import Mark
from trueup.model.objects import ObjectId, Removal
from trueup.model.values import Json, Value

Intent = Literal["", "create", "update", "delete"]
BUNDLING_OBJECT = "<host>"
"""In a bundled link's fields: the id of the object that the open create makes, which is not known yet."""
UNMARKED = "<unmarked>"
"""As `Record.marked_as`: the object was adopted, and has yet to get its mark."""
ASSUMED = "<assumed>"
"""In `Record.fields`: the object was adopted as matching the template, whose value was not known yet."""
CREATE_FAILED = "create_failed"
"""In `Record.private`: the object failed to be created. A delete that fails too can leave it with a good status."""
CAVEAT = "caveat"
"""In `Record.private`: why the object does without a value that the template states. Its step and each plan say so."""
REBUILD_SENT = "rebuild_sent"
"""In `Record.private`, while an update is open: the cloud may have taken its rebuild."""


class Record(Struct, kw_only=True, omit_defaults=True, forbid_unknown_fields=True):
    """The state's entry for one object that the stack has, or has set out to create."""

    create_id: str = field(name="token")
    """A unique id that is chosen before the create call. The mark carries it, so the object can be found."""
    key: str
    resource: str
    """The address of the resource that the object belongs to."""
    kind: str
    id: str = ""
    """The object's id in the cloud. It is empty until the create has had a reply."""
    location: Location | None = None
    """Where the object is, and where its `pins` were looked up. None stands for the stack's own location."""
    fields: Json = {}
    """The fields as last applied, with names resolved."""
    pins: Json = {}
    """What each name outside the stack resolved to, by `COLLECTION:TEXT`."""
    secret: list[str] = []
    """The fields that hold secrets."""
    private: Json = field(name="kept", default_factory=dict)
    """Private state: what the kind must remember, because the cloud does not show it again."""
    traits: tuple[str, ...] = ()
    """As `Object.traits`. They tell an inline object from the others in its list: see `planner.inline_objects`."""
    on_remove: Removal = Removal.DELETE
    protected: bool = False
    timeouts: dict[str, float] = {}
    intent: Intent = ""
    """The step that has begun and has not ended, if there is one."""
    intended: Json = {}
    """The values that an open update was about to set."""
    intended_at: float = 0
    """When the create was last sent."""
    resent: bool = False
    """The create was sent more than once, so a duplicate may exist."""
    retired: bool = False
    """A successor has this object's key, and the object only waits to be deleted."""
    marked_as: str = ""
    """The key in the cloud's mark, while that differs from `key`."""
    former_ids: list[str] = []
    """The ids of predecessors that someone else deleted."""
    is_duplicate: bool = field(name="is_twin", default=False)
    """The object is a second one that a repeated or late create made."""
    is_borrowed: bool = False
    """The object is a link that was there before the template declared it, so someone else may rely on it."""
    bundled_links: list["Record"] = field(name="riders", default_factory=list)
    """The links that the open create makes too, which refer to the object as `BUNDLING_OBJECT`, and the parts that it
    may make, with only their known fields."""

    @property
    def object_id(self) -> ObjectId:
        return ObjectId(self.kind, self.id, self.location)

    def with_id(self, id: str) -> list["Record"]:
        """Return this record with the id that its create returned, and then the records of its bundled links."""
        bundled_links = [
            structs.replace(
                bundled_link,
                fields={name: id if v == BUNDLING_OBJECT else v for name, v in bundled_link.fields.items()},
            )
            for bundled_link in self.bundled_links
        ]
        return [structs.replace(self, id=id, bundled_links=[]), *bundled_links]

    def mark(self, stack: str) -> Mark:
        """Return the ownership mark that the object has in the cloud."""
        return Mark(stack, self.marked_as or self.key, self.create_id)


class ResourceRecord(Struct, kw_only=True, omit_defaults=True, forbid_unknown_fields=True):
    """The state's entry for one resource of the template, such as a server, a group or a module."""

    address: str
    type: str
    parent: str = ""
    depends_on: list[str] = []
    physical_id: str = ""
    action: str = "create"
    status: Literal["in_progress", "complete", "failed"] = "complete"
    reason: str = ""
    had_server: bool = False
    """It is unfinished, had a server before that, and still declares one. That one is thus a successor."""
    is_watched: bool = False
    memory: Json = {}


class StoredOutput(Struct, omit_defaults=True, forbid_unknown_fields=True):
    value: Value
    description: str = ""
    secret: bool = False
    error: str = ""


class LoggedMove(Struct, forbid_unknown_fields=True):
    """A move that no template states: one by the `move` command, or by a rollback."""

    revision: int
    """The stack's latest revision at the time."""
    keys: dict[str, str]
    """The new key or address for each old one."""


class FormerOwner(Struct, kw_only=True, omit_defaults=True, forbid_unknown_fields=True):
    """The Heat stack or Terraform state that a stack was adopted from."""

    tool: Literal["heat", "terraform"]
    name: str = ""
    id: str = ""
    """The Heat stack's id, or the Terraform state's lineage."""
    is_retired: bool = False
    program: str = "terraform"
    """The command that wrote the state."""
    folder: str = ""
    """The Terraform configuration's."""
    workspace: str = ""
    backend: str = "local"
    state_files: list[str] = []
    """Where a local state may be, absolute or from `folder`."""


class StackRecord(Struct, kw_only=True, forbid_unknown_fields=True):
    """The state's entry for a stack, with what an unfinished run leaves for the next one."""

    id: str
    name: str
    location: Location = field(name="place")
    action: Literal["create", "update", "delete"] = "create"
    status: Literal["in_progress", "complete", "failed"] = "in_progress"
    reason: str = ""
    created_at: float = 0
    updated_at: float = 0
    outputs: dict[str, StoredOutput] = {}
    unavailable: list[str] = []
    """Servers that an unfinished run has interrupted and not brought back."""
    replacing: dict[str, str] = {}
    """The keys that an unfinished run was asked to replace, with the create id that each had."""
    triggered: dict[str, str] = {}
    """By create id, why an object must be replaced, where the step that triggers that has begun."""
    releasing: list[str] = []
    """The addresses whose import an unfinished rollback undoes. If they leave the stack, their objects stay."""
    moves: list[LoggedMove] = []
    unconfirmed: list[Record] = []
    """The creates that may still arrive, whether or not their records are still in the stack."""
    copies: list[str] = []
    """The ids of unmanaged objects that have a copy of a mark. Nothing else shows that once the original is gone."""
    former_owner: FormerOwner | None = None
    destinations: list[tuple[Location, Destination]] = []
    """How each of the stack's other locations was last reached."""
    secret_locations: list[Location] = []
    """Those of them that a secret value has ever named."""

    def relative(self, location: Location) -> Location | None:
        """Return a location as this stack's records have it: None for its own, or else under its first URL."""
        if self.location.is_same(location):
            return None
        return next((known for known, _ in self.destinations if known.is_same(location)), location)


class Revision(Struct, kw_only=True, forbid_unknown_fields=True):
    """One apply of a template and its values."""

    number: int
    time: float
    path: str
    status: Literal["in_progress", "complete", "failed"] = "in_progress"
    summary: str = ""


class Event(Struct, kw_only=True, forbid_unknown_fields=True):
    """One entry of a stack's event log: a step has started, waits, or has ended."""

    time: float
    step: str
    resource: str
    key: str
    kind: str
    action: str
    phase: Literal["started", "waiting", "done", "failed", "skipped"]
    message: str = ""
    physical_id: str = ""
    until: float = 0
    """When a wait gives up, if that is before its step does."""
