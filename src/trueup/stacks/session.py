"""`Session`, which says where the state and the cloud are, and the functions that open a state and lock a stack."""

import os
import re
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path

from msgspec import Struct, field

from trueup.cloud import Login
from trueup.kinds import KINDS, STACK_DOCUMENTS
from trueup.model.diagnostics import ArgumentError, TrueupError, did_you_mean
from trueup.model.records import StackRecord
from trueup.model.remedies import Hint, Repeat
from trueup.model.values import Json
from trueup.state import Store

_STACK_NAME = re.compile(r"\w[\w.-]{0,127}")
_SERVED_NAME = re.compile(r"[0-9a-f]{32}/[^/]+")


def _data_folder() -> Path:
    return Path(os.environ.get("XDG_DATA_HOME") or Path.home() / ".local/share") / "trueup"


def default_state(*, sandbox: bool = False) -> str:
    """Return TRUEUP_STATE, or else the default state file. The sandbox has its own, so a trial uses up no name."""
    return os.environ.get("TRUEUP_STATE") or str(_data_folder() / ("sandbox-state.db" if sandbox else "state.db"))


def sandbox_file() -> Path:
    """Return the path of the file that holds the sandbox cloud's objects."""
    return _data_folder() / "sandbox.db"


def sandbox_login(settings: Json) -> Login:
    """Return a login to the sandbox. It has a fixed name, so that stacks still belong to it when its port changes."""
    return Login(settings=settings, isolated=True, known_as="sandbox")


class Session(Struct):
    """Where the state is, and how to reach the cloud."""

    state: str = field(default_factory=default_state)
    login: Login = field(default_factory=Login)
    listener: str = ""
    """The URL at which guests can call back during a run. It is empty if nobody listens."""

    def __post_init__(self) -> None:
        if os.path.expanduser(self.state).startswith("~"):
            raise ArgumentError(f"the state's path {self.state} starts with a home folder that does not exist")


@contextmanager
def opened(session: Session, *, create: bool = False) -> Iterator[Store]:
    """Open the session's state, and close it on exit. A run that writes must pass `create`."""
    kinds = {name: kind.fields for name, kind in KINDS.items()}
    with closing(Store(session.state, create=create, kinds=kinds)) as store:
        yield store


def check_readable(store: Store, stack: StackRecord) -> None:
    """Raise if this release cannot read some part of the stack. Call it before a run changes anything."""
    store.records(stack.id)
    store.resources(stack.id)
    store.inputs(stack.id)
    if not store.space:  # A server checks all documents as it starts.
        store.documents.check(STACK_DOCUMENTS, parent=stack.id)


def check_name(name: str) -> None:
    """Raise if the name is not a valid stack name, or names a stack that a server holds."""
    if _SERVED_NAME.fullmatch(name):
        hint = "Plan, update, check or delete it through the server's API, as with `openstack stack update --dry-run`."
        raise ArgumentError(f"{name} names a stack that trueup's server holds", hint=hint)
    if not _STACK_NAME.fullmatch(name):
        hint = "The stack's name comes first, then the template. A name has letters, digits, '_', '.' and '-'."
        raise ArgumentError(f"{name!r} cannot be the name of a stack", hint=hint)


def existing_stack(store: Store, name: str) -> StackRecord:
    """Return the named stack, or raise if there is none. A stack that a server holds is named PROJECT_ID/NAME."""
    if stack := store.stack(name):
        return stack
    check_name(name.rpartition("/")[2] if _SERVED_NAME.fullmatch(name) else name)
    raise no_such_stack(store, name)


def no_such_stack(store: Store, name: str, default_hint: str = "") -> TrueupError:
    """Return the error for a missing stack, with a hint on where the stack may be or how it may be spelled."""
    known = store.every_stack()
    served = next((f"The server holds {each}." for each in known if each.endswith(f"/{name}")), "")
    hint = _other_state_hint(store, name) or served or did_you_mean(name, known) or default_hint
    return TrueupError(f"there is no stack named {name!r} in {store.label}", hint=hint, code="no-stack")


def _other_state_hint(store: Store, name: str) -> Hint:
    """Return a hint if the stack is in the sandbox's default state and the real one is in use, or the reverse."""
    real, sandbox = default_state(), default_state(sandbox=True)
    others = {
        real: (sandbox, Repeat("The sandbox has a stack of that name: add {}.", "sandbox")),
        sandbox: (real, Repeat("A real cloud has a stack of that name, which {} does not see.", "sandbox")),
    }
    if real == sandbox or store.label not in others:
        return ""
    other_state, hint = others[store.label]
    with suppress(TrueupError), opened(Session(other_state)) as other:
        return hint if other.stack(name) else ""
    return ""


@contextmanager
def locked(session: Session, name: str, *, may_be_served: bool = False) -> Iterator[tuple[Store, StackRecord]]:
    """Lock an existing stack, and yield its store and its record. A misspelled name or path creates no state file.

    With `may_be_served`, the name may be that of a server's stack, PROJECT_ID/NAME.
    """
    if not may_be_served:
        check_name(name)
    with opened(session) as store:
        existing_stack(store, name)
    space, _, short_name = name.rpartition("/")
    with opened(session, create=True) as whole, (store := whole.within(space)).lock(short_name):
        yield store, existing_stack(store, short_name)
