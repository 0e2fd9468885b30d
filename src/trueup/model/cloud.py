"""The `Cloud` protocol through which kinds call OpenStack, and its errors. `trueup.cloud` implements it."""

import re
from collections.abc import Awaitable, Callable, Iterable, Mapping
from typing import Any, Protocol
from urllib.parse import quote

from msgspec import Struct

from trueup.model.diagnostics import Code, TrueupError
from trueup.model.services import Microversion as Microversion
from trueup.model.values import Json, is_uuid

Service = str
"""A service's name in `model.services.SERVICES`."""
Query = Mapping[str, Any]
"""Query parameters. A list value repeats its parameter."""
BARE_LIST = "items"
"""The key under which `Cloud.call` returns a reply that is a list, and so the `plural` of such a collection."""
OWN_USER = "<user>"
"""In a path: the id of the user who is logged in."""


class Response(Protocol):
    """A successful reply as it came. The names in `headers` are not case-sensitive."""

    status: int
    headers: Mapping[str, str]
    content: bytes
    json: Any
    """The content as JSON, or None if it is not that."""
    is_repeated: bool
    """Whether the request was sent again, after an attempt that the service may have acted on."""


class ServiceApi(Protocol):
    """One service, as `Collection.read` calls it."""

    url: str
    """What every path is below."""

    async def request(self, method: str, path: str, *, headers: Mapping[str, str] | None = None) -> Response:
        """Send one request, as `Cloud.request` does."""


class Collection(Struct, frozen=True, kw_only=True):
    """A REST collection, such as Nova's servers: where it is, and how to list it and look up names in it."""

    name: str
    service: Service
    path: str
    """The path below the service's versioned root, such as `/servers`.

    A nested collection names its parents, as in `/pools/{pool}/members`. Its items then have ids of the form
    `POOL/MEMBER`, so an id is enough to find one. `Cloud.find` takes the parents' ids from its query, and
    `Cloud.create` from its item. Neither sends them, and both add them to the items that they return.
    """
    plural: str
    """The JSON key around a list of items."""
    singular: str = ""
    """The JSON key around one item. Empty if the item is the whole body."""
    within: "Collection | None" = None
    """For a nested collection with one parent: the parent's collection. Items are then read with one list for each
    parent, and a query that names no parent searches under every one."""
    list_path: str = ""
    """The path for lists, if it differs from `path`."""
    all_path: str = ""
    """For a nested collection: the path that lists the items of every parent, for a query that names no parent. Each of
    those items has its parents' ids."""
    update_verb: str = ""
    """The method that changes an item, if it is not the service's usual one."""
    view_path: str = ""
    """For a view of other objects, such as a project's quotas: the path that shows one, with `{}` for that object's id.
    The reply is given that id. A view has no list."""
    version: Microversion | None = None
    """The microversion at which a single item is read, if it is not the service's baseline."""
    absent_reasons: tuple[str, ...] = ()
    """Phrases of the refusals, other than a 404, with which the service says that it has no such item for this user."""
    is_id: Callable[[str], bool] = is_uuid
    """Returns whether a text in a template may be an id, and so is worth a GET before it is taken for a name."""
    as_id: Callable[[str], str] = lambda text: text
    """Returns the id in another spelling of it, such as a URL, that a template or another tool may give."""
    by_ids: Callable[[list[str]], Query] | None = None
    """Returns the query that lists up to 100 given ids. None if the API has no such filter."""
    by_stack: Callable[[str], Query] | None = None
    """Returns the query that lists the items with a stack's ownership mark. None if the API has no such filter."""
    small: bool = False
    """Whether listing the whole collection is cheap. If so, several ids are read with one unfiltered list."""
    unwrap: Callable[[Json], Json] | None = None
    """Called on every item that is listed, shown or created. It must return the item with an `id`."""
    read: Callable[[ServiceApi, Json], Awaitable[Json]] | None = None
    """`(api, item)`: return the whole item, for an API that does not show it in one JSON body. Called for each item of
    a list, and with only an `id` in place of a show. It raises NotFoundError for an item that is gone.
    """
    name_field: str = "name"
    """The member of an item that a name in a template is compared with."""
    name_filter: Callable[[str], Query] | None = None
    """Returns the query that narrows a list to a name. The caller still compares names exactly."""
    canonical: Callable[[Json], Any] | None = None
    """Returns the value that a name resolves to, given the item that matched. None means the item's id."""
    prefers_own: bool = False
    """Whether a name prefers the project's own item. Set it where every project has an item of the same name, since an
    operator sees them all.
    """
    status_field: str = "status"
    """The member of an item that a wait reports."""
    task_field: str = ""
    """The member of an item that names what the service is doing to it, if its status does not tell."""
    pinned: bool = False
    """Whether an existing object keeps the item that a name first resolved to, even after that item is deleted."""
    is_optional: bool = False
    """Whether it belongs to an extension that a cloud may lack. A search or a lookup then takes a 404 for no items."""

    @property
    def parents(self) -> list[str]:
        """The names of the parents in `path`, outermost first."""
        return re.findall(r"{(\w+)}", self.path)

    def parents_of(self, id: str) -> dict[str, str]:
        """Return the parents' ids that are part of an item's id, by name."""
        return dict(zip(self.parents, id.split("/"), strict=False))

    def path_under(self, parents: Query, path: str = "") -> str:
        """Return the collection's path, or `path`, with these parents' ids in it."""
        return (path or self.path).format_map({name: quote(parents[name], safe="") for name in self.parents})

    def item_path(self, id: str) -> str:
        """Return the path of the item with this id."""
        if self.view_path:
            return self.view_path.format(quote(id, safe=""))
        return f"{self.path_under(self.parents_of(id))}/{quote(id.split('/', len(self.parents))[-1], safe='')}"


def view(name: str, service: Service, path: str, **more: Any) -> Collection:
    """Return a collection that is a view of other objects. See `Collection.view_path`."""
    return Collection(name=name, service=service, path="", plural="", view_path=path, is_id=bool, **more)


_OVER_QUOTA = re.compile(r"(?i)OverQuota|Quota (exceeded|reached|has been met)|LimitExceeded|exceeds.*quota")
_CODES: dict[int, Code] = {0: "unreachable", 401: "login", 403: "forbidden"}
_MAY_PASS = (404, 409, 412, 423, 429)
"""The refusals that another run may not meet: the object was busy, or is gone and will be planned for afresh."""


class CloudError(TrueupError):
    """A refused or failed request. `status` is 0 if no reply came."""

    def __init__(
        self,
        message: str,
        *,
        status: int = 0,
        reason: str = "",
        type: str = "",
        request_id: str = "",
        is_lasting: bool = False,
    ):
        self.status, self.reason, self.type, self.request_id = status, reason, type, request_id
        self.is_lasting = is_lasting
        """Whether the service's descriptor knows this as a conflict that will never pass."""
        will_recur = is_lasting or (self.is_refusal and status not in _MAY_PASS)
        code = _CODES.get(status, "refused" if will_recur else "cloud")
        super().__init__(message, code="quota" if _OVER_QUOTA.search(f"{type} {reason}") else code)

    @property
    def is_refusal(self) -> bool:
        """Whether the cloud rejected the request, and so is known to have done nothing."""
        return self.is_lasting or (400 <= self.status < 500 and self.status != 408)


class NotFoundError(CloudError):
    """The service itself says that the object does not exist. No other 404 shows that an object is gone."""


class GatewayError(CloudError):
    """A gateway answered instead of the service, so the status says nothing about the object or what was done."""

    @property
    def is_refusal(self) -> bool:
        return False


class Cloud(Protocol):
    """A client logged in to one project. A failed request is retried if that is safe, and then raises CloudError."""

    @property
    def project_id(self) -> str:
        """The id of the project that the login is scoped to."""

    @property
    def user_id(self) -> str:
        """The id of the user who is logged in. Empty if the cloud has no identity service."""

    def offers(self, service: Service) -> bool:
        """Return whether the catalog has the service. This makes no request."""

    async def highest(self, service: Service) -> Microversion:
        """Return the service's highest microversion, or (0, 0) if it has none. The first call may cost a request."""

    async def call(
        self,
        service: Service,
        method: str,
        path: str,
        body: Any = None,
        *,
        query: Query | None = None,
        version: Microversion | None = None,
        headers: Mapping[str, str] | None = None,
    ) -> Json:
        """Send one request and return its JSON, or `{}` for an empty reply. `version` overrides the baseline.

        A POST that may have been acted on is never sent again: the caller must look for its outcome.
        """

    async def request(
        self, service: Service, method: str, path: str, body: Any = None, *, headers: Mapping[str, str] | None = None
    ) -> Response:
        """Send one request as `call` does, and return the whole reply. Set `Accept` to read what is not JSON.

        A body of bytes is sent as it is.
        """

    async def create(self, collection: Collection, item: Json, *, batch: str | None = None) -> Json:
        """POST one item and return the result. Concurrent creates with the same `batch` may share a request."""

    async def get(self, collection: Collection, id: str) -> Json | None:
        """Return the item with this id. Return None only if the service itself says that the item does not exist."""

    async def find(self, collection: Collection, query: Query | None = None) -> list[Json]:
        """Return the items that match the query, from every page of the list."""

    async def get_many(
        self, collection: Collection, ids: Iterable[str], stack: str, *, with_marked: bool = False
    ) -> dict[str, Json | None]:
        """Return these items by id, in few calls. An item that does not exist is None, as in `get`.

        If the collection is listed `by_stack`, the result also has the stack's other items. With `with_marked`, that
        list is made even for a single id.
        """

    async def poll(self, collection: Collection, id: str, stack: str, waited: float) -> Json | None:
        """Return the item, or None if it is gone, from a read that starts after this call. Call it in a waiting loop.

        The stack's waiters on a collection share each read. `waited` is how many seconds the caller has waited so far:
        reads are frequent at first and then slow down.
        """

    async def upload(self, service: Service, path: str, source: str, headers: Mapping[str, str] = {}) -> dict[str, str]:
        """Stream an http(s) URL or a local file into a PUT, and return its `digests`. The URL never gets the token."""

    async def digests(self, source: str) -> dict[str, str]:
        """Read an http(s) URL or a local file, and return its checksums in hexadecimal, by algorithm."""
