"""Instance, a resource while it is evaluated, and its subclasses for the types that hold no other resources."""

from collections.abc import Iterable, Iterator
from typing import ClassVar, Protocol

from msgspec import Struct, structs

from trueup.kinds import KINDS
from trueup.languages.heat.evaluation.run import Cell, HeatRun
from trueup.languages.heat.limits import MAX_RESOURCES
from trueup.languages.heat.operands import Fault, inspect, select, unwrap_collection
from trueup.languages.heat.syntax.document import YamlNode
from trueup.languages.heat.syntax.expressions import Call, ExpressionScope, InvalidCall
from trueup.languages.heat.syntax.registry import Registry
from trueup.languages.heat.syntax.template import NOTHING, Definition, Template
from trueup.languages.heat.types.resource_type import Context, ResourceType
from trueup.languages.heat.types.schema import Path, Properties, Schema, check, no_unique_match, shown
from trueup.model.diagnostics import Code, Diagnostic, Span, TrueupError, did_you_mean
from trueup.model.locations import Destination
from trueup.model.objects import Object, ObjectId, Removal, Resource
from trueup.model.program import EvalContext, View
from trueup.model.remedies import Hint
from trueup.model.values import UNKNOWN, Json, Unknown, Value, reveal


class ResourceScope(ExpressionScope, Protocol):
    """The stack or nested stack whose template defines a resource. `scope.Scope` implements it."""

    run: HeatRun
    """The evaluation that the resource reports to, and caches its values in."""
    destination: Destination
    """Where the stack is: its parent's, unless it is an OS::Heat::Stack with a context."""
    engine: EvalContext
    """The context of that location."""
    template: Template
    """The template that defines the resource, or its group."""
    instances: "dict[str, Instance]"
    """The template's resources whose condition is not false, by name."""
    all_instances: "dict[str, Instance]"
    """The resources expanded so far, by address. A stack and all its nested stacks share this one table."""


def check_resource_limit(scope: ResourceScope, more: int, span: Span) -> None:
    """Raise TrueupError if `more` further resources would take the whole stack past its limit.

    Otherwise tell the budget how large the stack is, and where the evaluation has got to.
    """
    inputs = scope.run.library.inputs
    limit = min(inputs.max_resources, MAX_RESOURCES) if inputs.is_confined else MAX_RESOURCES
    if len(scope.all_instances) + more > limit:
        message = f"the stack would pass the limit of {limit:,} resources"
        raise TrueupError(Diagnostic(message, span, code="limit"))
    scope.meter.budget.position = span


class Position(Struct, frozen=True):
    """The stack that a resource is in. A group counts as a stack, but its members share the group's `scope`."""

    scope: ResourceScope
    registry: Registry
    stack_name: str
    stack_id: str
    parent: "Instance | None"


class _Section(Struct):
    """A section of a resource's definition, as the `PropertySource` that `schema.check` needs."""

    instance: "Instance"
    node: YamlNode

    def locate(self, path: Path) -> Span:
        return self.node.find(path).span if path else self.instance.span

    def add_diagnostic(self, message: str, span: Span, hint: Hint = "") -> None:
        self.instance.error(message, span, hint)


class Instance:
    """One resource of a stack. Subclasses implement the types.

    The base class itself stands for a resource whose type is faulty, so everything about it is Unknown.
    """

    schema: ClassVar[Schema] = {}
    update_policies: ClassVar[Schema] = {}
    attributes: tuple[str, ...] = ()

    def __init__(self, position: Position, definition: Definition) -> None:
        self.position, self.definition, self.scope, self.run = position, definition, position.scope, position.scope.run
        self.engine, self.is_served = self.scope.engine, self.run.meter.is_on
        self.stack_name, self.stack_id = position.stack_name, position.stack_id
        self.name, self.type_name, self.span = definition.name, definition.type, definition.span
        self.address: str = f"{position.parent.address}.{self.name}" if position.parent else self.name
        self.property_schema: Schema = self.schema
        self.depends_on: frozenset[str] = frozenset()
        self.ready = False
        """Whether other resources may read this one: it has been yielded, and is neither faulty nor deferred."""
        self.undecided = False
        """Whether its condition, or that of a stack that holds it, is Unknown."""
        self.type_error: Diagnostic | None = None
        """Why its type cannot be used. That is only a warning if `validate` cannot tell whether the resource exists."""
        self.is_external = False
        self.removal = Removal.DELETE
        self.hooks = position.registry.listed(self.name, "hooks") if position.registry.resources else frozenset()
        self._properties = Cell(self.run, self._evaluate_properties, address=self.address)

    def report(self, diagnostic: Diagnostic) -> None:
        self.run.report(diagnostic)

    def error(self, message: str, span: Span | None = None, hint: Hint = "", code: Code = "template") -> None:
        self.run.report(Diagnostic(message, span or self.span, hint, address=self.address, code=code))

    def section(self, name: str) -> Json | Unknown:
        """Evaluate a section of the definition that must be a map, such as `properties`."""
        value = unwrap_collection(getattr(self.definition, name).value(self.scope))
        try:
            inspect(value)
            if not isinstance(value, dict | Unknown | None):
                raise Fault(f"{name} must be a map, not {shown(value)}")
        except Fault as fault:
            self.error(fault.message, self.definition.node(name).span)
            return UNKNOWN
        return {} if value is None else value

    def checked(self, name: str, schema: Schema, values: Json | Unknown) -> Properties | Unknown:
        """Check the values of the section `name` against a schema, and report their faults."""
        if isinstance(values, Unknown):
            return values
        return check(schema, values, _Section(self, self.definition.node(name)))

    def _evaluate_properties(self) -> Json | Unknown:
        return self.checked("properties", self.property_schema, self.section("properties"))

    def properties(self) -> Properties:
        """Return the checked properties. If the whole section is Unknown, so is each property."""
        stated = self._properties.get()
        if isinstance(stated, Properties):
            return stated
        unknown = Properties(self.property_schema, _Section(self, self.definition.node("properties")), ())
        unknown.update(dict.fromkeys(self.property_schema, UNKNOWN))
        return unknown

    def metadata(self) -> Value:
        return self.section("metadata")

    def template_inputs(self) -> Value:
        environment, definitions = self.run.environment, self.scope.template.resources
        given = environment.defaults | environment.parameters
        values = {name: str(reveal(each.value)) for name, each in given.items()}
        return [{name: each.node("properties").plain() for name, each in definitions.items()}, values]

    def facade(self, part: str) -> Value:
        """Return the section that `resource_facade` asks for. `part` is in lower case, without underscores."""
        if part == "deletionpolicy":
            return self.removal.value.title()
        return self.section("metadata" if part == "metadata" else "update_policy")

    def expand(self, depends_on: frozenset[str], *, undecided: bool = False) -> Iterator[Resource]:
        """Yield the resources inside this one, and then this one. `undecided` says that its condition is Unknown."""
        check_resource_limit(self.scope, 1, self.span)
        if self.scope.all_instances.setdefault(self.address, self) is not self:
            self.error(f"two resources have the address {self.address}", hint="Take the dot out of one's name.")
            return
        parent = self.position.parent
        self.depends_on, self.undecided = depends_on, undecided or bool(parent and parent.undecided)
        if self.type_error:
            is_uncertain = self.undecided and self.run.validating
            self.report(structs.replace(self.type_error, severity="warning") if is_uncertain else self.type_error)
        if self.undecided and not self.run.validating:
            yield self._resource(deferred=True)
            return
        self.removal = self._removal()
        if self.definition.metadata is not NOTHING:
            self.metadata()
        if self.definition.update_policy is not NOTHING:
            self.checked("update_policy", self.update_policies, self.section("update_policy"))
        yield from self._children()
        resource = self.resource()
        if self.undecided:
            resource, self.ready = self._resource(deferred=True), False
        for each in resource.objects:
            if isinstance(name := each.fields.get("name") or each.initial.get("name"), str):
                self.run.names.add(ObjectId(each.kind, name, resource.location))
        yield resource

    def _removal(self) -> Removal:
        parent = self.position.parent
        if parent and parent.removal is Removal.RETAIN:
            return Removal.RETAIN
        value = self.definition.deletion_policy.value(self.scope)
        policy, allowed = reveal(value), self.scope.template.dialect.deletion_policies
        if policy in allowed:
            return Removal(policy.lower())
        span = self.definition.node("deletion_policy").span
        if isinstance(policy, Unknown):
            if policy.sources:
                self.error("deletion_policy must be known before anything is made", span)
        elif policy is not None:
            message = f"deletion_policy must be one of {', '.join(allowed)}, not {shown(value)}"
            self.error(message, span, did_you_mean(policy, allowed) if policy is value else "")
        return Removal.DELETE

    def _refuse_snapshot(self) -> None:
        span = self.definition.node("deletion_policy").span
        self.error("only a server or a volume can have the policy Snapshot", span)

    def _refuse_external_id(self) -> None:
        self.error(f"{self.type_name} cannot have an external_id", self.definition.node("external_id").span)

    def _children(self) -> Iterable[Resource]:
        return ()

    def _resource(self, **more: Value) -> Resource:
        parent = self.position.parent
        if more.get("deferred"):
            more["memory"] = self.engine.memory(self.address)
        if self.position.registry.resources:
            more |= {
                "is_watched": bool(self.hooks),
                "forbids": self.position.registry.listed(self.name, "restricted_actions"),
            }
        return Resource(
            address=self.address,
            type=self.type_name,
            depends_on=self.depends_on,
            parent=parent.address if parent else "",
            span=self.span,
            location=self.engine.location,
            is_lookup=self.is_external,
            **more,
        )

    def resource(self) -> Resource:
        """Return the resource for the planner. This is called by `expand`, and again before each of its steps."""
        self.section("properties")
        return self._resource(deferred=True)

    def update_memory(self) -> None:
        """Add what the steps have made known to the memory that was yielded. This is called before the outputs."""

    def reference(self) -> Value:
        """Return the result of `get_resource` or `Ref`."""
        return UNKNOWN

    def attribute_names(self) -> Iterable[str]:
        return self.attributes

    def attribute(self, name: str, path: list[Value]) -> Value:
        """Return the part of an attribute at `path`. Raise Fault if there is no such attribute."""
        return UNKNOWN

    def all_attributes(self) -> Value:
        if not self.ready:
            return UNKNOWN
        return {name: self.attribute(name, []) for name in self.attribute_names() if name != "show"}

    def no_attribute(self, name: str, *, fatal: bool = False) -> Fault:
        """Return the Fault for an attribute that this type lacks."""
        names = list(self.attribute_names())
        hint = did_you_mean(name, names) or f"Its attributes are: {', '.join(names) or 'none'}."
        return Fault(f"{self.type_name} has no attribute {name!r}", hint=hint, fatal=fatal)


class ObjectInstance(Instance):
    """A resource whose `ResourceType` lowers it to objects."""

    def __init__(self, position: Position, definition: Definition, type: ResourceType) -> None:
        super().__init__(position, definition)
        self.type, self.property_schema = type, type.properties

    def _evaluate_properties(self) -> Json | Unknown:
        values = self.section("properties")
        if self.definition.description and "description" in self.property_schema and isinstance(values, dict):
            values = {"description": self.definition.description, **values}
        return self.checked("properties", self.property_schema, values)

    def resource(self) -> Resource:
        if self.definition.external_id is not NOTHING and (view := self._look_up()):
            self.ready = self.is_external = True
            return self._resource(physical_id=view.id)
        if isinstance(self._properties.get(), Unknown) or self._properties.faulty:
            return self._resource(deferred=True)
        context = Context(self)
        objects = self.type.lower(context)
        self.ready = not (context.failed or context.deferred)
        if not self.ready:
            return self._resource(deferred=True)
        self._apply_removal(objects)
        return self._resource(objects=objects, memory=context.memory)

    def _apply_removal(self, objects: list[Object]) -> None:
        if self.removal is Removal.SNAPSHOT:
            objects = [each for each in objects if each.key == self.address and KINDS[each.kind].snapshot]
            if not objects:
                self._refuse_snapshot()
        for each in objects if self.removal is not Removal.DELETE else ():
            each.on_remove = self.removal

    def external(self) -> View | None:
        return self._look_up() if self.is_external else None

    def _look_up(self) -> View | None:
        """Return a view of the object that `external_id` names, or None if the id is empty."""
        value, span = self.definition.external_id.value(self.scope), self.definition.node("external_id").span
        text, collection = reveal(value), self.type.collection
        view = View(key=self.address, kind=collection, id=UNKNOWN, fields={}, live=UNKNOWN)
        if text in (None, ""):
            # With no properties to make the resource from, an empty parameter is a placeholder for the id.
            is_placeholder = isinstance(self.definition.external_id, Call) and self.definition.properties is NOTHING
            return view if is_placeholder and self.run.validating else None
        if not collection:
            self._refuse_external_id()
        elif self.definition.depends_on:
            self.error("a resource with an external_id cannot have depends_on", span)
        elif not isinstance(text, str | Unknown):
            self.error(f"external_id must be a string, not {shown(value)}", span)
        elif isinstance(text, Unknown):
            view.id = text
        elif collection == "*":
            view.id, view.live = text, {"id": text}
        elif not isinstance(found := self.engine.named(collection, text), Unknown):
            if len(found) == 1:
                view.id, view.live = found[0]["id"], found[0]
            else:
                self.error(no_unique_match(collection, value, found), span)
        return view

    def reference(self) -> Value:
        if self.type.collection == "*" and (view := self.external()):
            return view.id
        return self.type.reference(Context(self)) if self.ready else UNKNOWN

    def attribute_names(self) -> Iterable[str]:
        return dict.fromkeys([*self.type.attributes, "show"])

    def attribute(self, name: str, path: list[Value]) -> Value:
        read = self.type.attributes.get(name, Context.live if name == "show" else None)
        if read is None:
            raise self.no_attribute(name, fatal=True)
        if not self.ready:
            return UNKNOWN
        return select(
            self.engine.with_secrets_marked(self.address, read(Context(self)), is_lookup=self.is_external), path
        )


class NoneInstance(Instance):
    """An OS::Heat::None. It takes any properties, and every attribute of it is null."""

    def resource(self) -> Resource:
        for call in self.definition.properties.reachable_calls(self.scope):
            if isinstance(call, InvalidCall) or (call.name != "Ref" and self._names_missing_resource(call)):
                call.evaluate(self.scope)
        self.ready = True
        main = Object(key=self.address, kind="value", fields={"triggers": "none"}, span=self.span)
        return self._resource(objects=[main])

    def _names_missing_resource(self, call: Call) -> bool:
        return isinstance(name := call.resource_name(self.scope), str) and name not in self.scope.instances

    def reference(self) -> Value:
        view = self.engine.view(self.address) if self.ready else None
        return view.id if view else UNKNOWN

    def attribute(self, name: str, path: list[Value]) -> Value:
        return None
