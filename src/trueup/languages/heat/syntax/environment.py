"""The environment of a stack: its environment files and command-line values, merged in order."""

import os
from collections.abc import Callable
from functools import partial
from typing import Any

from msgspec import Struct

from trueup.languages.files import Files, beside, is_url
from trueup.languages.heat.operands import from_json
from trueup.languages.heat.syntax.document import YamlNode, parse
from trueup.languages.heat.syntax.parameters import Parameter
from trueup.languages.heat.syntax.reader import Reader
from trueup.languages.heat.syntax.registry import Registry, is_template
from trueup.model.diagnostics import Diagnostic, Span, did_you_mean
from trueup.model.inputs import GivenValue, Inputs
from trueup.model.remedies import Repeat, Run
from trueup.model.text import empty_warnings
from trueup.model.values import Value, map_leaves

_SECTIONS = (
    "parameters",
    "parameter_defaults",
    "parameter_merge_strategies",
    "resource_registry",
    "encrypted_param_names",
    "event_sinks",
)
HOOKS = tuple(f"{moment}-{action}" for moment in ("pre", "post") for action in ("create", "update", "delete"))
_CHOICES = {"hooks": HOOKS, "restricted_actions": ("update", "replace")}
_STRATEGIES = ("overwrite", "merge", "deep_merge")


class ParameterValue(Struct, frozen=True):
    """A value given for a parameter, with its position if it came from a file."""

    value: Value
    span: Span | None = None


_Values = dict[str, ParameterValue]


class Environment(Struct):
    """The result of merging all environment files, kept values and command-line parameters."""

    parameters: _Values = {}
    defaults: _Values = {}
    """The `parameter_defaults`, which apply to nested templates too."""
    hidden: set[str] = set()
    """The `encrypted_param_names`, which are treated as hidden parameters."""
    registry: Registry = Registry()
    problems: list[Diagnostic] = []
    history: list[GivenValue] = []
    """The values that each file gave, in order. Empty for a request to the server, which keeps values as Heat does."""


def load_environment(files: Files, declared: dict[str, Parameter]) -> Environment:
    """Merge the environment files, then the values kept from earlier runs, then the command line's parameters.

    `declared` gives the types that merge strategies go by. Faults in a file's structure go in `problems`.
    """
    environment = Environment(registry=Registry({}, {}))
    reader = Reader(environment.problems)
    strategies: dict[str, str] = {}
    for path in files.inputs.environments:
        note = partial(_note_given, environment.history, files.inputs, path)
        root, warnings = parse(text := files.text(path), path)
        environment.problems += [*warnings, *empty_warnings(text, path)]
        sections = reader.keys(root, {name: name for name in _SECTIONS}, "an environment")
        stated = _strategies(sections.get("parameter_merge_strategies"), reader)
        for section, values in (("parameters", environment.parameters), ("parameter_defaults", environment.defaults)):
            for name, node in reader.entries(sections.get(section), section).items():
                if node.value is not None:
                    strategy = stated.get(name) or strategies.get(name) or stated.get("default", "overwrite")
                    if strategies.setdefault(name, strategy) != strategy:
                        reader.error(f"an earlier environment gave {name} another merge strategy", node.span)
                    _set(values, name, node, strategy, declared.get(name), reader)
                    note(section, name, values[name].value, node, is_merged=strategy != "overwrite")
        registered = reader.entries(sections.get("resource_registry"), "the registry")
        _register(environment.registry, registered, path, reader, may_pause=files.inputs.is_confined)
        _note_registered(note, environment.registry, registered, files.inputs)
        for node in reader.items(sections.get("encrypted_param_names"), "encrypted_param_names"):
            environment.hidden.add(str(node.value))
            note("encrypted_param_names", str(node.value), None, node)
        if (sinks := sections.get("event_sinks")) and sinks.value:
            reader.warn("no events are sent to event_sinks", sinks.span, Run("{} shows them.", "events", ("STACK",)))
    for kept in files.inputs.kept:
        _restore(environment, kept, files.inputs)
    environment.parameters.update({name: ParameterValue(value) for name, value in files.inputs.parameters.items()})
    for path in files.inputs.var_files:
        hint = Repeat("Give an environment file with {}.", "environments")
        reader.error("a Heat template takes no variable file", Span(path), hint, "argument")
    return environment


def _note_given(
    history: list[GivenValue],
    inputs: Inputs,
    path: str,
    section: str,
    name: str,
    value: Value,
    node: YamlNode,
    is_merged: bool = False,
) -> None:
    if inputs.is_confined:
        return
    section = "" if section == "parameters" else section
    earlier = (each.sources for each in reversed(history) if (each.section, each.name) == (section, name))
    sources = [*(next(earlier, []) if is_merged else []), inputs.label(path)]
    history.append(GivenValue(section=section, name=name, value=value, written=node.plain(), sources=sources))


def _with_paths(value: Value, change: Callable[[str], str]) -> Value:
    return map_leaves(
        value, lambda leaf: change(leaf) if isinstance(leaf, str) and is_template(leaf) and not is_url(leaf) else leaf
    )


def _note_registered(
    note: Callable[..., None], registry: Registry, entries: dict[str, YamlNode], inputs: Inputs
) -> None:
    """Add a file's registry entries to the history. Template paths become labels, which are valid in any checkout."""
    for name, node in entries.items():
        if name == "resources":
            for key, each in node.value.items() if isinstance(node.value, dict) else ():
                note(name, key, _with_paths(registry.resources.get(key), inputs.label), each, is_merged=True)
        elif name != "base_url":
            note("resource_registry", name, _with_paths(registry.types.get(name), inputs.label), node)


def _restore(environment: Environment, kept: GivenValue, inputs: Inputs) -> None:
    """Override the files' value with one kept from an earlier run, or remove the files' value if it was reset."""
    values = {"": environment.parameters, "parameter_defaults": environment.defaults}
    registries = {"resource_registry": environment.registry.types, "resources": environment.registry.resources}
    if kept.section == "encrypted_param_names":
        environment.hidden.add(kept.name)
    elif kept.is_reset or kept.value is None:
        (values | registries).get(kept.section, {}).pop(kept.name, None)
    elif kept.section in values:
        values[kept.section][kept.name] = ParameterValue(kept.value)
    elif kept.section in registries:
        folder = os.path.dirname(inputs.path)
        registries[kept.section][kept.name] = _with_paths(
            kept.value, lambda label: os.path.normpath(os.path.join(folder, label))
        )


def _strategies(node: YamlNode | None, reader: Reader) -> dict[str, str]:
    stated = {}
    for name, each in reader.entries(node, "parameter_merge_strategies").items():
        if each.value in _STRATEGIES:
            stated[name] = each.value
        else:
            hint = did_you_mean(each.plain(), _STRATEGIES)
            reader.error(f"a merge strategy must be one of {', '.join(_STRATEGIES)}", each.span, hint)
    return stated


def _set(
    values: _Values, name: str, node: YamlNode, strategy: str, parameter: Parameter | None, reader: Reader
) -> None:
    value = node.plain()
    if name in values and strategy != "overwrite":
        try:
            value = _merged(values[name].value, value, parameter, deep=strategy == "deep_merge")
        except (ValueError, TypeError, RecursionError):
            reader.error(f"this value of {name} cannot be merged with the earlier one", node.span)
    values[name] = ParameterValue(value, node.span)


def _merged(old: Value, new: Value, parameter: Parameter | None, *, deep: bool) -> Value:
    """Merge two values of a parameter. If it is undeclared, as a nested template's is, the values' types decide how."""
    type_name = parameter.type if parameter else ""
    if type_name == "json":
        old, new = (from_json(each or "{}") if isinstance(each, str) else each for each in (old, new))
    elif type_name == "comma_delimited_list":
        old, new = (each.split(",") if isinstance(each, str) and each else each or [] for each in (old, new))
    elif type_name in ("number", "boolean") or not isinstance(new, str | list | dict):
        raise TypeError
    return _merged_maps(old, new, deep) if isinstance(old, dict) and isinstance(new, dict) else old + new


def _merged_maps(old: dict[str, Value], new: dict[str, Value], deep: bool) -> dict[str, Value]:
    merged = dict(old)
    for key, value in new.items():
        if deep and old.get(key) and isinstance(value, str | list | dict):
            merged[key] = _merged(old[key], value, None, deep=True)
        elif value is not None:
            merged[key] = value
    return merged


def _register(registry: Registry, entries: dict[str, YamlNode], path: str, reader: Reader, may_pause: bool) -> None:
    base = entries.get("base_url")
    origin = beside(path, base.value).rstrip("/") + "/" if base and isinstance(base.value, str) else path
    for name, node in entries.items():
        if name == "resources":
            _register_resources(registry.resources, reader.entries(node, "resources"), origin, reader, may_pause)
        elif name != "base_url":
            _map_type(registry.types, name, node, origin, reader)


def _choices(section: str, node: YamlNode, reader: Reader, may_pause: bool) -> list[str]:
    if section == "hooks" and node.value and not may_pause:
        reader.error(
            "hooks need trueup's server, where they can be cleared", node.span, "Here, review the plan instead."
        )
    allowed, nodes = _CHOICES[section], node.value if isinstance(node.value, list) else [node] * bool(node.value)
    for each in nodes:
        if each.value not in allowed:
            hint = did_you_mean(each.plain(), allowed)
            reader.error(f"{section} must be among {', '.join(allowed)}", each.span, hint)
    return [each.value for each in nodes if each.value in allowed]


def _register_resources(
    table: dict[str, Any], entries: dict[str, YamlNode], origin: str, reader: Reader, may_pause: bool
) -> None:
    for name, node in entries.items():
        if name in _CHOICES and not isinstance(node.value, dict):
            table[name] = _choices(name, node, reader, may_pause)
        elif isinstance(node.value, dict):
            if not isinstance(table.get(name), dict):
                table[name] = {}
            _register_resources(table[name], node.value, origin, reader, may_pause)
        else:
            _map_type(table, name, node, origin, reader)


def _map_type(table: dict[str, Any], name: str, node: YamlNode, origin: str, reader: Reader) -> None:
    if node.value is None:
        table.pop(name, None)
    elif isinstance(node.value, str):
        table[name] = beside(origin, node.value) if is_template(node.value) else node.value
    else:
        reader.error(f"{name} must map to a type or a template", node.span)
