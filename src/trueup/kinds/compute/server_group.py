"""The `server_group` kind. Nova's server groups have no room for an ownership mark."""

from collections.abc import Iterator

from trueup.kinds import quotas
from trueup.kinds.collections import SERVER_GROUPS, SERVERS
from trueup.kinds.common import needs_version
from trueup.kinds.compute.names import check_name
from trueup.kinds.compute.server.deletion import is_deleting
from trueup.kinds.rest import rest_kind
from trueup.model.field_types import STRING, choice, integer, map_of
from trueup.model.fields import Field
from trueup.model.kind import Draft, Finding
from trueup.model.objects import Change
from trueup.model.remedies import Run

POLICY = choice("anti-affinity", "affinity", "soft-anti-affinity", "soft-affinity")


def _check_members(draft: Draft) -> Iterator[Finding]:
    """Report the members that are not the stack's. Nova would delete the group, and no server can join one later."""
    others = [id for id in draft.live.get("members") or [] if not draft.recorded(id) and not draft.is_deleted(id)]
    for server in [draft.cloud_view.get(SERVERS, id) for id in others]:
        if server and not is_deleting(server):
            message = f"server {server['name']} ({server['id']}) is a member, and is not in this stack"
            yield Finding(message, hint=Run("{} leaves the group in the cloud.", "forget", ("STACK", "ADDRESS")))


def _check(draft: Draft) -> Iterator[Finding]:
    if draft.action == "delete":
        yield from _check_members(draft)
    elif draft.action == "create":
        yield from needs_version(draft, "compute", (2, 64), "a server group")
        yield from check_name(draft)
        yield from quotas.check_not_zero(draft.cloud_view, "server_groups")
        policy, rules = draft.fields["policy"], draft.fields.get("rules")
        if isinstance(policy, str) and policy != "anti-affinity" and isinstance(rules, dict) and rules:
            yield Finding("only the policy anti-affinity takes rules", "rules")


SERVER_GROUP = rest_kind(
    SERVER_GROUPS,
    {
        # Nova cannot rename a group, and replacing it would replace every member.
        "name": Field(Change.AT_CREATION, type=STRING, required=True),
        "policy": Field(Change.REPLACE, type=POLICY, required=True),
        "rules": Field(Change.REPLACE, {}, map_of(max_server_per_host=integer(1))),
    },
    marked_in="",
    encode=lambda body: {name: value for name, value in body.items() if value != {}},
    usage=lambda _: {("compute", "server_groups"): 1},
    check=_check,
)
