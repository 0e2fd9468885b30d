"""`Job`: a running step, as the operations of a kind see it."""

from collections.abc import Awaitable, Callable
from typing import NamedTuple, Protocol

from trueup.model.cloud import Cloud, Collection
from trueup.model.documents import Documents
from trueup.model.marks import Mark
from trueup.model.program import StackInfo
from trueup.model.records import Record
from trueup.model.values import Json, Value


class Part(NamedTuple):
    """A new object that its topmost ancestor's create call may make. See `Kind.part_of`."""

    kind: str
    key: str
    fields: Json
    """Its values. A reference to an object that the same call makes is an Unknown id. Others may be Unknown too."""
    mark: Mark


class Job(Protocol):
    """A running step: what the executor gives to `Kind.create` and the kind's other operations."""

    cloud: Cloud
    """The client for the object's location."""
    stack: StackInfo
    """Its project and region are the stack's own, which need not be the object's."""
    documents: Documents
    """The state's store of documents, for data that other processes or later runs must find."""
    record: Record
    """The object's record. Its `fields` are those last applied; in a create, those being applied."""
    fields: Json
    """The values that the object is to have, all known and with names resolved. In a delete, those last applied."""
    changed: frozenset[str]
    """The fields that an update must change, or all that the template states in a create."""
    mark: Mark
    """The ownership mark, which the create call must put on the object if the kind has `set_mark`."""
    bundled_links: list[tuple[str, Json]]
    """In a create, the kind's name and the fields of each link that the same call is to make."""
    parts: list[Part]
    """In a create, the parts that wait for nothing else, each after those that it refers to."""
    is_bundled: bool
    """Whether the step is of a link that another object's call has made or removed, so that it need only be checked.
    For a part's create: whether such a call may have made it."""
    is_replacing: bool
    """Whether the step is half of a replacement."""
    is_forced: bool
    """Whether the user named the object with --repair, which lets a link take what another object holds."""
    may_lose_data: bool
    """Whether the plan has shown that the step loses data, so that it runs with consent."""
    make: Callable[[], Value] | None
    """In a create, the template's `Object.make`, which generates a value such as a password."""
    stated_by_others: Callable[[str], set[str]]
    """Returns, for a field with `Field.joint_on`, the members that the template's other objects state."""
    grace: float
    """The seconds that a create which got no reply may take to show up in the cloud."""

    @property
    def id(self) -> str:
        """Return the object's id, which is empty until `Kind.create` has returned."""

    def save_private(self, **values: Value) -> None:
        """Add to `record.private` and commit it at once, so that the values survive a crash in the next call."""

    def applied(self, kind: str, id: str) -> Json | None:
        """Return the recorded fields of the stack's own object with this id, or None for an unmanaged object."""

    def is_deleted(self, id: str) -> bool:
        """Return whether a step of this run deletes the object with this id."""

    def is_discarded(self, id: str) -> bool:
        """Return whether a step of this run deletes the object with this id, and the object may as well go now.

        It may not if a copy is to be taken of it, or if its delete waits for something yet to be made or checked.
        """

    def cache(self, collection: Collection, body: Json) -> Json:
        """Share a reply that shows a whole object with the run's other steps, and return the reply."""

    def cached(self, collection: Collection, id: str) -> Json | None:
        """Return the latest body that this run has read or cached, without a call."""

    def check_deadline(self, waiting_for: str) -> None:
        """Raise StepTimeoutError if the step's timeout has passed. Call it in any waiting loop other than `wait`."""

    async def fresh(self, collection: Collection, id: str) -> Json | None:
        """Read the object from the cloud and cache it. Return None if it is gone."""

    async def wait(
        self,
        collection: Collection,
        id: str,
        done: Callable[[Json | None], bool],
        pending: str = "",
        *,
        is_brief: bool = False,
        inspect: Callable[[Json], Awaitable[None]] | None = None,
    ) -> Json | None:
        """Poll and cache the object until `done` accepts its body (None if it is gone), and return that body.

        `pending` is a clause that says what has yet to happen, where the object's status does not. `inspect` is called
        every `grace` seconds, to look for a failure that the body does not show. It and `done` may raise.
        StepTimeoutError is raised when the step's timeout has passed, or after minutes if the wait `is_brief`.
        """
