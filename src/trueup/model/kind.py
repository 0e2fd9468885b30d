"""The contract between a kind of object and the engine: `Kind`, `Link`, and what their hooks are given.

The hooks that are coroutines run during an apply and call the cloud. All others only compute, and are called many
times, mostly by the planner. In their arguments, `fields` are an object's values under the kind's field names, and may
hold Unknowns until the step runs. A `live` body is the object as the cloud's API returns it.
"""

from collections.abc import Awaitable, Callable, Hashable, Iterable
from typing import Literal

from msgspec import Struct

from trueup.model.cloud import Cloud, Collection, Service
from trueup.model.cloud_view import CloudView
from trueup.model.diagnostics import Code, Severity, TrueupError
from trueup.model.fields import Field
from trueup.model.job import Job as Job
from trueup.model.locations import Location
from trueup.model.marks import Mark
from trueup.model.objects import ObjectId, Removal
from trueup.model.outlook import Outlook
from trueup.model.records import Record
from trueup.model.relocation import Relocation
from trueup.model.remedies import Hint
from trueup.model.values import Json, Unknown, Value

OrderKey = tuple[Hashable, ...]
"""A noun and some ids, such as `("port", id)`. The planner matches equal keys to order steps and to find conflicts."""
Usage = dict[tuple[Service, str], int]
"""Amounts of quota, by service and the quota's name."""
Peer = Callable[[Value], Json]
"""Returns the fields of the stack's own object with an id, which may be Unknown. Empty for an unmanaged object."""


class StepError(TrueupError):
    """A step cannot reach the wanted outcome. Unlike a passing `CloudError`, it is not retried."""

    code: Code = "step"


class StepTimeoutError(StepError):
    """A step has given up waiting."""

    code = "timeout"


def located(key: OrderKey, location: Location | None) -> OrderKey:
    """Return a key that differs from the same key in any other location."""
    return (*key, location) if location else key


class Finding(Struct, frozen=True):
    """A problem that `Kind.validate` or `Kind.check` reports. `field` locates it in the template."""

    message: str
    field: str = ""
    hint: Hint = ""
    severity: Severity = "error"
    code: Code = "preflight"


class Draft(Struct, kw_only=True):
    """A planned step, as `Kind.check` and `Kind.blocked_reason` see it. A replacement is a create and a delete."""

    action: Literal["create", "update", "delete"]
    fields: Json
    """The values that the object is to have, which may hold Unknowns. For a delete, the values last applied."""
    changed: frozenset[str]
    """The fields that an update changes, or all that the template states for a create. Empty for a delete."""
    live: Json
    """The object's live body. Empty for a create."""
    on_remove: Removal
    """The object's deletion policy, which may ask for a snapshot before the delete."""
    cloud_view: CloudView
    outlook: Outlook
    """The template's objects as they will be once the plan has run."""
    peer: Peer
    recorded: Peer
    """Returns the fields that were last applied to the stack's object with this id."""
    is_deleted: Callable[[Value], bool] = lambda id: False
    """Returns whether the plan deletes the object with this id. Where ids are names, this and each `Peer` need an
    `ObjectId`."""
    is_retained: Callable[[Value], bool] = lambda id: False
    """Returns whether the object with this id leaves the stack in this plan, and stays in the cloud as it is."""
    is_released: Callable[[OrderKey], bool] = lambda order_key: False
    """Returns whether the plan deletes an object that `holds` this key, or removes or changes the link that has it as
    its `Kind.identity`."""
    made_before: Callable[[str], list[str]] = lambda kind: []
    """Returns the keys of the objects of a kind that the plan creates before it runs this step."""
    unfinished: Peer
    """Returns the values that an earlier run's unfinished update was about to give the object with this id."""
    listener: str | Unknown
    """The URL at which guests can call back. See `StackInfo.listener`."""
    applied: Json = {}
    """For an update, the fields as last applied."""
    is_bundled: bool = False
    """Whether the step is of a link that is made or removed by another object's call. See `Link.bundled_into`."""
    is_replacing: bool = False
    """Whether this create or delete is half of a replacement."""


Operation = Callable[[Job], Awaitable[Value]]
"""A hook that runs a step. Its result is ignored, so one function can serve as both `create` and `update`."""


class LinkChanges(Struct, kw_only=True):
    """What a plan does to links, for `Link.displacement`. Both maps are by kind, and give [] for a kind with none."""

    leaving: dict[str, list[tuple[Json, Json]]]
    """The recorded fields and live body of each link that the plan removes, if only to make it again."""
    planned: dict[str, list[Json]]
    """The fields of each link of the template, which may hold Unknowns."""
    peer: Peer
    cloud_view: CloudView


class Link(Struct, frozen=True, kw_only=True):
    """What the planner needs to know of a kind that joins other objects, such as a volume attachment.

    A link carries no ownership mark. It is matched to its record by what it joins, whatever its key in the template.
    """

    # Identifying a link, and reading it from the cloud.

    ends: tuple[str, ...]
    """The fields that identify the link. Other values in them make it another link."""
    parents: dict[str, Collection]
    """The objects that are fetched before planning, for `extract` to read: the collection of each, by the field that
    has its id. The key "" stands for the link's own id."""
    extract: Callable[[Json, str, CloudView], Json | None]
    """`(fields, recorded id or "", cloud_view)`: return the link's live body, with an "id", or None if the link does
    not exist. Called whenever the planner looks at a link whose ends are known."""
    identity: Callable[[Json], OrderKey] | None = None
    """`(fields)`: return the ends in a canonical form, for matching. Needed if two spellings can mean the same."""
    holder: Callable[[Json, CloudView], str] | None = None
    """`(fields, cloud_view)`: return the id of another object that has what the link needs, or "". Called for a link
    that is new or has vanished. Only --repair takes anything from such a holder."""
    signs: Callable[[Json, Json], Iterable[OrderKey]] | None = None
    """`(fields, live)`: return the keys under which its parent's `Kind.additions` lists this link, so that the plan
    does not report the link as an outside change."""

    # Bundling: making or removing the link in another object's call.

    bundled_into: str = ""
    """The field that names the object whose create or delete call also makes or removes the link. The link's own
    operation still runs afterwards, with `Job.is_bundled` set."""
    bundling: Literal["inline", "always"] = "inline"
    """Which new links are bundled: only those declared in that object's resource, or also those declared apart."""
    pending: Callable[[Json, CloudView], Json | None] | None = None
    """`(fields, cloud_view)`: return a body for the link if that object is still being built, and may yet get the link.
    Called for a leaving link whose create is unfinished and which the cloud does not show. With a body, the link is
    deleted and not merely forgotten, so `Kind.delete` must wait for the build."""

    # Changes nearby that the link does not survive.

    rests_on: dict[str, str] = {}
    """By the link's field that names an object: a field of that object which cannot change while the link exists. The
    plan removes the link before such an update, and makes it again afterwards."""
    outlasts: Callable[[Json, Json, Json, Record, CloudView], bool] | None = None
    """`(live, {that field: its new value}, that object's live body, its record, cloud_view)`: return whether the link
    can stay all the same. Called when a field in `rests_on` is to change."""
    displacement: Callable[[Json, LinkChanges], str] | None = None
    """`(live, changes)`: return why this link must be removed and made again, or "". Called for each link that would
    stay, when the plan removes any link."""
    inherits: Callable[[Json], Json] | None = None
    """`(live)`: return more values for `Job.fields` in the create of its successor. Called when the link is replaced.
    The values are not recorded."""
    consumes: str = ""
    """The field that names an object which the cloud deletes along with the link. If the template still has that
    object, the plan replaces it."""
    serves: Callable[[Json], str] | None = None
    """`(live)`: return the id of the server that is interrupted while the link is removed and made again, or ""."""
    occupies: Callable[[Json], Iterable[OrderKey]] | None = None
    """`(live)`: return what the link holds beyond what `Kind.holds` can tell from its fields. Called if it leaves."""
    awaits: Callable[[Draft], Iterable[OrderKey]] | None = None
    """`(draft)`: return more keys that their holders must give up before the link is made or changed."""


class Kind(Struct, frozen=True, kw_only=True):
    """One type of object: its fields, its calls to the cloud, and what the planner must know of it.

    Only `name`, `fields`, `create` and `delete` are required. A hook's docstring opens with its arguments.
    """

    # What it is.

    name: str
    """The key in `KINDS`. Records store it, so it cannot change without a migration."""
    fields: dict[str, Field]
    """What a template can state. The planner compares the fields in this order."""
    collection: Collection | None = None
    """Where the cloud lists such objects. None for a link, and for an object that is in no cloud."""
    link: Link | None = None
    """Set if the kind joins other objects."""
    id_field: str = ""
    """The field whose value is the object's id, if any. The plan then knows the id before the object exists."""
    runs_guests: bool = False
    """Whether it is a server: the planner counts its outages, and hands its inline objects over to its successor."""
    part_of: tuple[str, ...] = ()
    """The fields of which one names its parent, as a listener names its load balancer. The topmost ancestor's create
    call may make it too (see `Job.parts`), and that ancestor's delete call removes it. Its own operation still runs
    afterwards, with `Job.is_bundled` set. The kind needs `find`, and the cloud must show the parent."""
    reads_cloud: bool = False
    """Whether it calls the cloud although it has neither a collection nor a link, and so needs a location."""
    inlinable: bool = False
    """Whether it can be declared inside a server, so that `trueup move` may give it such a key."""

    # Operations, which the executor calls with the step's `Job`. It repeats one after a passing error, a lost reply or
    # a crash, so each must converge: look at what is so, and do only what is left.

    create: Callable[[Job], Awaitable[str]]
    """Send the create call and return the new id without waiting. The id is committed before `finish` runs."""
    finish: Operation | None = None
    """Wait until the new object is ready, and set what the create call could not. Called after `create`, and at the
    start of an update if an earlier run left the create unfinished."""
    update: Operation | None = None
    """Give the fields in `job.changed` their values from `job.fields`, and wait until the cloud shows them."""
    resume: Operation | None = None
    """Complete or undo what an interrupted update or delete left half done. Called before `update`, in an update step
    that is planned for this even if no field differs."""
    delete: Operation
    """Delete the object and wait until it is gone. Succeed if it is gone already."""
    snapshot: Callable[[Job, str], Awaitable[None]] | None = None
    """`(job, name)`: take a copy under that name, and wait for it. Called before `delete` under `Removal.SNAPSHOT`."""
    power: Callable[[Job, bool], Awaitable[None]] | None = None
    """`(job, awake)`: suspend the object, or wake it if `awake`. Called when the stack is suspended or resumed."""

    # Ownership: proving that an object is the stack's, and finding it again.

    set_mark: Callable[[Job, Mark | None], Awaitable[None]] | None = None
    """`(job, mark)`: write the ownership mark on the object, or remove it for None. Called when an object is adopted,
    moved, repaired or released. A kind without this hook counts as having no room for a mark."""
    marked_in: str = ""
    """The key of the body that has the mark, "description" or "tags". Empty if the kind's adoption hooks say where."""
    identified_by: tuple[str, ...] = ("name",)
    """For a kind with no room for a mark: the fields that tell an object from others, after a lost reply or a lost
    state. The API must be able to filter a list by the first of them that a template states."""
    set_origin: Operation | None = None
    """Write on the object which stack and address it came from, so that people can find it. Called when a plan releases
    the object, before its mark is removed."""
    find: Callable[[Cloud, Record, Mark], Awaitable[list[Json]]] | None = None
    """`(cloud, record, mark)`: return the bodies of all that the record's create has made. Called after a create got
    no reply: before it is sent again, and by later runs. Without this hook, `create` is simply repeated."""
    is_ours: Callable[[Record, Json], bool] | None = None
    """`(record, live)`: return whether this is the object that the record stands for. For a kind with no room for a
    mark, whose id can pass to another object. Called in the plan and again before a step; False refuses the step.
    A kind with `set_mark` has it if some of its objects can have no mark, or none yet. It is then asked only about an
    object with no mark, False means that the mark is lost, and `find` must be sure of any such object that it returns.
    """
    for_user: Callable[[Record, Json | None, str], tuple[Record, Json | None]] | None = None
    """`(record, live, user's id)`: return the record with its `OWNERS`, and the live body or a `STAND_IN`. For a kind
    whose objects belong to a user. Called when a recorded object has been read. `update` must give this user a copy."""
    is_unused: Callable[[Json], bool] | None = None
    """`(live)`: return whether nothing is attached to this duplicate from a retried create. Called in the plan and
    again before the delete. Without this hook, a duplicate counts as in use and stays."""

    # Reading the live body. `shown` and `live_fields` below call these.

    read: Callable[[Json], Json] | None = None
    """`(shown body)`: return the values of those fields that are not simply a key of the body, for comparison."""
    present: Callable[[Json, Json], Json] | None = None
    """`(live, record.private)`: return the body as templates see it: without the mark, and with what only the state
    knows. The second argument is empty when fields are compared."""
    obscured: Callable[[Json, Record], Json] | None = None
    """`(live, record)`: return the value to compare with, for each readable field that this body does not show as it
    was set, because the cloud has cleared, converted or added to it. None stands for a value that nobody can tell."""

    # Status, which the planner asks of existing objects.

    has_create_failed: Callable[[Json], bool] | None = None
    """`(live)`: return whether the object failed to be created, and so never held data. If our create is unfinished,
    the plan replaces such an object."""
    is_deleting: Callable[[Json], bool] | None = None
    """`(live)`: return whether the cloud is deleting the object. Its data then counts as lost already."""
    absent_reason: Callable[[Json], str] | None = None
    """`(live)`: return why the object is neither there to work on nor gone, or "". The text follows "it". The plan
    reports such an object and leaves it alone, unless --replace names it."""
    status_warning: Callable[[Json], str] | None = None
    """`(live)`: return a bad status, such as "is in status ERROR", or "". The plan reports it as drift."""
    unasked_state: Callable[[Json, set[str]], str] | None = None
    """`(live, the fields that the template states, stated before or ignores)`: return a state that none of those fields
    covers and that someone else brought about, such as "is stopped", or "". The plan reports it as drift."""
    down_reason: Callable[[Json, Json], str] | None = None
    """`(live, stated fields)`: return the status in which a server serves nobody, or "" if it is up or the template
    asks for that status. Used to limit how many servers are unavailable at once."""
    additions: Callable[[Json, Record], Iterable[tuple[OrderKey, str]]] | None = None
    """`(live, record)`: return a key and a description for each thing that is attached to the object. The plan reports
    as outside changes those that match no `Link.signs` of the stack's links."""
    added_link: Callable[[Json, OrderKey], tuple[str, Json, Json] | None] | None = None
    """`(live, a key from additions)`: return the kind, fields and body of that link, if --repair may remove it."""

    # What a step loses, for the plan and the data guard.

    data: Callable[[Json], str] | None = None
    """`(live)`: describe the data that a delete or a rebuild would lose, or return "". A loss needs consent."""
    contents: Callable[[Json, CloudView], dict[ObjectId, str]] | None = None
    """`(live, cloud_view)`: return the objects that the cloud deletes along with this one, each with its name. Any that
    the plan does not itself delete needs consent, and makes --keep-data release this object."""
    unfinished_work: Callable[[Json, Json], str] | None = None
    """`(live, record.private)`: describe the work that a delete would cut short, or return "". That needs consent."""
    irreplaceable: bool = False
    """Whether a new object is no substitute for the old. If the object vanishes, only --replace makes a new one, and
    --keep-data releases it instead of deleting it."""
    is_data: bool = False
    """Whether --keep-data releases it although it is not `irreplaceable`, as a file that the template uploads."""
    kept_reason: Callable[[Json, list[Json], CloudView], str] | None = None
    """`(live, the fields of the template's objects of this kind, cloud_view)`: return why the template still needs an
    object that leaves the stack, or "". Such an object is released, with a warning, instead of being deleted."""
    released_addresses: Callable[[Json, Json | None, CloudView], list[str]] | None = None
    """`(live, an update's new values or None for a delete, cloud_view)`: return the public addresses that the step
    gives up. Called for each planned update and delete."""

    # Order that no reference between objects shows. The planner asks these as it orders the steps.

    delete_first: bool = False
    """Whether a replacement deletes the old object before it creates the new, unless the template asks otherwise."""
    holds: Callable[[Json], Iterable[OrderKey]] | None = None
    """`(fields)`: return a key for each thing that only one object may have at a time, such as an address. A new holder
    waits until the old one lets go, and two holders in one template are an error."""
    may_share: Callable[[Json, Peer, CloudView], bool] | None = None
    """`(fields, peer, cloud_view)`: return whether others may also have what it `holds`, such as a shared volume."""
    clashes: Callable[[Json, Json], bool] | None = None
    """`(new fields, old fields)`: return whether a new object must wait for the delete of an old one of its kind. For
    conflicts that equal keys cannot express, such as ranges that overlap."""
    relocatable: str = ""
    """A field that can do without a part of its value for a while, such as a port's addresses. The object then stays
    when what the field refers to is deleted before its successor exists, and can swap values with another."""
    relocation: Callable[[Draft, Record], Relocation | None] | None = None
    """`(draft, record)`: return how the `relocatable` field changes, or None if it need not or cannot. Called if the
    template changes it, if its live value refers to what the plan deletes, or if the record has `VACATED`."""
    provides: Callable[[Value, Json, Peer], Iterable[OrderKey]] | None = None
    """`(id, fields, peer)`: return the keys that the object offers to the `requires` of others."""
    requires: Callable[[Json, Peer], Iterable[OrderKey]] | None = None
    """`(fields, peer)`: return keys. The object is made after the objects that provide them, and deleted before."""
    attracts: Callable[[Json], Iterable[OrderKey]] | None = None
    """`(fields)`, of an object that leaves: return keys. The cloud could place a new object that requires one of them
    on this object, as a port on a subnet, so that create waits for this delete."""
    users: Callable[[Json], Iterable[str]] | None = None
    """`(live)`: return the ids of the servers that use the object, whoever attached it. Its delete waits for theirs,
    and a change that interrupts it counts as an outage of the first."""
    lock: Callable[[Json, Json], Value] | None = None
    """`(fields, live or {})`: return the id of an object that takes one change at a time, if the step touches one. The
    executor runs steps with the same lock one after another."""

    # Checks, which find out in the plan what would fail later.

    validate: Callable[[Json], Iterable[Finding]] | None = None
    """`(stated fields)`: return the faults that show without the cloud. Called for every object of the template."""
    check: Callable[[Draft], Iterable[Finding]] | None = None
    """`(draft)`: return what the cloud would refuse, or the user should know. Called for each planned step."""
    blocked_reason: Callable[[Draft], str] | None = None
    """`(draft)`: return the state of the cloud that keeps the step from running, or "". It is an error, as from
    `check`, except that drift whose repair is blocked is only reported."""
    usage: Callable[[Json], Usage] | None = None
    """`(fields)`: return the quota that such an object uses. Called for creates and updates, to check that it fits."""
    sets_quotas: Callable[[Json, Value], Usage] | None = None
    """`(fields, the id of the stack's project)`: return the limits that the object gives that project."""

    @property
    def is_located(self) -> bool:
        """Return whether its objects have a location. Those that live only in the state have none."""
        return bool(self.collection or self.link or self.reads_cloud)

    @property
    def noun(self) -> str:
        """Return the kind's name as messages spell it."""
        return self.name.replace("_", " ")

    def shown(self, body: Json, private: Json) -> Json:
        """Return a live body as templates see it, given the object's `Record.private`."""
        return self.present(body, private) if self.present else body

    def live_fields(self, body: Json) -> Json:
        """Return the values that a live body shows for the kind's readable fields."""
        shown = self.shown(body, {})
        plain = {name: shown.get(field.wire or name) for name, field in self.fields.items() if field.readable}
        return plain | self.read(shown) if self.read else plain

    def identifying(self, fields: Json) -> Json:
        """Return those of the fields that the kind is `identified_by`."""
        return {name: fields[name] for name in self.identified_by if name in fields}

    def identity(self, fields: Json, location: Location | None = None) -> OrderKey:
        """Return the key by which a link with these fields is matched: the kind's name, then its ends."""
        assert self.link
        ends = self.link.identity(fields) if self.link.identity else tuple(fields.get(end) for end in self.link.ends)
        return located((self.name, *ends), location)
