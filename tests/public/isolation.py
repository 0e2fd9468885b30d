"""Confines the process that reads other people's templates: no network, and no files but its own scratch copies."""

import os
import resource
import sys
from pathlib import Path

SCRATCH = Path("/dev/shm")
_MOST_BYTES, _MOST_SECONDS = 2 * 10**9, 1200
_INSIDE = "TRUEUP_TEST_CONFINED"
_SET_UP = f"""
ip link set lo up
findmnt --raw --noheadings --uniq --output TARGET | while read -r target; do mount -o remount,bind,ro "$target"; done
mount -t tmpfs scratch {SCRATCH}
exec timeout {_MOST_SECONDS} "$@"
"""


def enter():
    """Start this program again in namespaces that have only loopback, and in which only SCRATCH is writable."""
    if _INSIDE not in os.environ:
        resource.setrlimit(resource.RLIMIT_AS, (_MOST_BYTES, _MOST_BYTES))
        command = ["unshare", "--net", "--mount", *["--map-root-user"] * bool(os.getuid()), "sh", "-ec", _SET_UP, "sh"]
        environment = {"PATH": f"{os.environ['PATH']}:/usr/sbin:/sbin", "PYTHONHASHSEED": "0", _INSIDE: "1"}
        os.execvpe("unshare", [*command, sys.executable, *sys.argv], environment)


def replace_sources():
    """Let templates read only the scratch copies, and stand in for the public keys and images that they expect."""
    import aiohttp
    from histories.cloud import ORIGIN

    from public.tenant import PUBLIC_KEY
    from trueup.languages import files

    def read(path, read=files._read):
        content = read(path) if Path(os.path.realpath(path)).is_relative_to(SCRATCH) else None
        return PUBLIC_KEY.encode() if content is None and path.endswith(".pub") else content

    def download(url):
        raise ValueError("there is no network")

    session = type(aiohttp.ClientSession())
    files._read, files._download = read, download
    session.get = lambda self, url, get=session.get, **_: get(self, f"{ORIGIN}/files/disk.qcow2")
