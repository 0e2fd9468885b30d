"""A plan for people: what changes, why, and what it costs."""

from collections import Counter
from collections.abc import Iterable

from msgspec import Struct

from trueup.cli.screen import Screen, clip, counted
from trueup.cli.values import Labels, brief, difference
from trueup.model.objects import Change
from trueup.model.steps import Drift, FieldChange, Plan, Step

_VERBS = {
    "create": ("+", "green"),
    "update": ("~", "yellow"),
    "replace": ("-/+", "magenta"),
    "reconnect": ("=", "cyan"),
    "delete": ("-", "red"),
    "release": ("<", "cyan"),
    "mark": (">", "cyan"),
}
_EFFECTS = {Change.INTERRUPT: "interrupts", Change.REBUILD: "rebuilds", Change.REPLACE: "replaces it"}
_INDENT = " " * 6
_GOES_WITHOUT_SAYING = "it is new"


class Entry(Struct):
    """One step, or the two halves of a replacement."""

    verb: str
    steps: list[Step]


def entries(plan: Plan) -> list[Entry]:
    """Resource by resource, in the order in which each is first touched."""
    by_resource: dict[str, list[Entry]] = {}
    halves: dict[tuple[str, bool, bool], Entry] = {}
    for step in plan.work:
        makes, is_half = step.action == "create", step.action in ("create", "delete", "release")
        if is_half and (other := halves.pop((step.key, step.replacing, not makes), None)):
            # What joins a replaced object to others is made anew, though nothing about it changes.
            other.steps.append(step)
            matters = any(each.replacing or each.loses_data or each.kind != step.kind for each in other.steps)
            other.verb = "replace" if matters else "reconnect"
            continue
        entry = Entry(step.action, [step])
        by_resource.setdefault(step.resource, []).append(entry)
        if is_half:
            halves[step.key, step.replacing, makes] = entry
    return [entry for group in by_resource.values() for entry in group]


def show_plan(screen: Screen, plan: Plan) -> None:
    listed = entries(plan)
    reasons = {step.reason for step in plan.work}
    shared = reasons - {_GOES_WITHOUT_SAYING, ""} if len(reasons) == 1 and len(listed) > 2 else set()
    if plan.has_changes:
        screen.prose((f"Plan for {plan.stack}", "bold"), "".join(f": {reason}" for reason in shared), hang=2)
        screen.line()
    for entry in listed:
        _show_entry(screen, entry, plan.labels, {_GOES_WITHOUT_SAYING, *shared})
    for address in plan.deferred:
        screen.line(("  ? later ", "cyan"), (address, "bold"))
        screen.prose(_INDENT, "planned in a later round, once the values that it needs are known", "dim")
    if plan.has_changes:
        screen.line()
    if plan.drift:
        show_drift(screen, plan.drift)
        screen.line()


def show_summary(screen: Screen, plan: Plan) -> None:
    """Last, so that it is what the user sees above the question."""
    if plan.drift and not plan.has_changes:
        screen.prose("", f"No changes to apply, but {plan.stack} was changed outside trueup: see above.", "yellow")
        return
    if not plan.has_changes:
        screen.prose("", f"No changes: {plan.stack} is up to date ({counted(plan.unchanged, 'object')}).", "green")
        return
    counts = Counter(entry.verb for entry in entries(plan))
    totals = [f"{counts[verb]} to {verb}" for verb in _VERBS if counts[verb]]
    totals += [f"{len(plan.deferred)} to plan later"] * bool(plan.deferred)
    totals += [f"{plan.unchanged} unchanged"] * bool(plan.unchanged)
    screen.prose("", f"{', '.join(totals)}.", "bold")
    servers = _unique(brief(step.interrupts, plan.labels).strip('"') for step in plan.work if step.interrupts)
    if servers:
        screen.prose((f"INTERRUPTS {counted(len(servers), 'server')}: ", "caution"), ", ".join(servers), hang=2)
    if losses := plan.losses:
        screen.line((f"LOSES DATA in {counted(len(losses), 'object')}:", "alarm"))
        for key, loss in losses.items():
            screen.prose((f"  {key}: ", "red"), f"{loss}{' (may be deleted)' * (key in plan.at_risk)}", hang=4)


def show_drift(screen: Screen, drift: list[Drift], planned: bool = True) -> None:
    screen.line(("Changed outside trueup", "bold"))
    for each in drift:
        fate = ("this plan repairs it" if planned else "apply repairs it") if each.repaired else "left as it is"
        screen.prose((f"  {each.key}: ", "yellow"), f"{each.message.rstrip('.')} ({fate})", hang=4)
        if each.hint:
            screen.prose(("    hint: ", "cyan"), each.hint)


def _unique(texts: Iterable[str]) -> list[str]:
    return [text for text in dict.fromkeys(texts) if text]


def _show_entry(screen: Screen, entry: Entry, labels: Labels, already_said: set[str]) -> None:
    steps = entry.steps
    sign, style = _VERBS[entry.verb]
    if entry.verb == "replace" and steps[0].action == "create":
        sign = "+/-"
    kind = steps[-1].kind.replace("_", " ")
    screen.line((f"{sign:>3} {entry.verb} ", style), (steps[0].key, "bold"), (f"  {kind}", "dim"))

    # The half that creates says what differs; the other only says what it removes.
    main = next((step for step in steps if step.action == "create"), steps[0])
    changes = main.changes or steps[0].changes
    if main.action == "update" or (main.action == "create" and main.replacing):
        for change in main.changes:
            _show_change(screen, change, labels)
    else:
        _show_fields(screen, changes, labels, "after" if main.action == "create" else "before")
    for reason in _unique(step.reason for step in [main, *steps]):
        if reason not in already_said:
            screen.prose((f"{_INDENT}why: ", "dim"), reason, "dim")
    if any(step.action == "release" for step in steps):
        screen.prose(_INDENT, f"the {'old ' * (len(steps) > 1)}{kind} stays in the cloud, outside the stack", "cyan")
    for server in _unique(step.interrupts for step in steps):
        screen.prose((f"{_INDENT}! INTERRUPTS ", "caution"), labels.get(server, server), "caution")
    for loss in _unique(step.loses_data for step in steps):
        screen.prose((f"{_INDENT}! LOSES DATA: ", "alarm"), loss, "alarm")


def _show_change(screen: Screen, change: FieldChange, labels: Labels) -> None:
    remarks = _unique([_EFFECTS.get(change.effect, ""), "changed outside trueup" * change.drift])
    remark = f"  ({'; '.join(remarks)})" if remarks else ""
    width = screen.width - len(_INDENT)
    for text, style in difference(change.field, change.before, change.after, labels, width):
        if style or not remark:
            screen.line(_INDENT, (text, style))
        elif len(text + remark) <= width:
            screen.line(_INDENT, text, (remark, "yellow"))
        else:
            screen.line(_INDENT, text)
            screen.line(_INDENT, (remark, "yellow"))


def _show_fields(screen: Screen, changes: list[FieldChange], labels: Labels, side: str) -> None:
    """As many to a line as fit, since a new stack has hundreds."""
    width = screen.width - len(_INDENT)
    lines: list[str] = []
    for change in changes:
        value = next((each for each in (getattr(change, side), change.after, change.before) if each is not None), None)
        if value not in (None, [], {}):
            pair = clip(f"{change.field}: {brief(value, labels)}", width)
            if lines and len(lines[-1]) + len(pair) + 3 <= width:
                lines[-1] += f"   {pair}"
            else:
                lines.append(pair)
    for line in lines:
        screen.line(_INDENT, line)
