"""The table of all Heat resource types, and the factory that makes an Instance from a definition."""

from trueup.kinds import KINDS
from trueup.languages.heat.evaluation.groups import (
    DeploymentGroup,
    ResourceChain,
    ResourceGroup,
    StructuredDeploymentGroup,
)
from trueup.languages.heat.evaluation.instance import Instance, NoneInstance, ObjectInstance, Position
from trueup.languages.heat.evaluation.nested_stacks import CloudFormationStack, Container, HeatStack, TemplateResource
from trueup.languages.heat.meter import spend
from trueup.languages.heat.operands import Fault
from trueup.languages.heat.syntax.template import Definition
from trueup.languages.heat.types import cloud, guests, software_configs, state_only
from trueup.languages.heat.types.resource_type import ResourceType
from trueup.languages.heat.types.schema import Property, describe
from trueup.model.diagnostics import Diagnostic
from trueup.model.objects import Change
from trueup.model.values import Json

TYPES: dict[str, ResourceType | type[Container] | None] = {
    **cloud.TYPES,
    **software_configs.TYPES,
    **guests.TYPES,
    **state_only.TYPES,
    "AWS::CloudFormation::Stack": CloudFormationStack,
    "OS::Heat::None": None,
    "OS::Heat::ResourceChain": ResourceChain,
    "OS::Heat::ResourceGroup": ResourceGroup,
    "OS::Heat::SoftwareDeploymentGroup": DeploymentGroup,
    "OS::Heat::SoftwareDeployments": DeploymentGroup,
    "OS::Heat::StructuredDeploymentGroup": StructuredDeploymentGroup,
    "OS::Heat::StructuredDeployments": StructuredDeploymentGroup,
    "OS::Heat::Stack": HeatStack,
}


def make(position: Position, definition: Definition) -> Instance:
    """Return the Instance for a definition. If its type is faulty or unsupported, return the base class."""
    spend(characters=len(definition.type))
    if not definition.type:
        return Instance(position, definition)
    try:
        resolved = position.registry.resolve(definition.type, definition.name, position.scope.template.origin, TYPES)
    except Fault as fault:
        faulty = Instance(position, definition)
        span = definition.node("type").span
        faulty.type_error = Diagnostic(fault.message, span, fault.hint, address=faulty.address, code=fault.code)
        return faulty
    if resolved.path:
        return TemplateResource(position, definition, make, resolved)
    found = TYPES[resolved.builtin]
    if found is None:
        return NoneInstance(position, definition)
    if isinstance(found, ResourceType):
        return ObjectInstance(position, definition, found)
    return found(position, definition, make)


def can_update(type_name: str, prop: Property) -> bool:
    """Return whether a change to this property updates the existing resource, if no update policy is stated."""
    found = TYPES[type_name]
    if prop.fixed or not prop.field or not isinstance(found, ResourceType):
        return not prop.fixed
    return KINDS[found.kind or found.collection].fields[prop.field].change not in (Change.REPLACE, Change.AT_CREATION)


def describe_types() -> dict[str, Json]:
    """Return each type's `properties` and `attributes`, by type name."""
    described: dict[str, Json] = {}
    for name, found in sorted(TYPES.items()):
        if isinstance(found, ResourceType):
            schema, attributes = found.properties, sorted({*found.attributes, "show"})
        else:
            schema, attributes = (found.schema, sorted(found.attributes)) if found else ({}, [])
        described[name] = {"properties": describe(schema), "attributes": attributes}
    return described
