"""Which release of the OpenStack provider a configuration asks for, by its version constraints and its lock file."""

import posixpath
import re

from trueup.languages.files import Files
from trueup.languages.terraform.hcl import Block, Expression, syntax
from trueup.languages.terraform.syntax.sources import attributes_of

Version = tuple[int, ...]
_LOCK_FILE = ".terraform.lock.hcl"
_LOCKED = re.compile(r'provider\s+"[^"]*/openstack"\s*\{[^}]*?\bversion\s*=\s*"([^"]*)"')
_CONSTRAINT = re.compile(r"(?:^|,)\s*(~>|[<>!]?=|[<>]|)\s*v?(\d{1,9}(?:\.\d{1,9}){0,2})")


def _text(expression: Expression | None) -> str:
    return str(expression.value) if isinstance(expression, syntax.Literal) else ""


def constraints_in(block: Block) -> list[str]:
    """Return the OpenStack provider's version constraints in its provider block, or in a required_providers block."""
    settings = {name: each.expression for name, each in attributes_of(block.body).items()}
    if block.type == "provider":
        return [_text(settings.get("version"))]
    found = []
    for name, entry in settings.items():
        items = {_text(k): _text(v) for k, v in entry.items} if isinstance(entry, syntax.ObjectOf) else {}
        if items.get("source", name).rpartition("/")[2] == "openstack":
            found.append(items.get("version", _text(entry)))
    return found


def _padded(version: Version) -> Version:
    return (*version, 0, 0)[:3]


def _is_capped(operator: str, version: Version, release: Version) -> bool:
    """Return whether a constraint rules out this release and all later ones."""
    if operator == "~>":  # Only the last of its numbers may rise.
        *kept, last = version[:-1] or version
        operator, version = "<", (*kept, last + 1)
    return (
        _padded(version) <= release if operator == "<" else operator in ("", "=", "<=") and _padded(version) < release
    )


def asks_for_older(release: Version, constraints: list[str], files: Files, folder: str) -> bool:
    """Return whether Terraform would use a provider older than `release`: the locked one, or the newest allowed."""

    def parsed(texts: list[str]) -> list[tuple[str, Version]]:
        found = (each for text in texts for each in _CONSTRAINT.findall(text))
        return [(operator, tuple(map(int, number.split(".")))) for operator, number in found]

    limits = parsed(constraints)
    is_newer_needed = any(operator not in ("<", "<=", "!=") and _padded(v) >= release for operator, v in limits)
    if not is_newer_needed and _LOCK_FILE in (files.inputs.listings.get(files.inputs.path) or ()):
        if files.is_file(path := posixpath.join(folder, _LOCK_FILE)):
            limits += parsed(_LOCKED.findall(files.text(path)))
    return any(_is_capped(operator, version, release) for operator, version in limits)
