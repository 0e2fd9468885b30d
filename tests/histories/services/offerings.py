"""Flavors, volume types, quotas and shared images, as an operator gives them to the project `service`."""

from histories import blocks
from histories.blocks import IMAGE_URL, Ref, block, plain_name
from histories.services.keystone import starting_with
from histories.sort import Sort

_SIZES = starting_with("size", "compute", "/flavors/detail?is_public=None", "flavors")
_TIERS = starting_with("tier", "volume", "/types?is_public=None", "volume_types")
_SHARED_IMAGE = {"image_source_url": IMAGE_URL, "web_download": True, "visibility": "shared"}
_SHARED_IMAGE |= {"disk_format": "qcow2", "container_format": "bare"}


def _size(it):
    return {"name": plain_name(it), "ram": it["ram"], "vcpus": 1, "disk": 1, "extra_specs": {"a": it["spec"]}}


def _tier(it):
    return {"name": plain_name(it), "description": it["description"], "is_public": False}


def _access(parent, type, read, service, path, end, project):
    def entries(api):
        listed = ((each["id"], api(service, "GET", path.format(each["id"]))) for each in read(api))
        pairs = ((id, entry[project]) for id, reply in listed for entry in next(iter(reply.values())))
        return [{"id": f"{id}/{other}", parent: id, "project": other} for id, other in pairs]

    return Sort(
        terraform=lambda it: block(type, **{end: Ref(it[parent]), project: blocks.PROJECTS["service"]}),
        parents={parent: parent},
        unique=(parent,),
        read=lambda api: [each for each in entries(api) if each["project"] == blocks.PROJECTS["service"]],
        facts=lambda it: {parent: it[parent]},
        known_by=(parent,),
        is_marked=False,
        create=f"POST {path.partition('{')[0]}[^/]+/action",
        needs_operator=True,
    )


def _quota(type, service, path, limit):
    """Only in Heat, where a quota that leaves is reset. A project that has no limit counts as having no quota."""

    def read(api):
        project = blocks.PROJECTS["service"]
        (body,) = api(service, "GET", f"{path}/{project}").values()
        return [body | {"id": f"{project}/{service}", "name": project, "of": service}] * (body[limit] >= 0)

    return Sort(
        heat=lambda it: block(type, project=blocks.PROJECTS[it["project"]], **{limit: it["limit"]}),
        values={"project": ["service"], "limit": [50, 60]},
        unique=("project",),
        read=read,
        facts=lambda it: {limit: it["limit"], "of": service},
        known_by=("of",),
        is_marked=False,
        is_importable=False,
        create=f"PUT {path}/[^/]+",
        needs_operator=True,
    )


def _members(api):
    shared = [each["id"] for each in api("image", "GET", "/images?visibility=shared")["images"]]
    members = (each for id in shared for each in api("image", "GET", f"/images/{id}/members")["members"])
    return [each | {"id": f"{each['image_id']}/{each['member_id']}"} for each in members]


def _offer(it):
    ends = {"image_id": Ref(it["image"]), "member_id": blocks.PROJECTS["service"]}
    return [
        block("openstack_images_image_access_v2", **ends),
        block("openstack_images_image_access_accept_v2", "answer", **ends, status=it["status"]),
    ]


SORTS = {
    "cores": _quota("OS::Nova::Quota", "compute", "/os-quota-sets", "cores"),
    "space": _quota("OS::Cinder::Quota", "volume", "/os-quota-sets", "gigabytes"),
    "routers": _quota("OS::Neutron::Quota", "network", "/quotas", "router"),
    "picture": Sort(
        terraform=lambda it: block("openstack_images_image_v2", name=plain_name(it), **_SHARED_IMAGE),
        read=starting_with("picture", "image", "/images", "images"),
        facts=lambda it: {"name": plain_name(it), "visibility": "shared"},
        is_importable=False,
        create="POST /images",
    ),
    "offer": Sort(
        terraform=_offer,
        parents={"image": "picture"},
        values={"status": ["accepted", "pending"]},
        unique=("image",),
        read=_members,
        facts=lambda it: {"image_id": it["image"], "status": it["status"]},
        known_by=("image_id",),
        is_marked=False,
        is_importable=False,
        create="POST /images/[^/]+/members",
        needs_operator=True,
    ),
    "size": Sort(
        heat=lambda it: block("OS::Nova::Flavor", **_size(it), is_public=False),
        terraform=lambda it: block("openstack_compute_flavor_v2", **_size(it)),
        values={"ram": [64, 128], "spec": ["one", "two"]},
        replacing=("name", "ram"),
        read=_SIZES,
        facts=_size,
        is_marked=False,
        create="POST /flavors",
        needs_operator=True,
    ),
    "tier": Sort(
        heat=lambda it: block("OS::Cinder::VolumeType", **_tier(it)),
        terraform=lambda it: block("openstack_blockstorage_volume_type_v3", **_tier(it)),
        values={"description": ["one", "two"]},
        read=_TIERS,
        facts=_tier,
        is_marked=False,
        create="POST /types",
        needs_operator=True,
    ),
    "permit": _access(
        "size",
        "openstack_compute_flavor_access_v2",
        _SIZES,
        "compute",
        "/flavors/{}/os-flavor-access",
        "flavor_id",
        "tenant_id",
    ),
    "licence": _access(
        "tier",
        "openstack_blockstorage_volume_type_access_v3",
        _TIERS,
        "volume",
        "/types/{}/os-volume-type-access",
        "volume_type_id",
        "project_id",
    ),
}
