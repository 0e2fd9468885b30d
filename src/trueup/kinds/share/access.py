"""The `share_access` kind: a rule that lets a client use a share."""

import ipaddress
from collections.abc import Iterator
from contextlib import suppress

from trueup.kinds.common import existing, reference, unless_gone
from trueup.kinds.share.collections import MANILA, SHARES
from trueup.kinds.share.share import act, at_rest
from trueup.model.cloud_view import CloudView
from trueup.model.field_types import STRING, choice
from trueup.model.fields import Field
from trueup.model.kind import Draft, Finding, Job, Kind, Link, OrderKey, StepError
from trueup.model.objects import Change
from trueup.model.values import Json, Secret

_FIRST_WITH_UPDATE = (2, 88)


def _admitted(fields: Json) -> OrderKey:
    """Return whom a rule admits, in a form that is equal for two spellings of one network."""
    type, to = fields.get("access_type"), fields.get("access_to")
    with suppress(ValueError):
        return type, str(ipaddress.ip_network(to)) if type == "ip" and isinstance(to, str) else to
    return type, to


def _rule_of(share: Json | None, fields: Json) -> Json | None:
    rules = share.get("access_list", ()) if share else ()
    return next((each | {"share_id": fields["share"]} for each in rules if _admitted(each) == _admitted(fields)), None)


def _extract(fields: Json, id: str, cloud_view: CloudView) -> Json | None:
    return _rule_of(cloud_view.get(SHARES, fields["share"]), fields)


async def _settled(job: Job) -> Json | None:
    """Wait until the job's rule is applied, has failed or is gone, and return it."""

    def is_settled(share: Json | None) -> bool:
        return (_rule_of(share, job.fields) or {}).get("state") in (None, "active", "error")

    return _rule_of(await job.wait(SHARES, job.fields["share"], is_settled, "its rule is not applied yet"), job.fields)


async def _deny(job: Job, rule: Json) -> None:
    with unless_gone():
        await act(job, job.fields["share"], "deny_access", {"access_id": rule["id"]})
    if await _settled(job):
        raise StepError(f"Manila has failed to remove access rule {rule['id']}")


async def _allow(job: Job) -> str:
    """Make the rule, or give the one that is there its level. A rule that has failed is made again."""
    share, level = job.fields["share"], job.fields.get("access_level", "rw")
    await at_rest(job, share)
    rule = await _settled(job)
    if rule and rule["access_level"] != level and "access_level" in job.fields:
        if "access_level" not in job.record.intended:
            raise StepError(f"someone else has given {rule['access_to']} {rule['access_level']} access")
        if await job.cloud.highest(MANILA) >= _FIRST_WITH_UPDATE:
            change = {"update_access": {"access_level": level}}
            await job.cloud.call(MANILA, "PUT", f"/share-access-rules/{rule['id']}", change, version=_FIRST_WITH_UPDATE)
        else:
            await _deny(job, rule)
        rule = await _settled(job)
    elif rule and rule["state"] == "error":
        await _deny(job, rule)
        rule = None
    if rule is None:
        whom = {name: job.fields[name] for name in ("access_type", "access_to")}
        await act(job, share, "allow_access", whom | {"access_level": level, "metadata": job.mark.properties})
    if (rule := existing(SHARES, share, rule or await _settled(job)))["state"] == "error":
        hint = "Check that the share's protocol takes this access_type."
        raise StepError(f"Manila has failed to apply access rule {rule['id']}", hint=hint)
    return str(rule["id"])


async def _delete(job: Job) -> None:
    """Remove the rule. A share in a bad status refuses that, and takes its rules along when it is deleted."""
    if rule := await _settled(job):
        is_available = (await at_rest(job, job.fields["share"]))["status"] == "available"
        if is_available or not job.is_deleted(job.fields["share"]):
            await _deny(job, rule)


def _validate(fields: Json) -> Iterator[Finding]:
    if fields["access_type"] == "ip" and isinstance(to := fields["access_to"], str):
        try:
            ipaddress.ip_network(to)
        except ValueError:
            yield Finding("access_to is neither an IP address nor a network without host bits", "access_to")


def _check(draft: Draft) -> Iterator[Finding]:
    level = draft.fields.get("access_level")
    if draft.action == "create" and isinstance(level, str) and not draft.is_replacing:
        if (rule := _extract(draft.fields, "", draft.cloud_view)) and rule["access_level"] != level:
            yield Finding(
                f"someone else has given it {rule['access_level']} access", "access_level", "Remove that rule."
            )
    if draft.action == "update" and (draft.cloud_view.highest(MANILA) or _FIRST_WITH_UPDATE) < _FIRST_WITH_UPDATE:
        message = "this cloud cannot change a rule, so its clients have no access until it is made again"
        yield Finding(message, "access_level", severity="warning", code="interruption")


SHARE_ACCESS = Kind(
    name="share_access",
    fields={
        "share": reference(SHARES.name, Change.REPLACE, required=True),
        "access_type": Field(Change.REPLACE, type=choice("ip", "user", "cert", "cephx"), required=True),
        "access_to": Field(Change.REPLACE, type=STRING, required=True),
        "access_level": Field(default="rw", type=choice("rw", "ro")),
    },
    link=Link(
        ends=("share", "access_type", "access_to"),
        parents={"share": SHARES},
        extract=_extract,
        identity=lambda fields: (fields.get("share"), *_admitted(fields)),
        signs=lambda fields, live: [("share_access", live["id"])],
    ),
    create=_allow,
    update=_allow,
    delete=_delete,
    present=lambda body, private: body | {"access_key": Secret(body.get("access_key") or "")},
    lock=lambda fields, live: fields.get("share"),
    validate=_validate,
    check=_check,
)
