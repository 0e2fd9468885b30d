"""Where a stack's objects are, and how a template says so. Throughout, None stands for the stack's own location."""

from collections.abc import Container

from msgspec import Struct


class Location(Struct, frozen=True, forbid_unknown_fields=True):
    """A cloud, a region of it and a project: where a stack or an object is."""

    auth_url: str
    region: str
    project_id: str

    def __str__(self) -> str:
        if self == HIDDEN:
            return "a secret location"
        return f"project {self.project_id} in {self.region or 'the region'} of {self.auth_url}"

    def is_same(self, other: "Location") -> bool:
        """Return whether both have the same project and region.

        URLs are not compared: a project's id tells one cloud from another, and outlives a change of the cloud's URL.
        """
        return self.project_id == other.project_id and (
            self.region == other.region or not (self.region and other.region)
        )

    def seen_from(self, project_id: object) -> str:
        """Return a short name for the location, for a stack that is in this project."""
        return self.region if self.project_id == project_id else str(self)


HIDDEN = Location("(secret)", "(secret)", "(secret)")
"""What is shown in place of a location that a secret value names."""


def shown(location: Location | None, secret_locations: Container[Location | None]) -> Location | None:
    """Return the location, or `HIDDEN` if it is a secret one."""
    return HIDDEN if location in secret_locations else location


class Destination(Struct, frozen=True, omit_defaults=True, forbid_unknown_fields=True):
    """A template's way to a location: a login and a region. It holds no credential, so the state stores it."""

    login: str = ""
    """A name in `Directives.logins`. Empty for the main login."""
    region: str = ""
    """Empty for the login's own."""
    secret: str = ""
    """The id of a secret in Barbican that holds the login, in place of `login`."""
    secret_at: "Destination | None" = None
    """Where that secret is."""
    has_secret_region: bool = False
