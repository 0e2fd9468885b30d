"""What only the template and the live cloud together can tell: attributes, a nested stack's values, and previews."""

from collections.abc import Callable, Iterator
from typing import Literal, TypeVar

from msgspec import Struct

from trueup.languages.heat.outline import Part as Part
from trueup.languages.heat.outline import outline
from trueup.model.marks import stack_mark
from trueup.model.values import Json
from trueup.planner import Options, Planner, Planning
from trueup.service import accepting
from trueup.service.accepting import Request, Wish
from trueup.service.nodes import described
from trueup.service.records import Node, Served, Submission
from trueup.stacks.observing import Observer
from trueup.stacks.planning import subject

T = TypeVar("T")
Fate = Literal["unchanged", "updated", "replaced", "added", "deleted"]
_NO_ID = "None"


class Foreseen(Struct, kw_only=True):
    """A resource in a preview, with the stack that it is in."""

    node: Node
    fate: Fate
    stack_name: str
    stack_id: str
    holder_name: str
    values: Json


async def _evaluated(request: Request, root: Served, read: Callable[[dict[str, Part]], T]) -> T:
    service = request.service
    if not (submission := service.documents.get(Submission, root.id)):
        return read({})
    store = service.store.within(root.project)
    session = service.session(service.keystone.login_as(request.caller), request.listener)
    async with subject(session, store, root.name, submission.inputs, id=root.id) as it:
        observer = Observer(it.cloud, stack_mark(root.name))
        # A create that is on its way is not waited for.
        records = await observer.observe([record for record in store.records(root.id) if record.id])
        tree = {resource.address: resource for resource in store.resources(root.id)}
        planner = Planner(it.program, it.info, records, tree, observer.sight, Options())

        return await observer.settle(lambda: read(outline(it.program, planner.evaluate()[0])))


async def read_part(request: Request, root: Served, address: str, read: Callable[[Part], T]) -> T | None:
    """None for a resource that the template does not have any more."""
    return await _evaluated(request, root, lambda parts: read(parts[address]) if address in parts else None)


async def read_attributes(request: Request, root: Served, nodes: list[Node], also: list[str]) -> dict[str, Json]:
    """By address."""
    addresses = [node.address for node in nodes]
    return await _evaluated(
        request, root, lambda parts: {a: parts[a].attributes(also) for a in addresses if a in parts}
    )


def _foreseen(stack: Served, planning: Planning, old: dict[str, Node]) -> Iterator[Foreseen]:
    world, parts = planning.world, outline(planning.program, planning.world)
    nodes = old | described(stack, planning, old, now=0)
    touched = [*(step.resource for step in planning.plan.work), *planning.plan.deferred]
    changed = {address for each in touched for address in world.lineage(each)}

    def fate(address: str) -> Fate:
        if address not in parts:
            return "deleted" if world.deferred.isdisjoint(world.lineage(address)) else "updated"
        if address not in old:
            return "added"
        main = world.entries.get(address)
        return "replaced" if main and main.is_new else "updated" if address in changed else "unchanged"

    def name_of(holder: Node | None) -> str:
        if holder is None or holder.physical_id:
            return holder.stack_name if holder else stack.name
        return f"{name_of(nodes.get(holder.holder))}-{holder.name}"

    for address, node in nodes.items():
        holder, part = nodes.get(node.holder), parts.get(address)
        yield Foreseen(
            node=node,
            fate=fate(address),
            stack_name=name_of(holder),
            stack_id=(holder.physical_id or _NO_ID) if holder else stack.id,
            holder_name=holder.name if holder else "",
            values={name: getattr(part, name)() for name in ("properties", "metadata", "attributes") if part},
        )


async def preview_create(request: Request, name: object, wish: Wish) -> tuple[Served, list[Foreseen]]:
    proposal = await accepting.propose(request, accepting.blank_stack(request, name, _NO_ID), wish)
    return proposal.stack, list(_foreseen(proposal.stack, await accepting.plan(request, proposal), {}))


async def preview_update(request: Request, stack: Served, wish: Wish) -> list[Foreseen]:
    """An update that the data guard would refuse is refused here too, so that a dry run tells."""
    _, planning = await accepting.check_update(request, stack, wish)
    old = {node.address: node for node in request.service.documents.find(Node, parent=stack.id)}
    return list(_foreseen(stack, planning, old))
