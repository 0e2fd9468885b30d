"""What Octavia would refuse of a step on any of its kinds."""

from collections.abc import Iterator

from trueup.kinds.load_balancer.collections import (
    BALANCERS,
    LISTENERS,
    PARENTS,
    POOLS,
    STATUS,
    Node,
    children_of,
    ids_in,
    parent_of,
)
from trueup.kinds.load_balancer.turns import IN_ERROR
from trueup.model.cloud import Collection
from trueup.model.kind import Draft, Finding, Kind
from trueup.model.remedies import replacing
from trueup.model.values import Unknown


def _parent(collection: Collection, draft: Draft) -> Node:
    if draft.live:
        return parent_of(collection, draft.live)
    name, parents, _ = PARENTS[collection.name]
    return (parents, draft.fields[name]) if name in draft.fields else (LISTENERS, draft.fields.get("listener", ""))


def _in_error(collection: Collection, draft: Draft) -> tuple[str, str] | None:
    """Return the noun and the id of the balancer or the pool whose status ERROR blocks the step, and which stays."""
    found = [(BALANCERS, draft.live)] if collection is BALANCERS and draft.live else []
    node = None if collection is BALANCERS else _parent(collection, draft)
    while node and (body := draft.cloud_view.get(*node)):
        found.insert(0, (node[0], body))
        node = None if node[0] is BALANCERS else parent_of(node[0], body)
    for each, body in found:
        if each in (BALANCERS, POOLS) and body[STATUS] == "ERROR" and not draft.is_deleted(body["id"]):
            return "pool" if each is POOLS else "load balancer", body["id"]
    return None


def repair_blocked(collection: Collection, draft: Draft) -> str:
    """Return why drift cannot be repaired. Any other step gets an error with a hint, from `check`."""
    is_repair = draft.changed and all(draft.applied.get(name) == draft.fields.get(name) for name in draft.changed)
    failed = _in_error(collection, draft) if draft.live and is_repair else None
    return f"the {failed[0]} is in status ERROR" if failed else ""


def _check_siblings(kind: Kind, collection: Collection, draft: Draft) -> Iterator[Finding]:
    """Report an unmanaged child of the same parent that has what a new one needs, such as a listener's port."""
    parents, id = _parent(collection, draft)
    for siblings, other in children_of(parents, draft.cloud_view.get(parents, id) or {}):
        if siblings is collection and not draft.recorded(other) and (body := draft.cloud_view.get(collection, other)):
            assert kind.holds
            for key in set(kind.holds(draft.fields)) & set(kind.holds(kind.live_fields(body))):
                message = (
                    f"{kind.noun} {other}, which is not the stack's, has the same {str(key[0]).removesuffix(' of')}"
                )
                yield Finding(message, hint="Import it, or delete it first.")


def _check_quota(kind: Kind, collection: Collection, draft: Draft) -> Iterator[Finding]:
    """Report, at the first new object of a kind, that they do not all fit. Octavia shows limits, but no usage."""
    view, name = draft.cloud_view, "l7rule" if collection.singular == "rule" else collection.singular
    limit = (view.read(collection.service, f"/lbaas/quotas/{view.project_id}") or {}).get("quota", {}).get(name)
    if limit is None or limit < 0:
        return
    listed = view.list(collection.within or collection, project_id=view.project_id) or []
    if collection.within:
        ids = [f"{parent['id']}/{id}" for parent in listed for id in ids_in(parent, collection.plural)]
    else:
        ids = [body["id"] for body in listed]
    used = sum(not draft.is_deleted(id) for id in ids)
    new = [each for each in draft.outlook.every(kind.name) if isinstance(each["id"], Unknown)]
    if used + len(new) > limit and draft.fields.items() <= new[0].items():
        message = f"the load-balancer quota of {limit} for {name} is {used + len(new) - limit} short"
        hint = "Free some, or ask the cloud's operator for more."
        yield Finding(f"{message}: {used} in use, and this plan needs {len(new)} more", hint=hint, code="quota")


def check(kind: Kind, draft: Draft) -> Iterator[Finding]:
    """Report what Octavia would refuse of a step, whatever its kind."""
    assert kind.collection
    if failed := _in_error(kind.collection, draft):
        key = draft.outlook.key_of(failed[1])
        hint = replacing("{} makes it anew, with its children.", key) if key else "Ask its owner to replace it."
        yield Finding(f"{failed[0]} {key or failed[1]} {IN_ERROR}", hint=hint)
    if draft.action == "create":
        yield from _check_quota(kind, kind.collection, draft)
        if kind.holds and kind.collection is not BALANCERS:
            yield from _check_siblings(kind, kind.collection, draft)
