"""`Stack` and `validate`, the entry points of the Python API."""

import inspect
import json
import os
from collections.abc import Awaitable, Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager, nullcontext
from functools import partial
from typing import Any

from msgspec import structs

from trueup import stacks
from trueup.api import results
from trueup.api.event_loop import blocking, on_sandbox
from trueup.api.results import Diagnostic, Event, Plan, Result, public_errors
from trueup.command_text import Given
from trueup.model import diagnostics, records

Path = str | os.PathLike[str]
Paths = Path | Iterable[Path]
Names = str | Iterable[str]


def validate(
    template: Path,
    *,
    parameters: Mapping[str, object] | None = None,
    environments: Paths = (),
    var_files: Paths = (),
    skip_provisioners: bool = False,
    workspace: str | None = None,
) -> tuple[Diagnostic, ...]:
    """Check a template, with no cloud. Return its warnings and notes, or raise TrueupError with all its errors."""
    source = _source(os.fspath(template), parameters, environments, var_files, skip_provisioners, workspace)
    with public_errors({}):
        return results.of_diagnostics(stacks.validate(source), {})


class Stack:
    """A handle on a named stack, with its cloud and its state. Creating the handle contacts neither.

    `cloud` is a name in clouds.yaml. Without it, OS_CLOUD and the OS_* variables are used. `sandbox` selects the
    built-in practice cloud instead. `state` is a file or a postgresql:// URL, and has the same default as on the
    command line.
    """

    def __init__(
        self, name: str, *, cloud: str | None = None, sandbox: bool = False, state: Path | None = None
    ) -> None:
        if cloud and sandbox:
            raise ValueError("cloud and sandbox each name a cloud. Give only one.")
        self._name, self._cloud, self._sandbox = name, cloud or None, sandbox
        self._state = os.fspath(state or stacks.default_state(sandbox=sandbox))
        self._given: Given = {"os_cloud": cloud, "sandbox": sandbox, "state": state and self._state}

    @property
    def name(self) -> str:
        return self._name

    def __repr__(self) -> str:
        # The state is left out, since its URL may hold a password.
        return f"Stack({self._name!r}, {'sandbox=True' if self._sandbox else f'cloud={self._cloud!r}'})"

    async def plan_async(
        self,
        template: Path | None = None,
        *,
        parameters: Mapping[str, object] | None = None,
        environments: Paths = (),
        var_files: Paths = (),
        skip_provisioners: bool = False,
        workspace: str | None = None,
        reset: Names = (),
        ignore_tfstate: bool = False,
        replace: Names = (),
        repair: Names = (),
        no_interrupt: bool = False,
    ) -> Plan:
        """Return what `apply` would do, and change nothing.

        Without `template`, the stack's last template is used. Values from earlier runs are kept, unless `reset` names
        them.
        """
        source = _source(template, parameters, environments, var_files, skip_provisioners, workspace, reset)
        options = _options(replace, repair, no_interrupt, ignore_tfstate)
        with self._session(given := self._given_with(source)) as session:
            return results.of_plan(await stacks.plan(session, self._name, source, options), given)

    async def apply_async(
        self,
        template: Path | Plan | None = None,
        *,
        parameters: Mapping[str, object] | None = None,
        environments: Paths = (),
        var_files: Paths = (),
        skip_provisioners: bool = False,
        workspace: str | None = None,
        reset: Names = (),
        ignore_tfstate: bool = False,
        replace: Names = (),
        repair: Names = (),
        no_interrupt: bool = False,
        max_unavailable: int = 1,
        allow_data_loss: Names = (),
        on_event: Callable[[Event], object] | None = None,
    ) -> Result:
        """Change the cloud to match a template, or run a Plan if nothing has changed since it was made.

        Raise DataLossRefused for a loss that no glob in `allow_data_loss` covers, and ApplyFailed if a step fails.
        """
        run = partial(self._run, allow_data_loss=allow_data_loss, on_event=on_event, max_unavailable=max_unavailable)
        if not isinstance(template, Plan):
            source = _source(template, parameters, environments, var_files, skip_provisioners, workspace, reset)
            options = _options(replace, repair, no_interrupt, ignore_tfstate)
            return await run(
                lambda session, approval: stacks.apply(session, self._name, source, options, approval), source=source
            )
        has_values = parameters or environments or var_files or skip_provisioners or workspace or reset
        if has_values or ignore_tfstate or replace or repair or no_interrupt:
            raise ValueError("A plan has its own template, values and options. Give those to plan().")
        if template.stack != self._name:
            raise ValueError(f"This is a plan for stack {template.stack}, not {self._name}.")
        return await run(lambda session, approval: stacks.apply_saved(session, self._name, template._saved(), approval))

    async def destroy_async(
        self, *, allow_data_loss: Names = (), keep_data: bool = False, on_event: Callable[[Event], object] | None = None
    ) -> Result:
        """Delete the stack's resources, and then the stack. With `keep_data`, data stays. Raise as `apply` does."""
        options = stacks.Options(keep_data=keep_data)
        return await self._run(
            lambda session, approval: stacks.destroy(session, self._name, options, approval), allow_data_loss, on_event
        )

    plan = blocking(plan_async)
    apply = blocking(apply_async)
    destroy = blocking(destroy_async)

    def outputs(self) -> Mapping[str, Any]:
        """Return the outputs as the last apply left them, reading only the state.

        The repr hides secrets, and `outputs[name]` gives their values.
        """
        with public_errors(self._given):
            return results.Outputs(stacks.outputs(stacks.Session(self._state), self._name))

    def _given_with(self, source: stacks.TemplateSource | None) -> Given:
        """Return what a suggested command must repeat: the stack's cloud and state, and the template's files."""
        return {**self._given, **(structs.asdict(source) if source else {})}

    @contextmanager
    def _session(self, given: Given) -> Iterator[stacks.Session]:
        with public_errors(given), on_sandbox() if self._sandbox else nullcontext(stacks.Login(self._cloud)) as login:
            yield stacks.Session(self._state, login)

    async def _run(
        self,
        use_case: Callable[[stacks.Session, stacks.Approval], Awaitable[stacks.Outcome]],
        allow_data_loss: Names,
        on_event: Callable[[Event], object] | None,
        max_unavailable: int = 1,
        source: stacks.TemplateSource | None = None,
    ) -> Result:
        if not isinstance(max_unavailable, int) or max_unavailable < 1:
            raise ValueError("max_unavailable takes a whole number, 1 or more.")
        if on_event is not None and (inspect.iscoroutinefunction(on_event) or not callable(on_event)):
            raise TypeError("on_event takes a plain function. For a coroutine, pass an asyncio.Queue's put_nowait.")
        notes: list[diagnostics.Diagnostic] = []
        callback_errors: list[Exception] = []

        def forward(event: records.Event) -> None:
            """Pass an event to `on_event`. If that raises, wind the run down and raise afterwards, so no step is
            blamed.
            """
            if on_event and not callback_errors:
                try:
                    on_event(results.of_event(event))
                except Exception as error:
                    callback_errors.append(error)
                    approval.wind_down()

        approval = stacks.Approval(
            allow_data_loss=_names(allow_data_loss, "allow_data_loss"),
            max_unavailable=max_unavailable,
            show=lambda plan: notes.extend(plan.diagnostics),
            on_event=forward,
        )
        with self._session(given := self._given_with(source)) as session:
            outcome = await use_case(session, approval)
        if callback_errors:
            raise callback_errors[0]
        return results.of_outcome(outcome, notes, given)


def _names(given: Names, what: str, noun: str = "addresses") -> list[str]:
    """Return a string, or an iterable of strings, as a list.

    A string must not be iterated: the glob "cache*" would yield "*", which is consent to lose everything.
    """
    names = list(given) if isinstance(given, Iterable) and not isinstance(given, str) else [given]
    if not all(isinstance(name, str) for name in names):
        raise TypeError(f"{what} takes {noun}, as a string or a list of strings.")
    return names


def _options(replace: Names, repair: Names, no_interrupt: bool, ignore_tfstate: bool) -> stacks.Options:
    return stacks.Options(
        replace=_names(replace, "replace"),
        repair=_names(repair, "repair"),
        no_interrupt=no_interrupt,
        ignore_tfstate=ignore_tfstate,
    )


def _paths(given: Paths) -> list[str]:
    return [os.fspath(path) for path in ([given] if isinstance(given, str | os.PathLike) else given)]


def _source(
    template: Path | None,
    parameters: Mapping[str, object] | None,
    environments: Paths,
    var_files: Paths,
    skip_provisioners: bool,
    workspace: str | None,
    reset: Names = (),
) -> stacks.TemplateSource:
    values = {name: _as_json_value(name, value) for name, value in (parameters or {}).items()}
    path = None if template is None else os.fspath(template)
    if not isinstance(workspace, str | None):
        raise TypeError("workspace takes a name, as a string.")
    files = _paths(environments), _paths(var_files)
    return stacks.TemplateSource(
        path, values, *files, skip_provisioners, _names(reset, "reset", "names"), workspace or "", warns_of_edits=True
    )


def _as_json_value(name: str, value: object) -> Any:
    """Return a copy of a parameter's value as the state will give it back. Raise TypeError if JSON cannot hold it."""

    def convert(item: object) -> object:
        if isinstance(item, Mapping):
            return dict(item)
        return sorted(item) if isinstance(item, set | frozenset) else os.fspath(item)  # type: ignore[call-overload]

    try:
        return json.loads(json.dumps(value, default=convert, allow_nan=False, ensure_ascii=False).encode())
    except (TypeError, ValueError):
        # The message does not quote the value, which may be a secret.
        raise TypeError(f"parameter {name} can hold only text, finite numbers, bools, None, lists and dicts.") from None
