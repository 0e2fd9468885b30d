"""`SERVICES`: how each OpenStack service's API differs from the others. To add a service, add its row here."""

from collections.abc import Callable, Mapping

from msgspec import Struct

from trueup.model.values import Json

Microversion = tuple[int, int]
FaultTest = Callable[[str, str], bool]
"""A test of an error reply, given the error's type and its message."""


class QuotaApi(Struct, frozen=True):
    """Where a service shows a project's quotas, each as a map with a `limit`."""

    path: str
    """The path, with `{}` for the project's id."""
    key: str
    """The JSON key around the quotas, if any."""
    used: str = ""
    """The key of the amount that is in use."""
    query: Mapping[str, str] = {}
    counted: tuple[str, ...] = ()
    """For a service that shows each limit as a bare number: the quotas whose use shows in the list at `/NAME`."""
    count: Callable[[Json, str], int] = lambda reply, project: int(reply["total"])
    """Returns that use, given the first page of the list and the project's id."""


class ServiceDescriptor(Struct, frozen=True, kw_only=True):
    """The facts about one service that the client, the planner and the executor need."""

    catalog_type: str
    """The official service type. Keystone's client also finds its aliases, such as `volumev3`."""
    root: str
    """The major version in the URL. It replaces the one in the catalog's URL, if that has one."""
    needs_project: bool = False
    """Whether the project's id must follow the root, even if the catalog's URL lacks it."""
    baseline: Microversion | None = None
    """The microversion of a call that names none, or None if the service has none. An older cloud gets its highest."""
    old_version_header: tuple[str, Microversion] | None = None
    """The service's own microversion header, and the first microversion that does without it."""
    token_header: str = ""
    """A second header that carries the login's token."""
    page_size: int | None = None
    """The `limit` to send with a list, for a service whose pages are small by default."""
    marker_field: str = ""
    """For a service whose lists are bare, with no link to the next page: the member of an item that is a `marker`."""
    update_verb: str = "PUT"
    patch_type: str = "application/json"
    """The content type of a PATCH."""
    has_bulk_create: bool = False
    """Whether one POST can create a list of items, all or nothing."""
    message_keys: tuple[str, ...] = ("message",)
    """The members of a JSON error that may hold its text."""
    is_absent: FaultTest
    """Whether a 404 means a missing object, and not a missing route or a policy that hides the object."""
    is_lasting: FaultTest = lambda type, reason: False
    """Whether a 409 or a 503 will never pass. Any other means that the object or the service is busy for now."""
    quotas: QuotaApi | None = None
    probe: str | None = None
    """For a service that clouds reserve for some users: the path of a list that only those users may read."""


def _is_item_not_found(type: str, reason: str) -> bool:
    return type == "itemNotFound"


def _names_what_is_missing(type: str, reason: str) -> bool:
    return reason.rstrip(".") not in ("", "The resource could not be found")


def _own_zones(reply: Json, project: str) -> int:
    return sum(zone["project_id"] == project for zone in reply["zones"])  # The list also has shared zones.


_LASTING_IN_NEUTRON = (
    *("OverQuota", "IpAddressAlreadyAllocated", "IpAddressGenerationFailure", "MacAddressInUse"),
    *("NoNetworkAvailable", "FlavorDisabled", "ServiceProfileDisabled"),  # These come with a 503.
)

# The baselines are Ussuri's. A login that names no region gets that of the first service here that the catalog has.
SERVICES = {
    "compute": ServiceDescriptor(
        catalog_type="compute",
        root="v2.1",
        baseline=(2, 87),
        old_version_header=("X-OpenStack-Nova-API-Version", (2, 27)),
        is_absent=_is_item_not_found,
        quotas=QuotaApi("/os-quota-sets/{}/detail", "quota_set", "in_use"),
    ),
    "volume": ServiceDescriptor(
        catalog_type="block-storage",
        root="v3",
        needs_project=True,  # Cinder requires it before 3.67, and still accepts it in later versions.
        baseline=(3, 60),
        is_absent=_is_item_not_found,
        quotas=QuotaApi("/os-quota-sets/{}", "quota_set", "in_use", {"usage": "true"}),
    ),
    "network": ServiceDescriptor(
        catalog_type="network",
        root="v2.0",
        has_bulk_create=True,
        is_absent=lambda type, reason: "NotFound" in type and type != "HTTPNotFound",
        is_lasting=lambda type, reason: type in _LASTING_IN_NEUTRON,
        quotas=QuotaApi("/quotas/{}/details", "quota", "used"),
    ),
    "image": ServiceDescriptor(
        catalog_type="image",
        root="v2",
        page_size=1000,
        update_verb="PATCH",
        patch_type="application/openstack-images-v2.1-json-patch",
        is_absent=_names_what_is_missing,
    ),
    "load-balancer": ServiceDescriptor(
        catalog_type="load-balancer",
        root="v2",
        message_keys=("faultstring", "description"),  # The second, if the parent in a nested path is missing.
        is_absent=lambda type, reason: reason.endswith(" not found."),
        is_lasting=lambda type, reason: "already" in reason or " is in use by " in reason,
        probe="/lbaas/loadbalancers",
    ),
    "dns": ServiceDescriptor(
        catalog_type="dns",
        root="v2",
        page_size=1000,
        is_absent=lambda type, reason: type.endswith("_not_found"),
        is_lasting=lambda type, reason: type.startswith("duplicate_"),
        quotas=QuotaApi("/quotas/{}", "", counted=("zones",), count=_own_zones),
        probe="/zones",
    ),
    "key-manager": ServiceDescriptor(
        catalog_type="key-manager",
        root="v1",
        page_size=100,
        message_keys=("description",),
        is_absent=lambda type, reason: reason.endswith(("not found.", "is invalid.", "has no payload.")),
        quotas=QuotaApi("/quotas", "quotas", counted=("secrets", "containers", "orders")),
        probe="/secrets",
    ),
    "object-store": ServiceDescriptor(
        catalog_type="object-store",
        root="v1",
        marker_field="name",
        is_absent=lambda type, reason: True,  # Swift answers 403 for what a login may not see.
        probe="",
    ),
    "share": ServiceDescriptor(
        catalog_type="shared-file-system",
        root="v2",
        baseline=(2, 55),
        old_version_header=("X-OpenStack-Manila-API-Version", (3, 0)),
        is_absent=_is_item_not_found,
        quotas=QuotaApi("/quota-sets/{}/detail", "quota_set", "in_use"),
        probe="/shares/detail",
    ),
    "orchestration": ServiceDescriptor(catalog_type="orchestration", root="v1", is_absent=_names_what_is_missing),
    "identity": ServiceDescriptor(
        catalog_type="identity",
        root="v3",
        token_header="X-Subject-Token",  # It names the token that `GET /auth/tokens` is to describe.
        update_verb="PATCH",
        is_absent=lambda type, reason: reason.startswith("Could not find") or "not found in group" in reason,
        is_lasting=lambda type, reason: reason.startswith("Conflict occurred"),
    ),
}
