"""What the benchmarks of the service share: a sandbox in a process of its own, and a client that sends many at once."""

import asyncio
import json
import os
import subprocess
import sys
import time
import uuid
from collections import Counter
from contextlib import asynccontextmanager, contextmanager
from pathlib import Path

import aiohttp

sys.path.insert(0, str(Path(__file__).parent.parent / "tests"))

from support.heat import template
from support.site import NODE

SANDBOX = """
import json, sys
from trueup.sandbox import Sandbox, Settings
with Sandbox(Settings(speed=float(sys.argv[1]))) as sandbox:
    print(json.dumps({user: sandbox.cloud_config(user) for user in ("member", "service")}), flush=True)
    sys.stdin.read()
"""
REAL_OBJECTS = template(NODE)
"""A network, a subnet, a port, a volume, and a server that has the last two."""


@contextmanager
def sandbox(speed):
    """Its process, with `logins` by user. Each transient status lasts `speed` seconds."""
    command = [sys.executable, "-c", SANDBOX, str(speed)]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        process.logins = json.loads(process.stdout.readline())
        yield process


def cpu_seconds(pid):
    """With those of its children, as PostgreSQL has them."""
    try:
        ticks = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[11:15]
        children = Path(f"/proc/{pid}/task/{pid}/children").read_text().split()
    except OSError:
        return 0
    return sum(map(int, ticks)) / os.sysconf("SC_CLK_TCK") + sum(map(cpu_seconds, children))


def peak_megabytes(pid):
    return int(Path(f"/proc/{pid}/status").read_text().partition("VmHWM:")[2].split()[0]) / 1024


class Client:
    """It sees only the stacks that it made."""

    def __init__(self, http, base):
        self._http, self._base, self._prefix = http, base, f"bench-{uuid.uuid4().hex[:6]}"
        self.paths = []

    async def __call__(self, method, path, body=None):
        async with self._http.request(method, self._base + path, json=body) as reply:
            text = await reply.text()
        if reply.status >= 400:
            raise RuntimeError(f"{method} {path}: {reply.status} {text[:300]}")
        return json.loads(text) if text else None

    async def seconds_for(self, path):
        started = time.monotonic()
        await self("GET", path)
        return time.monotonic() - started

    async def _each(self, calls, at_once):
        room = asyncio.Semaphore(at_once)

        async def call(pending):
            async with room:
                await pending

        for outcome in await asyncio.gather(*map(call, calls), return_exceptions=True):
            if outcome:
                raise outcome

    async def _wait(self, status):
        while True:
            own = [it for it in (await self("GET", "/stacks"))["stacks"] if it["stack_name"].startswith(self._prefix)]
            if not any(each["stack_status"].endswith("IN_PROGRESS") for each in own):
                break
            await asyncio.sleep(0.5)
        if wrong := Counter(each["stack_status_reason"] for each in own if each["stack_status"] != status):
            raise RuntimeError(f"not {status}: {wrong.most_common(3)}")
        return len(own)

    async def create(self, body, count, at_once):
        """The seconds until all are complete. Raises if any fails."""

        async def one(name):
            made = await self("POST", "/stacks", {"stack_name": name, "template": body})
            self.paths.append(f"/stacks/{name}/{made['stack']['id']}")

        started = time.monotonic()
        await self._each([one(f"{self._prefix}-{number}") for number in range(count)], at_once)
        if await self._wait("CREATE_COMPLETE") != count:
            raise RuntimeError("the list lacks some of the stacks")
        return time.monotonic() - started

    async def delete(self, at_once):
        started, paths, self.paths = time.monotonic(), self.paths, []
        await self._each([self("DELETE", path) for path in paths], at_once)
        await self._wait("DELETE_COMPLETE")
        return time.monotonic() - started


@asynccontextmanager
async def client(base, api):
    connector, headers = aiohttp.TCPConnector(limit=0, keepalive_timeout=3), {"X-Auth-Token": api.token}
    async with aiohttp.ClientSession(connector=connector, headers=headers) as http:
        yield Client(http, base)
