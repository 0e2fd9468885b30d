"""Finds the Heat templates and Terraform roots in a folder of repositories, and reads their parameters."""

import os
import re
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import yaml

from trueup.languages.terraform import hcl
from trueup.model.diagnostics import TrueupError

_VERSION = re.compile(rb"heat_template_version|AWSTemplateFormatVersion|HeatTemplateFormatVersion")
_HEAT_SUFFIXES = (".yaml", ".yml", ".json", ".template", ".hot", ".heat", "")
_HEAT_TYPES = {
    "number": hcl.NUMBER,
    "boolean": hcl.BOOL,
    "comma_delimited_list": hcl.list_of(hcl.STRING),
    "commadelimitedlist": hcl.list_of(hcl.STRING),
    "json": hcl.map_of(hcl.STRING),
}


class Parameter(NamedTuple):
    name: str
    type: hcl.Type
    value: object = None
    """The value that the template's own files give, if any."""
    constraint: str = ""
    """The name of Heat's custom constraint, such as `glance.image`."""
    allowed: tuple = ()
    """Some values that Heat's other constraints allow."""


class Template(NamedTuple):
    path: Path
    language: str
    parameters: list[Parameter]
    environments: list[str]

    @property
    def folder(self):
        return self.path if self.language == "Terraform" else self.path.parent


def templates_in(repository, seen):
    """Yield each template whose text is not in `seen`, and add its text there."""
    files = sorted(path for path in repository.rglob("*") if path.is_file() and not path.is_symlink())
    files = [path for path in files if not {".git", ".terraform"} & {*path.parts}]
    registries = {
        path: _yaml(path).get("resource_registry") or {}
        for path in files
        if path.suffix in (".yaml", ".yml", ".env") and b"resource_registry" in path.read_bytes()
    }
    for path in files:
        if path.suffix in _HEAT_SUFFIXES and _VERSION.search(text := path.read_bytes()) and text not in seen:
            seen.add(text)
            if template := _heat_template(path, registries):
                yield template
    sources = {}
    for path in files:
        if path.suffix == ".tf":
            sources[path.parent] = sources.get(path.parent, "") + path.read_text(errors="replace")
    called = {
        (folder / source).resolve()
        for folder, text in sources.items()
        if not folder.match("example*/*") and not folder.match("example*")  # A module with an example is used alone.
        for source in re.findall(r'source\s*=\s*"(\.[^"]*)"', text)
    }
    for folder, text in sources.items():
        if folder not in called and text not in seen and re.search(r"^\s*(resource|module)\s", text, re.MULTILINE):
            seen.add(text)
            yield Template(folder, "Terraform", _variables(folder), [])


def _lower_keys(section):
    return {str(key).lower(): value for key, value in section.items()} if isinstance(section, dict) else {}


def _yaml(path):
    with suppress(yaml.YAMLError, ValueError):
        return _lower_keys(yaml.load(path.read_bytes(), yaml.CSafeLoader))
    return {}


def _heat_template(path, registries):
    """Return the template, with the nearest environment whose registry maps one of its types."""
    if not (document := _yaml(path)).get("resources"):
        return None
    declared = document.get("parameters")
    parameters = [_heat_parameter(*each) for each in declared.items()] if isinstance(declared, dict) else []
    types = {str(_lower_keys(each).get("type")) for each in _lower_keys(document["resources"]).values()}
    environments = [str(each) for each, registry in registries.items() if types & {*registry}]
    environments.sort(key=lambda each: -len(os.path.commonpath([each, str(path)])))
    return Template(path, "Heat", parameters, environments[:1])


def _heat_parameter(name, schema):
    schema = _lower_keys(schema)
    rules = {key: rule for each in schema.get("constraints") or () for key, rule in _lower_keys(each).items()}
    bounds = [each for each in _lower_keys(rules.get("range")).values() if isinstance(each, int)]
    allowed = rules.get("allowed_values") or schema.get("allowedvalues") or sorted(bounds)
    type = _HEAT_TYPES.get(str(schema.get("type")).lower(), hcl.STRING)
    return Parameter(str(name), type, schema.get("default"), rules.get("custom_constraint", ""), tuple(allowed))


def _bodies(folder, *patterns):
    for path in (path for pattern in patterns for path in sorted(folder.glob(pattern))):
        with suppress(TrueupError, OSError):
            yield hcl.parse_file(path.read_text(errors="replace"), str(path)).body


def _constant(attribute):
    with suppress(Exception):
        return hcl.to_plain(hcl.evaluate(attribute.expression, hcl.Scope({}, None, None)))


def _variables(folder):
    given = {}
    for body in _bodies(folder, "terraform.tfvars", "*.auto.tfvars"):
        given |= body.attributes
    variables = []
    for block in (block for body in _bodies(folder, "*.tf") for block in body.blocks if block.type == "variable"):
        name, stated, type = "".join(block.labels), block.body.attributes, hcl.STRING
        with suppress(KeyError, TrueupError):
            type = hcl.parse_type(stated["type"].expression)
        attribute = given.get(name) or stated.get("default")
        value = attribute and _constant(attribute)
        variables.append(Parameter(name, type, "" if attribute and value is None else value))
    return variables
