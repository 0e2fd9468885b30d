"""`Picture`: a stack or a plan as nodes and edges, the same for every template language. A picture holds no secret."""

from collections.abc import Iterator
from typing import Literal

from msgspec import Struct

from trueup.kinds import KINDS
from trueup.model.locations import Location, shown
from trueup.model.objects import ObjectId
from trueup.model.records import Record
from trueup.model.steps import Step
from trueup.model.values import Json, Unknown, Value, leaves
from trueup.planner import PlannedObject, PlanResult
from trueup.stacks.plans import open_stack, plan_again, saved_plan
from trueup.stacks.session import Session, existing_stack, opened

Fate = Literal["unchanged", "create", "update", "replace", "reconnect", "delete", "release", "mark", "later", "outside"]
"""What a plan does to a node or an edge. `outside` is for an object that the stack uses and does not own."""

_FACTS = ("name", "flavor", "size", "type", "image", "cidr", "address", "policy", "path", "destination", "nexthop")
_BALANCER_FACTS = ("vip_address", "protocol_port", "lb_algorithm", "weight", "action")
_RULE_FACTS = ("direction", "protocol", "port_min", "port_max", "remote_prefix", "access_to", "access_level")
_FORWARDING_FACTS = ("external_port", "internal_port")
_DRAWN_ONLY_IF_OWNED = ("image", "keypair", "flavor", "volume_type")
"""Nearly every server or volume names these, so edges to those of others would hide the rest of the picture."""
_FATES: dict[str, Fate] = {"create": "create", "update": "update", "replace": "replace", "defer": "later"}


class PictureNode(Struct, kw_only=True):
    """An object, or a deferred resource whose objects are not known yet."""

    key: str
    """The object's key. For an object outside the stack, its name or id."""
    kind: str
    """Empty for a resource that waits for a later round."""
    fate: Fate = "unchanged"
    facts: Json = {}
    """The few fields that describe the object, such as its name, flavor or size."""
    loses_data: str = ""
    interrupted: bool = False
    releases_address: str = ""


class PictureEdge(Struct, kw_only=True):
    """An edge from the node with the key `source` to the node that it uses, `target`."""

    source: str
    target: str
    via: str
    """The kind of the link that joins the two nodes, or the field of `source` that names `target`."""
    fate: Fate = "unchanged"


class Picture(Struct, kw_only=True):
    stack: str
    is_plan: bool
    nodes: list[PictureNode]
    edges: list[PictureEdge]


class _Item(Struct, kw_only=True):
    """An object to draw, whether it is declared, recorded or leaving the stack."""

    node: PictureNode
    id: Value
    fields: Json
    secret: list[str]
    pins: Json
    location: Location | None = None
    former: Record | None = None
    """The object's record, if the plan updates or replaces the object."""


def of_stack(session: Session, name: str) -> Picture:
    """Return the picture of the stack as the last run left it. It reads only the state."""
    with opened(session) as store:
        stack = existing_stack(store, name)
        records = store.records(stack.id)
    items = [_of_record(record, "unchanged") for record in sorted(records, key=lambda r: (r.retired, r.key))]
    return _PictureBuilder(name, items, stack.secret_locations).picture(is_plan=False)


async def of_saved(session: Session, name: str, path: str) -> Picture:
    """Return the picture of a saved plan. Like `apply_saved`, it raises if the plan is out of date."""
    plan = saved_plan(name, path)
    with opened(session) as store:
        async with open_stack(session, store, name, plan.inputs, id=plan.stack_id) as context:
            return of_plan((await plan_again(context.for_preview(), plan)).result)


def of_plan(result: PlanResult) -> Picture:
    """Return the picture of every object that the stack has or will have, with what the plan does to each."""
    plan, declared = result.plan, result.tree.declared
    steps = {step.id: step for step in plan.work}
    marked = {step.key for step in plan.work if step.action == "mark"}
    items = [_of_object(entry, steps, marked) for entry in result.objects.values() if not entry.is_alias]
    by_key = {item.node.key: item for item in items}
    for removed in result.removed:
        step, record = steps.get(removed.step_id), removed.record
        if removed.is_replaced and (item := by_key.get(record.key)):
            item.node.loses_data = step.loses_data if step else item.node.loses_data
            continue
        item = _of_record(record, "later" if not step else "release" if removed.is_released else "delete")
        items.append(item)
        item.node.loses_data = step.loses_data if step else ""
    items += [_of_record(record, "later") for record in result.deferred_records if record.key not in by_key]
    drawn = {item.node.key for item in items}
    for address in plan.deferred:
        if address not in drawn and not (address in declared and declared[address].objects):
            node = PictureNode(key=address, kind="", fate="later")
            items.append(_Item(node=node, id="", fields={}, secret=[], pins={}))
    interrupted, released = {step.interrupts for step in plan.work}, plan.released_addresses
    for item in items:
        item.node.interrupted = item.node.key in interrupted
        item.node.releases_address = released.get(item.node.key, "")
        item.node.loses_data = item.node.loses_data or plan.at_risk.get(item.node.key, "")
    return _PictureBuilder(plan.stack, items, result.secret_locations, interrupted).picture(is_plan=True)


def _of_record(record: Record, fate: Fate) -> _Item:
    node = PictureNode(key=record.key, kind=record.kind, fate=fate)
    return _Item(
        node=node, id=record.id, fields=record.fields, secret=record.secret, pins=record.pins, location=record.location
    )


def _of_object(entry: PlannedObject, steps: dict[str, Step], marked: set[str]) -> _Item:
    step = steps.get(entry.step_id)
    fate = _FATES.get(entry.action, "mark" if entry.key in marked else "unchanged")
    if entry.step_id and not step:
        fate = "later"
    record, resolved = entry.record, entry.resolved
    fields = (record.fields if record and entry.action == "defer" else {}) | resolved.fields
    if record and not entry.is_new:  # A field whose changes are ignored stays as it was.
        ignored = fields if "*" in entry.object.ignored else entry.object.ignored
        fields |= {name: record.fields.get(name) for name in ignored if name in fields}
    return _Item(
        node=PictureNode(key=entry.key, kind=entry.kind.name, fate=fate, loses_data=step.loses_data if step else ""),
        id=record.id if record else entry.id,
        fields=fields,
        secret=[*resolved.secret, *(record.secret if record else ())],
        pins=(record.pins if record else {}) | resolved.pins,
        location=entry.location,
        former=record if fate in ("update", "replace") else None,
    )


def _references(kind: str, fields: Json) -> Iterator[tuple[str, str, Value]]:
    """Yield the field's name, the target's kind and the target's id for each reference in these fields."""
    for name, field in KINDS[kind].fields.items() if kind else ():
        value = fields.get(name)
        if isinstance(field.refers, dict):
            for entry in value if isinstance(value, list) else ():
                if isinstance(entry, dict):
                    yield from ((name, named, entry.get(part)) for part, named in field.refers.items())
        elif field.refers in KINDS:
            yield from ((name, field.refers, leaf) for leaf in leaves(value))


def _is_edge(kind: str) -> bool:
    """Return whether the kind is drawn as an edge: a link, such as an attachment, whose ends are all references.

    A security group rule says more than what it joins, so it is a node.
    """
    link = KINDS[kind].link if kind else None
    return bool(link and all(KINDS[kind].fields[end].refers for end in link.ends))


def _name_of(item: _Item, collection: str, value: Value) -> Value:
    """Return the name that the template used for a referenced object, or else its id."""
    if isinstance(value, dict):
        return value.get("name")
    prefix = f"{collection}:"
    return next((pin[len(prefix) :] for pin, id in item.pins.items() if id == value and pin.startswith(prefix)), value)


class _PictureBuilder:
    def __init__(
        self, stack: str, items: list[_Item], secret_locations: list[Location], interrupted: set[str] | None = None
    ) -> None:
        self._secret_locations = secret_locations
        self._stack, self._items, self._interrupted = stack, items, interrupted or set()
        self._nodes: dict[str, PictureNode] = {}
        self._edges: dict[tuple[str, str, str], PictureEdge] = {}
        self._by_id: dict[ObjectId, PictureNode] = {}
        self._by_key: dict[str, PictureNode] = {}

    def picture(self, is_plan: bool) -> Picture:
        for item in self._items:
            node = item.node
            if not _is_edge(node.kind):
                self._by_key.setdefault(node.key, node)
                self._add_node(node, "old")
                if item.id and isinstance(item.id, str):
                    self._by_id[ObjectId(node.kind, item.id, item.location)] = node
        for item in self._items:
            if not _is_edge(item.node.kind):
                item.node.facts = self._facts(item)
            self._add_edges(item)
        for source, target, via in list(self._edges):  # A root disk is named by its server, and attached too.
            if via == "root_volume" and (attached := self._edges.pop((source, target, "attachment"), None)):
                self._edges[source, target, via].fate = attached.fate
        nodes, edges = list(self._nodes.values()), list(self._edges.values())
        return Picture(stack=self._stack, is_plan=is_plan, nodes=nodes, edges=edges)

    def _add_node(self, node: PictureNode, suffix: str) -> None:
        """Add the node. If its key is in use, append `suffix` to the key."""
        while node.key in self._nodes:
            node.key += f" ({suffix})"
        self._nodes[node.key] = node

    def _facts(self, item: _Item) -> Json:
        location = shown(item.location, self._secret_locations)
        facts: Json = {"region": location.region} if location else {}
        for name in (*_FACTS, *_RULE_FACTS, *_FORWARDING_FACTS, *_BALANCER_FACTS):
            if (value := item.fields.get(name)) is None:
                continue
            field = KINDS[item.node.kind].fields[name]
            if name in item.secret or field.secret:
                continue
            if field.refers and isinstance(field.refers, str):
                node = self._find_node(item, field.refers, value)
                value = node.key if node else _name_of(item, field.refers, value)
            if isinstance(value, str | int | float) and value != "":
                facts[name] = value
        return facts

    def _find_node(self, item: _Item, kind: str, id: Value) -> PictureNode | None:
        if isinstance(id, Unknown):
            return self._by_key.get(id.id_of or "")
        return self._by_id.get(ObjectId(kind, id, item.location)) if isinstance(id, str) else None

    def _node_for(self, item: _Item, field: str, kind: str, id: Value) -> PictureNode | None:
        """Return the node that a reference points to, if it is drawn. Add a node for an object outside the stack."""
        if (node := self._find_node(item, kind, id)) and node.fate != "outside":
            return node
        if not id or not isinstance(id, str) or kind in _DRAWN_ONLY_IF_OWNED or field in item.secret:
            return None
        if not node:
            node = self._by_id[ObjectId(kind, id, item.location)] = PictureNode(
                key=_name_of(item, kind, id), kind=kind, fate="outside"
            )
            node.interrupted = id in self._interrupted
            self._add_node(node, KINDS[kind].noun)
        return node

    def _edge_keys(self, item: _Item, fields: Json) -> list[tuple[str, str, str]]:
        """Return the source, target and `via` of each edge that the item has with these fields."""
        kind = item.node.kind
        named = [(each[0], node.key) for each in _references(kind, fields) if (node := self._node_for(item, *each))]
        if not _is_edge(kind):
            return [(item.node.key, key, field) for field, key in named]
        return [(named[0][1], key, kind) for _, key in named[1:]]

    def _add_edges(self, item: _Item) -> None:
        fate, is_edge = item.node.fate, _is_edge(item.node.kind)
        keys = self._edge_keys(item, item.fields)
        if is_edge and not keys:  # An end of the link is secret or unknown, so the link is drawn as a node.
            self._add_node(item.node, "old")
            return
        former = self._edge_keys(item, item.former.fields) if item.former else keys
        for key in keys:
            if key not in former:
                self._add_edge(key, "create")
            elif is_edge:
                self._add_edge(key, "reconnect" if fate == "replace" else fate)
            else:
                self._add_edge(key, fate if fate in ("create", "delete") else "unchanged")
        for key in former:
            if key not in keys and key[2] in (item.node.kind, *item.fields):
                self._add_edge(key, "delete")

    def _add_edge(self, key: tuple[str, str, str], fate: Fate) -> None:
        source, target, via = key
        if (other := self._edges.get(key)) and {other.fate, fate} == {"create", "delete"}:
            other.fate = "reconnect"
        elif not other or other.fate == "unchanged":
            self._edges[key] = PictureEdge(source=source, target=target, via=via, fate=fate)
