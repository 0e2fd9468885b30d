"""Terraform state files in formats 3 and 4: reading each resource's id for adoption, and removing resources."""

import json
import os
import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Literal

import msgspec

from trueup.languages.secrecy import CREDENTIAL_KINDS
from trueup.languages.terraform.evaluation.expansion import index_text
from trueup.languages.terraform.types import TYPES
from trueup.languages.terraform.types.load_balancers import member_part
from trueup.model.addresses import part_key
from trueup.model.claims import Claim, ForeignStack
from trueup.model.diagnostics import AdoptionError, Diagnostic, Span, TrueupError
from trueup.model.generated_secrets import CREDENTIAL_SECRET
from trueup.model.records import FormerOwner
from trueup.model.remedies import replacing
from trueup.model.text import decode
from trueup.model.values import Json, Value

_PULL_HINT = "`terraform state pull` prints the state, wherever it is kept."
_WHOLE_NUMBERS = {
    "random_integer": ("result",),
    "time_static": ("year", "month", "day", "hour", "minute", "second", "unix"),
}
_INTEGER = re.compile(r"-?[0-9]{1,19}")
_KEEP_THEIR_ID = ("null_resource", "terraform_data")


class _Instance(msgspec.Struct):
    index_key: int | str | None = None
    attributes: Json = {}
    attributes_flat: dict[str, str] = {}
    deposed: str = ""
    status: str = ""


class _Resource(msgspec.Struct):
    mode: Literal["managed", "data", "ephemeral"]
    type: str
    name: str
    module: str = ""
    provider: str = ""
    instances: list[_Instance] = []


class _OldInstance(msgspec.Struct):
    id: str = ""
    attributes: dict[str, str] = {}
    tainted: bool = False


class _OldResource(msgspec.Struct):
    type: str
    primary: _OldInstance | None = None
    deposed: list[_OldInstance] | None = None


class _OldModule(msgspec.Struct):
    path: list[str]
    resources: dict[str, _OldResource] = {}


class _Member(msgspec.Struct):
    id: str
    address: str
    protocol_port: int


class _State(msgspec.Struct):
    version: int
    lineage: str = ""
    serial: int = 0
    resources: list[_Resource] = []
    modules: list[_OldModule] = []


def read_state(path: str) -> ForeignStack:
    """Return a claim for each managed resource in a state file, with the state's identity as the former owner."""
    state = msgspec.convert(read(path), _State)
    program = "tofu" if any("registry.opentofu.org/" in each.provider for each in state.resources) else "terraform"
    owner = FormerOwner(tool="terraform", id=state.lineage, program=program, state_files=[os.path.abspath(path)])
    stack = ForeignStack(owner=owner)
    # A tainted object sorts last, because beside a deposed object it is the failed successor.
    instances = sorted(_instances(state), key=lambda each: (each[2].status == "tainted", bool(each[2].deposed)))
    for address, type, instance in instances:
        attributes = instance.attributes or _unflattened(instance.attributes_flat, type)
        if instance.status == "tainted" and address not in stack.claims:
            hint = "It is adopted as it is.", replacing("An apply with {} replaces it.", address)
            message = "Terraform has it as tainted"
            stack.notes.append(Diagnostic(message, None, hint, "warning", address, code="adoption"))
        _add(stack.claims, address, type, attributes)
    return stack


def entries(document: Json) -> Iterator[tuple[str, str, Json]]:
    """Yield the address, type and attributes of each managed instance."""
    for address, type, instance in _instances(msgspec.convert(document, _State)):
        yield address, type, instance.attributes or instance.attributes_flat


def remove(document: Json, addresses: set[str]) -> None:
    """Take these instances out of the document, and leave the rest of it as it is."""

    def stays(**part: Value) -> bool:
        return not any(address in addresses for address, _, _ in entries({"version": document["version"]} | part))

    for resource in list(document.get("resources", [])):
        had = resource.get("instances", [])
        resource["instances"] = [each for each in had if stays(resources=[resource | {"instances": [each]}])]
        if had and not resource["instances"]:
            document["resources"].remove(resource)
    for module in document.get("modules", []):
        old = module.get("resources", {}).items()
        module["resources"] = {key: each for key, each in old if stays(modules=[module | {"resources": {key: each}}])}
    document["serial"] = document.get("serial", 0) + 1


def read(path: str) -> Json:
    """Return the document in a state file. Raises TrueupError if it cannot be read or is not a supported state."""
    try:
        return parse(Path(path).read_bytes(), path)
    except OSError as error:
        raise AdoptionError(f"cannot read {path}: {error.strerror}") from None


def parse(content: bytes, path: str) -> Json:
    """Return the document, once it is known to be a state in a format that trueup reads."""
    try:
        document: Json = json.loads(decode(content, path))
        if isinstance(document, dict) and "encrypted_data" in document:
            raise AdoptionError(f"{path} is encrypted", hint=_PULL_HINT)
        msgspec.json.encode(document)  # Rejects a lone surrogate, which cannot be sent or stored.
        state = msgspec.convert(document, _State)
        if "backend" in document and not any(_instances(state)):
            raise AdoptionError(f"{path} only says where the state is", hint=_PULL_HINT)
    except json.JSONDecodeError as error:
        span = Span(path, error.lineno, error.colno)
        message = f"this is not a Terraform state: {error.msg if error.doc.strip() else 'it is empty'}"
        raise TrueupError(Diagnostic(message, span, _PULL_HINT, code="adoption")) from None
    except (ValueError, RecursionError) as error:
        raise AdoptionError(f"{path} is not a Terraform state: {error}", hint=_PULL_HINT) from None
    if state.version not in (3, 4):
        raise AdoptionError(f"{path} has state format {state.version}, and trueup reads formats 3 and 4")
    return document


def _instances(state: _State) -> Iterator[tuple[str, str, _Instance]]:
    for resource in state.resources:
        address = ".".join(filter(None, [resource.module, resource.type, resource.name]))
        for each in resource.instances if resource.mode == "managed" else ():
            yield address + ("" if each.index_key is None else index_text(each.index_key)), resource.type, each
    for module in state.modules:
        prefix = "".join(f"module.{name}." for name in module.path[1:])
        for key, old in module.resources.items():
            base, _, index = key.rpartition(".")
            address = prefix + (f"{base}[{index}]" if index.isdecimal() and "." in base else key)
            for one in filter(None, [] if key.startswith("data.") else [old.primary, *(old.deposed or [])]):
                flat, deposed = one.attributes | {"id": one.id}, "" if one is old.primary else "yes"
                yield address, old.type, _Instance(None, {}, flat, deposed, "tainted" * one.tainted)


def _unflattened(flat: dict[str, str], type: str) -> Json:
    """Convert the attributes of format 3, which has only strings and writes a list as `NAME.#`, `NAME.0` and so on."""
    values: Json = {name: value for name, value in flat.items() if "." not in name}
    for name in (name.removesuffix(".#") for name in flat if name.endswith(".#")):
        values[name] = (
            [flat[key] for index in range(len(flat)) if (key := f"{name}.{index}") in flat] if name == "result" else []
        )
    return values | {
        name: int(flat[name]) for name in _WHOLE_NUMBERS.get(type, ()) if _INTEGER.fullmatch(flat.get(name, ""))
    }


def _add(claims: dict[str, Claim], address: str, type: str, attributes: Json) -> None:
    """Add an instance's id to the claim for its address, and any generated values that exist only in the state."""
    id, schema = str(attributes.get("id") or ""), TYPES.get(type)
    claim = claims.setdefault(address, Claim())
    if schema and schema.kind == "value" and type not in _KEEP_THEIR_ID:
        spelt_otherwise = {"b64_std": attributes.get("base64"), "b64_url": attributes.get("b64"), "rfc3339": id}
        claim.private.setdefault("made", spelt_otherwise | attributes)
    elif id:
        claim.ids.append(id)
    if type == "openstack_compute_keypair_v2" and attributes.get("private_key"):
        claim.private.setdefault("private_key", attributes["private_key"])
    if type == "openstack_lb_members_v2":
        with suppress(msgspec.ValidationError):  # The plan then reports the members as not the stack's.
            for member in msgspec.convert(attributes.get("member"), list[_Member]):
                part = member_part(msgspec.structs.asdict(member))
                claims.setdefault(part_key(address, part), Claim()).ids.append(f"{id}/{member.id}")
    if type == "openstack_objectstorage_tempurl_v1" and attributes.get("url"):
        claim.private.setdefault("url", attributes["url"])
    if schema and schema.kind in CREDENTIAL_KINDS and attributes.get("secret"):
        claim.private.setdefault(CREDENTIAL_SECRET, attributes["secret"])
    if type == "openstack_compute_interface_attach_v2" and "/" in id:
        claims.setdefault(part_key(address, "port"), Claim()).ids.append(id.rpartition("/")[2])
