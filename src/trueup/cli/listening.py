"""`--listen`: taking calls from guests for the length of a run."""

from collections.abc import AsyncIterator
from contextlib import ExitStack, asynccontextmanager
from functools import cache
from typing import TYPE_CHECKING

import click

from trueup.cli.options import Given, together

if TYPE_CHECKING:
    import socket

    from trueup.stacks import Session

_URL_CHARACTERS = frozenset("-._~:/[]%")


def parse_address(context: click.Context, option: click.Parameter, text: str | None) -> tuple[str, int] | None:
    if text is None:
        return None
    host, _, port = text.rpartition(":")
    if not (host and port.isascii() and port.isdecimal() and len(port) <= 5 and int(port) < 2**16):
        raise click.BadParameter("it takes HOST:PORT, such as 192.0.2.10:8004.")
    return host.removeprefix("[").removesuffix("]"), int(port)


def parse_base_url(context: click.Context, option: click.Parameter, text: str | None) -> str | None:
    """Guests paste it into shell commands, so it holds nothing that a shell would read."""
    if text is None:
        return None
    from urllib.parse import urlsplit

    is_plain = text.isascii() and all(each.isalnum() or each in _URL_CHARACTERS for each in text)
    try:
        parts = urlsplit(text)
        is_good = is_plain and parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
    except ValueError:
        is_good = False
    if not is_good:
        raise click.BadParameter("it takes a URL such as http://203.0.113.5:8004.")
    return text.rstrip("/")


options = together(
    click.option(
        "--listen", metavar="HOST:PORT", callback=parse_address, help="Take calls from guests during the run."
    ),
    click.option(
        "--listen-url", metavar="URL", callback=parse_base_url, help="Where guests reach --listen, if that differs."
    ),
)


def words_of(given: Given) -> str:
    """The same options, for a command that carries on."""
    if not (address := given.get("listen")):
        return ""
    return f" --listen {_joined(*address)}" + (f" --listen-url {given['listen_url']}" if given["listen_url"] else "")


def _joined(host: str, port: int) -> str:
    return f"[{host}]:{port}" if ":" in host else f"{host}:{port}"


def bind(host: str, port: int) -> "socket.socket":
    import socket

    from trueup.model.diagnostics import TrueupError

    try:
        return socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except (OSError, UnicodeError, TypeError) as error:
        reason = str(getattr(error, "strerror", None) or error).partition(" (while")[0]
        raise TrueupError(f"cannot listen on {_joined(host, port)}: {reason}") from None


@asynccontextmanager
async def for_guests(session: "Session", given: Given) -> AsyncIterator[None]:
    """Fills in `session.listener`, if the command line asks for one."""
    if not given.get("listen"):
        if given.get("listen_url"):
            raise click.UsageError("--listen-url says where guests reach --listen, so give that too.")
        yield
        return
    from trueup.server.guests import listening
    from trueup.stacks import opened

    host, port = given["listen"]
    if not host.strip("0.:") and not given["listen_url"]:
        raise click.UsageError(f"No guest can call {host}. Add --listen-url with the address that they see.")
    with bind(host, port) as bound, ExitStack() as held:
        session.listener = given["listen_url"] or f"http://{_joined(host, bound.getsockname()[1])}"
        # At the first call, so that a run that is refused leaves no state file behind.
        documents = cache(lambda: held.enter_context(opened(session, create=True)).documents)
        async with listening(bound, documents):
            yield
