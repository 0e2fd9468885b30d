"""Conversion of a request's body into self-contained `Inputs`, and of stored `Inputs` into what the API shows."""

import asyncio
import json
from collections.abc import Iterator
from contextlib import suppress
from typing import Any
from urllib.parse import urljoin

from msgspec import Struct

from trueup.languages.files import Files
from trueup.languages.heat.evaluation.program import HeatProgram
from trueup.languages.heat.evaluation.scope import MASK, Scope
from trueup.languages.heat.meter import Meter, weigh
from trueup.languages.heat.syntax.environment import load_environment
from trueup.languages.heat.syntax.library import Library
from trueup.languages.heat.syntax.registry import is_template
from trueup.languages.heat.syntax.template import Template, parse_metered
from trueup.model.diagnostics import Diagnostic, Span, TrueupError, errors_in
from trueup.model.downloads import download
from trueup.model.inputs import SENT_ENVIRONMENT, SENT_TEMPLATE, Inputs
from trueup.model.program import StackInfo
from trueup.model.urls import without_secrets
from trueup.model.values import UNKNOWN, Json, Value
from trueup.operations.limits import Limits
from trueup.planner import Evaluation, evaluate_offline

_RESERVED_NAMES = (SENT_TEMPLATE, SENT_ENVIRONMENT)
_PAYLOADS = ("payload", "pass_phrase", "password")
_WITH_PAYLOADS = (b"OS::Barbican::", b"OS::Swift::", b"OS::Keystone::User")
_NO_STACK = StackInfo("stack", "00000000-0000-0000-0000-000000000000", UNKNOWN, UNKNOWN, UNKNOWN)
_DOWNLOAD_SECONDS = 30
_MAX_DOWNLOADS = 100
_MAX_ROUNDS = 8
_NOUNS: dict[type, str] = {dict: "a map", list: "a list", str: "text"}


class Summary(Struct):
    """A stack's description and parameters as the API shows them, with hidden parameters masked."""

    description: str
    parameters: dict[str, str]


class Submitted(Struct):
    """A stack's template, environment and files as the API returns them."""

    template: Json
    environment: Json
    files: dict[str, str]


async def inputs_from(body: Json, limits: Limits, last: Inputs | None = None) -> Inputs:
    """Return the confined inputs that a request's body states, fetching the allowed URLs that they name.

    For a PATCH, `last` is the stack's inputs, and the body's template, files, environment and parameters override them.
    """
    if body.get("files_container"):
        raise _malformed("files_container is not supported", "Send the files in `files`.")
    if last and not last.is_confined:
        raise _malformed("this stack's template was not sent to the server", "Update it with a whole template.")
    inputs = Inputs(
        path=SENT_TEMPLATE,
        files=dict(last.files) if last else {},
        is_confined=True,
        max_resources=limits.resources,
        yaql_seconds=limits.yaql_seconds,
        allowed_urls=list(limits.allowed_urls),
    )
    downloads = _Downloads(limits)
    with Meter(inputs):
        inputs.files.update(_files_in(body))
        if (template := _member(body, "template", dict, str)) is not None:
            inputs.files[SENT_TEMPLATE] = _as_file(template)
    if template is None and (url := _member(body, "template_url", str)):
        inputs.files[SENT_TEMPLATE] = await downloads.fetch(url)
    if SENT_TEMPLATE not in inputs.files:
        raise _malformed("No template specified")
    with Meter(inputs):
        inputs.files[SENT_ENVIRONMENT] = _as_file(_environment(body, inputs, last))
    inputs.environments = [SENT_ENVIRONMENT]
    if sum(len(each or b"") for each in inputs.files.values()) > 4 * limits.request_bytes:
        raise TrueupError(Diagnostic("the stack's files together pass the server's limit", code="limit"))
    # A fetched template may name others.
    for _ in range(_MAX_ROUNDS if limits.allowed_urls else 0):
        files = Files(inputs)
        with suppress(TrueupError):  # Planning reports these errors later.
            survey(files)
        if not files.wanted:
            break
        for url, span in files.wanted.items():
            inputs.files[url] = await downloads.fetch(url, span)
    return inputs


def _malformed(message: str, hint: str = "") -> TrueupError:
    return TrueupError(Diagnostic(message, hint=hint, code="request"))


def _member(body: Json, name: str, *types: type) -> Any:
    """Return a member of the body, or None if it is absent. Raise TrueupError if it has none of these types."""
    if not isinstance(value := body.get(name), (*types, type(None))):
        raise _malformed(f"{name} must be {' or '.join(_NOUNS[each] for each in types)}")
    return value


def _names(body: Json, name: str) -> list[str]:
    names: list[str] = _member(body, name, list) or []
    if not all(isinstance(each, str) for each in names):
        raise _malformed(f"{name} must be a list of names")
    return names


def _as_file(content: Value) -> bytes:
    weigh(content)
    try:
        if not isinstance(content, str):
            content = json.dumps(content, indent=0, ensure_ascii=False, allow_nan=False)
        return str.encode(content)
    except (ValueError, RecursionError):
        raise _malformed("the request holds a value that nests too deeply, or that JSON cannot hold") from None


def _files_in(body: Json) -> Iterator[tuple[str, bytes]]:
    for name, content in (_member(body, "files", dict) or {}).items():
        if name in _RESERVED_NAMES:
            raise _malformed(f"a file cannot have the name {name}")
        if not isinstance(content, str | dict | list):
            raise _malformed(f"the content of the file {name} must be text")
        yield name, _as_file(content)


def _environment(body: Json, inputs: Inputs, last: Inputs | None) -> Json:
    """Merge the request's environments and parameters into one environment, which a later PATCH can override."""
    files = Files(inputs)
    declared = Library(files).template(SENT_TEMPLATE).parameters
    # A client that names the files also sends its own merge of them, which knows no merge strategies.
    inputs.environments = _names(body, "environment_files") or [SENT_ENVIRONMENT]
    inputs.files[SENT_ENVIRONMENT] = _as_file(_member(body, "environment", dict, str) or "")
    documents = [parse_metered(files.text(path), path)[0] for path in inputs.environments]
    loaded = load_environment(files, declared)
    if errors := errors_in(loaded.problems):
        raise TrueupError(*errors)
    merged = stored_environment(last)
    cleared = set(_names(body, "clear_parameters"))
    parameters = {name: value for name, value in merged["parameters"].items() if name not in cleared}
    parameters |= {name: given.value for name, given in loaded.parameters.items()}
    stated = _member(body, "parameters", dict) or {}
    parameters |= stated
    # A PATCH drops the values that its template has no use for, but a misspelt new one is still an error.
    merged["parameters"] = {
        name: value for name, value in parameters.items() if name in declared or name in stated or not last
    }
    merged["parameter_defaults"] |= {name: given.value for name, given in loaded.defaults.items()}
    merged["encrypted_param_names"] = sorted({*merged["encrypted_param_names"], *loaded.hidden})
    for document in documents:
        sections = document.plain() or {}
        registry = sections.get("resource_registry") or {}
        _merge_registry(merged["resource_registry"], registry, registry.pop("base_url", ""), inputs)
        merged["event_sinks"] = sections.get("event_sinks") or merged["event_sinks"]
    merged["resource_registry"].setdefault("resources", {})
    return merged


def stored_environment(inputs: Inputs | None) -> Json:
    """Return the merged environment that is stored in the inputs, with every section present."""
    empty: Json = {
        "parameters": {},
        "parameter_defaults": {},
        "resource_registry": {"resources": {}},
        "encrypted_param_names": [],
        "event_sinks": [],
    }
    stored: Json = json.loads((inputs and inputs.files.get(SENT_ENVIRONMENT)) or b"{}")
    return empty | stored


def _merge_registry(table: Json, entries: Json, base: Value, inputs: Inputs) -> None:
    for name, entry in entries.items():
        if isinstance(entry, dict):
            if not isinstance(table.get(name), dict):
                table[name] = {}
            _merge_registry(table[name], entry, base, inputs)
        elif entry is None:
            table.pop(name, None)
        else:
            table[name] = entry
            if base and isinstance(entry, str) and is_template(entry) and entry not in inputs.files:
                with suppress(ValueError):
                    table[name] = urljoin(f"{str(base).rstrip('/')}/", entry)


class _Downloads:
    """The downloads of one request. Together they may be as large as the limit on a request's size."""

    def __init__(self, limits: Limits) -> None:
        self._allowed, self._bytes_left, self._left = limits.allowed_urls, limits.request_bytes, _MAX_DOWNLOADS
        self._deadline = asyncio.get_running_loop().time() + _DOWNLOAD_SECONDS

    async def fetch(self, url: str, span: Span | None = None) -> bytes:
        name = without_secrets(url)
        self._left -= 1
        try:
            if self._left < 0:
                raise TrueupError(f"cannot read {name}: a request may fetch only {_MAX_DOWNLOADS} URLs", code="file")
            async with asyncio.timeout_at(self._deadline):
                content = await download(url, self._bytes_left, self._allowed)
            if len(content) > self._bytes_left:
                raise TrueupError(f"cannot read {name}: it passes the server's limit on a request's size", code="file")
        except (TrueupError, TimeoutError) as error:
            message = str(error) or f"cannot read {name}: it took more than {_DOWNLOAD_SECONDS} s"
            raise TrueupError(Diagnostic(message, span, code="request")) from None
        self._bytes_left -= len(content)
        return content


def survey(files: Files) -> tuple[Scope, Evaluation]:
    """Evaluate a template without the cloud, using whichever parameter values it has."""
    program = HeatProgram(files, validating=True)
    evaluation = evaluate_offline(program, _NO_STACK)
    return program.scope(evaluation.eval_context), evaluation


def summary(inputs: Inputs, name: str, id: str, project: str) -> Summary:
    """Return the description and parameters that the API shows for the stack with this name and id."""
    evaluation = evaluate_offline(None, StackInfo(name, id, project, UNKNOWN))
    scope = HeatProgram(Files(inputs), validating=True).begin(evaluation.eval_context)
    with scope.run.meter:
        description, parameters = scope.template.description, scope.shown_parameters()
    return Summary(description, without_payloads(parameters, inputs))


def without_payloads(shown: Json, inputs: Inputs) -> Json:
    """Return a template or parameters with payloads, keys and passwords masked, even if they are not hidden."""
    if not any(type in (content or b"") for type in _WITH_PAYLOADS for content in inputs.files.values()):
        return shown  # Finding the payloads takes an evaluation.
    conceal = survey(Files(inputs))[1].conceal

    def masked(value: Value, key: object = "") -> Value:
        if isinstance(value, dict):
            return {name: masked(each, name) for name, each in value.items()}
        if isinstance(value, list):
            return [masked(each) for each in value]
        is_scalar = isinstance(value, str | int)
        return MASK if is_scalar and (key in _PAYLOADS or conceal(str(value)) != str(value)) else value

    return dict(masked(shown))


def submitted(inputs: Inputs) -> Submitted:
    """Return a stack's template, environment and files. Hidden parameters' values are masked in the environment."""
    with Meter(inputs):
        library = Library(Files(inputs))
        template = library.template(inputs.path)
        environment = stored_environment(inputs)
        hidden = {*environment["encrypted_param_names"], *_hidden_in(template)}
        for path in inputs.files if environment["parameter_defaults"] else ():
            with suppress(TrueupError):  # Defaults reach nested templates, and any file may be one.
                hidden.update(_hidden_in(library.template(path)))
    for section in ("parameters", "parameter_defaults"):
        environment[section] = {name: MASK if name in hidden else value for name, value in environment[section].items()}
    files = {path: text for path, text in inputs.files.items() if path not in _RESERVED_NAMES and text is not None}
    return Submitted(
        template.plain(), environment, {path: text.decode(errors="replace") for path, text in files.items()}
    )


def without_hidden_defaults(template: Json, encrypted_names: list[str]) -> Json:
    """Return a HOT or CloudFormation template with the default of each hidden parameter masked."""
    with Meter(inputs := Inputs(path=SENT_TEMPLATE, files={}, is_confined=True)):
        inputs.files[SENT_TEMPLATE] = _as_file(template)
        hidden = {*encrypted_names, *_hidden_in(Library(Files(inputs)).template(SENT_TEMPLATE))}
    masked = dict(template)
    for section, default in (("parameters", "default"), ("Parameters", "Default")):
        if declared := template.get(section):
            masked[section] = {
                name: each | {default: MASK} if name in hidden and default in each else each
                for name, each in declared.items()
            }
    return masked


def _hidden_in(template: Template) -> list[str]:
    return [name for name, parameter in template.parameters.items() if parameter.hidden]
