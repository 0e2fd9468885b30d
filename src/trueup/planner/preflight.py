"""Finds, while planning, what the cloud would refuse or the options forbid, so that no apply fails half way for it."""

from collections import Counter, defaultdict

from msgspec import structs

from trueup.kinds import quotas
from trueup.kinds.extensions import check_extensions
from trueup.model.addresses import is_covered, names_exactly
from trueup.model.diagnostics import Diagnostic, did_you_mean
from trueup.model.kind import Draft, Finding, Kind, OrderKey, located
from trueup.model.objects import ObjectId
from trueup.model.records import ResourceRecord
from trueup.model.remedies import Hint, Repeat, Run, repairing
from trueup.model.steps import Step
from trueup.model.values import Json
from trueup.planner.context import PlanContext
from trueup.planner.drafts import draft_of
from trueup.planner.entry import Entry, Removed, references
from trueup.planner.holdings import held_by, holdings
from trueup.planner.joint_lists import joint_fields
from trueup.planner.outlook import EntryOutlook, outlooks
from trueup.planner.removals import Removals
from trueup.planner.steps import name_of, on_remove, step_id

_UNPROTECT = "Apply it without the protection first."
_ALLOW_INTERRUPTION = Repeat("To allow it, leave out {}.", "no_interrupt")


def _findings(context: PlanContext, kind: Kind, draft: Draft) -> list[Finding]:
    """Return what a kind's checks find. A warning of an interruption is an error where the run may cause none."""
    if draft.action == "create" and kind.collection:
        if error := draft.cloud_view.access_error(kind.collection.service):
            return [Finding(error.message, hint=error.hint, code=error.code)]
    blocked_reason = kind.blocked_reason(draft) if kind.blocked_reason else ""
    findings = [*([Finding(blocked_reason)] if blocked_reason else []), *(kind.check(draft) if kind.check else [])]
    if context.options.no_interrupt:
        refusal = {"severity": "error", "hint": _ALLOW_INTERRUPTION}
        findings = [structs.replace(each, **refusal) if each.code == "interruption" else each for each in findings]
    return [*findings, *check_extensions(kind, draft)]


def check(context: PlanContext, removals: Removals, steps: list[Step]) -> None:
    """Run every check on the steps of this round, and report what they find."""
    by_id = {step.id: step for step in steps}
    deleted = [each for each in removals.removed if not each.is_released]
    deleted_ids = removals.deleted()
    # An earlier run's delete may end between two reads, so that another object still shows a link to what is gone.
    just_deleted = {record.object_id: record for record in removals.forgotten if record.intent == "delete"}
    retained = {each.record.object_id: each for each in removals.removed if each.is_released}
    released = {order_key for each in deleted for order_key in held_by(each)}
    released |= {
        e.kind.identity(e.resolved.fields, e.location)
        for e in context.entries.values()
        if e.kind.link and e.is_in_place
    }
    outlook_at = outlooks(context)

    def in_plan(draft: Draft, step: Step) -> Draft:
        there, draft.outlook = context.at(step.location), outlook_at(step.location)
        draft.is_deleted = lambda id: bool(
            there.with_id(deleted_ids, there.here(id)) or there.with_id(just_deleted, there.here(id))
        )
        draft.is_retained = lambda id: bool(there.with_id(retained, there.here(id)))
        draft.is_released, draft.is_bundled = (
            lambda key: located(key, step.location) in released,
            bool(step.bundled_into),
        )
        return draft

    for entry in context.entries.values():
        if deleted_ids and entry.action != "defer":
            _check_not_deleted(context, entry, deleted_ids)
        if entry.has_step and (step := by_id.get(step_id(entry))):
            draft = draft_of(context, entry, frozenset(entry.resolved.fields) if entry.is_new else entry.changed)
            is_resumed = entry.action == "create" and entry.record and entry.record.intent == "create"
            if not (entry.kind.link and is_resumed and entry.live):
                context.add_findings(entry, _findings(context, entry.kind, in_plan(draft, step)))
            _check_available(context.at(entry.location), entry, step, deleted_ids, released)
            if step.loses_data and entry.object.protected:
                message = f"it is protected, and this would lose {step.loses_data}"
                context.add_diagnostic(entry, message, hint=_UNPROTECT, code="protected")
    for removed in deleted:
        if step := by_id.get(removed.step_id):
            _check_removal(context, removed, step, in_plan(_removal_draft(context.at(removed.location), removed), step))
    _check_single_holders(context)
    active = [entry for entry in context.entries.values() if entry.has_step and step_id(entry) in by_id]
    for location in dict.fromkeys(entry.location for entry in active):
        _check_quotas(context.at(location), [entry for entry in active if entry.location == location])
    _check_options(context, steps)
    _check_forbidden(context, steps)
    for question, denied in context.cloud_view.denied.items():
        what = f"{question.subject} {question.text}".strip()
        message = f"a check was skipped, since {what} could not be read: {denied.reason}"
        context.report(Diagnostic(message, severity="note", code="forbidden"))


def _is_made(resource: ResourceRecord | None) -> bool:
    return resource is not None and (resource.action != "create" or resource.status == "complete")


def _check_forbidden(context: PlanContext, steps: list[Step]) -> None:
    """Report each step that a resource's restricted actions forbid. A change inside a resource is its update."""
    restricted = {a: r for a, r in context.resources.items() if r.forbids and _is_made(context.tree.recorded.get(a))}
    for step in steps if restricted else ():
        for address in context.tree.lineage(step.resource) if step.action not in ("gate", "mark") else ():
            main = context.entries.get(address)
            action = "replace" if main and main.action == "replace" else "update"
            if (resource := restricted.get(address)) and action in resource.forbids:
                message = f"this would {action} it, which its restricted actions forbid"
                context.report(Diagnostic(message, resource.span, address=address, code="protected"))


def _removal_draft(context: PlanContext, removed: Removed) -> Draft:
    return Draft(
        action="delete",
        fields=removed.record.fields,
        changed=frozenset(),
        live=removed.live,
        on_remove=on_remove(removed),
        cloud_view=context.cloud_view,
        peer=lambda id: context.peer(id) or context.old_peer(id),
        recorded=context.old_peer,
        outlook=EntryOutlook(context),
        unfinished=context.unfinished,
        listener=context.stack.listener,
        is_replacing=removed.successor is not None,
    )


def _check_removal(context: PlanContext, removed: Removed, step: Step, draft: Draft) -> None:
    findings = _findings(context, removed.kind, draft)
    is_protected = removed.successor.object.protected if removed.successor else removed.record.protected
    if is_protected and not removed.is_empty and not removed.kind.link:
        if removed.successor and removed.successor.is_tentative:
            message = "it is protected, so the apply fails if that is needed"
            findings.append(Finding(message, severity="warning", code="protected"))
        else:
            findings.append(Finding("it is protected against that", hint=_UNPROTECT, code="protected"))
    for finding in findings:
        refusal = f"cannot {'replace' if removed.successor else 'delete'} the {removed.kind.noun}: "
        message = finding.message if finding.code == "interruption" else refusal + finding.message
        context.report(Diagnostic(message, step.span, finding.hint, finding.severity, step.key, code=finding.code))


def _check_not_deleted(context: PlanContext, entry: Entry, deleted_ids: dict[ObjectId, Removed]) -> None:
    """Report each reference to an object that this plan deletes."""
    for field, id in references(entry, entry.resolved.fields):
        is_needed = entry.is_new or entry.kind.link or entry.kind.fields[field].readable
        if id in deleted_ids and id not in context.by_id and is_needed and field not in entry.object.ignored:
            context.add_diagnostic(entry, f"it uses {name_of(context, id)}, which this plan deletes", field)


def _check_available(
    context: PlanContext, entry: Entry, step: Step, deleted_ids: dict[ObjectId, Removed], released: set[OrderKey]
) -> None:
    """Report a step that needs a lost object, or a link to an object that another holds."""
    kind, fields = entry.kind, entry.resolved.fields
    for field, id in references(entry, fields if entry.is_new else {name: fields.get(name) for name in entry.changed}):
        if (other := context.entry_of(id)) and other.action == "hold":
            context.add_diagnostic(entry, f"it needs {other.key}, which {other.reason}", field, other.hint)
        elif other and _is_out_of_reach(context, other):
            message = f"it refers to {other.key}, which is in another region, so the cloud is unlikely to find that"
            context.add_diagnostic(entry, message, field, severity="warning", code="region")
    if entry.is_new and kind.link and kind.link.holder and (step.bundled_into or not entry.is_forced):
        holder = kind.link.holder(fields, context.cloud_view)
        if (
            holder
            and not context.with_id(deleted_ids, holder)
            and released.isdisjoint(holdings(kind, fields, entry.location))
        ):
            what = " ".join(name_of(context, part) for part in holdings(kind, fields, None)[0])
            context.add_diagnostic(
                entry, f"{what} is held by {name_of(context, holder)}", hint=_way_to_take(context, step, holder)
            )


def _is_out_of_reach(context: PlanContext, other: Entry) -> bool:
    """Return whether an object is in another region. Every region has Keystone's, and a few clouds share more."""
    is_regional = other.kind.collection and other.kind.collection.service != "identity"
    return bool(is_regional) and context.at(other.location).stack.region != context.stack.region


def _way_to_take(context: PlanContext, step: Step, holder: str) -> Hint:
    if name_of(context, holder) == step.outage:
        sentence = "{} releases it with its inline parts, for a fresh start."
        return "A retained server keeps what it has.", Run(sentence, "forget", (context.stack.name, step.outage))
    if step.bundled_into:
        return "Free it first: a server cannot be created with something that is in use."
    return repairing("{} takes it from there.", step.key)


def _check_single_holders(context: PlanContext) -> None:
    """Report two objects of the template that want something which only one may hold."""
    claims: dict[OrderKey, list[Entry]] = defaultdict(list)
    for entry in context.entries.values():
        if not entry.alias_of and entry.action != "defer" and (entry.kind.holds or entry.kind.link):
            for order_key in set(holdings(entry.kind, entry.object.initial | entry.resolved.fields, entry.location)):
                claims[order_key].append(entry)
    for order_key, (first, *others) in claims.items():
        for entry in others:
            kind, fields, there = entry.kind, entry.resolved.fields, context.at(entry.location)
            may_share = kind.may_share if order_key[0] != kind.name else None
            is_joint = kind.link and joint_fields(kind.name)
            is_shared = is_joint or (may_share and may_share(fields, there.peer, there.cloud_view))
            if (first.has_step or entry.has_step) and not is_shared:
                what = str(order_key[0]).removesuffix(" of")
                context.add_diagnostic(entry, f"{first.key} has the same {what}, and only one can")


def _check_quotas(context: PlanContext, entries: list[Entry]) -> None:
    """Report each quota that the plan would pass. A replaced object frees its share only if it is deleted first."""
    needed: Counter[tuple[str, str]] = Counter()
    for entry in entries:
        kind = entry.kind
        if not kind.usage or (entry.is_new and entry.is_in_place):
            continue
        have: Json = kind.live_fields(entry.live) if entry.live else {}
        fields = entry.resolved.fields if entry.is_new else have | {name: entry.wanted[name] for name in entry.changed}
        is_freed = entry.action == "update" or (
            entry.delete_first and entry.live and entry.record and entry.record.location == entry.location
        )
        needed.update(Counter(kind.usage(fields)) - Counter(kind.usage(have) if is_freed else {}))
    # An operator's login, which is in another project, may set this one's quotas.
    near = (
        e
        for e in context.entries.values()
        if e.has_step and context.at(e.location).stack.region == context.stack.region
    )
    setters = [(each.kind.sets_quotas, each.resolved.fields) for each in near]
    planned = {key: n for sets, fields in setters if sets for key, n in sets(fields, context.stack.project_id).items()}
    limits = {service: quotas.limits(context.cloud_view, service) for service in {service for service, _ in needed}}
    for (service, name), amount in needed.items():
        limit, used = limits[service].get(name, (-1, 0))
        limit = planned.get((service, name), limit)
        if isinstance(limit, int) and 0 <= limit < used + amount:
            where = f" in {context.location_name(context.location)}" if context.location else ""
            message = f"the {service} quota of {limit} for {name}{where} is {used + amount - limit} short"
            hint = "Free some, or ask the cloud's operator for more."
            context.report(
                Diagnostic(f"{message}: {used} in use, and this plan needs {amount} more", hint=hint, code="quota")
            )


def _check_options(context: PlanContext, steps: list[Step]) -> None:
    options = context.options
    unused = [("replace", g) for g in options.replace if not any(names_exactly([g], key) for key in context.entries)]
    unused += [("repair", g) for g in options.repair if not any(is_covered(key, [g]) for key in context.entries)]
    for verb, glob in unused if not context.deferred else []:
        message = f"cannot {verb} {glob}: it names nothing in the template"
        context.report(Diagnostic(message, hint=did_you_mean(glob, context.entries), code="argument"))
    for step in steps if options.no_interrupt else []:
        if step.interrupts and not (step.replacing and step.action == "create"):
            message = f"this would interrupt {step.interrupts}, and this run may interrupt nothing"
            context.report(Diagnostic(message, step.span, _ALLOW_INTERRUPTION, address=step.key, code="interruption"))
