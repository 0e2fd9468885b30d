"""Stacks, outputs, events, revisions and resource types as terminal text."""

import json
import time
from collections.abc import Iterator

from trueup.cli.render.screen import Part, Screen, clip
from trueup.cli.render.values import brief
from trueup.model.records import Event, Revision, StackRecord, StoredOutput
from trueup.model.values import Json
from trueup.stacks.reports import NOT_STARTED, StackDetails

_STYLES = {"complete": "green", "done": "green", "failed": "red", "in_progress": "yellow", "skipped": "yellow"}


def _when(seconds: float) -> str:
    return time.strftime("%Y-%m-%d %H:%M:%S", time.localtime(seconds)) if seconds else "never"


def _status(status: str, action: str = "") -> Part:
    return f"{action} {status.replace('_', ' ')}".strip(), _STYLES.get(status, "")


def show_stacks(screen: Screen, stacks: list[StackRecord]) -> None:
    rows = [
        (each.name, _status(each.status, each.action), _when(each.updated_at), each.location.auth_url)
        for each in stacks
    ]
    screen.table(["STACK", "STATUS", "UPDATED", "CLOUD"], rows)


def show_stack(screen: Screen, details: StackDetails) -> None:
    stack, location = details.stack, details.stack.location
    screen.line((stack.name, "bold"), "  ", _status(stack.status, stack.action))
    if stack.reason:
        screen.prose("  ", stack.reason, "red")
    facts = {"cloud": location.auth_url, "region": location.region, "project": location.project_id}
    screen.table(
        [], [((name, "dim"), fact) for name, fact in (facts | {"updated": _when(stack.updated_at)}).items()], "  "
    )

    parts: dict[str, list[tuple[Part, ...]]] = {}
    for each in details.objects:
        if each.key != each.resource:
            parts.setdefault(each.resource, []).append((each.key, (each.kind.replace("_", " "), "dim"), each.id))
    elsewhere = {
        each.resource: f" in {each.location.seen_from(location.project_id)}"
        for each in details.objects
        if each.location
    }
    rows: list[tuple[Part, ...]] = []
    for resource in details.resources:
        id = resource.physical_id + elsewhere.get(resource.address, "")
        rows += [((resource.address, "bold"), resource.type, id), *parts.pop(resource.address, [])]
    rows += [row for orphans in parts.values() for row in orphans]
    if rows:
        screen.line()
        screen.table(["ADDRESS", "TYPE", "ID"], rows)
    if unfinished := [resource for resource in details.resources if resource.status != "complete"]:
        screen.line()
        screen.line(("Unfinished", "bold"))
        for resource in unfinished:
            status = resource.status.replace("_", " ") + f": {resource.reason}" * bool(resource.reason)
            text = f"{resource.action} {NOT_STARTED if resource.reason == NOT_STARTED else status}"
            screen.prose((f"  {resource.address}: ", _STYLES[resource.status]), text, hang=4)
    if stack.outputs:
        screen.line()
        show_outputs(screen, stack.outputs, heading=True)


def show_outputs(screen: Screen, outputs: dict[str, StoredOutput], heading: bool = False) -> None:
    if heading:
        screen.line(("Outputs", "bold"))
    for name, output in outputs.items():
        indent, text = "  " * heading, "(secret)" if output.secret else brief(output.value, {})
        if screen.wraps and isinstance(output.value, list | dict):
            screen.prose(f"{indent}{name} = ", text, hang=len(indent) + 4)
        else:  # Text stays on one line, to be copied.
            screen.line(indent, name, (" = ", "dim"), text)


def show_bare(screen: Screen, output: StoredOutput) -> None:
    """Print only an output's value, for `$(...)` or `> FILE`. Text is escaped only for a terminal."""
    text = output.value if isinstance(output.value, str) else json.dumps(output.value, indent=2)
    if screen.is_terminal:
        for line in text.removesuffix("\n").split("\n"):
            screen.line(line.expandtabs())
    else:
        screen.write(text.removesuffix("\n") + "\n")


def show_events(screen: Screen, events: list[Event]) -> None:
    rows = [(_when(each.time), _status(each.phase, each.action), each.key, each.message) for each in events]
    screen.table(["TIME", "EVENT", "ADDRESS", "DETAIL"], rows)


def show_history(screen: Screen, revisions: list[Revision]) -> None:
    rows = [(str(each.number), _when(each.time), _status(each.status), each.path, each.summary) for each in revisions]
    screen.table(["REVISION", "TIME", "STATUS", "TEMPLATE", "CHANGES"], rows)


def show_type(screen: Screen, name: str, described: Json) -> None:
    screen.line((name, "bold"))
    if described["properties"]:
        screen.line()
        screen.table(["PROPERTY", "TYPE", "NOTES"], _property_rows(described["properties"], ""))
    if described["attributes"]:
        screen.line()
        screen.prose(("Attributes: ", "bold"), ", ".join(described["attributes"]), hang=2)


def _property_rows(properties: Json, indent: str) -> Iterator[tuple[Part, ...]]:
    for name, each in properties.items():
        notes = ["required"] * bool(each.get("required"))
        if each.get("default") is not None:
            notes.append(f"default {clip(brief(each['default'], {}), 30)}")
        if each.get("allowed"):
            notes.append(f"one of {', '.join(brief(value, {}) for value in each['allowed'])}")
        yield indent + name, (str(each.get("type", "")), "dim"), "; ".join(notes)
        yield from _property_rows(each.get("properties") or {}, indent + "  ")
