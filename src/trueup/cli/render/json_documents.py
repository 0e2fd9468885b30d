"""The JSON that commands print. It is a public format, so each member is spelt out and no model change can alter it."""

from datetime import UTC, datetime

from msgspec import structs

from trueup.cli.render.hints import hint_text
from trueup.model.diagnostics import Diagnostic, Span
from trueup.model.locations import HIDDEN, Location
from trueup.model.objects import Change
from trueup.model.records import Event, ResourceRecord, Revision, StackRecord, StoredOutput
from trueup.model.steps import Drift, FieldChange, Plan, Step
from trueup.model.values import Json, Secret, Value, as_shown
from trueup.stacks import StackDetails

FORMAT_VERSION = 1
_EFFECTS = {
    Change.UPDATE: "in_place",
    Change.INTERRUPT: "interrupts",
    Change.REBUILD: "rebuilds",
    Change.REPLACE: "replaces",
    Change.AT_CREATION: "at_creation",
}


def document(**members: Value) -> Json:
    """Return a top-level JSON document with these members and the format's version."""
    return {"format_version": FORMAT_VERSION, **members}


def of_time(seconds: float) -> str | None:
    """Return a Unix time in ISO 8601 form in UTC, or None for 0, which means never."""
    return datetime.fromtimestamp(seconds, UTC).isoformat(timespec="milliseconds")[:-6] + "Z" if seconds else None


def of_span(span: Span | None) -> Json | None:
    return {"file": span.file, "line": span.line, "column": span.column} if span else None


def of_diagnostic(diagnostic: Diagnostic) -> Json:
    return {
        "severity": diagnostic.severity,
        "code": diagnostic.code,
        "message": diagnostic.message,
        "address": diagnostic.address or None,
        "position": of_span(diagnostic.span),
        "hint": hint_text(diagnostic.hint) or None,
    }


def of_location(location: Location | None) -> Json | None:
    return structs.asdict(location) if location else None


def of_change(change: FieldChange) -> Json:
    return {
        "field": change.field,
        "before": as_shown(change.before),
        "after": as_shown(change.after),
        "effect": _EFFECTS[change.effect],
        "drift": change.drift,
    }


def of_step(step: Step) -> Json:
    return {
        "action": step.action,
        "address": step.key,
        "resource": step.resource,
        "kind": step.kind,
        "id": step.physical_id or None,
        "location": of_location(HIDDEN if step.location_name == str(HIDDEN) else step.location),
        "replacing": step.replacing,
        "reason": step.reason or None,
        "interrupts": step.interrupts or None,
        "loses_data": step.loses_data or None,
        "releases_address": step.releases_address or None,
        "changes": [of_change(change) for change in step.changes],
        "position": of_span(step.span),
    }


def of_drift(drift: Drift) -> Json:
    return {
        "address": drift.key,
        "kind": drift.kind,
        "message": drift.message,
        "repaired": drift.repaired,
        "hint": hint_text(drift.hint) or None,
    }


def of_plan(plan: Plan) -> Json:
    return document(
        stack=plan.stack,
        has_changes=plan.has_changes,
        steps=[of_step(step) for step in plan.work],
        unchanged=plan.unchanged,
        deferred=plan.deferred,
        later_steps=[of_step(step) for step in plan.later],
        interrupts=plan.interrupted,
        released_addresses=plan.released_addresses,
        losses=plan.losses,
        drift=[of_drift(each) for each in plan.drift],
        outputs={name: as_shown(output.value) for name, output in plan.outputs.items()},
        labels=plan.labels,
        diagnostics=[of_diagnostic(each) for each in plan.diagnostics],
    )


def of_outputs(outputs: dict[str, StoredOutput]) -> Json:
    return {
        name: {
            "value": as_shown(Secret(None)) if output.secret else as_shown(output.value),
            "description": output.description or None,
            "secret": output.secret,
        }
        for name, output in outputs.items()
    }


def of_stack(stack: StackRecord) -> Json:
    return {
        "name": stack.name,
        "id": stack.id,
        "action": stack.action,
        "status": stack.status,
        "reason": stack.reason or None,
        "auth_url": stack.location.auth_url,
        "region": stack.location.region,
        "project_id": stack.location.project_id,
        "created_at": of_time(stack.created_at),
        "updated_at": of_time(stack.updated_at),
    }


def of_resource(resource: ResourceRecord) -> Json:
    return {
        "address": resource.address,
        "type": resource.type,
        "parent": resource.parent or None,
        "id": resource.physical_id or None,
        "action": resource.action,
        "status": resource.status,
        "reason": resource.reason or None,
        "depends_on": resource.depends_on,
    }


def of_details(details: StackDetails) -> Json:
    objects = [
        {
            "address": each.key,
            "resource": each.resource,
            "kind": each.kind,
            "id": each.id or None,
            "location": of_location(each.location),
            "unfinished": each.unfinished or None,
        }
        for each in details.objects
    ]
    return document(
        **of_stack(details.stack),
        resources=[of_resource(each) for each in details.resources],
        objects=objects,
        outputs=of_outputs(details.stack.outputs),
    )


def of_event(event: Event) -> Json:
    return {
        "time": of_time(event.time),
        "address": event.key,
        "resource": event.resource,
        "kind": event.kind,
        "action": event.action,
        "phase": event.phase,
        "message": event.message or None,
        "id": event.physical_id or None,
    }


def of_revision(revision: Revision) -> Json:
    return {
        "revision": revision.number,
        "time": of_time(revision.time),
        "path": revision.path,
        "status": revision.status,
        "summary": revision.summary or None,
    }
