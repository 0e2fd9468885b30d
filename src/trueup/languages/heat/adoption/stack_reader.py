"""Reading a live stack from Heat's API: its template, its values, and the ids behind each resource."""

import asyncio
import json
import posixpath
import re
from collections.abc import Awaitable, Callable
from functools import partial
from urllib.parse import quote

from msgspec import structs

from trueup.languages.files import Files, beside
from trueup.languages.heat.adoption.live_stack import (
    DEPLOYMENTS,
    REMOTE_STACK,
    LiveEnvironment,
    LiveResource,
    LiveStack,
    StackLink,
    builtin_type,
    fetch,
    listing,
    stack_in,
    stack_path,
)
from trueup.languages.heat.evaluation.scope import MASK
from trueup.languages.heat.limits import MAX_STACK_DEPTH
from trueup.languages.heat.syntax.environment import load_environment
from trueup.languages.heat.syntax.library import Library
from trueup.languages.heat.syntax.registry import is_template
from trueup.model.claims import Claim, ForeignStack
from trueup.model.cloud import Cloud, NotFoundError
from trueup.model.diagnostics import AdoptionError, Diagnostic, TrueupError, did_you_mean
from trueup.model.inputs import Inputs
from trueup.model.records import FormerOwner
from trueup.model.remedies import Repeat
from trueup.model.values import Json

Ask = Callable[[str], str]
OtherClouds = Callable[[Inputs], Awaitable[list[Cloud]]]

_UUID = re.compile(r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}")
_ATTRIBUTES = {
    "OS::Heat::RandomString": "value",
    "OS::Nova::KeyPair": "private_key",
    "OS::Heat::ResourceGroup": "removed_rsrc_list",
    "OS::Heat::WaitCondition": "data",
    "AWS::CloudFormation::WaitCondition": "Data",
    "OS::Heat::WaitConditionHandle": "token",
}
"""By type, the attribute whose value only Heat knows."""
_DELETED = ("DELETE_COMPLETE", "DELETE_SKIPPED")
_SETTLED = ("CREATE_COMPLETE", "UPDATE_COMPLETE")
_CREATE_UNFINISHED = ("CREATE_FAILED", "CREATE_IN_PROGRESS")


async def read_stack(
    cloud: Cloud, name: str, given: Inputs, ask: Ask | None, other_clouds: OtherClouds
) -> tuple[Inputs, ForeignStack]:
    """Return the inputs of a stack in Heat, and the claims on its objects.

    `given` has the user's values, and a path if their template replaces the one that Heat holds. `ask` prompts for the
    value of a hidden parameter, which Heat withholds. `other_clouds` logs in to the template's other locations.
    """
    stacks = await _stacks_in(cloud)
    stack = _find([each for each in stacks if each.project in (None, cloud.project_id)], name)
    name, status, path = stack.stack_name, stack.stack_status, stack.path
    template, files, environment = await asyncio.gather(
        fetch(cloud, f"{path}/template", Json),
        fetch(cloud, f"{path}/files", Json),
        fetch(cloud, f"{path}/environment", LiveEnvironment),
    )
    inputs, registry = _inputs(name, template, files, environment, given, ask), environment.resource_registry or {}
    roots, listed = await _whole_tree(cloud, stack, stacks, registry, partial(other_clouds, inputs))
    foreign = ForeignStack(
        memory={"": {"stack_id": stack.id, "stack_name": name}}, owner=FormerOwner(tool="heat", name=name, id=stack.id)
    )
    prefixes = _address_prefixes(stack.id, items := [item for _, item in listed])
    resources = {
        _address(each, prefixes): (heat, each) for heat, each in listed if each.resource_status not in _DELETED
    }
    await asyncio.gather(*(_claim(heat, foreign, key, each, registry) for key, (heat, each) in resources.items()))
    if status not in _SETTLED:
        events = [event for heat, root in roots for event in await listing(heat, root, "events")]
        _add_predecessors(foreign, items, events, prefixes)
    if status.endswith("IN_PROGRESS"):
        hint = "Objects that Heat creates from now on are not adopted, and Heat may delete objects that are."
        message = f"Heat is still working on {name}: {status}"
        foreign.notes.append(Diagnostic(message, None, hint, "warning", code="adoption"))
    return inputs, foreign


def _find(stacks: list[LiveStack], name: str) -> LiveStack:
    if found := [each for each in stacks if name in (each.id, each.stack_name)]:
        return found[0]
    hint = did_you_mean(name, [each.stack_name for each in stacks]) or "`openstack stack list` shows them."
    raise AdoptionError(f"Heat has no stack {name!r} in this project", hint=hint)


# The template and its values


def _inputs(
    name: str, template: Json, files: Json, environment: LiveEnvironment, given: Inputs, ask: Ask | None
) -> Inputs:
    inputs = structs.replace(given, parameters=dict(given.parameters))
    sections: Json = {each: dict(getattr(environment, each) or {}) for each in ("parameters", "parameter_defaults")}
    sections["encrypted_param_names"] = environment.encrypted_param_names or []
    if not given.path:
        inputs.path = f"{name}.template.json"
        inputs.files = _files(files) | {inputs.path: json.dumps(template, indent=2).encode()}
        inputs.listings = {inputs.path: None}
        sections["resource_registry"] = environment.resource_registry or {}
    declared = Library(Files(inputs)).template(inputs.path).parameters
    sections["parameters"] = {key: value for key, value in sections["parameters"].items() if key in declared}
    own = load_environment(Files(inputs), declared)
    withheld = [(s, key) for s in ("parameters", "parameter_defaults") for key, v in sections[s].items() if v == MASK]
    missing = list(dict.fromkeys(key for _, key in withheld if key not in own.parameters | own.defaults))
    if missing and ask is None:
        hint = Repeat("Give the values with {}, or in an environment file.", "parameters", tuple(missing))
        message = f"Heat withholds the value of the hidden {', '.join(missing)}"
        raise TrueupError(message, hint=hint, code="missing-parameter")
    answers = given.parameters | {key: ask(key) for key in missing if ask}
    for section, key in withheld:
        sections[section][key] = answers.get(key)
        if key not in declared:  # The value is for a nested template, which -P does not reach.
            inputs.parameters.pop(key, None)
    path = f"{name}.environment.json"
    inputs.files[path] = json.dumps(sections, indent=2).encode()
    inputs.environments = [path, *given.environments]
    return inputs


def _files(files: Json) -> dict[str, bytes | None]:
    """Return Heat's files by path. Heat looks a name up as written, but trueup relative to the template that has it."""
    texts = {name: text if isinstance(text, str) else json.dumps(text) for name, text in files.items()}
    found = {beside("", name): text for name, text in texts.items()}
    for origin in (name for name in texts if is_template(name) and posixpath.dirname(name)):
        found |= {beside(beside("", origin), name): text for name, text in texts.items() if name in texts[origin]}
    return {path: text.encode(errors="replace") for path, text in found.items()}


# The resources


async def _stacks_in(cloud: Cloud) -> list[LiveStack]:
    return await fetch(cloud, "/stacks", list[LiveStack], "stacks")


async def _whole_tree(
    cloud: Cloud,
    root: LiveStack,
    stacks: list[LiveStack],
    registry: Json,
    other_clouds: Callable[[], Awaitable[list[Cloud]]],
) -> tuple[list[tuple[Cloud, LiveStack]], list[tuple[Cloud, LiveResource]]]:
    """Return the top-level stacks and all their resources, each with the client for the Heat that has it.

    Heat makes each OS::Heat::Stack a top-level stack, in the location of its context.
    """
    roots, others, listed = [(cloud, root)], {each.id: (cloud, each) for each in stacks if each is not root}, []
    has_looked_elsewhere = False
    for heat, stack in roots:
        for item in await listing(heat, stack, "resources"):
            listed.append((heat, item))
            id = item.physical_resource_id
            if builtin_type(item, registry) != REMOTE_STACK or not id or item.resource_status in _DELETED:
                continue
            if id not in others and not has_looked_elsewhere:
                has_looked_elsewhere = True
                others |= {each.id: (other, each) for other in await other_clouds() for each in await _stacks_in(other)}
            if inner := others.pop(id, None):
                item.links.append(StackLink("nested", inner[1].path))
                roots.append(inner)
    return roots, listed


def _address_prefixes(root: str, resources: list[LiveResource]) -> dict[str, str]:
    """Return, by stack id, the prefix of the addresses of that stack's resources."""
    prefixes = {root: ""}
    for _ in range(MAX_STACK_DEPTH):
        inner = (each for each in resources if stack_in(each, "stack")[1] in prefixes)
        found = {id: f"{_address(each, prefixes)}." for each in inner if (id := stack_in(each, "nested")[1])}
        prefixes = found | prefixes
    return prefixes


def _address(item: LiveResource, prefixes: dict[str, str]) -> str:
    return f"{prefixes.get(stack_in(item, 'stack')[1], '?.')}{item.resource_name}"


async def _claim(cloud: Cloud, foreign: ForeignStack, address: str, resource: LiveResource, registry: Json) -> None:
    """Add a resource's claim to `foreign`, or its memory if it is a nested stack."""
    id, type = resource.physical_resource_id, builtin_type(resource, registry)
    nested_name, nested_id = stack_in(resource, "nested")
    secret, attributes = None, {}
    if (attribute := _ATTRIBUTES.get(type)) and (id or type.endswith("WaitCondition")):
        path = stack_path(*stack_in(resource, "stack"), "resources", resource.resource_name)
        attributes = (await fetch(cloud, path, LiveResource, "resource", with_attr=attribute)).attributes or {}
        secret = attributes.get(attribute)
    if type == REMOTE_STACK and id and not nested_id:
        message, hint = f"Heat's stack {id} was not found, so nothing of it is adopted", "The next apply makes it anew."
        foreign.notes.append(Diagnostic(message, None, hint, "warning", address, code="adoption"))
    elif nested_id:
        memory = foreign.memory[address] = {"stack_id": nested_id, "stack_name": nested_name}
        if type == "OS::Heat::ResourceGroup" or type.startswith(DEPLOYMENTS):
            memory["removed"] = secret or []
    elif "WaitCondition" in type or type in DEPLOYMENTS:
        foreign.claims[address] = Claim(ids=[id] if id else [], private=await _guest_state(cloud, type, id, attributes))
    elif type != "OS::Heat::RandomString":
        foreign.claims[address] = Claim(ids=[id] if id else [], private={"private_key": secret} if secret else {})
    elif id:  # An old Heat made the string itself the id, and an id may be shown.
        foreign.claims[address] = Claim(private={"made": secret} if secret else {})


async def _guest_state(cloud: Cloud, type: str, id: str | None, attributes: Json) -> Json:
    """Return what Heat told guests and heard from them, so that the values made from it do not change."""
    if type.endswith("WaitCondition"):
        try:
            return {"data": json.loads(attributes.get(_ATTRIBUTES[type]) or "{}")}
        except (ValueError, TypeError):
            return {"data": {}}
    if type not in DEPLOYMENTS:
        return {name: attributes[name] for name in ("token", "endpoint", "signal") if attributes.get(name)}
    try:
        found = await fetch(cloud, f"/software_deployments/{quote(id)}", Json, "software_deployment") if id else {}
    except NotFoundError:
        found = {}
    return {"outputs": found.get("output_values") or {}}


def _add_predecessors(
    foreign: ForeignStack, listed: list[LiveResource], events: list[LiveResource], prefixes: dict[str, str]
) -> None:
    """Add to each claim the objects that Heat was replacing. Only the events show them: Heat lists the last try."""

    def ids(items: list[LiveResource], *statuses: str) -> set[str | None]:
        return {each.physical_resource_id for each in items if each.resource_status in statuses}

    gone = ids(events, *_DELETED)
    for event in sorted(events, key=lambda event: event.event_time or "", reverse=True):
        id, claim = event.physical_resource_id or "", foreign.claims.get(_address(event, prefixes))
        if claim and _UUID.fullmatch(id) and id not in claim.ids and id not in gone and id not in prefixes:
            claim.ids.append(id)
    # An object whose create failed goes last: it may look healthy, as when its build timed out and then finished.
    unfinished = ids(listed, *_CREATE_UNFINISHED) | ids(events, "CREATE_FAILED")
    for claim in foreign.claims.values():
        claim.ids.sort(key=lambda id: id in unfinished)
