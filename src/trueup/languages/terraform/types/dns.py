"""The resource types and the data source for Designate's zones and record sets."""

from fnmatch import fnmatchcase

from trueup.kinds.dns.recordset import RECORDSET
from trueup.kinds.dns.zone import ZONE
from trueup.languages.terraform.resource_type import ResourceContext, live, live_keys
from trueup.languages.terraform.schema import boolean, positive_integer, string, string_map, string_set
from trueup.languages.terraform.types.common import BY_PROJECT, PROJECT, live_set, live_time
from trueup.languages.terraform.types.overlay import overlay
from trueup.languages.terraform.types.search import Test, lookup
from trueup.model.objects import Object
from trueup.model.values import Json, Unknown

_SHARED = PROJECT | {"disable_status_check": boolean("disable_status_check", default=False)}
_PATTERNS = ("name", "email", "description", "status", "type")
_TIMES = ("created_at", "updated_at", "transferred_at")
_NO_FILTER = "It can only be read: the provider does not search by it."


def _recordset(context: ResourceContext) -> list[Object]:
    if "records" in context.values.emptied:
        return [context.main(context.fields() | {"records": []})]
    return [context.main(context.fields())]


def _is_like(key: str) -> Test:
    """Return a test that compares as Designate does: in any case, and with `*` for any text."""
    return lambda body, pattern: fnmatchcase(
        (body[key] or "").lower(), pattern.lower().replace("[", "[[]").replace("?", "[?]")
    )


def _zones(context: ResourceContext, values: Json) -> list[Json] | Unknown:
    if values.get("all_projects", "").lower() not in ("", "false", "0"):
        hint = "Log in to the zone's project, or have the zone shared with this one."
        context.fail("all_projects is not supported", "all_projects", hint)
    return context.eval_context.find(ZONE.name, name=values.get("name"))


TYPES = {
    "openstack_dns_zone_v2": overlay(ZONE, _SHARED | {"masters": string_set("masters")}, computed=["type"]),
    "openstack_dns_recordset_v2": overlay(
        RECORDSET,
        _SHARED | {"records": string_set("records", required=True)},
        {"ttl": lambda context: context.field("ttl", 0)},
        computed=["ttl"],
        lower=_recordset,
    ),
    "data.openstack_dns_zone_v2": lookup(
        ZONE.name,
        {name: string(name) for name in (*_PATTERNS, "pool_id")}
        | {name: positive_integer(name) for name in ("ttl", "version", "serial")}
        | {name: string(refusal=_NO_FILTER) for name in _TIMES}
        | {"attributes": string_map(refusal=_NO_FILTER), "masters": string_set(refusal=_NO_FILTER)}
        | {"all_projects": string(), **BY_PROJECT},
        live_keys(*_PATTERNS)
        | {name: live_time(name) for name in _TIMES}
        | {"attributes": live("attributes", {}), "masters": live_set("masters")},
        _zones,
        **{name: _is_like(name) for name in _PATTERNS},
    ),
}
