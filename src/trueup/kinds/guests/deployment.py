"""The `deployment` kind: a software config that one server runs, and the server's answer.

The agent in a guest runs each derived config once, by its id. So a run that resumes publishes the same id again. A new
id is generated only for other values, or after a failure that has been reported.
"""

import asyncio
import time
from collections.abc import Iterator
from contextlib import contextmanager

from msgspec import structs

from trueup.kinds.collections import SERVERS
from trueup.kinds.guests.common import (
    HOW_TO_LISTEN,
    begin_create,
    callee_members,
    follow_mark,
    listener_of,
    needs_listener,
    poll_ticks,
    unless_superseded,
)
from trueup.kinds.guests.derived_config import actions_of, derive
from trueup.model.fields import Field
from trueup.model.guests import COMPLETE, FAILED, IN_PROGRESS, Config, Deployment, assignment_of, digest
from trueup.model.kind import Draft, Finding, Job, Kind, StepError
from trueup.model.marks import Mark
from trueup.model.objects import Change
from trueup.model.remedies import replacing
from trueup.model.values import Json, Value, is_known

_SECONDS_BETWEEN_SERVER_CHECKS = 10
_LONGEST_STDERR = 2000
_CONFIG_MEMBERS = ("name", "group", "config", "inputs", "outputs", "options")


def _same_where_both_have(wanted: Value, applied: Value) -> bool:
    return all(applied.get(name, value) == value for name, value in wanted.items())


FIELDS = {
    "server": Field(Change.REPLACE, readable=False, required=True),
    "config": Field(default=None, readable=False),
    "config_digest": Field(default=None, readable=False),  # so that an edit to the config is a change
    "input_values": Field(default={}, readable=False),
    "fixed_inputs": Field(Change.REPLACE, {}, readable=False, secret=True, same=_same_where_both_have),  # digests
    "input_key": Field(default=None, readable=False),  # `{KEY: NAME}` in the config stands for an input
    "strict_inputs": Field(default=False, readable=False),
    "actions": Field(readable=False, required=True),
    "name": Field(default=None, readable=False),
    "transport": Field(Change.REPLACE, readable=False, required=True),  # only passed on to the guest
    "waits": Field(Change.REPLACE, readable=False, required=True),
}


def _source_config(job: Job) -> Json:
    """Return the config that the deployment names: the stack's own, or else one of the project's."""
    if not (id := job.fields.get("config")):
        return {}
    stored = job.documents.get(Config, id)
    if stored and stored.project != job.stack.project_id:
        stored = None
    own = (job.applied("value", id) or {}).get("value")
    if isinstance(own, dict) and "config" in own:
        return {"name": stored and stored.name} | own
    if stored is None:
        raise StepError(f"the project has no software config {id}")
    return {name: getattr(stored, name) for name in _CONFIG_MEMBERS}


@contextmanager
def _editing(job: Job) -> Iterator[Deployment]:
    """Yield the deployment's document under its lock, making it if it is missing, and store it afterwards."""
    with job.documents.exclusively(job.id):
        deployment = job.documents.get(Deployment, job.id)
        if deployment is None:  # The deployment is new, was adopted, or was deleted through the API.
            is_made = "outputs" in job.record.private or "caller" not in job.record.private
            deployment = Deployment(id=job.id, server_id=job.fields["server"], is_made=is_made, **callee_members(job))
        yield deployment
        job.documents.put(deployment)


def _drop_derived(job: Job, deployment: Deployment) -> None:
    """Drop the deployment's derived config. If someone has pointed the deployment at their own config, that stays."""
    old = job.documents.get(Config, deployment.config_id)
    if old and old.parent == job.stack.id and not job.applied("value", old.id):
        job.documents.drop(old)


def _publish(job: Job, deployment: Deployment, action: str, wanted: str) -> None:
    """Put the derived config where the guest finds it, unless an earlier run has. `wanted` identifies the request."""
    waits, is_repeat = job.fields["waits"], deployment.asked == wanted
    if is_repeat and deployment.status != IN_PROGRESS and not deployment.is_given_up:
        return
    listener = listener_of(job) if waits else ""
    if not is_repeat:
        _drop_derived(job, deployment)
        deployment.updated_at = time.time() if deployment.config_id else 0
        deployment.action = action
    config = derive(deployment, job.fields, listener, deployment.config_id if is_repeat else "")
    deployment.config_id, deployment.input_values = config.id, job.fields.get("input_values") or {}
    deployment.asked, deployment.settled, deployment.is_given_up = wanted, "", False
    deployment.status = IN_PROGRESS if waits else COMPLETE
    deployment.status_reason = "Deploy data available" if waits else "Not waiting for outputs signal"
    job.documents.put(config, assignment_of(deployment))


def _failure(job: Job, deployment: Deployment) -> StepError:
    """Return the error for a failed deployment, with the guest's stderr unless that could reveal a secret.

    A secret is concealed only where it is whole, and only in a run that has read the template.
    """
    stderr = str((deployment.output_values or {}).get("deploy_stderr") or "").strip()
    is_long = len(stderr) > _LONGEST_STDERR
    if job.record.secret and (is_long or deployment.action not in ("CREATE", "UPDATE")):
        stderr = ""
    elif is_long:
        stderr = f"...{stderr[-_LONGEST_STDERR:]}"
    message = f"Deployment to server failed: {deployment.status_reason}" + f"; it wrote: {stderr}" * bool(stderr)
    return StepError(message, hint="Another try runs it again.")


async def _is_server_gone(job: Job) -> bool:
    return await job.cloud.get(SERVERS, job.fields["server"]) is None


async def _await_answer(job: Job, *, while_server_lasts: bool = False) -> None:
    """Wait until the guest reports success, and raise StepError if it reports failure.

    With `while_server_lasts`, the wait also ends when the server is gone.
    """
    checked = 0.0
    try:
        async for elapsed in poll_ticks():
            if (deployment := job.documents.get(Deployment, job.id)) is None:
                raise StepError("someone deleted it while it ran")
            if deployment.status == COMPLETE:
                return
            if deployment.status == FAILED:
                with _editing(job) as failed:
                    failed.asked = ""
                raise _failure(job, deployment)
            job.check_deadline("the server has not answered")
            if while_server_lasts and elapsed > checked + _SECONDS_BETWEEN_SERVER_CHECKS:
                checked = elapsed
                if await _is_server_gone(job):
                    return
    except (asyncio.CancelledError, StepError):
        _give_up(job)
        raise


def _give_up(job: Job) -> None:
    """Mark a deployment that still waits for its guest as cancelled."""
    with job.documents.exclusively(job.id):
        deployment = job.documents.get(Deployment, job.id)
        if deployment and deployment.status == IN_PROGRESS:
            reason = "Deployment cancelled."
            job.documents.put(structs.replace(deployment, status=FAILED, status_reason=reason, is_given_up=True))


async def _converge(job: Job) -> None:
    """Have the server run the config with the job's values, if that is due, and save the outputs."""
    source = _source_config(job)
    wanted = digest([source, {name: job.fields.get(name) or None for name in FIELDS}])
    with _editing(job) as deployment:
        deployment.source = source
        deployment.is_made |= deployment.status == COMPLETE
        action = "UPDATE" if deployment.is_made else "CREATE"
        is_due = deployment.asked == wanted or action in actions_of(source, job.fields["actions"])
        if runs := is_due and deployment.settled != wanted:
            _publish(job, deployment, action, wanted)
    if runs:
        await _await_answer(job)
    with _editing(job) as deployment:
        deployment.settled, deployment.asked, deployment.is_made = wanted, "", True
    job.save_private(outputs=deployment.output_values or job.record.private.get("outputs") or {})


def _has_something_to_undo(job: Job, deployment: Deployment) -> bool:
    """Return whether the config has a DELETE action, and the guest has ever answered.

    A guest that never answered would not answer now, and the stack could not be deleted.
    """
    was_heard = deployment.is_made or deployment.status == COMPLETE or deployment.output_values is not None
    return was_heard and "DELETE" in actions_of(deployment.source, job.fields["actions"])


async def _delete(job: Job) -> None:
    deployment = job.documents.get(Deployment, job.id)
    if deployment and _has_something_to_undo(job, deployment) and not await _is_server_gone(job):
        with _editing(job) as deployment:
            _publish(job, deployment, "DELETE", "DELETE")
        await _await_answer(job, while_server_lasts=True)
    await _set_mark(job, None)


async def _power(job: Job, awake: bool) -> None:
    action, deployment = "RESUME" if awake else "SUSPEND", job.documents.get(Deployment, job.id)
    if deployment is None or not deployment.is_made or deployment.is_suspended != awake:
        return
    job.fields = job.record.fields
    if runs := action in actions_of(deployment.source, job.fields["actions"]):
        with _editing(job) as deployment:
            _publish(job, deployment, action, action)
        await _await_answer(job)
    with _editing(job) as deployment:
        deployment.is_suspended, deployment.asked = not awake, "" if runs else deployment.asked


async def _set_mark(job: Job, mark: Mark | None) -> None:
    with job.documents.exclusively(job.id):
        if mark is None and (deployment := job.documents.get(Deployment, job.id)):
            _drop_derived(job, deployment)
            job.documents.drop(assignment_of(deployment))
        follow_mark(job, Deployment, job.id, mark)


def _check(draft: Draft) -> Iterator[Finding]:
    if draft.action == "delete":
        if draft.fields["waits"] and "DELETE" in draft.fields["actions"] and draft.listener == "":
            message = "if its server ever ran it, deleting it waits for an answer, and nothing listens for guests"
            yield Finding(message, hint=HOW_TO_LISTEN, severity="warning")
        return
    fields, caller = draft.fields, draft.fields["caller"]
    runs = not draft.changed or not is_known(fields["actions"]) or draft.action.upper() in fields["actions"]
    if runs and fields["waits"]:
        yield from needs_listener(draft, "it waits for its server's answer")
    elif (runs or draft.action == "create") and draft.listener == "":
        message = "its server cannot fetch it while nothing listens for guests"
        yield Finding(message, hint=HOW_TO_LISTEN, severity="warning")
    if runs and (server := caller.get("untold_server")):
        message = f"{server} was made with no address to ask for deployments at, so it will not find this one"
        yield Finding(message, "server", replacing("{} makes a server that has one.", server), "warning")


DEPLOYMENT = Kind(
    name="deployment",
    fields=FIELDS,
    create=begin_create,
    finish=unless_superseded("server", _converge),
    resume=unless_superseded("server", _converge),
    update=_converge,
    delete=_delete,
    power=_power,
    set_mark=_set_mark,
    present=lambda body, private: body | {"outputs": private.get("outputs") or {}},
    delete_first=True,
    reads_cloud=True,
    check=_check,
)
