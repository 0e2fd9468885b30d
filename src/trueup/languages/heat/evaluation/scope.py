"""The Scope class, which evaluates a template's parameters, conditions, resources and outputs."""

import hashlib
import json
from collections.abc import Callable, Iterator
from functools import partial
from graphlib import CycleError, TopologicalSorter
from urllib.parse import quote

from msgspec.structs import replace

from trueup.languages import budget
from trueup.languages.heat.evaluation.instance import Instance
from trueup.languages.heat.evaluation.run import Cell, HeatRun
from trueup.languages.heat.intrinsics.lookups import get_resource
from trueup.languages.heat.meter import spend
from trueup.languages.heat.operands import Circular, Fault, hidden, inspect
from trueup.languages.heat.syntax.constraints import COLLECTIONS, texts_in
from trueup.languages.heat.syntax.environment import ParameterValue
from trueup.languages.heat.syntax.expressions import Call, Expression, InvalidCall
from trueup.languages.heat.syntax.parameters import Parameter
from trueup.languages.heat.syntax.registry import Registry
from trueup.languages.heat.syntax.template import NOTHING, Definition, OutputDefinition, Template
from trueup.languages.heat.types.schema import no_unique_match, shown
from trueup.model.diagnostics import Code, Diagnostic, Span, did_you_mean
from trueup.model.locations import Destination
from trueup.model.objects import ObjectId, Resource
from trueup.model.remedies import Hint, Repeat
from trueup.model.values import UNKNOWN, Json, Secret, Unknown, Value, has_secret, is_known, reveal, unknown_from

MASK = "******"
_AWS_REGION = "ap-southeast-1"
"""The region that Heat always gives for AWS::Region, and so the one that templates' Mappings expect."""


class Scope:
    """One use of a template: the root stack, or a nested stack whose resource is `parent`.

    `LookupScope`, `ExpressionScope` and `ResourceScope` give the contracts of the members that they name.
    """

    def __init__(
        self,
        run: HeatRun,
        template: Template,
        registry: Registry,
        given: Callable[[], dict[str, ParameterValue] | Unknown],
        *,
        name: str,
        id: str,
        parent: Instance | None = None,
        destination: Destination | None = None,
    ) -> None:
        self.run, self.template, self.registry, self.parent = run, template, registry, parent
        self.name, self.id, self.mappings = name, id, template.mappings
        self.meter, self.validating, self.address = run.meter, run.validating, parent.address if parent else ""
        self.destination = destination or Destination()
        self.engine = run.engine.reach(self.destination, parent.span if parent else None, self.address)
        self.instances: dict[str, Instance] = {}
        self.all_instances: dict[str, Instance] = parent.scope.all_instances if parent else {}
        budget.spend(5 * (len(template.resources) + len(template.conditions) + len(template.outputs)))
        self._given = given
        self._spans: dict[str, Span] = {}
        self._parameters = Cell(run, self._bind)
        self._conditions = {key: Cell(run, partial(self._evaluate_condition, key)) for key in template.conditions}
        self.outputs = {
            key: Cell(run, partial(self._output, output), collects_faults=True)
            for key, output in template.outputs.items()
        }

    def fault(self, fault: Fault, span: Span, function: str = "") -> None:
        message = ": ".join(filter(None, [function, fault.message, fault.detail]))
        details = fault.details and (*fault.details, self.run.library.key_path(span).removesuffix(f".{function}"))
        address = (self.run.active and self.run.active[-1].address) or self.address
        found = Diagnostic(message, span, fault.hint, address=address, code=fault.code, details=details)
        self.run.note_fault(found, fault.fatal)

    def file_text(self, name: str) -> str:
        return self.run.library.file_text(self.template.origin, name)

    def facade(self, section: str) -> Value:
        if self.parent is None:
            if self.validating:
                return Unknown()
            raise Fault("only a nested template has a facade")
        return self.parent.facade(section.lower().replace("_", ""))

    def ref(self, name: Value) -> Value:
        if isinstance(name, Unknown) or (isinstance(name, str) and name in self.template.resources):
            return get_resource(self, name)
        try:
            return self.parameter(name)
        except Fault:
            hint = "" if has_secret(name) else did_you_mean(name, [*self.template.parameters, *self.template.resources])
            raise Fault(f"there is no parameter or resource {shown(name)}", hint=hint) from None

    # Parameters

    def parameter(self, name: Value) -> Value:
        values = self._parameters.get()
        key = name if isinstance(name, str) else reveal(name)
        if isinstance(key, str) and key in values:
            return values[key]
        if isinstance(name, Unknown):
            return unknown_from(name)
        pseudo = self._pseudo_parameters()
        if isinstance(key, str) and key in pseudo:
            default = self.run.environment.defaults.get(key)
            return str(default.value) if default else pseudo[key]
        hint = "" if has_secret(name) else did_you_mean(name, [*values, *pseudo])
        fault = Fault(f"there is no parameter {shown(name)}", hint=hint, code="undeclared-parameter")
        fault.details = (name,) if isinstance(name, str) else ()
        raise fault

    def given_parameters(self) -> Json:
        """Return the known values that were given to this stack, parameter_defaults included, unconverted."""
        given = self._given()
        stated = self.run.environment.defaults | ({} if isinstance(given, Unknown) else given)
        return {name: reveal(each.value) for name, each in stated.items() if is_known(each.value)}

    def shown_parameters(self) -> dict[str, str]:
        """Return the parameters and pseudo parameters as text, as Heat's API shows them.

        A secret is masked, and an Unknown is empty.
        """
        values, texts = self._parameters.get(), {}
        for name, parameter in self.template.parameters.items():
            is_secret = self.run.is_hidden(parameter) or has_secret(values[name])
            texts[name] = MASK if is_secret else _as_text(values[name], parameter.type)
        return texts | {name: _as_text(self.parameter(name), "string") for name in self._pseudo_parameters()}

    def _pseudo_parameters(self) -> Json:
        project = self.engine.stack.project_id
        if self.template.dialect.is_hot:
            return {"OS::stack_name": self.name, "OS::stack_id": self.id, "OS::project_id": project}
        return {
            "AWS::StackName": self.name,
            "AWS::StackId": arn(project, self.name, self.id),
            "AWS::Region": _AWS_REGION,
        }

    def _bind(self) -> Json:
        declared, given = self.template.parameters, self._given()
        if isinstance(given, Unknown):
            return dict.fromkeys(declared, given)
        for name in given:
            if name not in declared:
                hint = did_you_mean(name, declared) or f"Its parameters are: {', '.join(declared) or 'none'}."
                message = f"{self.template.path} has no parameter {name!r}"
                self._error(message, given[name].span, hint, "unknown-parameter", name)
        return {name: self._bind_one(parameter, given.get(name)) for name, parameter in declared.items()}

    def _bind_one(self, parameter: Parameter, given: ParameterValue | None) -> Value:
        environment, name = self.run.environment, parameter.name
        stated = given if given and given.value is not None else environment.defaults.get(name)
        value = stated.value if stated else parameter.default
        span = self._spans[name] = (stated and stated.span) or parameter.span
        if value is None:
            if self.parent and not parameter.faulty:
                message = f"{self.template.path} needs a value for {name}"
                self._error(message, self.parent.definition.span, "", "missing-parameter", name)
            elif not (self.validating or parameter.faulty):
                hint = Repeat("Give it with {}, or in an environment file.", "parameters", (name,))
                self._error(f"parameter {name} needs a value", span, hint, "missing-parameter", name)
            return UNKNOWN
        self.meter.budget.position = span
        try:
            # As in Heat, `validate` does not apply custom constraints to a default, which may be a placeholder.
            custom = bool(stated) or not self.validating
            return parameter.accept(hidden(value) if name in environment.hidden else value, custom=custom)
        except Fault as fault:
            self._error(fault.message, span, fault.hint)
            return UNKNOWN

    def _error(self, message: str, span: Span | None, hint: Hint = "", code: Code = "template", *details: str) -> None:
        self.run.report(Diagnostic(message, span, hint, address=self.address, code=code, details=details))

    def start(self) -> Json:
        """Check the template and its parameters. Return the memory that the next run needs to check them again."""
        for parameter in self.template.parameters.values():
            if parameter.default_node and self.run.is_hidden(parameter):
                self.run.hide_lines(parameter.default_node.spans())
        for problem in self.template.problems:
            self.run.report(problem)
        values = self._parameters.get()
        for expression, _ in self.template.conditions.values():
            self._report_invalid_calls(expression)
        last = self.engine.memory(self.address)
        immutable: Json = {}
        found: list[str] = []
        for name, parameter in self.template.parameters.items():
            if parameter.immutable:
                immutable[name] = self._check_unchanged(name, values[name], last.get("immutable", {}).get(name))
            for constraint in parameter.constraints:
                if constraint.custom in COLLECTIONS:
                    collection = COLLECTIONS[constraint.custom]
                    found += self._check_exists(name, values[name], collection, last.get("found", ()))
        return {key: value for key, value in (("immutable", immutable), ("found", found)) if value}

    def _fingerprint(self, value: Value, secret: bool) -> str:
        """Hash a value. A secret gets a slow hash, so that the state does not help anyone to guess it."""
        text = json.dumps(reveal(value), sort_keys=True).encode()
        return hashlib.pbkdf2_hmac("sha256", text, self.id.encode(), 20_000 if secret else 1).hex()[:24]

    def _check_unchanged(self, name: str, value: Value, last: str | None) -> str | None:
        if not is_known(value):
            return last
        secret = has_secret(value)
        now = self._fingerprint(value, secret)
        if last not in (None, now) and last != self._fingerprint(value, not secret):
            message = f"parameter {name} is immutable, and this changes its value"
            self._error(message, self._spans[name], code="immutable-parameter")
        return now

    def _check_exists(self, name: str, value: Value, collection: str, last: list[str]) -> Iterator[str]:
        """Check that a parameter names objects in the cloud, and yield a fingerprint of each name.

        A name that an earlier run found is not looked up again: an image may be deleted while its servers stay.
        """
        engine, secret = self.engine, has_secret(value)
        for text in texts_in(reveal(value)):
            spend()
            fingerprint = self._fingerprint([collection, text], secret)
            is_ours = (
                ObjectId(collection, text, engine.location) in self.run.names
                or engine.owner(text)
                or engine.owner(ObjectId(collection, text))
            )
            if fingerprint not in last and not is_ours and (text or collection != "keypair"):
                matches = engine.named(collection, text) if text else []
                if isinstance(matches, Unknown):
                    continue
                if len(matches) != 1:
                    problem = no_unique_match(collection, Secret(text) if secret else text, matches)
                    self._error(f"parameter {name}: {problem}", self._spans[name])
            yield fingerprint

    # Conditions

    def test_condition(self, condition: Expression, span: Span) -> bool | Unknown:
        try:
            return True if condition is NOTHING else self.truth(condition.value(self))
        except Fault as fault:
            self._error(fault.message, span, fault.hint)
            return UNKNOWN

    def truth(self, condition: Value) -> bool | Unknown:
        bare = reveal(condition)
        if isinstance(bare, bool | Unknown | None):
            return True if bare is None else unknown_from(bare) if isinstance(bare, Unknown) else bare
        if not isinstance(bare, str) or bare not in self._conditions:
            hint = "" if has_secret(condition) else did_you_mean(bare, self._conditions)
            raise Fault(f"there is no condition {shown(condition)}", hint=hint, fatal=True)
        try:
            return self._conditions[bare].get()
        except Circular:
            raise Fault(f"condition {bare} depends on itself", fatal=True) from None

    def _evaluate_condition(self, name: str) -> bool | Unknown:
        expression, span = self.template.conditions[name]
        value = expression.value(self)
        truth = reveal(value)
        if isinstance(truth, bool | Unknown):
            return truth
        self._error(f"condition {name} must be true or false, not {shown(value)}", span)
        return UNKNOWN

    def _report_invalid_calls(self, expression: Expression) -> None:
        for call in expression.reachable_calls(self):
            if isinstance(call, InvalidCall):
                call.evaluate(self)

    # Resources

    def instance(self, name: Value, *, fatal: bool = False) -> Instance:
        key = name if isinstance(name, str) else reveal(name)
        if isinstance(key, str) and key in self.instances:
            return self.instances[key]
        if isinstance(key, str) and key in self.template.resources:
            raise Fault(f"the condition of resource {shown(name)} is false, so it does not exist", fatal=fatal)
        hint = "" if has_secret(name) else did_you_mean(name, self.template.resources)
        raise Fault(f"there is no resource {shown(name)}", hint=hint, fatal=fatal)

    def expand(self, make: Callable[[Definition], Instance], inherited: frozenset[str]) -> Iterator[Resource]:
        """Yield every resource whose condition is not false, after its dependencies. All depend on `inherited`."""
        truths = {}
        for name, definition in self.template.resources.items():
            truth = self.test_condition(definition.condition, definition.node("condition").span)
            if truth is not False:
                truths[name] = truth
                self.instances[name] = make(definition)
        needs = {name: self._dependencies(instance.definition) for name, instance in self.instances.items()}
        for name in self._ordered(needs):
            instance = self.instances[name]
            depends_on = inherited.union(self.instances[other].address for other in needs[name])
            yield from instance.expand(depends_on, undecided=truths[name] is not True)

    def _dependencies(self, definition: Definition) -> list[str]:
        names = []
        for node in definition.depends_on:
            names.append(node.value)
            if node.value not in self.template.resources:
                hint = did_you_mean(node.value, self.template.resources)
                self._error(f"depends_on: there is no resource {node.value!r}", node.span, hint)
        for section in (definition.properties, definition.metadata, definition.update_policy, definition.external_id):
            names += [call.resource_name(self) for call in section.reachable_calls(self) if isinstance(call, Call)]
        return [name for name in names if isinstance(name, str) and name in self.instances]

    def _ordered(self, needs: dict[str, list[str]]) -> list[str]:
        """Sort resources by dependency, keeping the template's order if that is valid. Report and cut any cycle."""
        earlier: set[str] = set()
        for name, needed in needs.items():
            if not earlier.issuperset(needed):
                break
            earlier.add(name)
        else:
            return list(needs)
        while True:
            try:
                return list(TopologicalSorter(needs).static_order())
            except CycleError as error:
                cycle = error.args[1][::-1]
                route = " -> ".join(cycle if len(cycle) < 12 else [*cycle[:5], "...", *cycle[-5:]])
                message = f"resources depend on each other in a circle: {route}"
                self._error(message, self.instances[cycle[0]].span, code="cycle")
                for name in cycle:
                    needs[name] = []

    # Outputs

    def _output(self, output: OutputDefinition) -> Value:
        self.meter.budget.position = output.span
        truth = self.test_condition(output.condition, output.span)
        value = output.value.value(self) if truth is True or (truth and self.validating) else None
        try:
            inspect(value)
        except Fault as fault:
            self.fault(fault, output.span)
            return UNKNOWN
        return truth if isinstance(truth, Unknown) else value

    def output(self, name: str) -> Value:
        """Return an output's value for the parent template, even if evaluating it had faults.

        Each fault is noted with the code `nested-output`, against the parent's expression that reads the output.
        """
        cell = self.outputs[name]
        value = cell.get()
        for fault in cell.soft_faults or ():
            details = (self.parent.name if self.parent else "", name, fault.code, *fault.details)
            self.run.note_fault(replace(fault, code="nested-output", details=details), fatal=False)
        return value


def _as_text(value: Value, type_name: str) -> str:
    if not is_known(value):
        return ""
    if type_name == "json":
        return json.dumps(value)
    return ",".join(value) if type_name == "comma_delimited_list" else str(value)


def arn(project: str | Unknown, stack_name: str, stack_id: str) -> str | Unknown:
    if isinstance(project, Unknown):
        return project
    return f"arn:openstack:heat::{quote(project, '')}:stacks/{quote(stack_name, '')}/{stack_id}"
