"""A plan for people: what changes, why, and what it costs."""

from collections import Counter
from collections.abc import Container, Iterable

from msgspec import Struct, structs

from trueup.cli.diagnostics import show_diagnostics
from trueup.cli.pictures.folding import Fold, fold, is_member, map_texts
from trueup.cli.screen import Screen, cells, clip, counted, err, out, safe
from trueup.cli.values import Labels, Named, brief, difference
from trueup.model.diagnostics import Diagnostic
from trueup.model.objects import Change
from trueup.model.steps import Drift, FieldChange, Plan, Step
from trueup.model.values import Json, Unknown, Value

VERBS = {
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
        other = halves.pop((step.key, step.replacing, not makes), None) if is_half else None
        if other and (step.replacing or not _join_others(step, other.steps[0], plan.labels)):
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


def _join_others(first: Step, second: Step, labels: Labels) -> bool:
    """One disk leaves a place in a server's list and another takes it: that is no reconnection."""

    def ends(step: Step) -> Json:
        values = {change.field: change.before if change.after is None else change.after for change in step.changes}
        return {
            name: value.id_of if isinstance(value, Unknown) else labels.get(str(value), value)
            for name, value in values.items()
            if isinstance(value, str | int) or (isinstance(value, Unknown) and value.id_of)
        }

    ours, theirs = ends(first), ends(second)
    return first.kind == second.kind and any(theirs.get(name, end) != end for name, end in ours.items())


def folded_entries(plan: Plan, unfold: bool = False) -> list[Fold[Entry]]:
    """Like members are shown as one, which holds only what is shown of a step."""

    # Two images may share a name, so only the stack's own objects are compared by theirs.
    own = {id: label for id, label in plan.labels.items() if is_member(label)}

    def comparable(step: Step) -> Step:
        def named(value: Value) -> Value:
            return map_texts(value, lambda text: Named(own[text]) if text in own else text)

        return Step(
            id="",
            action=step.action,
            key=step.key,
            resource="",
            kind=step.kind,
            reason=step.reason,
            changes=[
                structs.replace(each, before=named(each.before), after=named(each.after)) for each in step.changes
            ],
            replacing=step.replacing,
            interrupts=step.interrupts,
            loses_data=step.loses_data,
        )

    return fold(((e.steps[0].key, Entry(e.verb, list(map(comparable, e.steps)))) for e in entries(plan)), unfold)


def totals(plan: Plan) -> dict[str, str]:
    """By fate, how many objects meet it, in words."""
    counts = Counter(entry.verb for entry in entries(plan))
    found = {verb: f"{counts[verb]} to {verb}" for verb in VERBS if counts[verb]}
    found |= {"later": f"{len(plan.deferred)} to plan later"} if plan.deferred else {}
    return found | ({"unchanged": f"{plan.unchanged} unchanged"} if plan.unchanged else {})


def verdict(plan: Plan) -> str:
    if plan.has_changes:
        return f"{', '.join(totals(plan).values())}."
    if plan.drift:
        return f"No changes to apply, but {plan.stack} was changed outside trueup."
    return f"No changes: {plan.stack} is up to date ({counted(plan.unchanged, 'object')})."


def interruptions(plan: Plan, unfold: bool = False) -> tuple[int, list[str]]:
    """How many servers are interrupted, and names that cover each."""
    servers = _unique(plan.labels.get(step.interrupts, step.interrupts) for step in plan.work)
    return len(servers), names_of(servers, unfold)


def names_of(addresses: Iterable[str], unfold: bool = False) -> list[str]:
    return [name for each in fold(((address, None) for address in addresses), unfold) for name in each.names]


def losses(plan: Plan, unfold: bool = False) -> list[tuple[str, str]]:
    """Names that cover every object that loses data, and no other, with what each loses."""
    by_loss: dict[str, list[str]] = {}
    for key, loss in plan.losses.items():
        by_loss.setdefault(f"{loss}{' (may be deleted)' * (key in plan.at_risk)}", []).append(key)
    return [(name, loss) for loss, keys in by_loss.items() for name in names_of(keys, unfold)]


def folded_diagnostics(diagnostics: Iterable[Diagnostic], unfold: bool = False) -> list[Diagnostic]:
    """Each said once for like members."""
    listed = dict.fromkeys(diagnostics)
    return [
        structs.replace(each.value, address=", ".join(each.names), message=_after_address(each.value))
        if len(each.addresses) > 1
        else each.value
        for each in fold(((each.address, each) for each in listed), unfold)
    ]


def _after_address(diagnostic: Diagnostic) -> str:
    rest = diagnostic.message.removeprefix(diagnostic.address)
    return f"each{rest}" if rest != diagnostic.message else rest


def present(plan: Plan, destroying: bool = False, unfold: bool = False) -> None:
    show_plan(out(), plan, unfold)
    if plan.diagnostics:
        show_diagnostics(screen := err(), folded_diagnostics(plan.diagnostics, unfold))
        if screen.is_terminal:
            screen.line()
    if plan.has_changes or not destroying:
        show_summary(out(), plan, unfold)


def show_plan(screen: Screen, plan: Plan, unfold: bool = False) -> None:
    listed = folded_entries(plan, unfold)
    reasons = {step.reason for step in plan.work}
    shared = reasons - {_GOES_WITHOUT_SAYING, ""} if len(reasons) == 1 and len(listed) > 2 else set()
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
    for name in names_of(plan.deferred, unfold):
        screen.prose(("  ? later ", "cyan"), safe(name), "bold")
        screen.prose(_INDENT, "planned in a later round, once the values that it needs are known", "dim")


def show_summary(screen: Screen, plan: Plan, unfold: bool = False) -> None:
    """Last, so that it is what the user sees above the question."""
    if not plan.has_changes:
        text = f"{verdict(plan)[:-1]}: see above." if plan.drift else verdict(plan)
        screen.prose("", text, "yellow" if plan.drift else "green")
        return
    screen.prose("", verdict(plan), "bold")
    count, servers = interruptions(plan, unfold)
    if count:
        screen.prose((f"INTERRUPTS {counted(count, 'server')}: ", "caution"), safe(", ".join(servers)), hang=2)
    if plan.losses:
        screen.line((f"LOSES DATA in {counted(len(plan.losses), 'object')}:", "alarm"))
        for name, loss in losses(plan, unfold):
            _show_named(screen, name, loss, "red")


def show_drift(screen: Screen, drift: list[Drift], planned: bool = True, unfold: bool = False) -> None:
    screen.line(("Changed outside trueup", "bold"))
    for members in fold(((each.key, each) for each in drift), unfold):
        each = members.value
        fate = ("this plan repairs it" if planned else "apply repairs it") if each.repaired else "left as it is"
        _show_named(screen, ", ".join(members.names), f"{each.message.rstrip('.')} ({fate})", "yellow")
        if each.hint:
            screen.prose(("    hint: ", "cyan"), safe(each.hint))


def _show_named(screen: Screen, name: str, text: str, style: str) -> None:
    if screen.wraps and cells(safe(name)) > screen.width // 3 and cells(safe(f"  {name}: {text}")) > screen.width:
        screen.prose("  ", f"{safe(name)}:", style, hang=4)
        screen.prose("    ", safe(text))
    else:
        screen.prose((f"  {name}: ", style), safe(text), hang=4)


def _unique(texts: Iterable[str]) -> list[str]:
    return [text for text in dict.fromkeys(texts) if text]


def show_entry(screen: Screen, members: Fold[Entry], labels: Labels, already_said: Container[str] = ()) -> None:
    entry, count = members.value, len(members.addresses)
    steps = entry.steps
    sign, style = VERBS[entry.verb]
    if entry.verb == "replace" and steps[0].action == "create":
        sign = "+/-"
    kind = steps[-1].kind.replace("_", " ")
    lead, title, what = f"{sign:>3} {entry.verb} ", members.title, counted(count, kind) if count > 1 else kind
    if screen.wraps and cells(safe(f"{lead}{title}  {what}")) > screen.width:
        screen.line((lead, style), (title, "bold"))
        screen.line(_INDENT, (what, "dim"))
    else:
        screen.line((lead, style), (title, "bold"), (f"  {what}", "dim"))
    if members.is_vague:
        screen.line(_INDENT, (clip(", ".join(members.names), screen.width - len(_INDENT)), "dim"))

    # The half that creates says what differs; the other only says what it removes.
    main = next((step for step in steps if step.action == "create"), steps[0])
    changes = main.changes or steps[0].changes
    if main.action == "update" or (main.action == "create" and main.replacing):
        for change in main.changes:
            _show_change(screen, change, labels)
    else:
        _show_fields(screen, changes, labels, "after" if main.action == "create" else "before")
    for reason in _unique(step.reason for step in [main, *steps]):
        if reason != _GOES_WITHOUT_SAYING and reason not in already_said:
            screen.prose((f"{_INDENT}why: ", "dim"), safe(reason), "dim")
    if any(step.action == "release" for step in steps):
        screen.prose(_INDENT, f"the {'old ' * (len(steps) > 1)}{kind} stays in the cloud, outside the stack", "cyan")
    for server in _unique(step.interrupts for step in steps):
        screen.prose((f"{_INDENT}! INTERRUPTS ", "caution"), safe(labels.get(server, server)), "caution")
    for loss in _unique(step.loses_data for step in steps):
        screen.prose((f"{_INDENT}! LOSES DATA: ", "alarm"), safe(loss), "alarm")


def _show_change(screen: Screen, change: FieldChange, labels: Labels) -> None:
    notes = _unique([_EFFECTS.get(change.effect, ""), "changed outside trueup" * change.drift])
    remark = f"  ({'; '.join(notes)})" if notes else ""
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
            if lines and cells(lines[-1]) + cells(pair) + 3 <= width:
                lines[-1] += f"   {pair}"
            else:
                lines.append(pair)
    for line in lines:
        screen.line(_INDENT, line)
