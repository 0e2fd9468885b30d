"""Noticing that Terraform already manages what a configuration declares."""

import json
import posixpath
import shlex

from trueup.languages.files import Files
from trueup.model.diagnostics import Diagnostic


def duplicates_warning(files: Files, folder: str, stack: str) -> Diagnostic | None:
    path = posixpath.normpath(posixpath.join(folder, "terraform.tfstate"))
    try:
        # Not through `files`, which would keep a copy of it, secrets and all, with the stack.
        with open(files.absolute(path), "rb") as file:
            count = _count(json.load(file))
    except (OSError, ValueError, AttributeError, TypeError, RecursionError):
        return None
    if not count:
        return None
    message = f"{path} lists {count} live resource{'s' * (count != 1)}, and a new stack would make duplicates"
    command = shlex.join(["trueup", "adopt", stack, files.inputs.path, "--from-tfstate", path])
    return Diagnostic(message, None, f"`{command}` takes them over instead.", "warning")


def _count(state: dict[str, list[dict[str, list[str]]]]) -> int:
    before_0_12 = (name for module in state.get("modules", []) for name in module.get("resources", []))
    managed = (each for each in state.get("resources", []) if str(each.get("mode")) != "data")
    return sum(not name.startswith("data.") for name in before_0_12) + sum(len(e.get("instances", [])) for e in managed)
