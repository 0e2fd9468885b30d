"""`Call` and `Reply`, which every handler takes and returns, and the table of routes to the handlers."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from typing import Any, NamedTuple, Self, TypeVar

from .cloud_state import CloudState
from .errors import Refusal, no_route
from .settings import OPERATOR
from .table import Row, Table
from .tokens import Token

PREFIXES = {
    "identity": "/v3",
    "compute": "/v2.1",
    "volume": "/v3",
    "network": "/v2.0",
    "image": "/v2",
    "load-balancer": "/v2",
    "dns": "/v2",
    "key-manager": "/v1",
    "object-store": "/v1",
    "share": "/v2",
}


class Reply(NamedTuple):
    """An HTTP reply. A handler may return just the body, which then gets the status that its route declares."""

    status: int
    body: Any = None
    headers: dict[str, str] | None = None


@dataclass(slots=True)
class Call:
    """One request as a handler sees it: the cloud, the parsed request, and the authenticated caller."""

    cloud: CloudState
    origin: str
    service: str
    path: str
    query: dict[str, list[str]]
    body: Any
    headers: Any
    request_id: str
    minor: int = 0
    """The minor number of the negotiated microversion: 60 for 2.60."""
    project: str = ""
    account: Row = field(default_factory=dict)
    """The caller's row in the `projects` table, which holds the users too."""
    token: Token | None = None
    fail_download: bool = False

    @classmethod
    def internal(cls, cloud: CloudState, service: str, project: str, account: Row) -> Self:
        """Return a call for work that the cloud does on a user's behalf, outside any request."""
        return cls(cloud, "", service, "", {}, None, {}, "", project=project, account=account)

    @property
    def is_operator(self) -> bool:
        """Whether the caller has the admin role."""
        return "admin" in self.token.roles(self.cloud) if self.token else self.account["name"] == OPERATOR

    @property
    def user(self) -> str:
        return str(self.account["user_id"])

    @property
    def endpoint(self) -> str:
        project = f"/{self.project}" if self.service == "volume" else ""
        return f"{self.origin}/{self.service}{PREFIXES[self.service]}{project}"

    def param(self, name: str) -> str | None:
        """Return the last value of a query parameter, or None if it is absent."""
        return self.query[name][-1] if name in self.query else None

    def flag(self, name: str) -> bool:
        return is_true(self.param(name))

    def links(self, collection: str, row_id: str) -> list[Row]:
        href = f"{self.endpoint}/{collection}/{row_id}"
        bookmark = href.replace(PREFIXES[self.service], "", 1)
        return [{"rel": "self", "href": href}, {"rel": "bookmark", "href": bookmark}]

    def owns(self, row: Row) -> bool:
        """Return whether the caller may change the row: it is in the caller's project, or the caller is an admin."""
        return row["_project"] == self.project or self.is_operator

    def sees(self, row: Row) -> bool:
        """Return whether the caller may read the row."""
        return bool(row.get("_public")) or self.owns(row) or self.project in row.get("_seen_by", ())

    def visible(self, table: Table, row_id: Any) -> Row | None:
        """Return the row, or None if there is none that the caller can see."""
        row = table.get(row_id)
        return row if row and self.sees(row) else None

    def find(self, table: Table, row_id: Any, label: str, status: int = 404) -> Row:
        """Return a row that the caller may read, or refuse with `status`. `label` names the type in the message."""
        if row := self.visible(table, row_id):
            return row
        raise Refusal(status, f"{label} {row_id} could not be found.", f"{label}NotFound")

    def min_version(self, minor: int) -> None:
        """Answer 404, as for an unknown path, if the call's microversion is below `minor`."""
        if self.minor < minor:
            raise no_route()

    def operator_only(self, rule: str) -> None:
        """Answer 403, naming the policy rule, unless the caller is an admin."""
        if not self.is_operator:
            raise Refusal(403, f"Policy doesn't allow {rule} to be performed.")

    def added(self, *additions: tuple[int, Row]) -> Row:
        """Merge the fields of each (minor version, fields) pair that the call's microversion has reached."""
        return {key: value for minor, fields in additions if self.minor >= minor for key, value in fields.items()}


def is_true(value: Any) -> bool:
    return str(value).lower() in ("true", "1", "yes", "on", "t", "y")


def public(row: Row) -> Row:
    """Return a row without its internal fields, whose names start with an underscore."""
    return {key: value for key, value in row.items() if key[0] != "_"}


def pick(row: Row, names: Iterable[str]) -> Row:
    return {name: row[name] for name in names if name in row}


Handler = TypeVar("Handler", bound=Callable[..., Any])
_ROUTES: dict[tuple[str, str, int], list[tuple[list[str], str, Callable[..., Any], int]]] = {}


class Service:
    """A decorator that registers a handler, as in `@nova("GET", "/servers/*")`.

    The handler receives the Call, and then the path segment that each `*` matched.
    """

    def __init__(self, name: str) -> None:
        self.name = name

    def __call__(self, method: str, path: str, status: int = 200) -> Callable[[Handler], Handler]:
        def register(handler: Handler) -> Handler:
            parts = path.split("/")[1:]
            routes = _ROUTES.setdefault((self.name, parts[0], len(parts)), [])
            routes.append((parts, method, handler, status))
            routes.sort(key=lambda route: route[0].count("*"))
            return handler

        return register


keystone, nova, cinder, neutron, glance = map(Service, ("identity", "compute", "volume", "network", "image"))


def dispatch(call: Call, method: str, parts: list[str]) -> Reply:
    """Run the handler for the method and path segments, or refuse with 404 or 405."""
    refusal = no_route()
    for pattern, accepted, handler, status in _ROUTES.get((call.service, parts[0], len(parts)), ()):
        pairs = list(zip(pattern, parts, strict=True))
        if all(expected in ("*", part) for expected, part in pairs):
            if accepted == method:
                result = handler(call, *(part for expected, part in pairs if expected == "*"))
                return result if isinstance(result, Reply) else Reply(status, result)
            refusal = Refusal(405, f"The method {method} is not allowed for this resource.")
    raise refusal
