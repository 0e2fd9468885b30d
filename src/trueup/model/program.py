"""The contract between a language and the engine."""

from collections.abc import Container, Iterable, Iterator, Sequence
from typing import Literal, Protocol

from msgspec import Struct

from trueup.model.claims import Claim
from trueup.model.diagnostics import Diagnostic, Span
from trueup.model.locations import Destination, Location
from trueup.model.objects import Output, Resource
from trueup.model.records import Record
from trueup.model.values import Json, Unknown, Value


class StackInfo(Struct, frozen=True):
    """The stack that a template is evaluated for. Offline, the values that come from the cloud are Unknown."""

    name: str
    id: str
    project_id: str | Unknown
    region: str | Unknown
    listener: str | Unknown = ""
    """The URL at which guests can call back during the run, with no path. Empty if nobody listens."""


class View(Struct, kw_only=True):
    """An object as it will be once its step has run."""

    key: str
    kind: str
    id: str | Unknown
    fields: Json
    """The stated fields with names resolved, over `initial` or what the cloud holds. Secrets stay wrapped."""
    live: Json | Unknown
    """The API's own body, without our marks. During a plan, the parts that a step will change are Unknown."""
    pending: Literal["", "create", "update", "replace"] = ""
    """What this run does to the object. It stays set after the step has run."""
    changed: frozenset[str] = frozenset()
    """The fields that this run changes."""
    private: Json = {}
    """The object's private state, as in `Record.private`."""


class EvalContext(Protocol):
    """What a program may ask of the engine while it is evaluated. No call blocks.

    A question for the cloud that has no answer yet gives Unknown. The engine then fetches the answer and evaluates the
    program again, and drops the diagnostics of the earlier pass.
    """

    @property
    def stack(self) -> StackInfo:
        """The stack that the program is evaluated for, with the project and the region of `location`."""

    @property
    def location(self) -> Location | None:
        """Where this context looks up objects and names. Give it to each `Resource` that is evaluated with it."""

    def reach(self, destination: Destination, span: Span | None, address: str) -> "EvalContext":
        """Return the context of another location, which may cost a login. An error is reported at `span`."""

    @property
    def is_applying(self) -> bool:
        """Whether the plan is made, and its steps are running or have run."""

    def view(self, key: str) -> View | None:
        """Return an object of a resource that was yielded earlier, or None. Call it to read an attribute."""

    def owner(self, reference: Value) -> View | None:
        """Return this stack's object that an id, or an Unknown id, stands for. An unmanaged object gives None.

        Pass an `ObjectId` for a kind whose ids are names, such as a key pair or a local file.
        """

    def find(self, collection: str, **filters: Value) -> list[Json] | Unknown:
        """Return the objects of a collection in `kinds.collections` that match the API's own filters."""

    def named(self, collection: str, text: str) -> list[Json] | Unknown:
        """Return the objects in the cloud that have this id, or else this name."""

    def own_named(self, kind: str, name: str) -> dict[str, Value]:
        """Return the id, by key, of each object of the template that has this name, even one that comes later."""

    def is_changing(self, addresses: Iterable[str]) -> bool:
        """Return whether one of these resources, or a dependency of one, has a step that has yet to run.

        Call it before a lookup whose result such a step could change.
        """

    def is_reshaped(self, key: str) -> bool:
        """Return whether to lower this object as a new one, whatever its record says. See `Object.differs_if_new`."""

    def claim(
        self,
        address: str,
        kind: str,
        entries: Sequence[tuple[str, ...]],
        span: Span | None,
        settled: Container[str] = (),
    ) -> list[str]:
        """Return a stable key for each of a resource's inline disks or ports, none of them among `settled`.

        Call it when lowering a server. `planner.inline_objects` describes the traits that each of `entries` has.
        """

    def recorded_region(self, address: str) -> str:
        """Return the region in which a resource had its objects before this run, if that is in this project, or ""."""

    def recorded(self, address: str) -> list[Record]:
        """Return a resource's records in this location from before this run. Another resource's id is an Unknown id."""

    def with_secrets_marked(self, address: str, value: Value, *, is_lookup: bool = False) -> Value:
        """Return an attribute of a resource, with a Secret around each part that repeats a secret.

        Call it on every attribute before a template uses it, since the cloud returns a secret as plain text.
        `is_lookup` is for what the resource only reads, such as a data source's result.
        """

    def memory(self, address: str) -> Json:
        """Return the `Resource.memory` that the last apply stored for a resource."""

    def report(self, diagnostic: Diagnostic) -> None:
        """Note a problem and go on, so that the user gets all errors in one pass."""


class Directives(Struct, kw_only=True):
    """What a template says about the stack as a whole."""

    moves: list[tuple[str, str]] = []
    """Old and new addresses, applied in order to what the state holds."""
    released: list[str] = []
    """Addresses that have left the template, and whose objects stay in the cloud. Read after `resources`."""
    imports: dict[str, Claim] = {}
    """By address, the objects to adopt where the state has none."""
    login: Json = {}
    """Cloud settings, under the names that clouds.yaml uses, plus `cloud`."""
    logins: dict[str, Json] = {}
    """By name, the settings of the template's other logins. Each is made only if a `Destination` names it."""
    regions: list[str] = []
    """The regions that resources state for the main login. The first is the stack's, if that login has none."""
    missing_for_login: list[Diagnostic] = []
    """An error for each value that the login needs and lacks. These stop even a command that only logs in."""
    ephemeral: list[str] = []
    """The parameters whose values are never stored. Loading has taken them out of the inputs."""
    secrets: list[str] = []
    """The secrets that the inputs hold, each named as in "the parameter password". Read after `resources`."""
    encryption: Span | None = None
    """Where the template asks for its state and its saved plans to be encrypted."""


class Program(Protocol):
    """A parsed template with its values. It keeps nothing from one `EvalContext` for use with another."""

    @property
    def directives(self) -> Directives:
        """What the template says about the whole stack. The engine reads it before and after `resources`."""

    def resources(self, known: EvalContext) -> Iterator[Resource]:
        """Called once in each pass. Yield every resource, each after all that it depends on.

        The planner decides each resource before it asks for the next, so `EvalContext.view` covers all that were
        yielded.
        """

    def resource(self, address: str, known: EvalContext) -> Resource:
        """Called just before a step of a resource runs. Return the resource, evaluated again.

        The context is the one that `resources` last ran with. An Unknown may be known by now, and a known value has not
        changed. The objects' keys must be those that were planned, and the cost must not grow with the stack.
        """

    def outputs(self, known: EvalContext) -> dict[str, Output]:
        """Called after `resources`, and again after the steps have run. Return the outputs by name."""
