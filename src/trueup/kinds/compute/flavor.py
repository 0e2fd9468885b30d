"""The kinds for a flavor and for a project's access to a private one."""

import re
from collections.abc import Iterator

from trueup.kinds.collections import FLAVOR_ACCESS_LISTS, FLAVOR_SIZES, FLAVORS, flavor_facts
from trueup.kinds.common import TEXT, flag, same_text
from trueup.kinds.compute.names import check_name
from trueup.kinds.offerings import access_kind, extra_specs, for_operators, set_extra_specs
from trueup.kinds.rest import rest_kind
from trueup.kinds.unique_names import check_name_is_free, is_named, name_key
from trueup.model.field_types import STRING, integer
from trueup.model.fields import Field
from trueup.model.kind import Draft, Finding
from trueup.model.objects import Change
from trueup.model.records import Record
from trueup.model.values import Json

_WITHOUT_VALIDATION = (2, 1)
"""From 2.86, Nova refuses the extra specs that it does not know in its own namespaces, such as those of a vendor."""


def _id_fault(id: str) -> str:
    is_valid = re.fullmatch(r"[a-zA-Z0-9. _-]+", id) and id == id.strip()
    return "" if is_valid else "can have only ASCII letters, digits, inner spaces and characters of '._-'"


def _is_ours(record: Record, live: Json) -> bool:
    """Return whether the flavor has what no call can change. Whoever makes a flavor may choose its id."""
    facts = flavor_facts(live)
    return all(record.fields[name] == facts[name] for name in FLAVOR_SIZES if name in record.fields)


def _check(draft: Draft) -> Iterator[Finding]:
    yield from for_operators(draft, "manage flavors")
    if is_named(draft):
        yield from check_name(draft)
        yield from check_name_is_free(draft, "flavor", draft.cloud_view.list(FLAVORS))
    if draft.action == "create" and (other := draft.cloud_view.get(FLAVORS, draft.fields.get("id"))):
        if not draft.is_deleted(other["id"]):
            yield Finding(f"flavor {other['name']} has that id already", "id")


FLAVOR = rest_kind(
    FLAVORS,
    {
        "name": Field(Change.REPLACE, type=TEXT, required=True),
        "id": Field(Change.REPLACE, type=TEXT, fault=_id_fault),
        "description": Field(default="", type=STRING, same=same_text),
        **{name: Field(Change.REPLACE, type=integer(1), required=True) for name in ("ram", "vcpus")},
        "disk": Field(Change.REPLACE, 0, integer(0), required=True),
        "swap": Field(Change.REPLACE, 0, integer(0)),
        "ephemeral": Field(Change.REPLACE, 0, integer(0), "OS-FLV-EXT-DATA:ephemeral"),
        "rxtx_factor": Field(Change.REPLACE, 1.0, fault=lambda factor: "" if factor > 0 else "is not above 0"),
        "public": flag(True, Change.REPLACE, "os-flavor-access:is_public"),
        "extra_specs": extra_specs(r"[a-zA-Z0-9_:. -]+"),
    },
    marked_in="",
    encode=lambda body: {key: value for key, value in body.items() if key != "extra_specs"},
    settle=lambda job: set_extra_specs(job, FLAVORS, "os-extra_specs", _WITHOUT_VALIDATION),
    is_ours=_is_ours,
    holds=lambda fields: name_key("flavor", fields) + [("flavor id", fields.get("id"))] * ("id" in fields),
    usage=None,
    check=_check,
)
FLAVOR_ACCESS = access_kind(FLAVORS, FLAVOR_ACCESS_LISTS, "TenantAccess", "tenant")
