"""What the state holds."""

from typing import Literal

from msgspec import Struct

from trueup.model.objects import Removal
from trueup.model.values import Json, Value

Intent = Literal["", "create", "update", "delete"]


class Record(Struct, kw_only=True, omit_defaults=True):
    """One object that we made, or meant to make."""

    token: str
    """Unique, chosen before the create call, and part of the mark."""
    key: str
    resource: str
    kind: str
    id: str = ""
    fields: Json = {}
    """As last applied, with names resolved."""
    pins: Json = {}
    """What each name outside the stack resolved to, by `COLLECTION:TEXT`."""
    secret: list[str] = []
    """The fields that hold secrets."""
    kept: Json = {}
    """What the kind must remember because the cloud does not show it again."""
    traits: tuple[str, ...] = ()
    on_remove: Removal = Removal.DELETE
    protected: bool = False
    timeouts: dict[str, float] = {}
    intent: Intent = ""
    """The step that was begun and has not ended."""
    intended: Json = {}
    """The values that an open update was about to set."""
    intended_at: float = 0
    resent: bool = False
    """The create was sent more than once, so a twin may exist."""
    retired: bool = False
    """A successor has its key; it only waits to be deleted."""
    marked_as: str = ""
    """The key in the cloud's mark, while that differs from `key`."""


class ResourceRecord(Struct, kw_only=True, omit_defaults=True):
    """A node of the user's resource tree."""

    address: str
    type: str
    parent: str = ""
    depends_on: list[str] = []
    physical_id: str = ""
    action: str = "create"
    status: Literal["in_progress", "complete", "failed"] = "complete"
    reason: str = ""
    memory: Json = {}


class StoredOutput(Struct, omit_defaults=True):
    value: Value
    description: str = ""
    secret: bool = False


class Place(Struct, frozen=True):
    """The one cloud, region and project that a stack belongs to."""

    auth_url: str
    region: str
    project_id: str


class StackRecord(Struct, kw_only=True):
    id: str
    name: str
    place: Place
    action: Literal["create", "update", "delete"] = "create"
    status: Literal["in_progress", "complete", "failed"] = "in_progress"
    reason: str = ""
    created_at: float = 0
    updated_at: float = 0
    outputs: dict[str, StoredOutput] = {}


class Revision(Struct, kw_only=True):
    """One apply of a template and its values."""

    number: int
    time: float
    path: str
    status: Literal["in_progress", "complete", "failed"] = "in_progress"
    summary: str = ""


class Event(Struct, kw_only=True):
    time: float
    step: str
    resource: str
    key: str
    kind: str
    action: str
    phase: Literal["started", "waiting", "done", "failed", "skipped"]
    message: str = ""
    physical_id: str = ""
