"""Types that wait for a call back from a guest."""

from trueup.languages.heat.guest_types import deployments, waits
from trueup.languages.heat.nested import Container
from trueup.languages.heat.types import ResourceType

TYPES: dict[str, ResourceType | type[Container]] = {**waits.TYPES, **deployments.TYPES}
