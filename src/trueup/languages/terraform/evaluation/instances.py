"""One instance of a resource or data source: evaluating its arguments, lowering it, and reading its attributes."""

from collections.abc import Callable

from msgspec import structs

from trueup.languages.terraform import hcl
from trueup.languages.terraform.evaluation import lifecycle
from trueup.languages.terraform.evaluation.cells import LazyCell
from trueup.languages.terraform.evaluation.expansion import BlockInstance, Expansion, Key, Needs, follow
from trueup.languages.terraform.hcl import EvaluationError, ListValue, SetValue, unwrap
from trueup.languages.terraform.hcl.values import is_id
from trueup.languages.terraform.resource_type import Path, ResourceContext, UnknownShapeError
from trueup.languages.terraform.schema import Argument, Values
from trueup.languages.terraform.syntax.bodies import BodyEvaluation
from trueup.languages.terraform.syntax.declarations import ResourceBlock
from trueup.languages.terraform.types.unset_arguments import mark_lasting_fields
from trueup.model.diagnostics import Diagnostic, Severity, TrueupError, did_you_mean, in_template
from trueup.model.locations import Destination
from trueup.model.objects import Object, Resource
from trueup.model.program import EvalContext
from trueup.model.values import UNKNOWN, Secret, Unknown, Value, has_secret, is_known

_EMPTY: dict[str, Value] = {"string": "", "list": [], "set": [], "map": {}}


class ResourceInstance(BlockInstance):
    """One instance of a resource or data block."""

    def __init__(self, expansion: Expansion, key: Key) -> None:
        super().__init__(expansion, key)
        assert isinstance(expansion.block, ResourceBlock) and expansion.block.type
        self.block, self.type = expansion.block, expansion.block.type
        self.depends_on: Needs = frozenset()
        self.keys: list[str] = []
        """The keys of the instance's objects."""
        self._arguments = LazyCell(self._evaluate, is_binding=True)
        self._result = LazyCell(self._fetch, is_binding=True) if self.type.fetch else None

    def needs(self, path: Path) -> Needs:
        return frozenset([self.address])

    def resource(self) -> Resource:
        """Evaluate the instance. The resource is deferred if it has an error, or if its objects are not known yet."""
        block = self.block
        resource = Resource(
            address=self.address, type=block.type_name, depends_on=self.depends_on, parent=self.parent, span=block.span
        )
        preconditions = block.lifecycle.preconditions
        if preconditions and self.run.holds(preconditions, self.scope(), "a precondition fails", self.address) is False:
            resource.deferred = True
            return resource
        if block.provider and (context := self._context()):
            resource.location, resource.is_lookup = context.eval_context.location, bool(self._result)
        if self._result:
            self.run.cells.get(self._result)
        else:
            objects = self._run_checked(self._lower)
            resource.deferred = isinstance(objects, Unknown)
            resource.objects = [] if resource.deferred else objects
            self.keys = [each.key for each in resource.objects]
            resource.postcondition = self.postconditions_hold if block.lifecycle.postconditions else None
        return resource

    def postconditions_hold(self) -> bool | None:
        """Test the postconditions and report failures. Return None if the result is not known yet."""
        severity: Severity = "warning" if self.block.is_scoped else "error"
        conditions = self.block.lifecycle.postconditions
        return self.run.holds(conditions, self.scope(), "a postcondition fails", self.address, severity)

    def read(self, path: Path) -> Value:
        if path == ("count",):
            return 1
        context = self._context() if self.run.eval_context and (self.keys or self._result) else None
        if context is None:
            return UNKNOWN
        if self._result:
            context.result = self.run.cells.get(self._result)
        if not path:
            return {name: _attribute(context, name) for name in self.type.attribute_names}
        name, context.path = str(path[0]), path[1:]
        if name != "id" and name not in self.type.attributes and name not in self.type.arguments:
            raise EvaluationError(f"there is no attribute {name!r}", hint=did_you_mean(name, self.type.attribute_names))
        return follow(_attribute(context, name), path[1:])

    def _report(self, problem: Diagnostic) -> None:
        self.run.report(structs.replace(problem, severity="warning") if self.block.is_scoped else problem, self.address)

    def _evaluate(self) -> Values | Unknown:
        assert self.block.content
        shared = {} if self.run.is_respelling else self.expansion.shared
        body = BodyEvaluation(self._report, bool(self.block.provider), shared, not self.run.is_applying)
        values = body.values(self.block.content, self.scope())
        if region := self._ignored_region():
            values["region"] = Secret(region) if has_secret(values.get("region")) else region
        return values if body.is_complete else UNKNOWN

    def _ignored_region(self) -> str:
        """Return the region that the instance's objects are in, if ignore_changes keeps them there."""
        is_ignored = any(path in (("region",), ("*",)) for path in self.block.lifecycle.ignored)
        if not (is_ignored and self.block.provider and (eval_context := self.run.eval_context)):
            return ""
        return eval_context.reach(Destination(self._login), self.block.span, self.address).recorded_region(self.address)

    @property
    def _login(self) -> str:
        return self.run.configuration.logins.get(self.expansion.frame.provider(self.block.provider), "")

    def _context(self) -> ResourceContext | None:
        values, run = self.run.cells.get(self._arguments), self.run
        if isinstance(values, Unknown):
            return None
        assert run.eval_context
        return ResourceContext(
            address=self.address,
            type=self.type,
            values=values,
            eval_context=self._reach(run.eval_context, values),
            host=run.host,
            report=self._report,
            validating=run.validating,
            ignored=self.block.lifecycle.ignored,
            spelling=run.spelling,
            respelt=lambda: run.respelt(self._arguments),
        )

    def _reach(self, eval_context: EvalContext, values: Values) -> EvalContext:
        """Return the context of the location that the instance's provider and its own `region` name."""
        if not self.block.provider:
            return eval_context
        region, is_secret = unwrap(values.get("region"))[0], has_secret(values.get("region"))
        destination = Destination(self._login, region if isinstance(region, str) else "", has_secret_region=is_secret)
        span = values.spans.get("region") or self.block.span
        return eval_context.reach(destination, span, self.address)

    def _run_checked(self, action: Callable[[ResourceContext], Value]) -> Value:
        """Check the arguments and return `action(context)`. Return Unknown if it must wait, or after an error."""
        if (context := self._context()) is None:
            return UNKNOWN
        try:
            self._check_location(context)
            _check_exclusive(context)
            return action(context)
        except UnknownShapeError:
            return UNKNOWN
        except TrueupError as error:
            for problem in error.diagnostics:
                self._report(structs.replace(problem, span=problem.span or self.block.span))
            return UNKNOWN

    def _lower(self, context: ResourceContext) -> list[Object]:
        rules = self.block.lifecycle
        context.protected, context.timeouts = rules.prevent_destroy, lifecycle.timeouts(context)
        objects = self.type.lower(context) if self.type.lower else [context.main(context.fields())]
        main = next(each for each in objects if each.key == self.address)
        main.create_first = rules.create_before_destroy
        if rules.triggers:
            changing = self._changing_triggers()
            main.has_triggers, main.triggered_by = True, frozenset(changing)
            main.replace_because = f"replace_triggered_by names {changing[0]}, which changes" if changing else ""
        mark_lasting_fields(objects, context)
        if rules.ignored:
            lifecycle.ignore(objects, context)
        return objects

    def _changing_triggers(self) -> list[str]:
        """Return the addresses of the instances that replace_triggered_by names and this run changes."""
        frame, changing = self.expansion.frame, []
        for use in self.block.lifecycle.triggers:
            if isinstance(block := frame.module.declared.get(use.target), ResourceBlock):
                expansion = frame.expansion(block)
                for each in [expansion.pick(use, self.scope())] if use.form == "one" else expansion.instances.values():
                    if isinstance(each, ResourceInstance) and each._changes(use.path):
                        changing.append(each.address)
        return changing

    def _changes(self, path: Path) -> bool:
        assert self.run.eval_context
        views = [view for key in self.keys if (view := self.run.eval_context.view(key))]
        return lifecycle.changes(self.address, views, self.type, path)

    def _fetch(self) -> Value:
        def fetch(context: ResourceContext) -> Value:
            assert self.type.fetch
            changing = context.eval_context.is_changing
            has_arguments = self.type.takes_unknowns or is_known(context.values)
            is_ready = has_arguments and (self.type.is_pure or not changing(self.depends_on))
            return self.type.fetch(context) if is_ready else UNKNOWN

        return self._run_checked(fetch)

    def _check_location(self, context: ResourceContext) -> None:
        """Defer the resource until its region is known, and fail if it names another project than its provider's.

        A data source may name any project.
        """
        if not self.block.provider:
            return
        name, own = self.expansion.frame.provider(self.block.provider), context.eval_context.stack.project_id
        if name not in self.run.configuration.logins and not self.run.validating:
            raise TrueupError(in_template(f"no provider {name} is declared with settings that are known and valid"))
        owner = "project_id" if "project_id" in context.values else "tenant_id"
        region, project = (unwrap(context.values.get(each))[0] for each in ("region", owner))
        if isinstance(region, Unknown) and not self.run.validating:
            raise UnknownShapeError
        is_other = isinstance(project, str) and isinstance(own, str) and project != own
        if is_other and self._result is None and not context.type.arguments[owner].field:
            hint = "Give the resource a provider that logs in to that project, or take the argument out."
            context.fail("this is not the project that its provider logs in to", owner, hint)


def _check_exclusive(context: ResourceContext) -> None:
    """Fail if arguments that exclude each other are set. Defer the resource if one of them may yet turn out null."""
    values = context.values
    for names in context.type.exclusive:
        stated = [name for name in names if values.get(name) not in (None, False)]
        if len(stated) < 2:
            continue
        sure = [name for name in stated if is_id(bare := unwrap(values[name])[0]) or not isinstance(bare, Unknown)]
        if len(sure) > 1:
            context.fail(f"{sure[0]} and {sure[1]} cannot both be set", sure[1])
        raise UnknownShapeError


def _attribute(context: ResourceContext, name: str) -> Value:
    argument = context.type.arguments.get(name)
    if name in context.type.attributes:
        value = context.type.attributes[name](context)
    else:
        value = _argument(context, name, argument) if argument else context.id
    if name != "id" and not context.type.is_pure:
        marked = context.eval_context.with_secrets_marked(context.address, value, is_lookup=bool(context.type.fetch))
        if isinstance(marked, Secret) and not isinstance(value, Secret):
            return Secret(_typed(context, name, value))
        value = marked
    return _typed(context, name, value)


def _typed(context: ResourceContext, name: str, value: Value) -> Value:
    """Return an attribute's value as an HCL value of the right type."""
    argument = context.type.arguments.get(name)
    if isinstance(value, str | Unknown):
        return value
    if isinstance(value, set):
        return SetValue(value, hcl.STRING)
    value = hcl.from_plain(value)
    if argument and argument.block is None and name not in context.type.attributes:
        return hcl.convert(value, argument.type)
    if type(value) is list and context.type.kind != "value":
        return ListValue(value, hcl.type_of(value[0]) if value else hcl.STRING)
    return value


def _argument(context: ResourceContext, name: str, argument: Argument) -> Value:
    """Return an argument's value when it is read as an attribute."""
    stated, empty = context.values.get(name), _EMPTY.get(argument.type.kind)
    if argument.block is not None:
        return [dict.fromkeys(argument.block) | each for each in stated or []]
    if context.type.fetch:
        return stated if stated is not None or not argument.field else context.live(argument.field, empty)
    is_own_field = argument.field not in ("", "extra") and "." not in argument.field
    if not is_own_field or (stated is None and context.type.kind == "value"):
        return stated
    return context.field(argument.field, empty)
