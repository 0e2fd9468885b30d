"""The machine that trueup runs on: its files, its network, and the death of its process.

The HTTP libraries are replaced at their outer edge, so all of trueup's own client runs.
"""

import asyncio
import contextlib
import difflib
import json
import logging
import os
import random
import sqlite3
import sys
import textwrap
from functools import cache, partial
from pathlib import Path

import aiohttp
import requests
from msgspec import structs
from os_service_types import ServiceTypes

from histories import clock
from histories.cloud import USERS, Cloud, Request, login_settings
from histories.command_line import writer_of
from histories.mishaps import Mishap
from trueup.cloud import Login, keystone, settings
from trueup.cloud.identity import Identity
from trueup.stacks.recorder import Recorder

KEPT_FOLDERS = ("state", "out")
"""What trueup writes: its states, and a configuration's local files."""
_QUICKER = {
    "PRAGMA journal_mode=TRUNCATE": "PRAGMA journal_mode=MEMORY",
    "PRAGMA synchronous=FULL": "PRAGMA synchronous=OFF",
}
"""Only a death in the middle of a commit could tell the difference."""


class Killed(SystemExit):
    """Unlike other exceptions, this one stops the event loop at once."""


class Machine:
    def __init__(self, folder):
        """Takes over this process for good."""
        os.chdir(folder)
        os.environ.clear()
        os.environ.update(HOME=folder, OS_CLIENT_CONFIG_FILE=f"{folder}/clouds.yaml")
        Path("clouds.yaml").write_text(json.dumps({"clouds": {user: login_settings(user) for user in USERS}}))
        for name in KEPT_FOLDERS:
            os.mkdir(name)
        clock.install()
        clock.CLOCK.reset("machine")
        self.cloud, self.empty = Cloud(), None
        """`empty` is the snapshot that every history starts from."""
        self.mishap, self.plans, self._files_at_death = Mishap(), [], None
        self.rounds = []
        """For each round of the last run that went to its end, the steps that were planned and those that ran."""
        self.is_tracing, self._templates = False, {}
        self.reached = set()
        """The kinds, commands and mishaps that the history has had."""
        _connect(self)
        _watch(self)
        self.region = ""
        """The region that the next command logs in to, if it is not the usual one."""
        _cache_logins(self)

    def tell(self, text, indent=0):
        if self.is_tracing:
            print(textwrap.indent(text.rstrip(), " " * indent), file=sys.__stdout__)

    def show_templates(self, design):
        """In a trace, how they differ from those that were shown last."""
        if self.is_tracing:
            old, self._templates = self._templates, writer_of(design).files()
            for path, text in self._templates.items():
                lines = difflib.unified_diff(old.get(path, "").splitlines(), text.splitlines(), n=1)
                if changes := list(lines)[3:]:
                    self.tell("\n  ".join([f"# {path}", *changes]))

    def files(self):
        paths = (f"{folder}/{name}" for folder in KEPT_FOLDERS for name in os.listdir(folder))
        return {path: Path(path).read_bytes() for path in paths if not path.endswith(".locks")}

    def restore_files(self, files, prefix=""):
        for path in (f"{folder}/{name}" for folder in KEPT_FOLDERS for name in os.listdir(folder)):
            if path.startswith(prefix) and not path.endswith(".locks"):
                os.remove(path)
        for path, content in files.items():
            if path.startswith(prefix) and not path.endswith("-shm"):
                with open(path, "wb", opener=partial(os.open, mode=0o600)) as file:
                    file.write(content)

    def snapshot(self):
        return self.cloud.copy(), self.files()

    def restore(self, snapshot):
        self.cloud.restore(snapshot[0])
        self.restore_files(snapshot[1])

    @property
    def is_dead(self):
        return self._files_at_death is not None

    def kill(self, *_):
        """As SIGKILL. Python still unwinds the run, but the cloud hears no more of it and its writes are undone."""
        self._files_at_death = self.files()
        raise Killed

    @contextlib.contextmanager
    def process(self, mishap):
        """One run of trueup. Afterwards `plans` has the plan of each round, and `cloud.writes` what was written."""
        self.mishap, self.plans, self.rounds, self.cloud.writes = mishap or Mishap(), [], [], []
        try:
            with self.mishap.armed(self):
                yield
        except Killed:
            self.restore_files(self._files_at_death)
        finally:
            self.mishap, self._files_at_death = Mishap(), None
        if mishap and mishap.story:
            self.reached.add(type(mishap).__name__)
            self.tell(f"# Mishap: {mishap.story}")

    def instant(self):
        """A moment at which the process may die or get a signal."""
        if not self.is_dead:
            self.mishap.at_instant(self)

    async def exchange(self, request):
        await asyncio.sleep(random.random() / 20)
        if self.is_dead:
            raise asyncio.CancelledError
        reply = self.mishap.answer(self, request)
        if self.is_tracing and (request.is_write or not reply or reply.status >= 400):
            self.tell(f"      {request} {request.body or ''}"[:200] + f" -> {reply.status if reply else 'reset'}")
        if request.is_write:
            self.instant()
            await asyncio.sleep(random.random() / 20)
        if reply is None:
            raise aiohttp.ServerDisconnectedError
        return reply


class _Exchange:
    """Stands in for both aiohttp's request and its response."""

    def __init__(self, machine, method, url, headers=None, data=None, json=None, **_):
        self._machine, self._request = machine, (method, str(url), headers or {})
        self._content = data if json is None else _encoded(json)

    async def __aenter__(self):
        if hasattr(self._content, "__aiter__"):
            self._content = b"".join([chunk async for chunk in self._content])
        self.status, self.headers, self._content = await self._machine.exchange(Request(*self._request, self._content))
        return self

    async def __aexit__(self, *_):
        pass

    async def read(self):
        return self._content


class _Download(contextlib.AsyncExitStack):
    """Stands in for aiohttp's response to a download. Only the sandbox's own files can be had."""

    def __init__(self, machine, url):
        super().__init__()
        self.status, self.headers, content = machine.cloud.answer(Request("GET", str(url), {}, b""))
        self.content = asyncio.StreamReader()
        self.content.feed_data(content)
        self.content.feed_eof()


def _encoded(body):
    return json.dumps(body).encode()


def _connect(machine):
    class Session(contextlib.AsyncExitStack):
        request = staticmethod(partial(_Exchange, machine))
        close = contextlib.AsyncExitStack.aclose

        async def get(self, url, **_):
            return _Download(machine, url)

    def log_in(session, method, url, headers=None, data=None, **_):
        reply = requests.Response()
        answer = machine.cloud.answer(Request(method, url, headers, data and data.encode()))
        reply.status_code, reply.headers, reply._content = answer
        return reply

    aiohttp.ClientSession, aiohttp.TCPConnector = lambda **_: Session(), lambda **_: None
    requests.Session.request = log_in


def _watch(machine):
    """Note each commit to a state and each plan that is run, and let no exit end the test's own process."""

    class Connection(sqlite3.Connection):
        def execute(self, statement, *arguments):
            cursor = super().execute(_QUICKER.get(statement, statement), *arguments)
            if statement == "COMMIT":
                machine.instant()
            return cursor

    async def run(recorder, round, *arguments, run=Recorder.run):
        machine.plans.append(plan := round.result.plan)
        machine.reached.update(step.kind for step in plan.work)
        earlier = len(recorder.outcome.done)
        await run(recorder, round, *arguments)
        if recorder.outcome.succeeded and not recorder.has_postponed:
            machine.rounds.append((plan.work, recorder.outcome.done[earlier:]))

    sqlite3.connect, Recorder.run = partial(sqlite3.connect, factory=Connection), run
    logging.lastResort = logging.NullHandler()
    logging.getLogger("asyncio").disabled = True  # It reports the tasks that a kill leaves behind.
    sys.unraisablehook = lambda _: None


def _cache_logins(machine):
    """Reading clouds.yaml and logging in cost more than a small apply. A token that is refused is still renewed."""
    resolved = {user: settings.resolve(Login(user)) for user in USERS}
    aliases, log_in, results = cache(ServiceTypes().get_all_types), Identity.log_in, {}
    ServiceTypes.get_all_types = lambda self, name: aliases(name)
    settings.resolve = keystone.resolve = lambda login: structs.replace(
        resolved[login.cloud], login=login, other_region=machine.region
    )
    for each in resolved.values():
        before = dict(vars(identity := Identity(each)))
        asyncio.run(log_in(identity))
        results[id(each.plugin)] = {
            name: value for name, value in vars(identity).items() if name[0] != "_" and value is not before.get(name)
        }

    async def log_in_once(identity):
        result = results.get(id(identity._settings.plugin))
        return vars(identity).update(result) if result else await log_in(identity)

    Identity.log_in = log_in_once
