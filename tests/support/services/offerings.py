"""What a project can be given: flavors, volume types, quotas and shared images."""

from support.conformance import Case
from support.services import Service
from support.services.keystone import OPERATORS, named, of_a_stack

_FLAVOR = {"name": "NAME", "ram": 64, "vcpus": 1, "disk": 1}
_IMAGE = ("image", {"source": "IMAGE_URL", "disk_format": "qcow2", "container_format": "bare"})
_PROJECTS = named("project", "one", "two")


def _quota(names, **more):
    """One sample has all the limits, since each is set in the same way."""
    samples = [dict.fromkeys(names.split(), 17) | more]
    return Case(
        {"project": "@one"}, {}, samples, named("project", "one"), untried={"it is the id": "project"}, **OPERATORS
    )


def _with_access(service, path, key, access):
    def bodies(api):
        found = of_a_stack(service, path, key)(api)
        for each in found:
            reply = api.reply(service, "GET", f"{path.partition('?')[0].removesuffix('/detail')}/{each['id']}/{access}")
            each["access"] = next(iter(reply.body.values())) if reply.status == 200 else None
        return found

    return bodies


def _projects_with_quotas(api):
    found = of_a_stack("identity", "/projects", "projects")(api)
    for each in found:
        each["cores"] = api("compute", "GET", f"/os-quota-sets/{each['id']}")["quota_set"]["cores"]
        each["volumes"] = api("volume", "GET", f"/os-quota-sets/{each['id']}")["quota_set"]["volumes"]
        each["router"] = api("network", "GET", f"/quotas/{each['id']}")["quota"]["router"]
    return found


SERVICE = Service(
    "compute",
    cases={
        "flavor": Case(
            _FLAVOR,
            {"id": "NAME"},
            [
                {"description": "said", "extra_specs": {"hw:a": "b"}},
                {
                    "name": "NAME-2",
                    "public": False,
                    "ram": 128,
                    "vcpus": 2,
                    "disk": 0,
                    "swap": 8,
                    "ephemeral": 1,
                    "rxtx_factor": 2.0,
                },
            ],
            **OPERATORS,
        ),
        "flavor_access": Case(
            {"flavor": "@a", "project": "@one"},
            together=[{"flavor": "@b", "project": "@two"}],
            needs=_PROJECTS | {key: ("flavor", _FLAVOR | {"name": f"NAME-{key}", "public": False}) for key in "ab"},
            is_for_operators=True,
        ),
        "volume_type": Case(
            {"name": "NAME"},
            {},
            [{"name": "NAME-2", "description": "said", "public": False, "extra_specs": {"a": "b"}}],
            **OPERATORS,
        ),
        "volume_type_access": Case(
            {"volume_type": "@a", "project": "@one"},
            together=[{"volume_type": "@b", "project": "@two"}],
            needs=_PROJECTS | {key: ("volume_type", {"name": f"NAME-{key}", "public": False}) for key in "ab"},
            is_for_operators=True,
        ),
        "compute_quota": _quota(
            "instances cores ram key_pairs metadata_items server_groups server_group_members "
            "injected_files injected_file_content_bytes injected_file_path_bytes"
        ),
        "volume_quota": _quota(
            "volumes gigabytes per_volume_gigabytes snapshots backups backup_gigabytes groups",
            per_type={"volumes_ssd": 3},
        ),
        "network_quota": _quota(
            "network subnet subnetpool port router floatingip security_group security_group_rule rbac_policy"
        ),
        "image_member": Case(
            {"image": "@a", "project": "a" * 32, "status": "pending"},
            {"status": "accepted"},
            [{"image": "@b", "project": "b" * 32}],
            needs={"a": _IMAGE, "b": _IMAGE},
            is_for_operators=True,
        ),
        "image_acceptance": Case(
            {"image": "@a", "project": "a" * 32, "status": "accepted"},
            {"status": "pending"},
            needs={"a": _IMAGE, "offer": ("image_member", {"image": "@a", "project": "a" * 32})},
            untried={"each needs an offer of its own": "image project"},
            is_for_operators=True,
        ),
    },
    holdings={
        "own_flavor": (
            _with_access("compute", "/flavors/detail?is_public=None", "flavors", "os-flavor-access"),
            "ram vcpus disk swap OS-FLV-EXT-DATA:ephemeral rxtx_factor os-flavor-access:is_public extra_specs access",
        ),
        "volume_type": (
            _with_access("volume", "/types?is_public=None", "volume_types", "os-volume-type-access"),
            "description is_public extra_specs access",
        ),
        "project_with_quotas": (_projects_with_quotas, "cores volumes router"),
    },
)
