"""The sandbox, called in this process with no socket, and copied and restored at will."""

import heapq
from itertools import count
from typing import NamedTuple
from urllib.parse import parse_qs

import msgspec
from multidict import CIMultiDict
from support.api import Api, Reply

from histories.clock import CLOCK
from trueup.sandbox import Settings
from trueup.sandbox.cloud_state import CloudState
from trueup.sandbox.discovery import OWN_HEADERS, asked_version
from trueup.sandbox.faults import LoggedRequest
from trueup.sandbox.gateway import Gateway, decode, locate
from trueup.sandbox.network import qos
from trueup.sandbox.seed import seed
from trueup.sandbox.settings import MEMBER, OPERATOR, PASSWORD, REGION

ORIGIN = "http://127.0.0.1:9"
"""Only a name: nothing connects to it."""
USERS = {"member": (MEMBER, MEMBER), "colleague": ("colleague", MEMBER), "service": ("service", "service")}
USERS["operator"] = (OPERATOR, MEMBER)
"""Each login's user and project."""
_ROOTS = dict.fromkeys(("servers", "os-keypairs", "os-server-groups"), "/compute/v2.1")
_ROOTS |= dict.fromkeys(("volumes", "snapshots"), "/volume/v3")


class Response(NamedTuple):
    status: int
    headers: CIMultiDict
    content: bytes


class Request:
    def __init__(self, method, url, headers, content):
        assert url.startswith(f"{ORIGIN}/"), f"a request left the sandbox: {url}"
        path, _, query = url.removeprefix(ORIGIN).partition("?")
        self.target, self.headers = locate(path), CIMultiDict(headers)
        self.method, self.service, self.path = method, self.target.service, self.target.path
        self.is_login = self.service == "identity" and self.path.split("/")[1] in ("", "auth", "OS-TRUST")
        self.is_write = method not in ("GET", "HEAD") and not self.is_login
        self.body = decode(content or b"", self.headers.get("Content-Type", ""))
        self.query = parse_qs(query, keep_blank_values=True) if query else {}

    def __str__(self):
        return f"{self.method} {self.path}"


def response(status, body=None, headers=()):
    content = body.encode() if isinstance(body, str) else body
    if not isinstance(content, bytes):
        content = b"" if body is None else msgspec.json.encode(body)
    media = {str: "text/html", bytes: "application/octet-stream"}.get(type(body), "application/json")
    return Response(status, CIMultiDict({"Content-Type": media} | dict(headers or ())), content)


def login_settings(user):
    name, project = USERS[user]
    auth = {"auth_url": f"{ORIGIN}/identity/v3", "username": name, "password": PASSWORD, "project_name": project}
    return {"auth": auth | {"user_domain_id": "default", "project_domain_id": "default"}, "region_name": REGION}


class _Client(Api):
    """The tests' own client. Its reads hurry no transition, so that an oracle can look without changing the history."""

    def __init__(self, cloud, user):
        self.cloud, self.config = cloud, login_settings(user)
        self.login()

    def send(self, method, url, body=None, headers=None):
        is_raw = body is None or isinstance(body, bytes)
        media = {"Content-Type": "application/octet-stream" if is_raw else "application/json"}
        content = body if is_raw else msgspec.json.encode(body)
        request = Request(method, url, {"Accept": "application/json"} | media | (headers or {}), content)
        self.cloud.world.note_read = lambda row_id: None
        try:
            status, headers, content = self.cloud.answer_now(request)
        finally:
            del self.cloud.world.note_read
        is_json = content and "json" in headers["Content-Type"]
        return Reply(status, headers, msgspec.json.decode(content) if is_json else content or None)


class Cloud:
    def __init__(self):
        self.settings, self.crashes, self.writes = Settings(speed=0, token_lifetime=10**6), [], []
        self._order, self.made_late = count(), set()
        qos._require_operator = lambda call: None  # This cloud lets members write QoS policies.
        self.restore({})
        seed(self.world)
        self.clients = {user: _Client(self, user) for user in USERS}
        self.tokens = {user: client.token for user, client in self.clients.items()}
        self.sorts = {}
        """The rows that the current history can have. Only their objects are read."""
        self.project = self.world.projects.first("name", MEMBER)["id"]

    @property
    def owner(self):
        """The user who runs the stack, as a rule."""
        return "operator" if any(sort.needs_operator for sort in self.sorts.values()) else "member"

    def copy(self):
        """Every row, by table and id. The sandbox replaces a row's lists and dicts whole, so they can be shared."""
        return {name: {id: row.copy() for id, row in table.rows.items()} for name, table in self.world.tables.items()}

    def restore(self, rows):
        self.world, self._late = CloudState(self.settings, None), []
        self._gateway = Gateway(self.world, ORIGIN, self.crashes)
        for name, table in rows.items():
            for id, row in table.items():
                self.world.tables[name].restore(id, row.copy())
        for transition in self.world.transitions.rows.values():
            self.world._enqueue(transition)

    def answer(self, request):
        self._land_late_requests()
        return self.answer_now(request)

    def answer_now(self, request):
        headers, service = request.headers, request.service
        version = asked_version(
            service, headers.get("OpenStack-API-Version"), headers.get(OWN_HEADERS.get(service, ""))
        )
        logged = LoggedRequest(request.method, service, request.path, request.query, request.body, version, "", 0)
        reply = self._gateway.answer(request.target, logged, headers, False)
        if request.is_write and reply.status < 400:
            self.writes.append(request)
        return response(*reply)

    def answer_later(self, request, seconds):
        heapq.heappush(self._late, (CLOCK.now + seconds, next(self._order), request))

    def _land_late_requests(self):
        while self._late and self._late[0][0] <= CLOCK.now:
            before = self._ids()
            self.answer_now(heapq.heappop(self._late)[2])
            self.made_late |= self._ids() - before

    def _ids(self):
        return {id for table in self.world.tables.values() for id in table.rows}

    @property
    def is_busy(self):
        return bool(self._late or self.world.transitions.rows)

    def settle(self):
        """Let time pass until all that is under way has ended."""
        while self.is_busy:
            CLOCK.sleep(1)
            self._land_late_requests()
            self.world.before_request()
            self.world.after_request(was_read=False)

    def call(self, method, path, body=None, user="member"):
        """A call by someone who does not use trueup. Returns the reply's one member, once the cloud has settled."""
        root = _ROOTS.get(path.split("/")[1], "/network/v2.0")
        headers = {"X-Auth-Token": self.tokens[user], "OpenStack-API-Version": "compute 2.87, volume 3.60"}
        reply = self.answer(Request(method, ORIGIN + root + path, headers, body and msgspec.json.encode(body)))
        assert reply.status < 400, f"the test's own {method} {path} failed: {reply.content}"
        self.settle()
        return next(iter(msgspec.json.decode(reply.content).values())) if reply.content else None
