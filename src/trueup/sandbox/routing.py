"""One authenticated call, and the table that leads it to its handler."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from typing import Any, NamedTuple, Self, TypeVar

from .errors import Refusal, no_route
from .settings import OPERATOR
from .table import Row, Table
from .tokens import Token
from .world import World

PREFIXES = {"identity": "/v3", "compute": "/v2.1", "volume": "/v3", "network": "/v2.0", "image": "/v2"}


class Reply(NamedTuple):
    status: int
    body: Any = None
    headers: dict[str, str] | None = None


@dataclass(slots=True)
class Call:
    world: World
    origin: str
    service: str
    path: str
    query: dict[str, list[str]]
    body: Any
    headers: Any
    request_id: str
    minor: int = 0
    """The microversion's second number."""
    project: str = ""
    account: Row = field(default_factory=dict)
    token: Token | None = None
    fail_download: bool = False

    @classmethod
    def internal(cls, world: World, service: str, project: str, account: Row) -> Self:
        """For what the cloud does in someone's name, outside any request."""
        return cls(world, "", service, "", {}, None, {}, "", project=project, account=account)

    @property
    def is_operator(self) -> bool:
        return "admin" in self.token.roles(self.world) if self.token else self.account["name"] == OPERATOR

    @property
    def user(self) -> str:
        return str(self.account["user_id"])

    @property
    def endpoint(self) -> str:
        project = f"/{self.project}" if self.service == "volume" else ""
        return f"{self.origin}/{self.service}{PREFIXES[self.service]}{project}"

    def param(self, name: str) -> str | None:
        return self.query[name][-1] if name in self.query else None

    def flag(self, name: str) -> bool:
        return truth(self.param(name))

    def links(self, collection: str, row_id: str) -> list[Row]:
        href = f"{self.endpoint}/{collection}/{row_id}"
        bookmark = href.replace(PREFIXES[self.service], "", 1)
        return [{"rel": "self", "href": href}, {"rel": "bookmark", "href": bookmark}]

    def owns(self, row: Row) -> bool:
        return row["_project"] == self.project or self.is_operator

    def sees(self, row: Row) -> bool:
        return bool(row.get("_public")) or self.owns(row)

    def find(self, table: Table, row_id: Any, label: str, status: int = 404) -> Row:
        row = table.get(row_id)
        if row is None or not self.sees(row):
            raise Refusal(status, f"{label} {row_id} could not be found.", f"{label}NotFound")
        return row

    def since(self, minor: int) -> None:
        """The route does not exist below this microversion."""
        if self.minor < minor:
            raise no_route()

    def operator_only(self, rule: str) -> None:
        if not self.is_operator:
            raise Refusal(403, f"Policy doesn't allow {rule} to be performed.")

    def newer(self, *additions: tuple[int, Row]) -> Row:
        """The fields that microversions up to the call's have added."""
        return {key: value for minor, fields in additions if self.minor >= minor for key, value in fields.items()}


def truth(value: Any) -> bool:
    return str(value).lower() in ("true", "1", "yes", "on", "t", "y")


def public(row: Row) -> Row:
    return {key: value for key, value in row.items() if key[0] != "_"}


def pick(row: Row, names: Iterable[str]) -> Row:
    return {name: row[name] for name in names if name in row}


Handler = TypeVar("Handler", bound=Callable[..., Any])
_ROUTES: dict[tuple[str, str, int], list[tuple[list[str], str, Callable[..., Any], int]]] = {}


class Service:
    """`@nova("GET", "/servers/*")` registers a handler; each `*` is passed to it, after the call."""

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


keystone, nova, cinder, neutron, glance = map(Service, PREFIXES)


def dispatch(call: Call, method: str, parts: list[str]) -> Reply:
    refusal = no_route()
    for pattern, accepted, handler, status in _ROUTES.get((call.service, parts[0], len(parts)), ()):
        pairs = list(zip(pattern, parts, strict=True))
        if all(expected in ("*", part) for expected, part in pairs):
            if accepted == method:
                result = handler(call, *(part for expected, part in pairs if expected == "*"))
                return result if isinstance(result, Reply) else Reply(status, result)
            refusal = Refusal(405, f"The method {method} is not allowed for this resource.")
    raise refusal
