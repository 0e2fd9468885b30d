"""Killing a run in mid-step without leaving the process: from the chosen instant on, nothing of it has any effect."""

import re
from contextlib import contextmanager

import aiohttp
import pytest

from trueup.state import Store


class Killed(Exception):
    pass


class Killer:
    """Counts the instants before and after each write to the state, and after each write to the cloud."""

    def __init__(self, at):
        self.at, self.instants = at, 0

    @property
    def has_struck(self):
        return self.instants > self.at

    def check(self):
        if self.has_struck:
            raise Killed

    def tick(self):
        self.instants += 1
        self.check()


@contextmanager
def killed_on(method, path, body="", *, before=False):
    """Killed just after the cloud has taken the first such request, or just before it is sent."""
    with killed_at(10**9) as killer, pytest.MonkeyPatch.context() as patch:
        send = aiohttp.ClientSession._request

        async def request(session, verb, url, **options):
            if verb == method and re.search(path, str(url)) and body in str(options.get("data")):
                killer.at = min(killer.at, killer.instants - before)
            return await send(session, verb, url, **options)

        patch.setattr(aiohttp.ClientSession, "_request", request)
        yield
    assert killer.has_struck


@contextmanager
def killed_at(instant):
    killer, send = Killer(instant), aiohttp.ClientSession._request

    def mortal(write):
        def run(*arguments, **options):
            killer.tick()
            write(*arguments, **options)
            killer.tick()

        return run

    async def request(session, method, url, **options):
        killer.check()
        reply = await send(session, method, url, **options)
        if method != "GET":
            await reply.read()
            killer.tick()
        return reply

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(aiohttp.ClientSession, "_request", request)
        for name in ("write", "save_stack", "delete_stack"):
            patch.setattr(Store, name, mortal(getattr(Store, name)))
        try:
            yield killer
        except Killed:
            assert killer.has_struck
