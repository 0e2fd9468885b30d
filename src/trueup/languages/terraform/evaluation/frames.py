"""`Frame`, one instance of a module, and `CallInstance`, the same instance as the calling module sees it."""

from __future__ import annotations

import posixpath
from collections.abc import Callable
from functools import cached_property, partial

from trueup.languages.terraform import hcl
from trueup.languages.terraform.evaluation.cells import LazyCell
from trueup.languages.terraform.evaluation.expansion import BlockInstance, Expansion, Key, MakeInstance, Needs, follow
from trueup.languages.terraform.evaluation.instances import ResourceInstance
from trueup.languages.terraform.evaluation.run import TerraformRun
from trueup.languages.terraform.evaluation.variables import accepted
from trueup.languages.terraform.hcl import EvaluationError, Expression, Reference, Scope, syntax
from trueup.languages.terraform.hcl.ephemeral import placeholder, storable
from trueup.languages.terraform.hcl.values import mark
from trueup.languages.terraform.resource_type import Path
from trueup.languages.terraform.syntax.bodies import flattened
from trueup.languages.terraform.syntax.declarations import (
    InputVariable,
    Module,
    ModuleCall,
    NamedValue,
    Repeatable,
    ResourceBlock,
)
from trueup.languages.terraform.syntax.ordering import OrderNode
from trueup.languages.terraform.syntax.references import Use
from trueup.model.diagnostics import did_you_mean
from trueup.model.values import UNKNOWN, Value


class Frame:
    """One instance of a module. It evaluates variables, local values and outputs, and resolves references.

    `caller` is None for the root module. `EnclosingFrame` documents the members that the module's blocks use.
    """

    def __init__(self, run: TerraformRun, module: Module, caller: CallInstance | None = None) -> None:
        self.run, self.module, self.caller = run, module, caller
        self.address: str = caller.address if caller else ""
        self.prefix: str = f"{self.address}." if caller else ""
        self.calls: tuple[ModuleCall, ...] = (*caller.outer.calls, caller.call) if caller else ()
        self.scope = Scope({}, partial(self.resolve, None), run.host)
        self._cells: dict[str, LazyCell] = {}
        self._needs: dict[str, Needs] = {}
        self._expansions: dict[str, Expansion] = {}

    @cached_property
    def inherited(self) -> Needs:
        """The dependencies that every block in the module gets from the module calls around it."""
        return self.caller.inherited() if self.caller else frozenset()

    def provider(self, name: str) -> str:
        # Older modules have an empty provider block for each provider that their caller passes.
        if self.caller is None or (name in self.module.providers and name not in self.caller.call.providers):
            return self.prefix + name
        return self.caller.outer.provider(self.caller.call.providers.get(name, name))

    def expansion(self, block: Repeatable) -> Expansion:
        if block.name not in self._expansions:
            make: MakeInstance | None
            if isinstance(block, ResourceBlock):
                make = ResourceInstance if block.content else None
            else:
                assert isinstance(block, ModuleCall)
                make = partial(CallInstance, self) if block.module else None
            self._expansions[block.name] = Expansion(self, block, make, self._is_circular(block.name))
        return self._expansions[block.name]

    def value(self, name: str) -> Value:
        """Return the value of a variable, a local value or an output, such as `var.a`."""
        return self.run.cells.get(self._cells.get(name) or self.cell(name, partial(self._compute, name), self.address))

    def cell(self, name: str, compute: Callable[[], Value], address: str) -> LazyCell:
        return self._cells.setdefault(name, LazyCell(partial(self.run.attempt, compute, address)))

    def needs(self, name: str) -> Needs:
        """Return the resources that a variable, a local value or an output depends on."""
        if name not in self._needs:
            self._needs[name] = frozenset() if self._is_circular(name) else self._find_needs(name)
        return self._needs[name]

    def needs_of_use(self, use: Use, instance: BlockInstance | None, whole: bool) -> Needs:
        target = self.module.declared.get(use.target)
        if target is None or self._is_circular(target.name):
            return frozenset()
        if isinstance(target, Repeatable):
            return self.expansion(target).needs_of(use, instance.scope() if instance else self.scope, whole)
        return self.needs(target.name)

    def resolve(self, instance: BlockInstance | None, reference: Reference) -> tuple[Value, int]:
        use = self.module.uses[reference]
        target = self.module.declared.get(use.target)
        if isinstance(target, Repeatable):
            scope = instance.scope() if instance and use.index else self.scope
            return self.expansion(target).read(use, scope), use.length
        if target:
            return self.value(target.name), use.length
        if use.target == "self" and instance:
            return instance.read(use.path), use.length
        return self._built_in(use.target), use.length

    def _built_in(self, name: str) -> Value:
        """Return `path.*` or the workspace. The name is empty for an invalid reference, whose value is Unknown."""
        files, root = self.run.configuration.files, self.run.configuration.root.folder
        if name == "path.module":
            return posixpath.relpath(files.absolute(self.module.folder), files.absolute(root))
        return {"": UNKNOWN, "path.root": ".", "path.cwd": files.absolute(root)}.get(name, files.inputs.workspace)

    def _is_circular(self, name: str) -> bool:
        circular = self.run.configuration.order.circular
        return bool(circular) and OrderNode(self.calls, self.module.declared[name]) in circular

    def _find_needs(self, name: str) -> Needs:
        declaration, caller = self.module.declared[name], self.caller
        if caller and name in caller.call.arguments:
            _, uses = caller.call.arguments[name]
            return frozenset().union(*(caller.outer.needs_of_use(use, caller, False) for use in uses))
        return frozenset().union(*(self.needs_of_use(use, None, whole) for use, whole in declaration.all_uses()))

    def _compute(self, name: str) -> Value:
        declaration, value = self.module.declared[name], self._declared_value(name)
        if self.run.shows_ephemeral:
            return value
        if declaration.ephemeral:
            value = placeholder(name)
        is_stored = self.caller is None and name.startswith("output.")
        return storable(value, "an output", declaration.span) if is_stored else value

    def _declared_value(self, name: str) -> Value:
        declaration, caller = self.module.declared[name], self.caller
        if self._is_circular(name):
            return UNKNOWN
        if isinstance(declaration, NamedValue):
            if self.run.holds(declaration.preconditions, self.scope, "a precondition fails", self.address) is False:
                return UNKNOWN
            return mark(self._evaluate(declaration.expression, self.scope), declaration.sensitive)
        assert isinstance(declaration, InputVariable)
        if caller is None:
            return self.run.configuration.variables[name]
        if name not in caller.call.arguments:
            return mark(declaration.default, declaration.sensitive) if declaration.has_default else UNKNOWN
        expression, _ = caller.call.arguments[name]
        return accepted(declaration, caller.outer._evaluate(expression, caller.scope()), expression.span)

    def _evaluate(self, expression: Expression, scope: Scope) -> Value:
        """Evaluate an expression. In a module written for Terraform before 0.12, `["${list}"]` is the list itself."""
        value = hcl.evaluate(expression, scope)
        items = hcl.as_items(expression) if self.module.is_legacy else None
        if not items or any(isinstance(item, syntax.TupleOf) for item in items):
            return value
        # An unknown that may turn out to be a list leaves the length unknown.
        pairs = zip(items, value, strict=True)
        is_open = any(item == UNKNOWN and not isinstance(written, syntax.Template) for written, item in pairs)
        return UNKNOWN if is_open else flattened(value)


class CallInstance(BlockInstance):
    """One instance of a module call. `outer` is the calling module's frame, and `frame` is the called module's."""

    def __init__(self, outer: Frame, expansion: Expansion, key: Key) -> None:
        super().__init__(expansion, key)
        assert isinstance(expansion.block, ModuleCall) and expansion.block.module
        self.outer, self.call = outer, expansion.block
        self.frame = Frame(self.run, expansion.block.module, self)

    def read(self, path: Path) -> Value:
        if not path:
            return {name: self.frame.value(f"output.{name}") for name in self.frame.module.names("output.")}
        if f"output.{path[0]}" not in self.frame.module.declared:
            hint = did_you_mean(path[0], self.frame.module.names("output."))
            raise EvaluationError(f"{self.call.name} has no output {path[0]!r}", hint=hint)
        return follow(self.frame.value(f"output.{path[0]}"), path[1:])

    def needs(self, path: Path) -> Needs:
        module = self.frame.module
        names = (f"output.{name}" for name in path[:1] or module.names("output."))
        return self.frame.inherited.union(*(self.frame.needs(name) for name in names if name in module.declared))
