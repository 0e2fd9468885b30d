"""`TerraformType`, which describes a resource type or data source, and the `ResourceContext` that its hooks get."""

from __future__ import annotations

from collections.abc import Callable
from functools import cached_property
from typing import NoReturn

from msgspec import Struct

from trueup.kinds import KINDS
from trueup.languages.terraform.hcl import Host, unwrap
from trueup.languages.terraform.schema import Argument, Values, fields_of
from trueup.model.addresses import part_key
from trueup.model.diagnostics import Diagnostic, Span, TrueupError, in_template
from trueup.model.objects import Object
from trueup.model.program import EvalContext, View
from trueup.model.remedies import Hint
from trueup.model.values import UNKNOWN, Json, Unknown, Value

Path = tuple[str | int, ...]
"""Attribute names, keys and indexes that lead into a value: `network[0].name` is `("network", 0, "name")`."""
Getter = Callable[["ResourceContext"], Value]
"""Returns the value of one attribute of a resource, or Unknown."""


class UnknownShapeError(Exception):
    """Which objects a resource has depends on a value that is not known yet, so the resource is deferred."""


def require_known(value: Value) -> Value:
    """Return a value that decides which objects a resource has, without its secret mark.

    Raises UnknownShapeError if the value is Unknown.
    """
    value = unwrap(value)[0]
    if isinstance(value, Unknown):
        raise UnknownShapeError
    return value


def if_known(value: Value, compute: Callable[[Value], Value]) -> Value:
    """Return `compute(value)`. If the value is Unknown, return an Unknown with the same sources."""
    return Unknown(value.sources) if isinstance(value, Unknown) else compute(value)


class TerraformType(Struct, frozen=True, kw_only=True):
    """A resource type or data source: its arguments, how they become objects, and how attributes are read back."""

    arguments: dict[str, Argument]
    attributes: dict[str, Getter] = {}
    """Getters for attributes that are not arguments, and for arguments that are not read back from their field."""
    kind: str = ""
    """The kind of the resource's main object. Empty for a data source."""
    lower: Callable[[ResourceContext], list[Object]] | None = None
    """Called whenever the resource is evaluated, to return its objects. One object must come from `context.main`.

    If None, the resource is a single object with the arguments' fields.
    """
    fetch: Callable[[ResourceContext], Value] | None = None
    """Called when a data source's arguments are known, to return the body that attributes are read from, or Unknown."""
    takes_unknowns: bool = False
    """Whether `fetch` is called before all arguments are known too, so that it can check the others."""
    is_pure: bool = False
    """Whether the data source needs only its arguments, and so does not wait for changes to its dependencies."""
    exclusive: tuple[tuple[str, ...], ...] = ()
    """Groups of arguments of which at most one may be set."""
    computed: frozenset[str] = frozenset()
    """Arguments that keep their values when they leave the block, although their fields have a default."""

    @property
    def attribute_names(self) -> list[str]:
        return sorted({"id", *self.arguments, *self.attributes})


class Ipv6Spelling(Struct):
    """How an instance's attributes spell its IPv6 addresses in one evaluation."""

    has_brackets: bool
    is_used: bool = False
    """Whether any such address has been read so far."""

    def of(self, address: str) -> str:
        """Return an address, of either version, as an attribute shows it."""
        self.is_used |= ":" in address
        return f"[{address}]" if ":" in address and self.has_brackets else address


def affected(type: TerraformType, path: Path) -> list[tuple[str, str]]:
    """Return the kind and the field of everything that an argument, or a part of an argument, controls."""
    if (argument := type.arguments.get(str(path[0]))) is None:
        return []
    inner = next((step for step in path[1:] if step in (argument.block or ())), None)
    if argument.block and inner and argument.block[str(inner)].affects:
        argument = argument.block[str(inner)]
    if argument.affects:
        return [(kind, field) for kind, _, field in (each.partition(".") for each in argument.affects)]
    is_entry = argument.type.kind == "map" and len(path) > 1 and "." not in argument.field
    return [(type.kind, f"{argument.field}.{path[1]}" if is_entry else argument.field)] if argument.field else []


class ResourceContext(Struct, kw_only=True, dict=True):
    """One instance of a resource or data source, with its evaluated arguments, as its type's hooks see it."""

    address: str
    type: TerraformType
    values: Values
    eval_context: EvalContext
    host: Host
    report: Callable[[Diagnostic], None]
    validating: bool
    spelling: Ipv6Spelling
    respelt: Callable[[], Values | Unknown]
    """Returns `values` as they would be with the other `spelling`."""
    protected: bool = False
    timeouts: dict[str, float] = {}
    ignored: list[Path] = []
    """The paths that ignore_changes lists."""
    result: Value = None
    """For a data source, the body that `fetch` returned."""
    path: Path = ()
    """The rest of the reference after the attribute's name, so that a getter can skip parts that nobody reads."""

    # Lowering

    def fields(self) -> Json:
        """Return the arguments' values under the names of the kind's fields."""
        return fields_of(self.type.arguments, self.values)

    def main(self, fields: Json, initial: Json | None = None, make: Callable[[], Value] | None = None) -> Object:
        """Return the resource's main object, whose key is the resource's address."""
        return Object(
            key=self.address,
            kind=self.type.kind,
            fields=fields,
            initial=initial or {},
            span=self.values.span,
            spans=self._spans(self.type.kind),
            protected=self.protected,
            timeouts=self.timeouts,
            make=make,
        )

    def part(self, name: str, kind: str, fields: Json, span: Span | None = None) -> Object:
        """Return an inline object of the resource, whose key is `ADDRESS/name`."""
        key, spans = part_key(self.address, name), {} if span else self._spans(kind)
        return Object(
            key=key, kind=kind, fields=fields, span=span or self.values.span, spans=spans, timeouts=self.timeouts
        )

    def _spans(self, kind: str) -> dict[str, Span]:
        spans = {}
        for name, span in self.values.spans.items():
            argument = self.type.arguments[name]
            if argument.field and kind == self.type.kind:
                spans[argument.field.partition(".")[0]] = span
            if argument.affects and name in self.values:
                spans |= {each.partition(".")[2]: span for each in argument.affects if each.startswith(f"{kind}.")}
        return spans

    def ignores(self, argument: str) -> bool:
        """Return whether ignore_changes covers the whole argument."""
        return (argument,) in self.ignored or ("*",) in self.ignored

    @property
    def ignored_fields(self) -> list[tuple[str, str]]:
        """The kind and the field of everything that the paths in ignore_changes cover.

        Ignoring an argument that is not set never hides a change to one that is. So ignoring flavor_id does not ignore
        flavor_name.
        """
        heeded = self.values.keys() - {path[0] for path in self.ignored} if self.ignored else ()
        spoken_for = {target for name in heeded for target in affected(self.type, (name,))}
        return [
            target
            for path in self.ignored
            for target in affected(self.type, path)
            if path[0] in self.values or target not in spoken_for
        ]

    def either(self, *names: str) -> Value:
        """Return the value of the first of these arguments that is set, or None."""
        return next((self.values[name] for name in names if name in self.values), None)

    def from_environment(self, missing: str, *names: str) -> Value:
        """Return the first of these environment variables that is set, as the provider does for a few arguments.

        If none is set, fail with the message `missing`. When only validating, warn and return Unknown.
        """
        assert self.host.files
        if value := next(filter(None, map(self.host.files.inputs.variables.get, names)), None):
            return value
        hint = f"Set it here, or in {' or '.join(names)}."
        if not self.validating:
            self.fail(missing, hint=hint)
        self.report(in_template(missing, self.values.span, hint, "warning", self.address))
        return UNKNOWN

    def fail(self, message: str, argument: str = "", hint: Hint = "", inside: Values | None = None) -> NoReturn:
        """Raise an error that points at an argument, or else at the block. `inside` selects a nested block."""
        values = self.values if inside is None else inside
        raise TrueupError(in_template(message, values.spans.get(argument, values.span), hint))

    def warn(self, message: str, argument: str, hint: str = "") -> None:
        self.report(in_template(message, self.values.spans[argument], hint, "warning", self.address))

    def note(self, message: str, hint: str) -> None:
        self.report(in_template(message, self.values.span, hint, "note", self.address))

    # Attributes

    @cached_property
    def view(self) -> View | None:
        """The main object as it will be once its step has run. None if the resource has no planned object."""
        return self.eval_context.view(self.address)

    @property
    def unknown(self) -> Unknown:
        return Unknown(frozenset([self.address]))

    @property
    def id(self) -> Value:
        if self.type.fetch:
            return self.live("id")
        return self.view.id if self.view else self.unknown

    def live(self, key: str, default: Value = "") -> Value:
        """Return one entry of the object as OpenStack shows it, or `default` if the entry is absent or null.

        A data source's object is the one that it found. The value is Unknown until there is an object.
        """
        body = self.view.live if self.view else self.result
        if body is None or isinstance(body, Unknown):
            return self.unknown
        return default if body.get(key) is None else body[key]

    def field(self, name: str, default: Value = "", part: str = "") -> Value:
        """Return a field's value after the apply: the stated value, or else the value in the cloud, or else `default`.

        `part` selects an inline object. If the resource has no such object, the result is `default`.
        """
        view = self.eval_context.view(part_key(self.address, part)) if part else self.view
        if view is None:
            return default if part else self.unknown
        if view.fields.get(name) is not None:
            return view.fields[name]
        if isinstance(view.live, Unknown):
            return self.unknown
        value = view.live.get(KINDS[view.kind].fields[name].wire or name)
        return default if value is None else value

    def name_of(self, collection: str, id: Value) -> Value:
        """Return the name of the object with this id, whether or not this stack manages the object."""
        id = unwrap(id)[0]
        if own := id and self.eval_context.owner(id):
            return own.fields.get("name") or if_known(own.live, lambda body: body.get("name") or "")
        found = if_known(id, lambda id: self.eval_context.named(collection, id) if id else [])
        return if_known(found, lambda found: found[0]["name"] if found else "")


def live(key: str, default: Value = "") -> Getter:
    """Return a getter for one entry of the API's body."""
    return lambda context: context.live(key, default)


def live_keys(*keys: str) -> dict[str, Getter]:
    """Return getters for attributes that have the same names as entries of the API's body."""
    return {key: live(key) for key in keys}
