"""What a template asks for, in terms that belong to no language: resources, and the objects that they lower to."""

from collections.abc import Callable
from enum import StrEnum
from typing import NamedTuple

from msgspec import Struct

from trueup.model.diagnostics import Diagnostic, Span
from trueup.model.locations import Location
from trueup.model.values import Json, Value


class Change(StrEnum):
    """What it takes to change a field of an existing object."""

    UPDATE = "in place"
    INTERRUPT = "interrupts"
    REBUILD = "rebuilds"
    REPLACE = "replaces"
    AT_CREATION = "at creation only"


class Removal(StrEnum):
    """What becomes of an object that leaves the template or is replaced."""

    DELETE = "delete"
    RETAIN = "retain"
    SNAPSHOT = "snapshot"


class ObjectId(NamedTuple):
    """What tells one object from every other. Every index of a stack's objects has it as its key."""

    kind: str
    id: Value
    """While a plan is made, this may be the Unknown id of an object that is yet to be created."""
    location: Location | None = None
    """None stands for the stack's own."""


class Object(Struct, kw_only=True):
    """One thing that the cloud, or the state, should hold, such as a server, a volume or an attachment."""

    key: str
    """The resource's address for its main object, and `ADDRESS/PART` for an inline object."""
    kind: str
    fields: Json
    """What the template states, under the kind's field names. None counts as not stated."""
    initial: Json = {}
    """Values for unstated fields, such as a generated name. They are sent at creation, and never compared."""
    span: Span | None = None
    spans: dict[str, Span] = {}
    """By field, the position in the template for diagnostics."""
    policies: dict[str, Change] = {}
    """By field, how a change is made, where the language differs from the kind."""
    ignored: frozenset[str] = frozenset()
    """Fields left alone once the object exists: `name`, one key as `metadata.owner`, or `*`."""
    defaults: Json = {}
    """By field, the value that it returns to once it is no longer stated, where the language differs from the kind."""
    nulled: frozenset[str] = frozenset()
    """Fields whose empty values stand for a null. An object that is taken over with another value keeps that."""
    lasting: frozenset[str] = frozenset()
    """Fields that keep their values once they are no longer stated."""
    lasting_links: dict[str, str] = {}
    """The kinds of inline link that stay once the resource no longer has them, each with a hint for the plan's note."""
    on_remove: Removal = Removal.DELETE
    protected: bool = False
    """If set, no plan may delete or replace the object, or erase its data."""
    create_first: bool = False
    """Make a successor before deleting this object, unless the two need the same thing."""
    replace_because: str = ""
    """Set to replace an existing object whatever its fields say."""
    has_triggers: bool = False
    """The template names resources whose changes replace it."""
    triggered_by: frozenset[str] = frozenset()
    """The addresses of the triggering resources that this run changes. `replace_because` names them."""
    hazard: Diagnostic | None = None
    """Why the object is unsafe to create as stated. It is an error if the plan creates it, and else a warning."""
    differs_if_new: Callable[[], bool] | None = None
    """Return whether its resource would have other objects if this one did not exist. Called if it is to be made anew.
    The resource is then evaluated again, and `EvalContext.is_reshaped` tells the language so.
    """
    traits: tuple[str, ...] = ()
    """For an inline object, what `EvalContext.claim` was told. For a main object, how the language made it."""
    timeouts: dict[str, float] = {}
    """Seconds, by `create`, `update` and `delete`."""
    make: Callable[[], Value] | None = None
    """For the `value` kind: called once, at creation. Its JSON result is stored, and shown as `live["made"]`."""
    is_random: bool = False
    """Whether `make` generates a random value, such as a password, so that nothing shows when it was called."""


class Resource(Struct, kw_only=True):
    """One node of the user's resource tree, and the objects that it lowers to."""

    address: str
    type: str
    objects: list[Object] = []
    """Its objects, each after those among them that it refers to."""
    depends_on: frozenset[str] = frozenset()
    """Addresses of resources yielded earlier, by reference or by declaration."""
    parent: str = ""
    span: Span | None = None
    location: Location | None = None
    """Where its objects are to be, as `EvalContext.location` gives it."""
    is_lookup: bool = False
    """Its attributes are read from the cloud, although it has no object there."""
    physical_id: Value = None
    """The id to show for the resource. By default, it is the id of the main object."""
    deferred: bool = False
    """Which objects or members it has depends on an unknown value, so it waits for a later round."""
    members: list[str] | None = None
    """For a group that scales by a count: the addresses of its members."""
    is_watched: bool = False
    """If set, barriers stand before and after its steps, and a run may pause at them."""
    forbids: frozenset[str] = frozenset()
    """The actions that no plan may take on it: `update`, `replace` or both."""
    postcondition: Callable[[], object] | None = None
    """Called once its steps have run, and before those of its dependents. It reports an error if the result is bad."""
    memory: Json = {}
    """JSON that `EvalContext.memory` gives the language in later runs. It is stored after `Program.outputs`."""


class Output(Struct):
    value: Value
    description: str = ""
    error: str = ""
    """Why the output has no value, if it has none."""
