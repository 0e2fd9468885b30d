"""What a front passes to the use cases, and what it gets back."""

import asyncio
import os
import re
import shlex
from collections import defaultdict
from collections.abc import Awaitable, Callable, Iterable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from msgspec import Struct, field

from trueup.cloud import Login
from trueup.model.diagnostics import Diagnostic, TrueupError, did_you_mean
from trueup.model.records import Event, StackRecord, StoredOutput
from trueup.model.steps import Plan, Step
from trueup.model.values import Value
from trueup.planner import Planning
from trueup.state import Store, open_store

_MEMBER = re.compile(r'(?<=\.)\d+(?=[./]|$)|(?<=\[)(\d+|"[^"]*")(?=\])')
_MOST_SPELT_OUT = 5
_STACK_NAME = re.compile(r"\w[\w.-]{0,127}")


def data_folder() -> Path:
    return Path(os.environ.get("XDG_DATA_HOME") or Path.home() / ".local/share") / "trueup"


def default_state(*, sandbox: bool = False) -> str:
    """The sandbox's stacks are kept apart, so that trying a name out does not take it."""
    return os.environ.get("TRUEUP_STATE") or str(data_folder() / ("sandbox-state.db" if sandbox else "state.db"))


class Session(Struct):
    """Where the state is, and how to reach the cloud."""

    state: str = field(default_factory=default_state)
    login: Login = field(default_factory=Login)
    listener: str = ""
    """As in StackInfo."""


class Source(Struct):
    """A template and its values. Without a path, the stack's last ones apply, under any that are given here."""

    path: str | None = None
    parameters: dict[str, Value] = {}
    environments: list[str] = []
    var_files: list[str] = []
    skip_provisioners: bool = False


class Approval(Struct, kw_only=True):
    """How a run gets its go-ahead, and reports. With the defaults it runs unasked, and loses no data."""

    allow_data_loss: list[str] = []
    max_unavailable: int = 1
    show: Callable[[Plan], None] = lambda plan: None
    """Called with each round's plan, before anything is asked."""
    confirm: Callable[[Plan], bool] = lambda plan: True
    """Asked once, if there are changes."""
    consent: Callable[[dict[str, str]], bool] | None = None
    """Asked after `confirm` about the losses that no glob covers, by key. None where nobody can answer."""
    on_event: Callable[[Event], None] = lambda event: None
    stop: asyncio.Event = field(default_factory=asyncio.Event)
    """Once it is set, no more steps start."""
    give_up: asyncio.Event = field(default_factory=asyncio.Event)
    """Once it is set, no step waits any longer for a pause, a delay or a guest."""
    guard: Callable[[Planning], dict[str, str]] | None = None
    """A round's losses that lack consent. It stands in for `allow_data_loss`."""
    on_round: Callable[[Planning], None] = lambda planning: None
    """Called when a round is about to run."""
    pause: Callable[[Step], Awaitable[None]] | None = None
    """Awaited at the gates of a watched resource."""


class Outcome(Struct, kw_only=True):
    """The end of a run. A failed step is no exception: see `errors`."""

    done: list[Step] = []
    failed: list[Step] = []
    skipped: list[Step] = []
    errors: list[Diagnostic] = []
    outputs: dict[str, StoredOutput] = {}
    declined: bool = False
    stopped: bool = False

    @property
    def succeeded(self) -> bool:
        return not (self.errors or self.skipped or self.declined or self.stopped)


def _globs_for(keys: Iterable[str]) -> list[str]:
    """Many members of one group take one glob."""
    alike = defaultdict(list)
    for key in keys:
        alike[_MEMBER.sub("*", key)].append(key)
    return [word for glob, keys in alike.items() for word in ([glob] if len(keys) > _MOST_SPELT_OUT else keys)]


class DataLossRefused(TrueupError):
    """The guard stopped a run before it changed anything, or before a later round."""

    def __init__(self, losses: dict[str, str]) -> None:
        self.losses = losses
        hint = f"To consent, add: --allow-data-loss {shlex.join(_globs_for(losses))}"
        problems = [Diagnostic(f"this would lose {loss}", address=key) for key, loss in losses.items()]
        super().__init__(*problems, Diagnostic("the data guard refused the plan", hint=hint))


@contextmanager
def opened(session: Session, *, create: bool = False) -> Iterator[Store]:
    with closing(open_store(session.state, create=create)) as store:
        yield store


def check_name(name: str) -> None:
    if not _STACK_NAME.fullmatch(name):
        hint = "The stack's name comes first, then the template. A name has letters, digits, '_', '.' and '-'."
        raise TrueupError(f"{name!r} cannot be the name of a stack", hint=hint)


def existing_stack(store: Store, name: str) -> StackRecord:
    """A server's stack is named PROJECT_ID/NAME."""
    if stack := store.stack(name):
        return stack
    check_name(name.rpartition("/")[2] if re.fullmatch(r"[0-9a-f]{32}/[^/]+", name) else name)
    hint = did_you_mean(name, store.every_stack())
    raise TrueupError(f"there is no stack named {name!r} in {store.label}", hint=hint)


@contextmanager
def locked(session: Session, name: str, *, may_be_served: bool = False) -> Iterator[tuple[Store, StackRecord]]:
    """A stack that exists, for this run alone. A misspelt name or path leaves no file behind."""
    if not may_be_served:
        check_name(name)
    with opened(session) as store:
        existing_stack(store, name)
    space, _, own_name = name.rpartition("/")
    with opened(session, create=True) as whole, (store := whole.within(space)).lock(own_name):
        yield store, existing_stack(store, own_name)
