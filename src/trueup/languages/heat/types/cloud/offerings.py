"""Flavors, volume types and quotas."""

from collections.abc import Iterable

from trueup.kinds.compute.flavor import FLAVOR
from trueup.kinds.quota_sets import COMPUTE_QUOTA, NETWORK_QUOTA, RETIRED_IN_NOVA, VOLUME_QUOTA
from trueup.kinds.volume.volume_type import VOLUME_TYPE
from trueup.languages.heat.types.cloud.common import at_least_one, from_properties, text_map, without_effect
from trueup.languages.heat.types.cloud.identity import links, with_ids
from trueup.languages.heat.types.cloud.overlay import overlay
from trueup.languages.heat.types.resource_type import Context, ResourceType, live, stated
from trueup.languages.heat.types.schema import integer, list_of, number, string
from trueup.model.kind import Kind
from trueup.model.objects import Object
from trueup.model.values import Unknown, id_of, is_known, reveal

_PROJECTS = list_of(string(), default=[])


def _flavor(context: Context) -> list[Object]:
    """Lower a flavor. As in Heat, a private one that names no tenant is for the stack's own project."""
    properties = context.properties
    is_public, tenants = reveal(properties["is_public"]), properties["tenants"]
    if not is_known(is_public) or isinstance(tenants, Unknown):
        return context.defer()
    if is_public and tenants:
        without_effect(context, properties, "tenants", "on a public flavor", "Set is_public to false.")
    fields = {"disk": properties["disk"], "extra_specs": text_map(properties["extra_specs"])}
    flavor = from_properties(
        context, "flavor", fields | ({"id": None} if properties["flavorid"] == "auto" else {}), named=True
    )
    projects = [] if is_public else tenants or [context.engine.stack.project_id]
    access = [{"flavor": id_of(flavor.key), "project": project} for project in projects]
    return [flavor, *links(context, "flavor_access", "tenants", access)]


def _volume_type(context: Context) -> list[Object]:
    if isinstance(projects := context.properties["projects"], Unknown):
        return context.defer()
    made = from_properties(context, "volume_type", {"extra_specs": text_map(context.properties["metadata"])})
    access = [{"volume_type": id_of(made.key), "project": project} for project in projects]
    return [made, *links(context, "volume_type_access", "projects", access)]


def _quota_type(kind: Kind, without: Iterable[str] = (), retired: tuple[str, ...] = ()) -> ResourceType:
    def lower(context: Context) -> list[Object]:
        properties = context.properties
        at_least_one(context, properties, *(name for name in properties.schema if name != "project"))
        for name in retired:
            without_effect(context, properties, name, "in Nova", "Set it in an OS::Neutron::Quota.")
        made = from_properties(context, kind.name)
        made.fields = with_ids(context, kind.name, made.fields)
        return [made]

    return overlay(kind, {name: integer(range=(-1, None)) for name in retired}, without=without, lower=lower)


TYPES = {
    "OS::Nova::Flavor": overlay(
        FLAVOR,
        {"rxtx_factor": number(default=1.0, field="rxtx_factor"), "tenants": _PROJECTS},
        names={"id": "flavorid", "public": "is_public"},
        without=["description"],
        attributes={"is_public": stated("public", "os-flavor-access:is_public"), "extra_specs": live("extra_specs")},
        lower=_flavor,
    ),
    "OS::Cinder::VolumeType": overlay(
        VOLUME_TYPE,
        {"name": {"required": True}, "projects": _PROJECTS},
        names={"public": "is_public", "extra_specs": "metadata"},
        lower=_volume_type,
    ),
    "OS::Nova::Quota": _quota_type(COMPUTE_QUOTA, retired=RETIRED_IN_NOVA),
    "OS::Cinder::Quota": _quota_type(VOLUME_QUOTA, ("per_volume_gigabytes", "groups", "per_type")),
    "OS::Neutron::Quota": _quota_type(NETWORK_QUOTA),
}
