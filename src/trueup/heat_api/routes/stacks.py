"""The routes that list and show stacks."""

from collections.abc import Callable

from aiohttp import web

from trueup.heat_api.http import bodies, pagination
from trueup.heat_api.http.access import ACCESS, forbidden, may_see_secrets, requester_of
from trueup.heat_api.http.bodies import Links, plain
from trueup.heat_api.http.exchange import DOCUMENTS, project_of, query_flag, reply
from trueup.heat_api.http.stack_paths import STACK, STACKS, stack_of
from trueup.heat_api.refusals import ApiError
from trueup.heat_api.service import stack_queries
from trueup.heat_api.service.inspection import read_stack, read_template
from trueup.heat_api.service.stack_queries import FoundStack
from trueup.model.records import StoredOutput
from trueup.model.values import Json
from trueup.operations.submissions import submitted, without_hidden_defaults, without_payloads

routes = web.RouteTableDef()
_Values = tuple[Json, dict[str, StoredOutput]]


def _statuses(stack: FoundStack) -> set[str]:
    own = stack.nested or stack.root
    return {own.status, f"{own.action}_{own.status}"}


_FILTERS: pagination.Readers[FoundStack] = {
    "id": lambda stack: stack.id,
    **dict.fromkeys(["name", "stack_name"], lambda stack: stack.name),
    **dict.fromkeys(["status", "stack_status"], _statuses),
    **dict.fromkeys(["action", "stack_action"], lambda stack: (stack.nested or stack.root).action),
    **dict.fromkeys(["username", "stack_owner"], lambda stack: stack.root.owner),
    **dict.fromkeys(["owner_id", "parent"], lambda stack: stack.parent_id),
    **dict.fromkeys(["tenant", "stack_user_project_id"], lambda stack: stack.root.project),
    "stack_status_reason": lambda stack: (stack.nested or stack.root).reason,
    "timeout_mins": lambda stack: str(stack.root.timeout_mins),
    "disable_rollback": lambda stack: {str(stack.root.disable_rollback), str(stack.root.disable_rollback).lower()},
}
_SORT_KEYS: pagination.Readers[FoundStack] = {
    "stack_name": lambda stack: stack.name,
    "stack_status": lambda stack: (stack.nested or stack.root).status,
    "creation_time": lambda stack: (stack.nested or stack.root).created_at,
    "updated_time": lambda stack: (stack.nested or stack.root).updated_at or 0,
}
_TAG_TESTS: dict[str, Callable[[set[str], set[str]], bool]] = {
    "tags": lambda wanted, own: wanted <= own,
    "tags_any": lambda wanted, own: bool(wanted & own),
    "not_tags": lambda wanted, own: not wanted <= own,
    "not_tags_any": lambda wanted, own: not wanted & own,
}


def _listed(request: web.Request, show: Callable[[Links, FoundStack], Json]) -> web.Response:
    """Reply with one page of the project's stacks, filtered and sorted as the query asks."""
    if query_flag(request, "global_tenant"):
        raise forbidden()
    nested = query_flag(request, "show_nested") or "owner_id" in request.query
    deleted = query_flag(request, "show_deleted")
    stacks = list(stack_queries.stacks_of(request.app[DOCUMENTS], project_of(request), nested=nested))
    matching = pagination.filtered(request, (each for each in stacks if deleted or not each.root.deleted_at), _FILTERS)
    for name, test in _TAG_TESTS.items():
        if wanted := set(filter(None, request.query.get(name, "").split(","))):
            matching = [each for each in matching if test(wanted, set() if each.nested else set(each.root.tags))]
    page = pagination.page(request, pagination.ordered(request, stacks, _SORT_KEYS), matching, lambda each: each.id)
    links = Links(request)
    body: Json = {"stacks": [show(links, stack) for stack in page]}
    if page and str(len(page)) == request.query.get("limit"):
        following = request.rel_url.update_query(marker=page[-1].id)
        body["links"] = [{"rel": "next", "href": f"{bodies.origin_of(request)}{following}"}]
    if query_flag(request, "with_count"):
        body["count"] = len(matching)
    return reply(body)


@routes.get(STACKS)
async def index(request: web.Request) -> web.Response:
    return _listed(request, bodies.stack_summary)


@routes.get(STACKS + "/detail")
async def detail(request: web.Request) -> web.Response:
    return _listed(
        request, lambda links, stack: bodies.stack_details(links, stack, {} if stack.nested else stack.root.parameters)
    )


async def _values(request: web.Request, stack: FoundStack) -> _Values:
    """Return a stack's parameters and outputs. Those of a nested stack are not stored, so they are evaluated."""
    if stack.nested:
        parameters, outputs = await read_stack(requester_of(request), stack.root, stack.address)
        identity = {"OS::stack_id": stack.id, "OS::stack_name": stack.name, "OS::project_id": stack.root.project}
        return parameters or identity, outputs
    return stack.root.parameters, stack_queries.stored_outputs(request.app[ACCESS].service, stack.root)


def _outputs(request: web.Request, outputs: dict[str, StoredOutput]) -> list[Json]:
    return [bodies.output(name, each, with_secrets=may_see_secrets(request)) for name, each in outputs.items()]


@routes.get(STACK)
async def show(request: web.Request) -> web.Response:
    stack = stack_of(request)
    parameters, outputs = await _values(request, stack)
    body = bodies.stack_details(Links(request), stack, parameters)
    if query_flag(request, "resolve_outputs", True) and not stack.root.deleted_at:
        body["outputs"] = _outputs(request, outputs)
    return reply({"stack": body})


@routes.get(STACK + "/outputs")
async def list_outputs(request: web.Request) -> web.Response:
    outputs = _outputs(request, (await _values(request, stack_of(request)))[1])
    return reply({"outputs": [{key: each[key] for key in ("output_key", "description")} for each in outputs]})


@routes.get(STACK + "/outputs/{key}")
async def show_output(request: web.Request) -> web.Response:
    key = request.match_info["key"]
    for each in _outputs(request, (await _values(request, stack_of(request)))[1]):
        if each["output_key"] == key:
            return reply({"output": each})
    raise ApiError(404, "NotFound", f"Specified output key {key} not found.")


@routes.get(STACK + "/{part:template|environment|files}")
async def show_submitted(request: web.Request) -> web.Response:
    stack, part = stack_of(request), request.match_info["part"]
    sent = submitted(inputs := stack_queries.inputs_of(request.app[DOCUMENTS], stack.root))
    body = getattr(sent, part)
    if stack.nested and part == "template":
        body = plain(await read_template(requester_of(request), stack.root, stack.address), with_secrets=False)
    if part == "template" and not may_see_secrets(request):
        body = without_payloads(without_hidden_defaults(body, sent.environment["encrypted_param_names"]), inputs)
    if stack.nested and part == "environment":
        parameters, _ = await _values(request, stack)
        body["parameters"] = {
            name: value for name, value in parameters.items() if not name.startswith(("OS::", "AWS::"))
        }
    return reply(body)
