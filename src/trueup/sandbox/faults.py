"""`LoggedRequest`, an entry in the request log, and `Fault`, which injects failures into chosen requests."""

import random
import re
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, Literal

from .settings import REGION


@dataclass(slots=True)
class LoggedRequest:
    """One request that the sandbox received."""

    method: str
    service: str
    """identity, compute, volume, network, image or files."""
    path: str
    """The path without the API version and the project: `/servers/detail`, `/volumes`, `/ports/ID`."""
    query: dict[str, list[str]]
    body: Any
    microversion: str | None
    user_agent: str
    time: float
    status: int | None = None
    """The reply's status. None until the reply is sent, and for ever if the connection was reset."""
    region: str = REGION

    @property
    def is_write(self) -> bool:
        """Whether the request asks for a change. Requests to `/auth/tokens` do not count."""
        return self.method not in ("GET", "HEAD") and self.path != "/auth/tokens"


@dataclass(kw_only=True, eq=False)
class Fault:
    """A failure to inject. The first group of fields selects requests, and the second gives effects, which combine."""

    region: str | None = None
    service: str | None = None
    method: str | None = None
    """A regular expression for the whole method, such as `POST|PUT|DELETE`."""
    path: str = ""
    """A regular expression, searched for in `LoggedRequest.path`."""
    where: Callable[[LoggedRequest], object] | None = None
    skip: int = 0
    """How many matching requests to let through first."""
    times: int | None = 1
    """How many requests to affect. None means no limit."""
    probability: float = 1.0
    seed: int = 0

    when: Literal["before", "after"] = "before"
    """Whether the delay, hook, status and reset take effect before or after the cloud handles the request."""
    delay: float = 0
    hook: Callable[[LoggedRequest], object] | None = None
    """Called in its own thread while the request waits, so it may send requests to the sandbox."""
    status: int | None = None
    retry_after: float | str | None = None
    html: bool = False
    """Reply with a proxy's HTML error page. The status defaults to 502."""
    gateway: Literal["empty", "json"] | None = None
    """Reply as an API gateway does, with an empty or JSON body and no request id. The status defaults to 502."""
    reset: bool = False
    act_later: float | None = None
    """Fail the request at once (by a reset, unless a status is given), but carry it out this many seconds later."""
    fail_download: bool = False
    """Accept an image import, then fail it."""

    hits: int = field(default=0, init=False)
    """How many requests the fault has affected so far."""
    _matches: int = field(default=0, init=False, repr=False)
    _random: random.Random = field(init=False, repr=False)

    def __post_init__(self) -> None:
        if self.when not in ("before", "after"):
            raise ValueError(f"when must be 'before' or 'after', not {self.when!r}")
        if self.gateway not in (None, "empty", "json"):
            raise ValueError(f"gateway must be 'empty' or 'json', not {self.gateway!r}")
        re.compile(self.path)
        re.compile(self.method or "")
        self._random = random.Random(self.seed)

    @property
    def replaces_reply(self) -> bool:
        return bool(self.reset or self.html or self.gateway) or self.status is not None or self.act_later is not None

    def applies_to(self, request: LoggedRequest) -> bool:
        """Return whether the fault affects this request. Each call counts towards `skip` and `times`."""
        if (
            self.hits == self.times
            or self.region not in (None, request.region)
            or self.service not in (None, request.service)
            or not re.fullmatch(self.method or ".*", request.method, re.IGNORECASE)
            or not re.search(self.path, request.path)
            or (self.where and not self.where(request))
        ):
            return False
        self._matches += 1
        if self._matches <= self.skip or self._random.random() >= self.probability:
            return False
        self.hits += 1
        return True
