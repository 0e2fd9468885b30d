"""The types with which projects are given flavors, volume types, quotas and images."""

from msgspec import structs

from trueup.kinds.compute.flavor import FLAVOR, FLAVOR_ACCESS
from trueup.kinds.image.members import IMAGE_ACCEPTANCE, IMAGE_MEMBER
from trueup.kinds.quota_sets import COMPUTE_QUOTA, NETWORK_QUOTA, RETIRED_IN_NOVA, VOLUME_QUOTA
from trueup.kinds.volume.volume_type import VOLUME_TYPE, VOLUME_TYPE_ACCESS
from trueup.languages.terraform.hcl import NUMBER, map_of
from trueup.languages.terraform.resource_type import Getter, ResourceContext, TerraformType, if_known, live, live_keys
from trueup.languages.terraform.schema import Argument, boolean, integer, string
from trueup.languages.terraform.types.common import joined, openstack, stated
from trueup.languages.terraform.types.overlay import overlay
from trueup.model.kind import Kind
from trueup.model.objects import Object, Removal
from trueup.model.values import Value, reveal

_MEMBERSHIP = live_keys("created_at", "updated_at", "schema")


def _flavor(context: ResourceContext) -> list[Object]:
    fields = context.fields()
    return [context.main({name: value for name, value in fields.items() if (name, value) != ("id", "auto")})]


def _acceptance(context: ResourceContext) -> list[Object]:
    return [context.main({"project": context.eval_context.stack.project_id} | context.fields())]


def _quota(context: ResourceContext) -> list[Object]:
    """Lower a quota. As with the provider, its limits stay when it leaves the configuration."""
    for name in RETIRED_IN_NOVA if context.type.kind == COMPUTE_QUOTA.name else ():
        if name in context.values:
            context.warn(f"{name} has no effect in Nova", name, "Set it in an openstack_networking_quota_v2.")
    return [structs.replace(context.main(context.fields()), on_remove=Removal.RETAIN)]


def _quota_types(name: str, kind: Kind, retired: tuple[str, ...] = ()) -> dict[str, TerraformType]:
    """Return the resource type and the data source for a service's quotas."""

    def fetch(context: ResourceContext) -> Value:
        found = context.eval_context.named(kind.name, project := reveal(context.values["project_id"]))
        return if_known(found, lambda found: found[0] if found else context.fail(f"there is no project {project}"))

    def per_type(context: ResourceContext) -> Value:
        return if_known(context.result, lambda body: {k: str(n) for k, n in kind.live_fields(body)["per_type"].items()})

    def id(context: ResourceContext) -> Value:
        return joined(
            "/", context.values["project_id"], context.values.get("region") or context.eval_context.stack.region
        )

    limits = [field for field, each in kind.fields.items() if each.type.name == "integer"]
    arguments = {limit: integer(limit) for limit in limits} | {limit: integer() for limit in retired}
    shown: dict[str, Getter] = {"id": id, "project_id": stated("project_id")}
    shown |= {limit: live(limit, 0) for limit in (*limits, *retired)}
    if "per_type" in kind.fields:
        arguments["volume_type_quota"], shown["volume_type_quota"] = Argument(map_of(NUMBER), "per_type"), per_type
    return {
        name: overlay(kind, arguments, {"id": id}, lower=_quota),
        f"data.{name}": openstack({"project_id": string(required=True)}, shown, fetch=fetch),
    }


TYPES = {
    "openstack_compute_flavor_v2": overlay(
        FLAVOR,
        {
            "disk": integer("disk", required=True, minimum=0),
            "is_public": boolean("public", default=False),
            "rx_tx_factor": Argument(NUMBER, "rxtx_factor"),
        },
        names={"id": "flavor_id"},
        computed=["extra_specs"],
        lower=_flavor,
    ),
    "openstack_compute_flavor_access_v2": overlay(FLAVOR_ACCESS, names={"project": "tenant_id"}),
    "openstack_blockstorage_volume_type_v3": overlay(
        VOLUME_TYPE,
        names={"public": "is_public"},
        computed=("description", "is_public", "extra_specs"),
        lower=lambda context: [context.main(context.fields(), {"public": False})],
    ),
    "openstack_blockstorage_volume_type_access_v3": overlay(
        VOLUME_TYPE_ACCESS,
    ),
    "openstack_images_image_access_v2": overlay(IMAGE_MEMBER, attributes=_MEMBERSHIP, names={"project": "member_id"}),
    "openstack_images_image_access_accept_v2": overlay(
        IMAGE_ACCEPTANCE, {"member_id": string("project")}, _MEMBERSHIP, lower=_acceptance
    ),
    **_quota_types("openstack_compute_quotaset_v2", COMPUTE_QUOTA, RETIRED_IN_NOVA),
    **_quota_types("openstack_blockstorage_quotaset_v3", VOLUME_QUOTA),
    **_quota_types("openstack_networking_quota_v2", NETWORK_QUOTA),
}
