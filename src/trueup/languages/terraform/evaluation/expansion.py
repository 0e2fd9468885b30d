"""The expansion of a resource, data or module block into instances by count or for_each, and references to them."""

from __future__ import annotations

import json
from collections.abc import Callable, Iterable
from functools import cached_property, partial
from typing import Protocol

from msgspec import structs

from trueup.languages.terraform import hcl
from trueup.languages.terraform.evaluation.cells import LazyCell
from trueup.languages.terraform.evaluation.run import TerraformRun
from trueup.languages.terraform.hcl import NUMBER, STRING, EvaluationError, Scope, SetValue, operators, unwrap
from trueup.languages.terraform.hcl.conversion import require
from trueup.languages.terraform.hcl.ephemeral import storable
from trueup.languages.terraform.resource_type import Path
from trueup.languages.terraform.syntax.bodies import Setting
from trueup.languages.terraform.syntax.declarations import Module, Repeatable
from trueup.languages.terraform.syntax.references import Use
from trueup.model.diagnostics import did_you_mean
from trueup.model.values import UNKNOWN, Unknown, Value, is_known

Key = int | str | Unknown | None
"""An instance's index or for_each key. None if the block has neither count nor for_each."""
Needs = frozenset[str]
"""The addresses of the resources and modules that something depends on."""


def index_text(key: int | str) -> str:
    """Return a key as an address spells it: `[0]` or `["a"]`."""
    return f"[{json.dumps(key, ensure_ascii=False)}]"


def follow(value: Value, path: Path) -> Value:
    """Return the part of a value that a path leads to."""
    for step in path:
        is_name = isinstance(step, str) and not step.isdecimal()
        value = operators.get_attribute(value, str(step)) if is_name else operators.get_index(value, step)
    return value


class EnclosingFrame(Protocol):
    """The module instance that contains a block, as the block and its instances see it. `Frame` implements it."""

    run: TerraformRun
    module: Module
    address: str
    """The module instance's address. Empty for the root module."""
    prefix: str
    """The text that precedes a block's name in its address, such as `module.a.`."""
    scope: Scope
    """The scope for expressions that use none of `count`, `each` and `self`."""

    @property
    def inherited(self) -> Needs:
        """The dependencies that every block in the module gets from the module calls around it."""

    def provider(self, name: str) -> str:
        """Return the provider that a name means in this module, with the prefix of the module that declares it."""

    def expansion(self, block: Repeatable) -> Expansion:
        """Return the one expansion of a block of this module. Called to follow replace_triggered_by."""

    def cell(self, name: str, compute: Callable[[], Value], address: str) -> LazyCell:
        """Return the cell for a declaration, which reports errors at `address`. Called when a block is expanded."""

    def needs_of_use(self, use: Use, instance: BlockInstance | None, whole: bool) -> Needs:
        """Return the dependencies that one reference adds. Called when a block's dependencies are collected.

        `instance` is the instance whose `count` and `each` an index may use. `whole` is for a reference in depends_on,
        which waits for all of a module.
        """

    def resolve(self, instance: BlockInstance | None, reference: hcl.Reference) -> tuple[Value, int]:
        """Return a reference's value, and how many of its parts that covers. Called by the HCL evaluator."""


MakeInstance = Callable[["Expansion", Key], "BlockInstance"]


class BlockInstance:
    """One instance of a resource, a data source or a module call."""

    def __init__(self, expansion: Expansion, key: Key) -> None:
        self.expansion, self.key, self.run = expansion, key, expansion.frame.run
        self.address: str = expansion.address + (index_text(key) if isinstance(key, int | str) else "")
        self.parent: str = expansion.address if self.address != expansion.address else expansion.frame.address

    def read(self, path: Path) -> Value:
        """Return the attribute or output at `path`, or all of them if the path is empty."""
        raise NotImplementedError

    def needs(self, path: Path) -> Needs:
        """Return the resources that must be applied before the value at `path` can be read."""
        raise NotImplementedError

    def scope(self) -> Scope:
        """Return the scope for the block's expressions, with this instance's `count` or `each`."""
        expansion = self.expansion
        if expansion.block.repeat == "for_each":
            names = {"each": {"key": self.key, "value": expansion.element(self.key)}}
        else:
            names = {"count": {"index": 0 if self.key is None else self.key}}
        return Scope(names, partial(expansion.frame.resolve, self), self.run.host)

    def inherited(self) -> Needs:
        """Return this instance's dependencies: those of its block, and those of the module calls around it."""
        expansion, frame = self.expansion, self.expansion.frame
        return expansion.needs.union(*(frame.needs_of_use(use, self, whole) for use, whole in expansion.indexed))


class Expansion:
    """A block in one module instance, with the instances that its count or for_each gives.

    If the keys are unknown, the block has no instances, except that validation makes one with an unknown key. A block
    that is circular, or has no `make` because it is unsupported or unreadable, never has any.
    """

    def __init__(self, frame: EnclosingFrame, block: Repeatable, make: MakeInstance | None, is_circular: bool) -> None:
        self.frame, self.block = frame, block
        self.address: str = frame.prefix + block.name
        self.shared: dict[Setting, Value] = {}
        self._over = frame.cell(block.name, self._evaluate, self.address)
        self._collections: dict[tuple[str, Path, Path], LazyCell] = {}
        self._needs: dict[Path, Needs] = {}
        over: Value = UNKNOWN if is_circular else frame.run.cells.get(self._over) if block.repeat else None
        self.is_wanted = None if isinstance(over, Unknown) else over not in (0, {})
        """Whether the configuration asks for any instance, or None if that is not known."""
        over = UNKNOWN if self.is_wanted and not make else over
        self._planned = over
        self.is_known = not isinstance(over, Unknown)
        keys: Iterable[Key] = [None] if over is None else range(over) if isinstance(over, int) else over
        if not self.is_known:
            keys = [UNKNOWN] if frame.run.validating and not is_circular else []
        frame.run.count_instances(block, over if isinstance(over, int) else len(over) if isinstance(over, dict) else 1)
        self.instances = {key: make(self, key) for key in keys if make}

    @cached_property
    def indexed(self) -> list[tuple[Use, bool]]:
        """The block's references that pick an instance by index, each with whether it is in depends_on."""
        return [(use, whole) for use, whole in self.block.all_uses() if use.index]

    @cached_property
    def needs(self) -> Needs:
        """The dependencies that all the block's instances share."""
        plain = (self.frame.needs_of_use(use, None, whole) for use, whole in self.block.all_uses() if not use.index)
        return self.frame.inherited.union(*plain)

    def needs_when_empty(self) -> Needs:
        """Return the dependencies of a block with no instances. An indexed reference counts as its whole target."""
        uses = ((structs.replace(use, form="whole", index=None), whole) for use, whole in self.indexed)
        return self.needs.union(*(self.frame.needs_of_use(use, None, whole) for use, whole in uses))

    def element(self, key: Key) -> Value:
        """Return `each.value` for a key. A value that was partly unknown at expansion is evaluated again."""
        if not self.is_known:
            return UNKNOWN
        if is_known(self._planned[key]) and not self.frame.run.is_respelling:
            return self._planned[key]
        latest = self.frame.run.cells.get(self._over)
        return latest.get(key, UNKNOWN) if isinstance(latest, dict) else UNKNOWN

    def pick(self, use: Use, scope: Scope) -> BlockInstance | None:
        """Return the one instance that a reference selects, or None if that is not known yet."""
        if not self.is_known:
            return None
        name, count = self.block.name, len(self.instances)
        if use.index is None:
            if count != 1:
                raise EvaluationError(f"{name} has {count} instances", use.span, f"Pick one, as in {name}[0].")
            return next(iter(self.instances.values()))
        key, secret = unwrap(hcl.evaluate(use.index, scope))
        key = require(key, NUMBER if self.block.repeat == "count" else STRING)
        if isinstance(key, Unknown):
            return None
        if instance := self.instances.get(key % count if use.form == "element" and count else key):
            return instance
        if self.block.repeat == "count" or secret:
            message = f"{name} has {count} instance{'s' * (count != 1)}, and this index is none of them"
            raise EvaluationError(message, use.index.span)
        raise EvaluationError(
            f"{name} has no instance {key!r}", use.index.span, did_you_mean(key, map(str, self.instances))
        )

    def read(self, use: Use, scope: Scope) -> Value:
        """Return the value of a reference to this block."""
        if use.form in ("one", "element"):
            instance = self.pick(use, scope)
            value = instance.read(use.path) if instance else UNKNOWN
            # element() returns the only item of this list, whatever the index.
            return [value] if instance and use.form == "element" else value
        if not self.is_known:
            return UNKNOWN
        if (shape := (use.form, use.path, use.only)) not in self._collections:
            self._collections[shape] = LazyCell(partial(self._collection, use))
        return self.frame.run.cells.get(self._collections[shape])

    def needs_of(self, use: Use, scope: Scope, whole: bool) -> Needs:
        """Return the dependencies that a reference to this block adds.

        For a module, these are the dependencies of the outputs that are read. With `whole`, they are everything in the
        module.
        """
        if use.form in ("one", "element"):
            try:
                if instance := self.pick(use, scope):
                    return frozenset([instance.address]) if whole else instance.needs(use.path)
            except EvaluationError:
                pass  # The error is reported if the value is read.
        if whole or not self.block.name.startswith("module."):
            return frozenset([self.address])
        if use.path not in self._needs:
            own = self.needs if self.instances or self.is_known else frozenset([self.address])
            self._needs[use.path] = own.union(*(instance.needs(use.path) for instance in self.instances.values()))
        return self._needs[use.path]

    def _collection(self, use: Use) -> Value:
        def read(instance: BlockInstance) -> Value:
            names = (use.path or use.only) if use.form == "whole" else ()
            return {name: instance.read((name,)) for name in names} if names else instance.read(use.path)

        if use.path == ("count",):
            return len(self.instances)
        if self.block.repeat == "for_each":
            return {key: read(instance) for key, instance in self.instances.items()}
        values = [read(instance) for instance in self.instances.values()]
        return values if self.block.repeat else values[0]

    def _evaluate(self) -> Value:
        """Return the number for count, the map for for_each, or Unknown."""
        assert self.block.over
        value = storable(hcl.evaluate(self.block.over, self.frame.scope), self.block.repeat, self.block.over.span)
        try:
            return _count(value, self.frame.module.is_legacy) if self.block.repeat == "count" else _elements(value)
        except EvaluationError as error:
            raise error.at(self.block.over.span, f"{self.block.repeat}: ") from None


def _count(value: Value, is_legacy: bool) -> Value:
    value = unwrap(value)[0]
    if is_legacy and (isinstance(value, bool) or value in ("true", "false")):
        return int(value in (True, "true"))
    count = require(value, NUMBER)
    if not isinstance(count, Unknown) and not (isinstance(count, int) and count >= 0):
        raise EvaluationError("a whole number is required, 0 or more")
    return count


def _elements(value: Value) -> Value:
    value, secret = unwrap(value)
    if secret:
        raise EvaluationError(
            "the keys would show in addresses, so they cannot be sensitive", hint="See nonsensitive()."
        )
    if isinstance(value, Unknown) or (isinstance(value, SetValue) and not is_known(value)):
        return UNKNOWN
    if isinstance(value, dict):
        return {key: value[key] for key in sorted(value)}
    if isinstance(value, SetValue) and all(isinstance(item, str) for item in value):
        return {str(item): item for item in value}
    hint = "Wrap a list of strings in toset()." if isinstance(value, list) else ""
    raise EvaluationError(f"a map or a set of strings is required, not {hcl.describe(value)}", hint=hint)
