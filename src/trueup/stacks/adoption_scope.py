"""Where an adoption looks: the locations that a template names, before the stack has a record in any of them."""

from collections import defaultdict
from collections.abc import Iterable

from msgspec import structs

from trueup import languages
from trueup.model.cloud import Cloud
from trueup.model.diagnostics import Diagnostic, TrueupError
from trueup.model.inputs import Inputs
from trueup.model.locations import Location
from trueup.model.marks import stack_mark
from trueup.planner import Options, Planner
from trueup.stacks.marked_objects import MarkedObject, find_marked
from trueup.stacks.observer import Observer
from trueup.stacks.plans import StackContext


async def template_locations(context: StackContext) -> list[Location | None]:
    """Log in to the locations that the template names, and return them with the stack's own."""
    observer = Observer(context.clouds, stack_mark(context.stack.name))
    planner = Planner(context.program, context.for_preview().info, [], {}, observer.cloud_view, Options())
    locations = await observer.find_locations(planner.evaluate)
    if failures := [each for each in observer.cloud_view.reached.values() if isinstance(each, Diagnostic)]:
        raise TrueupError(*failures)
    return locations


async def other_clouds(context: StackContext, inputs: Inputs) -> list[Cloud]:
    """Return a client for each location besides the stack's own that a template names."""
    locations = await template_locations(structs.replace(context, program=languages.load(inputs)))
    return [context.clouds.clients[each] for each in locations if each]


async def marked_in(context: StackContext, locations: Iterable[Location | None]) -> list[MarkedObject]:
    """Return the objects in these locations that have the stack's mark, without the known copies."""
    found = await find_marked(context.clouds, context.stack.name, locations)
    return [each for each in found if each.id not in context.stack.copies]


def ids_by_mark(marked: list[MarkedObject]) -> dict[str, list[str]]:
    """Return the objects' ids as `Claims.marked` has them."""
    ids = defaultdict(list)
    for each in marked:
        ids[each.mark_prefix].append(each.id)
    return ids
