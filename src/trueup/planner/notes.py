"""The drift reports, warnings and notes that a plan has besides its steps."""

from collections import defaultdict

from msgspec import structs

from trueup.model.diagnostics import Diagnostic
from trueup.model.remedies import Hint, replacing
from trueup.model.steps import Step
from trueup.model.values import Json
from trueup.planner.actions import is_named_for_replacement
from trueup.planner.context import PlanContext
from trueup.planner.entry import Entry, Removed, references
from trueup.planner.lost_objects import source_of
from trueup.planner.steps import bundle_of, step_id


def report_hazard(context: PlanContext, entry: Entry, hazard: Diagnostic) -> None:
    """Report an `Object.hazard`. It is an error if the plan creates the object, and a warning otherwise or offline."""
    is_made = entry.action == "replace" or (entry.action == "create" and entry.live is None)
    is_made |= entry.action == "defer" and not context.record_index.with_links(entry.resource.address)
    is_error = is_made and isinstance(context.stack.project_id, str)
    context.report(structs.replace(hazard, severity="error" if is_error else "warning", address=entry.resource.address))


def with_skips_folded(diagnostics: list[Diagnostic], has_changes: bool) -> list[Diagnostic]:
    """Return the diagnostics with one note for all that the template has and the run skips. An empty plan gets none."""
    skips = dict.fromkeys(each for each in diagnostics if (each.severity, each.code) == ("note", "unsupported"))
    folded = list(skips)[:has_changes]
    if folded and len(skips) > 1:
        named = ", ".join(dict.fromkeys(each.message.removesuffix(" is skipped") for each in skips))
        folded = [Diagnostic(f"these are skipped: {named}", severity="note", code="unsupported")]
    return [*(each for each in diagnostics if each not in skips), *folded]


def warn_of_data_not_restored(context: PlanContext) -> None:
    """Warn of each volume that a rollback makes anew, since the user may expect its data back."""
    for entry in context.entries.values() if context.options.is_rollback else ():
        if entry.is_new and entry.kind.irreplaceable:
            content = f"has only what is in its {source}" if (source := source_of(entry)) else "is blank"
            message = f"a rollback brings back no data: this {entry.kind.noun} is a new one, and {content}"
            context.add_diagnostic(entry, message, severity="warning")


def _is_inline_disk(context: PlanContext, server: Entry, key: str) -> bool:
    part = context.entries.get(key)
    return bool(part and part.resource is server.resource and part.kind.irreplaceable)


def warn_of_deleting_first(context: PlanContext, removed: list[Removed], steps: list[Step]) -> None:
    """Warn wherever the template asks for a successor to be created first, and that cannot be done."""
    position = {step.id: index for index, step in enumerate(steps)}
    for old in removed:
        entry = old.successor
        if not (entry and entry.object.create_first) or entry.kind.link or old.is_empty:
            continue
        if position.get(old.step_id, len(steps)) < position.get(step_id(entry), 0):
            needed = " and ".join(entry.waits_for) or "something that only one of them can have"
            hint: Hint = ""
            if entry.waits_for and all(_is_inline_disk(context, entry, key) for key in entry.waits_for):
                hint = replacing("{} gives it new disks, without the data, so it can run first.", *entry.waits_for)
            message = f"the old {entry.kind.noun} must go before its successor is created, since that needs {needed}"
            context.add_diagnostic(entry, message, hint=hint, severity="warning")


def servers_down(context: PlanContext) -> dict[str, str]:
    """Return the servers that are down against the template's wish, each with its state in words."""
    made = (entry for entry in context.entries.values() if entry.record and entry.record.intent != "create")
    return {entry.key: why for entry in made if entry.kind.down_reason and (why := down_reason(entry, entry.live))}


def down_reason(server: Entry, live: Json | None) -> str:
    """Return why a server is down, as in "is missing", or "" if it is as the template asks."""
    assert server.kind.down_reason
    return server.kind.down_reason(live, server.resolved.fields) if live else "is missing"


def warn_of_servers_down(context: PlanContext, down: dict[str, str], steps: list[Step]) -> None:
    """Warn of the servers that are down, if the plan interrupts one that is running."""
    if any(step.interrupts and step.outage not in down for step in steps):
        for key, why in down.items():
            message = f"it {why}, so it counts as unavailable, and any change to it goes first"
            context.add_diagnostic(context.entries[key], message, severity="warning", code="unavailable")


def note_handovers(context: PlanContext) -> None:
    """Note the disks that pass to a server's successor, on which first-boot scripts will run again."""
    kept = defaultdict(list)
    for entry in context.entries.values():
        if (server := bundle_of(context, entry)) and server.action == "replace":
            for _, id in references(entry, entry.resolved.fields):
                if (disk := context.entry_of(id)) and disk.kind.irreplaceable and not disk.is_new:
                    kept[server.key].append(disk.key)
    for key, disks in kept.items():
        which = f"disk {disks[0]} is" if len(disks) == 1 else f"disks {', '.join(disks)} are"
        message = f"its {which} kept, and first-boot scripts will run on {'it' if len(disks) == 1 else 'them'} again"
        server = context.entries[key]
        hint: Hint = ""
        booted = (context.entry_of(id) for _, id in references(server, server.resolved.fields))
        root = next((each.key for each in booted if each and each.key in disks), "")
        if root and is_named_for_replacement(context.options, key):
            hint = replacing("For a new root disk, without the data, add {}", root)
        context.add_diagnostic(server, message, hint=hint, severity="note")
