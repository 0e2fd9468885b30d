"""`TerraformProgram`, which yields a configuration's resources and outputs to the planner."""

from collections.abc import Callable, Iterator
from functools import partial

from msgspec import structs

from trueup.languages.terraform import hcl
from trueup.languages.terraform.evaluation.expansion import Expansion
from trueup.languages.terraform.evaluation.frames import CallInstance, Frame
from trueup.languages.terraform.evaluation.instances import ResourceInstance
from trueup.languages.terraform.evaluation.run import Configuration, TerraformRun
from trueup.languages.terraform.syntax.declarations import (
    Check,
    Declaration,
    ModuleCall,
    NamedValue,
    Repeatable,
    ResourceBlock,
)
from trueup.languages.terraform.syntax.ordering import OrderNode
from trueup.model.diagnostics import Diagnostic
from trueup.model.objects import Output, Resource
from trueup.model.program import Directives, EvalContext
from trueup.model.values import Secret, Value, map_leaves

Test = Callable[[], bool | None]
"""Tests conditions and reports failures. Returns None if the result is not known yet."""


class TerraformProgram:
    """A Terraform configuration with its values. See `Program` for the contract of each method."""

    def __init__(self, configuration: Configuration, directives: Directives, problems: list[Diagnostic]) -> None:
        self.directives = directives
        self._configuration, self._problems = configuration, problems
        self._walk: _ConfigurationWalk | None = None

    def resources(self, eval_context: EvalContext) -> Iterator[Resource]:
        self._walk = walk = _ConfigurationWalk(TerraformRun(self._configuration, eval_context))
        for problem in self._problems:
            walk.run.report(problem)
        nodes = self._configuration.order.nodes
        yield from walk.run.budget.resources(resource for node in nodes for resource in walk.visit(node))

    def resource(self, address: str, eval_context: EvalContext) -> Resource:
        walk = self._walk_with(eval_context)
        walk.run.advance()
        if address not in walk.instances:
            return walk.containers[address]
        instance = walk.instances[address]
        walk.run.budget.position = instance.block.span
        with walk.run.budget:
            for needed in instance.depends_on if walk.untested else ():
                walk.retest(needed)
            return instance.resource()

    def outputs(self, eval_context: EvalContext) -> dict[str, Output]:
        walk = self._walk_with(eval_context)
        with walk.run.budget:
            return self._outputs(walk, eval_context)

    def _outputs(self, walk: "_ConfigurationWalk", eval_context: EvalContext) -> dict[str, Output]:
        if eval_context.is_applying:
            walk.run.advance()
            walk.run.cells.reread()
            for address in list(walk.untested):
                walk.retest(address)
        return {
            name.removeprefix("output."): Output(_unpinned(hcl.to_plain(walk.root.value(name))), each.description)
            for name, each in self._configuration.root.declared.items()
            if isinstance(each, NamedValue) and name.startswith("output.")
        }

    def _walk_with(self, eval_context: EvalContext) -> "_ConfigurationWalk":
        assert self._walk and self._walk.run.eval_context is eval_context, "resources() has not run with it"
        return self._walk


def _unpinned(value: Value) -> Value:
    """Return the value with each `Pinnable` id as a plain string."""

    def plain(leaf: Value) -> Value:
        if isinstance(leaf, Secret):
            return Secret(_unpinned(leaf.value))
        return str(leaf) if isinstance(leaf, str) else leaf

    return map_leaves(value, plain)


class _ConfigurationWalk:
    """One walk over the declarations in dependency order, which visits each in every instance of its module."""

    def __init__(self, run: TerraformRun) -> None:
        self.run = run
        self.root = Frame(run, run.configuration.root)
        self.frames: dict[tuple[ModuleCall, ...], list[Frame]] = {(): [self.root]}
        self.instances: dict[str, ResourceInstance] = {}
        self.containers: dict[str, Resource] = {}
        self.untested: dict[str, list[Test]] = {}
        """Conditions that were not known during the plan, by the address whose dependents must wait for them."""

    def retest(self, address: str) -> None:
        """Run the conditions that were postponed for an address. Those that do not hold yet stay postponed."""
        if left := [test for test in self.untested.pop(address, ()) if not test()]:
            self.untested[address] = left

    def visit(self, node: OrderNode) -> Iterator[Resource]:
        declaration, frames = node.declaration, self.frames.get(node.calls, ())
        self.run.budget.position = declaration.span
        if isinstance(declaration, Repeatable):
            for frame in frames:
                frame.expansion(declaration)  # Too many instances are refused before the first is planned.
        for frame in frames:
            if isinstance(declaration, ResourceBlock):
                yield from self._resources(frame.expansion(declaration), declaration)
            elif isinstance(declaration, ModuleCall):
                expansion = frame.expansion(declaration)
                yield from self._close(expansion) if node.closes else self._open(expansion, (*node.calls, declaration))
            elif isinstance(declaration, Check):
                arguments = (declaration.conditions, frame.scope, declaration.failure, frame.address)
                self._test(partial(self.run.holds, *arguments, declaration.severity), "")
            else:
                frame.value(declaration.name)
                frame.needs(declaration.name)

    def _test(self, test: Test, *addresses: str) -> None:
        if test() is None:
            for address in set(addresses):
                self.untested.setdefault(address, []).append(test)

    def _report_unsupported(self, block: Declaration, is_wanted: bool | None) -> None:
        """Report what a block, or a module that is left to a later round, asks for and trueup cannot do."""
        if isinstance(block, ModuleCall) and block.module:
            for inner in block.module.declared.values():
                self._report_unsupported(inner, is_wanted)
        for problem in block.unsupported if isinstance(block, ResourceBlock) and is_wanted is not False else ():
            is_uncertain = is_wanted is None and self.run.validating and problem.severity == "error"
            self.run.report(structs.replace(problem, severity="warning") if is_uncertain else problem)

    def _resources(self, expansion: Expansion, block: ResourceBlock) -> Iterator[Resource]:
        self._report_unsupported(block, expansion.is_wanted)
        for instance in expansion.instances.values():
            assert isinstance(instance, ResourceInstance)
            instance.depends_on = instance.inherited()
            self.instances[instance.address] = instance
            yield instance.resource()
            if block.lifecycle.postconditions:
                self._test(instance.postconditions_hold, instance.address, expansion.address)
        yield from self._block_container(expansion, block.type_name)

    def _open(self, expansion: Expansion, calls: tuple[ModuleCall, ...]) -> Iterator[Resource]:
        frames = [instance.frame for instance in expansion.instances.values() if isinstance(instance, CallInstance)]
        self.frames.setdefault(calls, []).extend(frames)
        if not frames:
            self._report_unsupported(expansion.block, expansion.is_wanted)
            yield from self._block_container(expansion, "module")

    def _close(self, expansion: Expansion) -> Iterator[Resource]:
        for instance in expansion.instances.values():
            assert isinstance(instance, CallInstance)
            frame = instance.frame
            inside = (
                frame.prefix + name for name, each in frame.module.declared.items() if isinstance(each, Repeatable)
            )
            yield self._container(instance.address, "module", frame.inherited.union(inside), instance.parent, expansion)
        if expansion.instances:
            yield from self._block_container(expansion, "module")

    def _block_container(self, expansion: Expansion, type: str) -> Iterator[Resource]:
        """Yield the resource that stands for all of a block's instances, unless its only instance has that address."""
        addresses = frozenset(instance.address for instance in expansion.instances.values())
        if expansion.address not in addresses:
            needs = addresses or expansion.needs_when_empty()
            yield self._container(expansion.address, type, needs, expansion.frame.address, expansion)

    def _container(self, address: str, type: str, needs: frozenset[str], parent: str, expansion: Expansion) -> Resource:
        deferred = not expansion.is_known and not expansion.instances
        self.containers[address] = Resource(
            address=address, type=type, depends_on=needs, parent=parent, span=expansion.block.span, deferred=deferred
        )
        return self.containers[address]
