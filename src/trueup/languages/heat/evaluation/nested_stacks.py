"""Resources that are stacks of their own: a template as a type, OS::Heat::Stack and AWS::CloudFormation::Stack."""

import uuid
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import ClassVar

from msgspec.structs import replace

from trueup.languages.files import beside
from trueup.languages.heat.evaluation.instance import Instance, Position
from trueup.languages.heat.evaluation.scope import Scope, arn
from trueup.languages.heat.limits import MAX_STACK_DEPTH
from trueup.languages.heat.operands import Fault, hidden, select
from trueup.languages.heat.syntax.document import YamlNode
from trueup.languages.heat.syntax.environment import ParameterValue
from trueup.languages.heat.syntax.registry import ResolvedType
from trueup.languages.heat.syntax.template import NOTHING, Definition, Template
from trueup.languages.heat.types.resource_type import generated_name
from trueup.languages.heat.types.schema import Schema, boolean, integer, map_of, string
from trueup.model.diagnostics import TrueupError, did_you_mean, in_template
from trueup.model.locations import HIDDEN, Destination
from trueup.model.objects import Removal, Resource
from trueup.model.program import EvalContext
from trueup.model.values import UNKNOWN, Json, Secret, Unknown, Value, has_secret, is_known, reveal

Factory = Callable[[Position, Definition], Instance]


def adopted_identity(engine: EvalContext, address: str) -> dict[str, str]:
    """Return the `stack_id` and `stack_name` that a stack had in Heat, or {} if it was not adopted."""
    return {key: value for key, value in engine.memory(address).items() if key in ("stack_id", "stack_name")}


class Container(Instance):
    """A resource that holds other resources: a nested stack or a group. It has a stack's name and id."""

    def __init__(self, position: Position, definition: Definition, make: Factory) -> None:
        super().__init__(position, definition)
        self.make = make
        self.members: Mapping[str, Instance] = {}
        self.memory: Json = {}
        self.expanded = False
        """Whether the members are known, and have been yielded."""
        root = self.engine.stack.id
        self._adopted = adopted = adopted_identity(self.engine, self.address)
        self.id: str = adopted.get("stack_id") or str(uuid.uuid5(uuid.NAMESPACE_URL, f"{root}/{self.address}"))
        self.nested_name = adopted.get("stack_name") or generated_name(self.stack_name, self.name, root, self.address)

    def ancestors(self) -> Iterator[Instance]:
        parent = self.position.parent
        while parent:
            yield parent
            parent = parent.position.parent

    def _children(self) -> Iterator[Resource]:
        if self.removal is Removal.SNAPSHOT:
            self._refuse_snapshot()
        if self.definition.external_id is not NOTHING:
            self._refuse_external_id()
        if sum(1 for _ in self.ancestors()) >= MAX_STACK_DEPTH:
            self.error(f"stacks and groups nest deeper than the limit of {MAX_STACK_DEPTH} levels")
            return
        direct = []
        for resource in self._members():
            if resource.parent == self.address:
                direct.append(resource.address)
            yield resource
        self.depends_on = self.depends_on.union(direct)

    def _members(self) -> Iterator[Resource]:
        """Yield the members' resources, and set `members`. Set `expanded` once all of them have been yielded."""
        raise NotImplementedError

    def resource(self) -> Resource:
        self.ready = self.expanded
        if not self.expanded:
            return self._resource(deferred=True)
        self.memory.update(self._adopted)
        return self._resource(physical_id=self.id, memory=self.memory)

    def reference(self) -> Value:
        return self.id

    def member_attribute(self, name: str, path: list[Value]) -> Value:
        """Return a member's reference for `resource.MEMBER`, or its attribute for `resource.MEMBER.ATTRIBUTE`."""
        if not self.expanded:
            return UNKNOWN
        _, member, *rest = name.split(".", 2)
        if member not in self.members:
            raise Fault(f"{self.name} has no member {member!r}", hint=did_you_mean(member, self.members))
        return read_member(self.members[member], [*rest, *path])


def read_member(member: Instance, path: list[Value]) -> Value:
    """Return the member's attribute that `path` names, or its reference if the path is empty."""
    if not path:
        return member.reference()
    if not isinstance(path[0], str):
        raise Fault("an attribute's name must be a string")
    return member.attribute(path[0], path[1:])


class NestedStack(Container):
    """A container whose members come from a template, which is evaluated in the scope `inner`."""

    inner: Scope | None = None
    entry = ""
    """The key of the resource_registry that led to the template, if one did."""
    parameters_at: tuple[str, ...] = ()
    """The path, within the resource's properties, of the map of parameters."""

    def _template(self) -> Template | None:
        """Return the nested template, or None while it is not known. Raise TrueupError if it cannot be read."""
        raise NotImplementedError

    def _destination(self) -> Destination | None:
        """Return where the nested stack is, or None while that is not known."""
        return self.scope.destination

    def _parameters(self) -> dict[str, ParameterValue] | Unknown:
        properties = self.properties()
        values = select(properties, self.parameters_at) or {}
        if isinstance(values, Unknown):
            return values
        return {key: ParameterValue(value, properties.span(*self.parameters_at, key)) for key, value in values.items()}

    def _written(self, parameter: str) -> YamlNode | None:
        holder = self.definition.node("properties").find(self.parameters_at)
        return holder.value.get(parameter) if isinstance(holder.value, dict) else None

    def _warn_about_timeout(self, name: str) -> None:
        if (properties := self.properties()).given(name):
            message, hint = f"{name} has no effect", "Each step has a deadline of its own."
            self.report(in_template(message, properties.span(name), hint, "warning", self.address))

    def _members(self) -> Iterator[Resource]:
        try:
            template = self._template()
        except TrueupError as error:
            self.section("properties")
            for problem in error.diagnostics:
                self.report(problem)
            return
        if template is None or (destination := self._destination()) is None:
            return
        if any(each.scope.template is template for each in (self, *self.ancestors())):
            self.error(f"{template.path} includes itself", self.definition.node("type").span)
            return
        for name, parameter in template.parameters.items():
            if self.run.is_hidden(parameter) and (written := self._written(name)):
                self.run.hide_lines(written.spans())
        registry = self.position.registry.below(self.name, self.entry)
        inner = Scope(
            self.run,
            template,
            registry,
            self._parameters,
            name=self.nested_name,
            id=self.id,
            parent=self,
            destination=destination,
        )
        position = Position(inner, registry, self.nested_name, self.id, self)
        self.inner, self.members, self.memory = inner, inner.instances, inner.start()
        yield from inner.expand(lambda definition: self.make(position, definition), self.depends_on)
        self.expanded = True
        for output in inner.outputs.values():
            output.get()

    def output(self, name: str, path: list[Value]) -> Value:
        """Return the part of an output at `path`. Raise Fault if the template has no such output."""
        if self.inner is None or not self.expanded:
            return UNKNOWN
        if name not in self.inner.outputs:
            hint = did_you_mean(name, self.inner.outputs)
            raise Fault(f"{self.inner.template.path} has no output {name!r}", hint=hint)
        value = self.inner.output(name)
        return select(value, path) if self.ready else UNKNOWN

    def stack_arn(self) -> Value:
        return arn(self.engine.stack.project_id, self.nested_name, self.id)


class TemplateResource(NestedStack):
    """A resource whose type is a template. Its properties are the parameters, and its attributes the outputs."""

    def __init__(self, position: Position, definition: Definition, make: Factory, resolved: ResolvedType) -> None:
        super().__init__(position, definition, make)
        self.path, self.entry = resolved.path, resolved.entry

    def _template(self) -> Template:
        return self.run.library.template(self.path, self.definition.node("type").span)

    def _parameters(self) -> dict[str, ParameterValue] | Unknown:
        values = self.section("properties")
        if isinstance(values, Unknown):
            return values
        declared, node = self._template().parameters, self.definition.node("properties")
        given = {}
        for name, value in values.items():
            span = node.find([name]).span
            try:
                if parameter := declared.get(name):
                    value = parameter.from_property(hidden(value) if self.run.is_hidden(parameter) else value)
                given[name] = ParameterValue(value, span)
            except Fault as fault:
                self.error(fault.message, span)
                given[name] = ParameterValue(UNKNOWN)
        return given

    def reference(self) -> Value:
        if self.inner is None or "OS::stack_id" in self.inner.outputs:
            return self.output("OS::stack_id", [])
        return self.stack_arn()

    def attribute_names(self) -> Iterable[str]:
        return self.inner.outputs if self.inner else ()

    def attribute(self, name: str, path: list[Value]) -> Value:
        try:
            return self.member_attribute(name, path) if name.startswith("resource.") else self.output(name, path)
        except Fault as fault:
            raise Fault(fault.message, hint=fault.hint) from None  # Not fatal: Heat finds these only at run time.


_OWN_TLS = "Name the other cloud's certificate authority in REQUESTS_CA_BUNDLE."


class HeatStack(NestedStack):
    """An OS::Heat::Stack, whose template is the text of a property. Its context may put it in another location."""

    schema: ClassVar[Schema] = {
        "template": string(required=True),
        "parameters": map_of(default={}),
        "timeout": integer(),
        "context": map_of(
            {
                "region_name": string(),
                "credential_secret_id": string(),
                "ca_cert": string(unsupported=_OWN_TLS),
                "insecure": boolean(default=False, unsupported=_OWN_TLS),
            }
        ),
    }
    attributes = ("stack_name", "outputs")
    parameters_at = ("parameters",)

    def _destination(self) -> Destination | None:
        outer, context = self.scope.destination, self.properties()["context"]
        region, secret = (reveal(select(context, [name])) for name in ("region_name", "credential_secret_id"))
        if not is_known([region, secret]):
            return replace(outer, region="?") if self.run.validating else None
        is_secret = has_secret(select(context, ["region_name"]))
        here = replace(outer, region=region, has_secret_region=is_secret) if region else outer
        if secret:  # Of a secret's URL only the id counts, so that no token is sent to where a template says.
            return replace(here, secret=secret.rstrip("/").rpartition("/")[2], secret_at=outer)
        return here

    def _template(self) -> Template | None:
        self._warn_about_timeout("timeout")
        properties, destination = self.properties(), self._destination()
        here = (destination and destination.region) or self.engine.stack.region
        here = HIDDEN.region if destination and destination.has_secret_region else here
        text = properties["template"]
        if isinstance(text, Secret):
            hint = "Pass secrets through parameters, where they stay hidden."
            self.error("template must not be made from a hidden value", properties.span("template"), hint)
        if not isinstance(text, str):
            return None
        template = self.run.library.template_in(text, f"{self.scope.template.path}#{self.name}")
        for problem in template.problems:
            # The scope's own report is then dropped as a repeat.
            if problem.code == "template-section" and isinstance(here, str):
                self.report(replace(problem, details=(*problem.details, here)))
        return template

    def attribute(self, name: str, path: list[Value]) -> Value:
        if name not in self.attributes:
            raise self.no_attribute(name, fatal=True)
        if name == "stack_name":
            return select(self.nested_name, path)
        if self.inner is None or not self.ready:
            return UNKNOWN
        values = {key: (cell.get(), cell.soft_faults) for key, cell in self.inner.outputs.items()}
        return select({key: None if faults else value for key, (value, faults) in values.items()}, path)


class CloudFormationStack(NestedStack):
    """An AWS::CloudFormation::Stack, whose template is named by TemplateURL."""

    schema: ClassVar[Schema] = {
        "TemplateURL": string(required=True),
        "Parameters": map_of(),
        "TimeoutInMinutes": integer(),
    }
    attributes = ("Outputs.NAME",)
    parameters_at = ("Parameters",)

    def _template(self) -> Template | None:
        self._warn_about_timeout("TimeoutInMinutes")
        properties = self.properties()
        url = properties["TemplateURL"]
        if not isinstance(url, str | Unknown):
            self.error("TemplateURL must not be a hidden value", properties.span("TemplateURL"))
        if not isinstance(url, str):
            return None
        path = beside(self.scope.template.origin, url)
        return self.run.library.template(path, properties.span("TemplateURL"))

    def reference(self) -> Value:
        return self.stack_arn()

    def all_attributes(self) -> Value:
        return {}

    def attribute(self, name: str, path: list[Value]) -> Value:
        if not name.startswith("Outputs."):
            raise self.no_attribute(name, fatal=True)
        return self.output(name.removeprefix("Outputs."), path)
