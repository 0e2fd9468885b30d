"""Reading the project's quotas."""

from collections.abc import Iterator

from trueup.model.cloud import Service
from trueup.model.cloud_view import CloudView
from trueup.model.kind import Finding
from trueup.model.services import SERVICES


def _shown(cloud_view: CloudView, service: Service) -> dict[str, tuple[int, int]]:
    """Return `(limit, used or reserved)` for each of the service's quotas that is not unlimited, by name."""
    if not (api := SERVICES[service].quotas):
        return {}
    reply = cloud_view.read(service, api.path.format(cloud_view.project_id), **api.query) or {}
    entries = reply.get(api.key, {}) if api.key else reply
    if api.counted:
        names, size = (name for name in api.counted if entries.get(name, -1) >= 0), SERVICES[service].page_size
        pages = {name: cloud_view.read(service, f"/{name}", limit=size) for name in names}
        return {name: (entries[name], api.count(page, cloud_view.project_id)) for name, page in pages.items() if page}
    limited = {name: entry for name, entry in entries.items() if isinstance(entry, dict) and entry["limit"] >= 0}
    return {name: (entry["limit"], entry[api.used] + entry.get("reserved", 0)) for name, entry in limited.items()}


def limits(cloud_view: CloudView, service: Service) -> dict[str, tuple[int, int]]:
    """Return `(limit, used or reserved)` for each quota that is known to be enforced. A 0 in Nova may not be."""
    return {name: each for name, each in _shown(cloud_view, service).items() if each[0] or service != "compute"}


def check_not_zero(cloud_view: CloudView, *names: str) -> Iterator[Finding]:
    """Warn of those of Nova's quotas that show as 0."""
    shown = _shown(cloud_view, "compute")
    if zero := [name for name in names if name in shown and shown[name][0] == 0]:
        hint = "With unified limits, it also shows 0 for a limit that is not registered, which it may not enforce."
        yield Finding(f"Nova shows a quota of 0 for {', '.join(zero)}", hint=hint, severity="warning", code="quota")
