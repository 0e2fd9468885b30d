"""Reading a live stack from Heat's API: its template, its values, and what stands for each resource."""

import asyncio
import json
import posixpath
import re
import shlex
from collections.abc import Callable

from msgspec import structs

from trueup.languages.files import Files, beside
from trueup.languages.heat.catalog import TYPES
from trueup.languages.heat.environment import load_environment
from trueup.languages.heat.library import Library
from trueup.languages.heat.limits import MAX_STACK_DEPTH
from trueup.languages.heat.operands import Fault
from trueup.languages.heat.registry import Registry, is_template
from trueup.model.claims import Claim, Handover
from trueup.model.cloud import Cloud
from trueup.model.diagnostics import Diagnostic, TrueupError, did_you_mean
from trueup.model.inputs import Inputs
from trueup.model.values import Json, Value

Ask = Callable[[str], str]

_WITHHELD = "******"
_UUID = re.compile(r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}")
_ATTRIBUTES = {
    "OS::Heat::RandomString": "value",
    "OS::Nova::KeyPair": "private_key",
    "OS::Heat::ResourceGroup": "removed_rsrc_list",
}
"""What only Heat knows, by type."""
_LET_GO = ("DELETE_COMPLETE", "DELETE_SKIPPED")
_RETIRABLE = ("CREATE_COMPLETE", "UPDATE_COMPLETE")


async def read_stack(cloud: Cloud, name: str, given: Inputs, ask: Ask | None) -> tuple[Inputs, Handover]:
    """`given` has the user's values, and a path if their template is to stand for the one that Heat holds."""
    stack = await _find(cloud, name)
    name, status = stack["stack_name"], stack["stack_status"]

    async def get(path: str, **query: Value) -> Json:
        return await cloud.call("orchestration", "GET", f"/stacks/{name}/{stack['id']}/{path}", query=query)

    template, files, environment, listed = await asyncio.gather(
        get("template"), get("files"), get("environment"), get("resources", nested_depth=MAX_STACK_DEPTH)
    )
    inputs = _inputs(name, template, files, environment, given, ask)
    handover = Handover(memory={"": {"stack_id": stack["id"], "stack_name": name}})
    places = _places(stack["id"], listed["resources"])
    resources = {_address(each, places): each for each in listed["resources"] if each["resource_status"] not in _LET_GO}
    registry = environment.get("resource_registry") or {}
    await asyncio.gather(*(_claim(cloud, handover, *each, registry) for each in resources.items()))
    if status not in _RETIRABLE:
        _add_predecessors(handover, (await get("events", nested_depth=MAX_STACK_DEPTH))["events"], places)
    if status.endswith("IN_PROGRESS"):
        hint = "What it makes from now on is not taken over, and it may delete what is."
        handover.notes.append(Diagnostic(f"Heat is still working on {name}: {status}", None, hint, "warning"))
    # Heat fails any update of a WebImage that leaves `active` alone, and so one that only sets its deletion policy.
    has_image = any(_builtin(each, registry) == "OS::Glance::WebImage" for each in resources.values())
    handover.farewell = _farewell(name, status in _RETIRABLE and "heat_template_version" in template and not has_image)
    return inputs, handover


async def _find(cloud: Cloud, name: str) -> Json:
    stacks: list[Json] = (await cloud.call("orchestration", "GET", "/stacks"))["stacks"]
    own = [each for each in stacks if each.get("project") in (None, cloud.project_id)]
    if found := [each for each in own if name in (each["id"], each["stack_name"])]:
        return found[0]
    hint = did_you_mean(name, [each["stack_name"] for each in own]) or "`openstack stack list` shows them."
    raise TrueupError(f"Heat has no stack {name!r} in this project", hint=hint)


# The template and its values


def _inputs(name: str, template: Json, files: Json, environment: Json, given: Inputs, ask: Ask | None) -> Inputs:
    inputs = structs.replace(given, parameters=dict(given.parameters))
    sections: Json = {each: dict(environment.get(each) or {}) for each in ("parameters", "parameter_defaults")}
    sections["encrypted_param_names"] = environment.get("encrypted_param_names") or []
    if not given.path:
        inputs.path = f"{name}.template.json"
        inputs.files = _files(files) | {inputs.path: json.dumps(template, indent=2).encode()}
        inputs.listings = {inputs.path: None}
        sections["resource_registry"] = environment.get("resource_registry") or {}
    declared = Library(Files(inputs)).template(inputs.path).parameters
    sections["parameters"] = {key: value for key, value in sections["parameters"].items() if key in declared}
    own = load_environment(Files(inputs), declared)
    withheld = [
        (s, key) for s in ("parameters", "parameter_defaults") for key, v in sections[s].items() if v == _WITHHELD
    ]
    missing = list(dict.fromkeys(key for _, key in withheld if key not in own.parameters | own.defaults))
    if missing and ask is None:
        hint = (
            f"Give {'them' if missing[1:] else 'it'} with {' '.join(f'-P {key}=VALUE' for key in missing)}, or -e FILE."
        )
        raise TrueupError(f"Heat withholds the value of the hidden {', '.join(missing)}", hint=hint)
    answers = given.parameters | {key: ask(key) for key in missing if ask}
    for section, key in withheld:
        sections[section][key] = answers.get(key)
        if key not in declared:  # It is for a nested template, which -P does not reach.
            inputs.parameters.pop(key, None)
    path = f"{name}.environment.json"
    inputs.files[path] = json.dumps(sections, indent=2).encode()
    inputs.environments = [path, *given.environments]
    return inputs


def _files(files: Json) -> dict[str, bytes | None]:
    """Heat looks a name up as it is written, and we from the folder of the template that holds it."""
    texts = {name: text if isinstance(text, str) else json.dumps(text) for name, text in files.items()}
    found = {beside("", name): text for name, text in texts.items()}
    for origin in (name for name in texts if is_template(name) and posixpath.dirname(name)):
        found |= {beside(beside("", origin), name): text for name, text in texts.items() if name in texts[origin]}
    return {path: text.encode(errors="replace") for path, text in found.items()}


# The resources


def _stack_in(item: Json, relation: str) -> tuple[str, str]:
    """The name and id in a link. Its host is not used: it may be an internal one."""
    href = next((link["href"] for link in item.get("links", []) if link["rel"] == relation), "//")
    name, id = href.rsplit("/", 2)[1:]
    return name, id


def _places(root: str, resources: list[Json]) -> dict[str, str]:
    """By each stack's id, what the addresses of its resources start with."""
    owners = {id: each for each in resources if (id := _stack_in(each, "nested")[1])}

    def prefix(id: str) -> str:
        owner = owners.get(id) if id != root else None
        return f"{prefix(_stack_in(owner, 'stack')[1])}{owner['resource_name']}." if owner else ""

    return {id: prefix(id) for id in (root, *owners)}


def _address(item: Json, places: dict[str, str]) -> str:
    return f"{places.get(_stack_in(item, 'stack')[1], '?.')}{item['resource_name']}"


def _builtin(resource: Json, registry: Json) -> str:
    types = {name: target for name, target in registry.items() if isinstance(target, str)}
    try:
        return Registry(types, {}).resolve(resource["resource_type"], resource["resource_name"], "", TYPES).builtin
    except Fault:
        return ""


async def _claim(cloud: Cloud, handover: Handover, address: str, resource: Json, registry: Json) -> None:
    id, type = resource.get("physical_resource_id"), _builtin(resource, registry)
    nested_name, nested_id = _stack_in(resource, "nested")
    secret = None
    if id and (attribute := _ATTRIBUTES.get(type)):
        path = "/stacks/{}/{}/resources/".format(*_stack_in(resource, "stack")) + resource["resource_name"]
        shown = await cloud.call("orchestration", "GET", path, query={"with_attr": attribute})
        secret = (shown["resource"].get("attributes") or {}).get(attribute)
    if nested_id:
        memory = handover.memory[address] = {"stack_id": nested_id, "stack_name": nested_name}
        if type == "OS::Heat::ResourceGroup":
            memory["removed"] = secret or []
    elif id or type != "OS::Heat::RandomString":
        kept = {"private_key" if type == "OS::Nova::KeyPair" else "made": secret} if secret else {}
        handover.claims[address] = Claim(ids=[id] if id else [], kept=kept)


def _add_predecessors(handover: Handover, events: list[Json], places: dict[str, str]) -> None:
    """Heat lists only the last try at a replacement. What was to be replaced shows only in the events."""
    gone = {event["physical_resource_id"] for event in events if event["resource_status"] in _LET_GO}
    for event in sorted(events, key=lambda event: str(event["event_time"]), reverse=True):
        id, claim = event["physical_resource_id"] or "", handover.claims.get(_address(event, places))
        if claim and _UUID.fullmatch(id) and id not in claim.ids and id not in gone and id not in places:
            claim.ids.append(id)


def _farewell(name: str, is_retirable: bool) -> list[str]:
    warning = f"Heat still has the stack {name}, and deleting it there would delete these resources."
    quoted = shlex.quote(name)
    if not is_retirable:
        return [
            warning,
            "Never update or delete it. Ask the cloud's operator to abandon it, which is switched off by default:",
            f"  openstack stack abandon {quoted}",
        ]
    return [
        warning,
        "To retire it, do this before you change anything with trueup:",
        f"  openstack stack template show {quoted} -f yaml > retire.yaml",
        "Add `deletion_policy: Retain` to every resource in that file, and change nothing else. Then:",
        f"  openstack stack update --existing --template retire.yaml --wait {quoted}",
        "Only if that ends in UPDATE_COMPLETE:",
        f"  openstack stack delete --wait {quoted}",
        "Otherwise never delete it, and ask the cloud's operator to abandon it.",
    ]
