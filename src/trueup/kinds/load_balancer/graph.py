"""Putting a new balancer's children into its create request, where each is nested in its parent."""

from trueup.kinds.load_balancer.children import LISTENER, MONITOR, POOL
from trueup.kinds.load_balancer.collections import OCTAVIA
from trueup.kinds.load_balancer.common import request_for
from trueup.kinds.load_balancer.l7 import POLICY, RULE
from trueup.kinds.load_balancer.member import MEMBER
from trueup.model.kind import Job
from trueup.model.values import Json, Unknown, is_known

CHILD_KINDS = {kind.name: kind for kind in (LISTENER, POOL, MEMBER, MONITOR, POLICY, RULE)}


def graph_of(job: Job) -> Json:
    """Return the `listeners` and `pools` of the request. A part that is left out is made by its own step."""
    root: Json = {}
    bodies = {job.record.key: root}
    for part in job.parts:
        kind = CHILD_KINDS[part.kind]
        references = {name: value for name, value in part.fields.items() if kind.fields[name].refers in OCTAVIA}
        values = {name: value for name, value in part.fields.items() if name not in references}
        keys = {name: value.id_of if isinstance(value, Unknown) else None for name, value in references.items()}
        named = {name: bodies[key] for name, key in keys.items() if key in bodies}
        if not is_known(values) or len(named) < len(references):
            continue
        body = bodies[part.key] = request_for(kind, values, part.mark)
        body |= {name: {"name": named[name]["name"]} for name in ("default_pool", "redirect_pool") if name in named}
        if kind is POOL:
            # The request refers to pools by their names, so one without a name of its own borrows one.
            if body.get("name") in (None, "", *(each["name"] for each in root.get("pools", []))):
                body["name"] = part.mark.create_id
            named.get("listener", {})["default_pool"] = {"name": body["name"]}
        if kind is MONITOR:
            named["pool"]["healthmonitor"] = body
        else:
            parent = root if kind is POOL else named[kind.part_of[0]]
            parent.setdefault(OCTAVIA[kind.name].plural, []).append(body)
    return root
