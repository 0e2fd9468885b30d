"""Finds out whether a login can use a service, before a plan promises to create something there."""

from trueup.model.cloud import Cloud, CloudError, Service
from trueup.model.diagnostics import Diagnostic
from trueup.model.services import SERVICES


async def access_error(cloud: Cloud, service: Service, probe: str = "") -> Diagnostic | None:
    """Return an error if the catalog lacks the service or the service refuses this user. It costs at most one call."""
    descriptor = SERVICES[service]
    if not cloud.offers(service):
        message = f"this cloud has no {descriptor.catalog_type} service in the region"
        return Diagnostic(message, hint="Leave the resource out, or use a region that has one.", code="no-service")
    try:
        if (path := probe or descriptor.probe) is not None:
            await cloud.call(service, "GET", path, query={"limit": 1})
    except CloudError as error:
        if not error.is_refusal:
            raise
        if error.status in (401, 403):
            message = f"this user may not use the {descriptor.catalog_type} service: {error.reason}"
            return Diagnostic(message, hint="Ask the cloud's operator for the role that it needs.", code="forbidden")
    return None
