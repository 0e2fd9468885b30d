"""Reading a resource or data block: its type, its meta-arguments and its lifecycle."""

from difflib import get_close_matches

from trueup.languages.terraform import hcl
from trueup.languages.terraform.hcl import BOOL, Attribute, Block, Body, syntax
from trueup.languages.terraform.resource_type import Path, TerraformType
from trueup.languages.terraform.syntax.bodies import BodyChecker
from trueup.languages.terraform.syntax.declarations import Lifecycle, ResourceBlock
from trueup.languages.terraform.syntax.statics import StaticReader, blocks_named, names_in
from trueup.languages.terraform.types import PROVIDERS, TYPES
from trueup.model.diagnostics import Diagnostic, did_you_mean
from trueup.model.remedies import Repeat, Run

_META = ("count", "for_each", "depends_on", "provider", "lifecycle", "provisioner", "connection")
_LIFECYCLE = ("create_before_destroy", "prevent_destroy", "ignore_changes", "replace_triggered_by")
_ELSEWHERE = "Manage it with another tool, and pass in what this configuration needs of it as a variable."


def type_name_of(block: Block) -> str:
    return "data." * (block.type == "data") + block.labels[0]


def name_of(block: Block) -> str:
    return f"{type_name_of(block)}.{block.labels[1]}"


def read_resource(block: Block, statics: StaticReader, *, is_legacy: bool, skip_provisioners: bool) -> ResourceBlock:
    """Return the declaration of a resource or data block. Errors are added to `statics.problems`."""
    body, type_name = block.body, type_name_of(block)
    resource = ResourceBlock(name=name_of(block), span=block.span, type_name=type_name, lifecycle=Lifecycle())
    statics.repetition(resource, body)
    names = names_in(resource.repeat or ("count" if is_legacy else ""))
    resource.type = TYPES.get(type_name)
    if resource.type is None:
        resource.unsupported.append(_unsupported(block))
        return resource
    meta = {name: blocks_named(body, name) for name in ("lifecycle", "provisioner")}
    resource.unsupported = [_provisioner(each, resource.name, skip_provisioners) for each in meta["provisioner"]]
    for extra in meta["lifecycle"][1:]:
        statics.error("there can be only one lifecycle block", extra.span)
    if meta["lifecycle"]:
        resource.lifecycle = _lifecycle(meta["lifecycle"][0], resource, resource.type, statics, names)
    if type_name.removeprefix("data.").startswith("openstack_"):
        resource.provider = provider_name(body.attributes.get("provider"), statics)
    own = Body(
        body.span,
        {name: each for name, each in body.attributes.items() if name not in _META},
        [each for each in body.blocks if each.type not in _META],
    )
    checker = BodyChecker(statics, names)
    resource.content = checker.content(block.labels[0], block.span, own, resource.type.arguments)
    resource.uses += checker.uses
    return resource


def provider_name(attribute: Attribute | None, statics: StaticReader) -> str:
    """Return the provider that an attribute names: `openstack` by default, or `openstack.ALIAS`."""
    if attribute is None:
        return "openstack"
    reference = hcl.as_reference(attribute.expression)
    if reference is None or len(reference.parts) > 2:
        statics.error("a provider is named like openstack or openstack.ALIAS", attribute.expression.span)
    return str(reference or "openstack")


def _unsupported(block: Block) -> Diagnostic:
    name, provider = type_name_of(block), block.labels[0].partition("_")[0]
    span = block.label_spans[0] if block.label_spans else block.span
    if provider not in PROVIDERS:
        message = f"{name} belongs to the provider {provider!r}, which is not supported"
        return Diagnostic(message, span, _ELSEWHERE, code="unsupported")
    close = get_close_matches(name, TYPES, n=1, cutoff=0.96)  # Names share so much that a looser match misleads.
    hint = f"Did you mean {close[0]!r}?" if close else (Run("{} lists those that are.", "types"), _ELSEWHERE)
    return Diagnostic(f"the type {name} is not supported", span, hint, code="unsupported")


def _provisioner(block: Block, owner: str, skip: bool) -> Diagnostic:
    what = f"the {' '.join(block.labels)} provisioner of {owner}"
    if skip:
        return Diagnostic(f"{what} is skipped", block.span, severity="note", code="unsupported")
    hint = "Move the commands into user_data.", Repeat("Or pass {} to go on without them.", "skip_provisioners")
    return Diagnostic(f"{what} cannot run: provisioners are not supported", block.span, hint, code="unsupported")


def _lifecycle(
    block: Block, owner: ResourceBlock, type: TerraformType, statics: StaticReader, names: tuple[str, ...]
) -> Lifecycle:
    statics.allow_only(block, () if type.fetch else _LIFECYCLE, ("precondition", "postcondition"))
    settings = block.body.attributes
    triggers = statics.targets(settings.get("replace_triggered_by"), names)
    for use in triggers:
        if use.target.partition(".")[0] in ("var", "local", "module", "data", "path", "terraform"):
            hint = "Give the value to a terraform_data resource as its input, and name that."
            statics.error("replace_triggered_by takes only resources", use.span, hint)
    owner.uses += triggers
    return Lifecycle(
        create_before_destroy=statics.constant(settings.get("create_before_destroy"), BOOL, False),
        prevent_destroy=statics.constant(settings.get("prevent_destroy"), BOOL, False),
        ignored=_ignored(settings.get("ignore_changes"), type, statics),
        triggers=triggers,
        preconditions=statics.conditions(block.body, "precondition", owner.uses, names),
        postconditions=statics.conditions(block.body, "postcondition", owner.uses, (*names, "self")),
    )


def _ignored(attribute: Attribute | None, type: TerraformType, statics: StaticReader) -> list[Path]:
    if attribute and str(hcl.as_reference(attribute.expression)) == "all":
        return [("*",)]
    paths: list[Path] = []
    for item in statics.items(attribute):
        if reference := hcl.as_reference(item):
            path = reference.parts
        elif isinstance(item, syntax.Literal) and isinstance(item.value, str):
            path = tuple(part for part in item.value.split(".") if part not in ("#", "%")) or ("",)
        else:
            statics.error("ignore_changes takes the names of arguments", item.span)
            continue
        if path[0] == "*" or path[0] in type.attribute_names:
            paths.append(path)
        else:
            statics.error(f"there is no argument {path[0]!r}", item.span, did_you_mean(path[0], type.arguments))
    return paths
