"""The kinds for users, groups and roles, and what they share with projects.

None has a mark. Every project's stacks see the same directory, and a mark tells stacks apart only within one project.
"""

from collections.abc import Callable, Iterable, Iterator
from functools import partial
from typing import Any

from trueup.kinds.common import EXTRA, flag, reference, same_text
from trueup.kinds.identity.assignments import assignments_of, check_access, memberships_of
from trueup.kinds.identity.collections import APPLICATION_CREDENTIALS, EC2_CREDENTIALS, GROUPS, ROLES, USERS
from trueup.kinds.rest import rest_kind
from trueup.kinds.unique_names import check_name_is_free, is_named, name_key
from trueup.model.cloud import OWN_USER, Collection
from trueup.model.cloud_view import CloudView
from trueup.model.field_types import REFERENCE, STRING, map_of, string
from trueup.model.fields import Field
from trueup.model.kind import Draft, Finding, Job, Kind
from trueup.model.objects import Change, ObjectId
from trueup.model.values import Json, Value, is_known

DEFAULT_DOMAIN = "default"
DESCRIPTION = Field(default="", type=STRING, same=same_text)


def _name_fault(name: str) -> str:
    return "" if name and name == name.strip() else "is empty, or begins or ends with a space"


def directory_kind(
    collection: Collection,
    longest_name: int,
    fields: dict[str, Field],
    *,
    usual_domain: str | None = DEFAULT_DOMAIN,
    identified_by: tuple[str, ...] = ("name", "domain"),
    check: Callable[[Draft], Iterable[Finding]] = lambda draft: (),
    **more: Any,
) -> Kind:
    """Return a kind whose objects have a name that is unique in their domain, and these further fields."""

    def check_all(draft: Draft) -> Iterator[Finding]:
        yield from check_access(draft, collection)
        # A project that names only its parent is in the parent's domain.
        domain = draft.fields.get("domain") or draft.live.get("domain_id", usual_domain)
        if is_named(draft) and is_known(domain) and ("domain" in draft.fields or "parent" not in draft.fields):
            others = draft.cloud_view.list(collection, name=draft.fields["name"], domain_id=domain)
            yield from check_name_is_free(draft, collection.name, others)
        yield from check(draft)

    name = Field(type=string(longest_name), required=True, fault=_name_fault)
    return rest_kind(
        collection,
        {"name": name, "domain": reference("domain", Change.REPLACE), **fields},
        marked_in="",
        holds=lambda values: name_key(collection.name, values, values.get("domain") or usual_domain),
        usage=None,
        check=check_all,
        identified_by=identified_by,
        **more,
    )


def _same_options(wanted: Value, live: Value) -> bool:
    """Return whether the same options are on. One that is false is as one that is not set."""
    return all((wanted.get(name) or None) == ((live or {}).get(name) or None) for name in {*wanted, *(live or ())})


async def _clear_old_options(job: Job, live: Json, values: Json) -> Json:
    """Give null to each option that is to go, since Keystone merges the options of an update into those it has."""
    return values | {"options": dict.fromkeys(live["options"]) | values["options"]} if "options" in values else values


def _held_by_user(user: Json, cloud_view: CloudView) -> dict[ObjectId, str]:
    """Return the role assignments and the credentials that go with a user, as `Kind.contents` does."""
    held = assignments_of("user", user, cloud_view)
    for collection in (APPLICATION_CREDENTIALS, EC2_CREDENTIALS):
        reply = cloud_view.read("identity", collection.path.replace(OWN_USER, user["id"])) or {}
        for id in (each.get("access") or each["id"] for each in reply.get(collection.plural, [])):
            held[ObjectId(collection.name, id)] = f"{collection.name.replace('_', ' ')} {id}"
    return held


USER = directory_kind(
    USERS,
    255,
    {
        "description": DESCRIPTION,
        "enabled": flag(True),
        "email": Field(type=STRING, same=same_text),
        "password": Field(type=STRING, readable=False, secret=True),
        "default_project": Field(type=REFERENCE, wire="default_project_id", refers="project"),
        "options": Field(default={}, type=map_of(), shared="always", same=_same_options),
        "extra": EXTRA,
    },
    prepare=_clear_old_options,
    contents=_held_by_user,
)
GROUP = directory_kind(
    GROUPS,
    64,
    {"description": DESCRIPTION},
    contents=lambda live, cloud_view: memberships_of(live, cloud_view) | assignments_of("group", live, cloud_view),
)
ROLE = directory_kind(
    ROLES,
    255,
    {},
    usual_domain=None,
    identified_by=("domain", "name"),  # A domain's roles are listed only by their domain.
    contents=partial(assignments_of, "role"),
)
