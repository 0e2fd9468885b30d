"""The kinds for application credentials and EC2 credentials.

Each secret is drawn here and stored before the create is sent, so no reply holds its only copy. A credential belongs
to one user. The project's other members cannot read it, and plan with a stand-in that is made from the record.
"""

import json
import secrets
from collections.abc import Iterator
from contextlib import suppress
from datetime import UTC, datetime
from functools import partial
from typing import Any

from msgspec import structs

from trueup.kinds.common import TEXT, current, delete_from, flag, reference, same_members, same_set, same_text
from trueup.kinds.identity.collections import APPLICATION_CREDENTIALS, EC2_CREDENTIALS, TOKEN
from trueup.kinds.unique_names import check_name_is_free, is_named, name_key
from trueup.model.cloud import OWN_USER, Cloud, CloudError, Collection
from trueup.model.field_types import STRING, choice, list_of, map_of
from trueup.model.fields import Field
from trueup.model.generated_secrets import CREDENTIAL_SECRET
from trueup.model.kind import Draft, Finding, Job, Kind
from trueup.model.marks import Mark, unmarked_text
from trueup.model.objects import Change
from trueup.model.owners import OWNERS, STAND_IN, UserCopy
from trueup.model.records import Record
from trueup.model.values import Json, Secret, Value

_SHOWN, _MAKER = "shown", "maker"
"""In `Record.private`: the body without its secret, and the id of the user who made or adopted the credential."""
_METHOD = choice("POST", "GET", "HEAD", "PATCH", "PUT", "DELETE")
_RULE = map_of("service", "method", "path", service=STRING, method=_METHOD, path=STRING)


def remembered(live: Json, user: str) -> Json:
    """Return the private state from which another user's stand-in is made."""
    secret = {CREDENTIAL_SECRET: live["secret"]} if live.get("secret") else {}
    return {_SHOWN: {key: value for key, value in live.items() if key != "secret"}, _MAKER: user, **secret}


def _for_user(record: Record, live: Json | None, user: str) -> tuple[Record, Json | None]:
    maker = record.private.get(_MAKER, user)
    if live is None and maker != user:
        live = record.private[_SHOWN] | {STAND_IN: UserCopy.SAME}
    owners = [maker if live and STAND_IN in live else user]
    return structs.replace(record, private=record.private | {OWNERS: owners}), live


def _present(body: Json, private: Json) -> Json:
    shown = {key: value for key, value in body.items() if key != STAND_IN}
    secret = private.get(CREDENTIAL_SECRET) or body.get("secret")
    return shown | {"description": unmarked_text(body.get("description")), "secret": Secret(secret) if secret else ""}


def _credential_kind(collection: Collection, fields: dict[str, Field], **hooks: Any) -> Kind:
    async def finish(job: Job) -> None:
        live = job.cached(collection, job.id) or await current(job, collection, job.id)
        job.save_private(**remembered(live, job.cloud.user_id))

    # The secret of a duplicate has reached nobody, so nothing can be using it.
    shared: Json = {"finish": finish, "for_user": _for_user, "present": _present, "is_unused": lambda live: True}
    return Kind(name=collection.name, fields=fields, collection=collection, **shared | hooks)


# Application credentials


def _moment(text: str) -> datetime:
    """Return a time in UTC. Keystone shows its times with no zone."""
    moment = datetime.fromisoformat(text)
    return moment.astimezone(UTC) if moment.tzinfo else moment.replace(tzinfo=UTC)


def _time_fault(text: str) -> str:
    with suppress(ValueError, OverflowError):
        _moment(text)
        return ""
    return "is not a time such as 2030-01-31T12:00:00Z"


def _same_time(wanted: Value, live: Value) -> bool:
    return bool(live) and not _time_fault(wanted) and _moment(wanted) == _moment(live)


def _has_expired(values: Json) -> bool:
    text = values.get("expires_at")
    return isinstance(text, str) and not _time_fault(text) and _moment(text) < datetime.now(UTC)


def _role_names(body: Json) -> list[str]:
    return sorted(role["name"] for role in body.get("roles") or [])


def _without_implied_roles(live: Json, record: Record) -> Json:
    """Return the roles that were asked for, if the credential has them. Keystone adds those that they imply."""
    asked = record.fields.get("roles")
    return {"roles": asked} if asked and set(asked) <= set(_role_names(live)) else {}


async def _create(job: Job) -> str:
    """Send the create. The mark in the description only tells which create made it: no call can change it later."""
    secret = job.fields.get("secret") or job.record.private.get(CREDENTIAL_SECRET) or secrets.token_urlsafe(64)
    job.save_private(**{CREDENTIAL_SECRET: secret})
    body = job.fields | {"secret": secret, "description": f"{job.fields.get('description', '')} [{job.mark}]".lstrip()}
    if "roles" in body:
        body["roles"] = [{"name": name} for name in body["roles"]]
    if "expires_at" in body:
        body["expires_at"] = _moment(body["expires_at"]).strftime("%Y-%m-%dT%H:%M:%S.%fZ")  # It takes no other zone.
    return str(job.cache(APPLICATION_CREDENTIALS, await job.cloud.create(APPLICATION_CREDENTIALS, body))["id"])


async def _find(cloud: Cloud, record: Record, mark: Mark) -> list[Json]:
    listed = await cloud.find(APPLICATION_CREDENTIALS)
    return [body for body in listed if (body["description"] or "").endswith(f":{mark.create_id}]")]


async def _delete(job: Job) -> None:
    """Delete the credential, and then its access rules. Keystone refuses for a rule that another credential has."""
    rules = (job.cached(APPLICATION_CREDENTIALS, job.id) or {}).get("access_rules") or []
    await delete_from(APPLICATION_CREDENTIALS)(job)
    for rule in rules:
        with suppress(CloudError):
            await job.cloud.call("identity", "DELETE", f"/users/{OWN_USER}/access_rules/{rule['id']}")


def _check(draft: Draft) -> Iterator[Finding]:
    token = draft.cloud_view.get(TOKEN, "own") or {}
    if token.get("application_credential", {}).get("restricted") or "OS-TRUST:trust" in token:
        message = "a login by a trust or a restricted application credential may not make or delete one"
        yield Finding(message, hint="Log in with a password, or an unrestricted credential.", code="forbidden")
    if draft.action != "create":
        return
    if is_named(draft):
        yield from check_name_is_free(draft, "your credential", draft.cloud_view.list(APPLICATION_CREDENTIALS))
    if _has_expired(draft.fields):
        yield Finding("it would expire in the past", "expires_at")
    held, asked = _role_names(token), draft.fields.get("roles")
    for name in asked if token and isinstance(asked, list) else []:
        if isinstance(name, str) and name.lower() not in map(str.lower, held):
            yield Finding(
                f"you do not have the role {name!r} in this project", "roles", f"You have: {', '.join(held)}."
            )


APPLICATION_CREDENTIAL = _credential_kind(
    APPLICATION_CREDENTIALS,
    {
        "name": Field(Change.REPLACE, type=TEXT, required=True),
        "description": Field(Change.REPLACE, "", STRING, same=same_text),
        "secret": Field(Change.REPLACE, type=STRING, readable=False, secret=True),
        "unrestricted": flag(False, Change.REPLACE),
        "roles": Field(Change.REPLACE, type=list_of(STRING), same=same_set),
        "access_rules": Field(Change.REPLACE, [], list_of(_RULE), same=same_members),
        "expires_at": Field(Change.REPLACE, None, STRING, same=_same_time, fault=_time_fault),
    },
    create=_create,
    delete=_delete,
    find=_find,
    read=lambda body: {"roles": _role_names(body), "unrestricted": bool(body.get("unrestricted"))},
    obscured=_without_implied_roles,
    status_warning=lambda live: "has expired" if _has_expired(live) else "",
    holds=partial(name_key, "credential"),
    check=_check,
)


# EC2 credentials


async def _create_ec2(job: Job) -> str:
    """Store keys of our own. If Keystone drew them, nothing would tell ours from others after a lost reply."""
    if "access" not in job.record.private:
        job.save_private(access=secrets.token_hex(16), **{CREDENTIAL_SECRET: secrets.token_hex(16)})
    keys = {"access": job.record.private["access"], "secret": job.record.private[CREDENTIAL_SECRET]}
    user, project = job.fields.get("user", job.cloud.user_id), job.fields.get("project", job.cloud.project_id)
    body = {"type": "ec2", "blob": json.dumps(keys), "user_id": user, "project_id": project}
    await job.cloud.call("identity", "POST", "/credentials", {"credential": body})
    return str(keys["access"])


async def _find_ec2(cloud: Cloud, record: Record, mark: Mark) -> list[Json]:
    live = await cloud.get(EC2_CREDENTIALS, record.private.get("access", ""))
    return [live] if live else []


def _check_ec2(draft: Draft) -> Iterator[Finding]:
    if error := draft.cloud_view.access_error("identity", EC2_CREDENTIALS.path):
        yield Finding(error.message, hint="Log in with a password.", code=error.code)


EC2_CREDENTIAL = _credential_kind(
    EC2_CREDENTIALS,
    {"user": reference("user", Change.REPLACE), "project": reference("project", Change.REPLACE, wire="tenant_id")},
    identified_by=("user", "project", "access"),
    create=_create_ec2,
    delete=delete_from(EC2_CREDENTIALS),
    find=_find_ec2,
    check=_check_ec2,
)
