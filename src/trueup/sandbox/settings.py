"""`Settings`, which configure the simulated cloud, and the fixed names of its region, zone and users."""

from dataclasses import dataclass, field

REGION = "RegionOne"
REGIONS = (REGION, "RegionTwo")
"""Each has every service but Keystone for itself. All but the first have their name at the start of their paths."""
ZONE = "nova"
OPERATOR = "admin"
MEMBER = "demo"
SHARED_ROLES = {"colleague": "member", "reader": "reader", "visitor": "visitor"}
"""The users who have no project of their own, each with a role in the member's project. `visitor` grants nothing."""
PASSWORD = "sandbox"


@dataclass(slots=True)
class Settings:
    """How the simulated cloud behaves. Every field may be changed while the sandbox runs."""

    speed: float = 0.3
    """Seconds that a transient status lasts. With 0, it lasts until a read has shown it, or about a second."""
    page_size: int | None = None
    """The most items in one page of any list. None keeps each service's own default."""
    round_sizes_to: int = 1
    """Volume sizes are rounded up to a multiple of this many GiB, as some storage back ends do."""
    quotas: dict[str, int] = field(default_factory=dict)
    """Each project's limits, by the APIs' own names: cores, gigabytes, floatingip and so on."""
    volume_zones: tuple[str, ...] = (ZONE,)
    """Cinder's availability zones. The first is its default."""
    compute_version: str = "2.104"
    volume_version: str = "3.71"
    share_version: str = "2.88"
    auto_confirm_resize: bool = False
    """Whether Nova confirms a resize by itself."""
    web_download: bool = True
    """Whether Glance offers the web-download import method."""
    import_ports: tuple[int, ...] = ()
    """The ports from which Glance downloads, if a URL names one. Empty allows all."""
    single_store: bool = False
    """Whether Glance has no named stores, so that a failed import lists none."""
    convert_imports: bool = False
    """Whether Glance converts each image that it imports to raw."""
    backup_service: bool = False
    """Whether cinder-backup runs. Without it, a backup is accepted and then fails."""
    name_servers_answer: bool = True
    """Whether Designate's name servers take a change. If not, the zone or record set goes to ERROR."""
    token_lifetime: float = 3600
    shuffle_lists: bool = False
    """Whether Nova lists a server's NICs and volumes in reverse order."""
    extra_volume_status: str | None = None
    """One more status that a volume passes through when Cinder's API creates it."""
