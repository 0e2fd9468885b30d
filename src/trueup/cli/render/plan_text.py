"""A plan as lines for a terminal: what changes, why, and what it costs."""

from collections.abc import Container, Iterable, Sequence

from trueup.cli.render.diagnostics import folded_diagnostics, show_diagnostics
from trueup.cli.render.hints import hint_text
from trueup.cli.render.member_groups import Fold, fold, names_of
from trueup.cli.render.plan_summary import (
    PlanItem,
    folded_entries,
    interruptions,
    later_entries,
    losses,
    releases,
    verdict,
)
from trueup.cli.render.screen import Screen, cells, clip, counted, err, out, safe, wrap
from trueup.cli.render.styles import LOOKS
from trueup.cli.render.values import Labels, brief, difference, has_lines
from trueup.model.objects import Change
from trueup.model.steps import Drift, FieldChange, Plan, Step

_EFFECTS = {Change.INTERRUPT: "interrupts", Change.REBUILD: "rebuilds", Change.REPLACE: "replaces it"}
LATER_HEADING = "These steps are known already, and run in a later round:"
_INDENT = " " * 6
_OBVIOUS_REASON = "it is new"
_MOST_LINES = 6
"""How many lines of a terminal one value may fill."""


def present(plan: Plan, destroying: bool = False, unfold: bool = False) -> None:
    """Print a whole plan: its items and summary on standard output, and its diagnostics on standard error."""
    show_plan(out(), plan, unfold)
    if plan.diagnostics:
        show_diagnostics(screen := err(), folded_diagnostics(plan.diagnostics, unfold))
        if screen.is_terminal:
            screen.line()
    if plan.has_changes or not destroying:
        show_summary(out(), plan, unfold)


def show_plan(screen: Screen, plan: Plan, unfold: bool = False) -> None:
    """Print the plan's items, deferred resources and drift. A reason that all steps share goes in the heading."""
    listed = folded_entries(plan, unfold)
    reasons = {step.reason for step in plan.work}
    shared = reasons - {_OBVIOUS_REASON, ""} if len(reasons) == 1 and len(listed) > 2 else set()
    if plan.has_changes:
        screen.prose((f"Plan for {plan.stack}", "bold"), "".join(f": {safe(reason)}" for reason in shared), hang=2)
        screen.line()
    for entry in listed:
        show_entry(screen, entry, plan.labels, shared)
    show_deferred(screen, plan, unfold)
    if plan.has_changes:
        screen.line()
    if plan.drift:
        show_drift(screen, plan.drift, unfold=unfold)
        screen.line()


def show_deferred(screen: Screen, plan: Plan, unfold: bool = False) -> None:
    """Print the resources that are planned in a later round, and the later steps that are already known."""
    for name in names_of(plan.deferred, unfold):
        screen.prose(("  ? later ", "cyan"), safe(name), "bold")
        once = (
            "its location and the values that it needs can be read"
            if plan.outages
            else "the values that it needs are known"
        )
        screen.prose(_INDENT, f"planned in a later round, once {once}", "dim")
    if plan.later:
        screen.line()
        screen.prose("", LATER_HEADING, "bold")
    for entry in later_entries(plan, unfold):
        show_entry(screen, entry, plan.labels)


def show_summary(screen: Screen, plan: Plan, unfold: bool = False) -> None:
    """Print the totals, interruptions, released addresses and losses. Call this last, just above the prompt."""
    if not plan.has_changes:
        text = f"{verdict(plan)[:-1]}: see above." if plan.drift else verdict(plan)
        screen.prose("", text, "yellow" if plan.drift else "green")
        return
    screen.prose("", verdict(plan), "bold")
    count, servers = interruptions(plan, unfold)
    if count:
        screen.prose((f"INTERRUPTS {counted(count, 'server')}: ", "caution"), safe(", ".join(servers)), hang=2)
    how_many, addresses = releases(plan)
    if addresses:
        screen.prose((f"GIVES UP {how_many}: ", "caution"), safe(", ".join(addresses)), hang=2)
    if plan.losses:
        screen.line((f"LOSES DATA in {counted(len(plan.losses), 'object')}:", "alarm"))
        for loss, names in losses(plan, unfold).items():
            for name in names:
                _show_named(screen, name, loss, "red")


def show_drift(screen: Screen, drift: Sequence[Drift], planned: bool = True, unfold: bool = False) -> None:
    """Print outside changes. `planned` says whether they are shown as part of a plan."""
    screen.line(("Changed outside trueup", "bold"))
    for members in fold(((each.key, each) for each in drift), unfold):
        each = members.value
        fate = ("this plan repairs it" if planned else "apply repairs it") if each.repaired else "left as it is"
        _show_named(screen, ", ".join(members.names), f"{each.message.rstrip('.')} ({fate})", "yellow")
        if each.hint:
            screen.prose(("    hint: ", "cyan"), safe(hint_text(each.hint)))


def _show_named(screen: Screen, name: str, text: str, style: str) -> None:
    if screen.wraps and cells(safe(name)) > screen.width // 3 and cells(safe(f"  {name}: {text}")) > screen.width:
        screen.prose("  ", f"{safe(name)}:", style, hang=4)
        screen.prose("    ", safe(text))
    else:
        screen.prose((f"  {name}: ", style), safe(text), hang=4)


def _unique(texts: Iterable[str]) -> list[str]:
    return [text for text in dict.fromkeys(texts) if text]


def show_entry(screen: Screen, members: Fold[PlanItem], labels: Labels, already_said: Container[str] = ()) -> None:
    """Print one item with its fields, reasons and warnings. Reasons in `already_said` are left out."""
    entry, count = members.value, len(members.addresses)
    steps = entry.steps
    sign, style = LOOKS[entry.verb].sign, LOOKS[entry.verb].style
    if entry.verb == "replace" and steps[0].action == "create":
        sign = "+/-"
    kind = steps[-1].kind.replace("_", " ")
    lead, title, what = f"{sign:>3} {entry.verb} ", members.title, counted(count, kind) if count > 1 else kind
    what += f" in {where}" if (where := _main_step(entry).location_name) else ""
    if screen.wraps and cells(safe(f"{lead}{title}  {what}")) > screen.width:
        screen.line((lead, style), (title, "bold"))
        screen.line(_INDENT, (what, "dim"))
    else:
        screen.line((lead, style), (title, "bold"), (f"  {what}", "dim"))
    if members.is_vague:
        names = ", ".join(members.names)
        screen.line(_INDENT, (clip(names, screen.width - len(_INDENT)) if screen.cuts else names, "dim"))

    main = _main_step(entry)
    if main.action == "update" or (main.action == "create" and main.replacing):
        _show_fields(screen, main.ends, labels, ("joins ", "dim"))
        for change in main.changes:
            _show_change(screen, change, labels, main.replacing)
    else:
        _show_fields(screen, main.changes or steps[0].changes, labels)
    for link in entry.links:
        look, step = LOOKS[link.verb], _main_step(link)
        _show_fields(screen, [*step.ends, *step.changes], labels, (f"{look.sign} {step.kind}  ", look.style))
    for reason in _unique(step.reason for step in [main, *steps]):
        if reason != _OBVIOUS_REASON and reason not in already_said:
            screen.prose((f"{_INDENT}why: ", "dim"), safe(reason), "dim")
    if any(step.action == "release" for step in steps):
        screen.prose(_INDENT, f"the {'old ' * (len(steps) > 1)}{kind} stays in the cloud, outside the stack", "cyan")
    for server in _unique(step.interrupts for step in steps):
        screen.prose((f"{_INDENT}! INTERRUPTS ", "caution"), safe(labels.get(server, server)), "caution")
    for address in _unique(step.releases_address for step in steps):
        screen.prose((f"{_INDENT}! GIVES UP public address ", "caution"), safe(address), "caution")
    for loss in _unique(step.loses_data for step in steps):
        screen.prose((f"{_INDENT}! LOSES DATA: ", "alarm"), safe(loss), "alarm")


def _main_step(entry: PlanItem) -> Step:
    """Return the step that says what differs. In a replacement, the other step only says what it removes."""
    return next((step for step in entry.steps if step.action == "create"), entry.steps[0])


def _show_change(screen: Screen, change: FieldChange, labels: Labels, is_replacing: bool) -> None:
    # A successor is simply made with the new value, so what an update would have cost is beside the point.
    effect = "" if is_replacing and change.effect is not Change.REPLACE else _EFFECTS.get(change.effect, "")
    notes = _unique([effect, "changed outside trueup" * change.drift])
    remark = f"  ({'; '.join(notes)})" if notes else ""
    width = screen.width - len(_INDENT)
    for text, style in difference(change.field, change.before, change.after, labels, width, screen.cuts):
        if style or not remark:
            screen.line(_INDENT, (text, style))
        elif len(text + remark) <= width:
            screen.line(_INDENT, text, (remark, "yellow"))
        else:
            screen.line(_INDENT, text)
            screen.line(_INDENT, (remark, "yellow"))


def _show_fields(screen: Screen, changes: list[FieldChange], labels: Labels, lead: tuple[str, str] = ("", "")) -> None:
    """Print the value of each field, several to a line, since a new stack has hundreds. `lead` goes before them."""
    width = screen.width - len(_INDENT) - len(lead[0])
    lines: list[str] = []
    texts: list[str] = []
    for change in changes:
        value = change.before if change.after is None else change.after
        if has_lines(value) and not screen.cuts:
            texts += [f"{change.field}:", *(f"  | {line.expandtabs(4)}" for line in value.splitlines())]
        elif value not in (None, [], {}):
            pair = safe(f"{change.field}: {brief(value, labels, screen.cuts)}")
            if lines and cells(lines[-1]) + cells(pair) + 3 <= width:
                lines[-1] += f"   {pair}"
            elif screen.cuts and cells(pair) > width:
                pieces = wrap(pair, width, subsequent_indent="  ", break_long_words=True, max_lines=_MOST_LINES)
                lines += [clip(piece, width) for piece in pieces]
            else:
                lines.append(pair)
    for number, line in enumerate([*lines, *texts]):
        screen.line(_INDENT, " " * len(lead[0]) if number else lead, line)
