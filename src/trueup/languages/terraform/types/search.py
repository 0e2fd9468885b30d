"""The search by which a data source finds its objects.

An argument's `field` is the key of the API's body that the argument must equal.
"""

import hashlib
import json
from collections.abc import Callable
from difflib import SequenceMatcher
from functools import partial
from typing import Any

from trueup.kinds.collections import COLLECTIONS
from trueup.languages.terraform.hcl.functions import call
from trueup.languages.terraform.resource_type import Getter, ResourceContext, TerraformType, live
from trueup.languages.terraform.schema import Argument
from trueup.languages.terraform.types.common import openstack
from trueup.model.diagnostics import Diagnostic
from trueup.model.values import Json, Pinnable, Unknown, Value, has_secret, reveal

Search = Callable[[ResourceContext, Json], list[Json] | Unknown]
"""Returns the candidate objects, given the arguments' values without their secret marks."""
Test = Callable[[Json, Value], bool]
"""Returns whether an object's body matches an argument's value."""

_MAX_LISTED, _MAX_NEAREST = 10, 3
_FILTERED_BY_API = ("id", "name", "network_id", "device_id", "cidr", "floating_ip_address", "port_id", "volume_id")


def _tags(body: Json, wanted: list[str]) -> bool:
    return set(wanted) <= set(body.get("tags") or [])


def listing(collection: str, context: ResourceContext, values: Json) -> list[Json] | Unknown:
    """Return the candidates from a collection. The API filters a large collection by the arguments that it can."""
    wanted = {context.type.arguments[name].field: value for name, value in values.items()}
    if COLLECTIONS[collection].small:
        return context.eval_context.find(collection)
    if "id" in wanted:
        return context.eval_context.named(collection, wanted["id"])
    keys = (*_FILTERED_BY_API, *COLLECTIONS[collection].parents)
    return context.eval_context.find(collection, **{key: wanted[key] for key in keys if key in wanted})


def _equal(found: Value, wanted: Value) -> bool:
    return bool(found == wanted or str(found).lower() == wanted == "true" or (not found and wanted is False))


def _matches(context: ResourceContext, search: Search, tests: dict[str, Test]) -> list[Json] | Unknown:
    values, arguments = reveal(context.values), context.type.arguments

    def fits(body: Json, name: str) -> bool:
        if name in tests:
            return tests[name](body, values[name])
        return not arguments[name].field or _equal(body.get(arguments[name].field), values[name])

    found = search(context, values)
    return found if isinstance(found, Unknown) else [b for b in found if all(fits(b, name) for name in values)]


def _sought(context: ResourceContext) -> str:
    """Return the arguments that the block states, as words that follow its address."""
    stated = (
        f"{name} = {'(secret)' if has_secret(value) else json.dumps(value, ensure_ascii=False)}"
        for name, value in context.values.items()
        if name in context.values.spans and name != "most_recent"
    )
    return f", which asks for {text}" if (text := ", ".join(stated)) else ""


def _nearest(collection: str, context: ResourceContext) -> str | Unknown:
    """Return a hint with the names that are nearest to the one sought. It is Unknown until they have been listed."""
    name = context.either("name", "name_regex")
    if not isinstance(name, str):
        return ""
    if isinstance(everything := context.eval_context.find(collection), Unknown):
        return everything
    names = {each["name"] for each in everything if each.get("name")}
    if name in names:
        return "One has that name, but does not fit the other arguments."
    nearest = sorted(names, key=lambda each: (-SequenceMatcher(None, name.lower(), each.lower()).ratio(), each))
    return f"The nearest names are {', '.join(map(repr, nearest[:_MAX_NEAREST]))}." if names else ""


def _warn_of_later_matches(collection: str, context: ResourceContext) -> None:
    """Warn if the data source goes by a name alone, and the plan gives a new object the same name."""
    if context.values.keys() - {"region"} == {"name"} and isinstance(name := context.values["name"], str):
        for key, id in context.eval_context.own_named(collection, name).items():
            if isinstance(id, Unknown):
                message = f"{key} will have this name too, so that later plans find two matches and fail"
                hint = "Give it another name, or narrow the data source down."
                context.report(
                    Diagnostic(message, context.values.span, hint, "warning", context.address, code="reference")
                )


def _one(collection: str, search: Search, tests: dict[str, Test], context: ResourceContext) -> Value:
    """Return the body of the only match, or of the newest with most_recent. Fail if none or several match."""
    found, noun = _matches(context, search, tests), collection.replace("_", " ")
    if isinstance(found, Unknown):
        return found
    if not found:
        if isinstance(hint := _nearest(collection, context), Unknown):
            return hint
        context.fail(f"no {noun} matches {context.address}{_sought(context)}", hint=hint)
    if len(found) > 1 and not reveal(context.values.get("most_recent")):
        listed = ", ".join(f"{each.get('name') or noun} ({each['id']})" for each in found[:_MAX_LISTED])
        hint = "Narrow it down" + (", or set most_recent." if "most_recent" in context.type.arguments else ".")
        context.fail(f"{len(found)} {noun}s match {context.address}: {listed}", hint=hint)
    _warn_of_later_matches(collection, context)
    body = max(found, key=lambda each: (each.get("created_at") or "", each["id"]))
    if collection not in ("image", "flavor", "snapshot"):
        return body
    query = hashlib.sha256(json.dumps(reveal(context.values), sort_keys=True).encode()).hexdigest()[:16]
    return body | {"id": Pinnable(body["id"], query)}


def _all(search: Search, tests: dict[str, Test], context: ResourceContext) -> Value:
    """Return the ids of all matches, in the order that the sort arguments ask for."""
    found, values = _matches(context, search, tests), reveal(context.values)
    if isinstance(found, Unknown):
        return found
    order = values.get("sort") or f"{values.get('sort_key', 'id')}:{values.get('sort_direction', 'asc')}"
    found.sort(key=lambda body: body["id"])
    for key, _, direction in (each.strip().partition(":") for each in reversed(order.split(","))):
        found.sort(key=partial(_sort_key, key), reverse=direction != "asc")
    ids = [body["id"] for body in found]
    return {"id": hashlib.sha256("".join(ids).encode()).hexdigest()[:16], "ids": ids}


def _sort_key(key: str, body: Json) -> tuple[int, str]:
    value = body.get(key) or ""
    return (value, "") if isinstance(value, int) else (0, str(value))


def lookup(
    collection: str,
    arguments: dict[str, Argument],
    attributes: dict[str, Getter] | None = None,
    search: Search | None = None,
    **tests: Test,
) -> TerraformType:
    """Return a data source that finds one object. `tests` match the arguments that do not simply equal a key."""
    fetch = partial(_one, collection, search or partial(listing, collection), {"tags": _tags} | tests)
    return openstack(arguments, attributes, fetch=fetch)


def id_lookup(
    collection: str, arguments: dict[str, Argument], search: Search | None = None, **tests: Any
) -> TerraformType:
    """Return a data source that lists the ids of all matching objects."""
    fetch = partial(_all, search or partial(listing, collection), {"tags": _tags} | tests)
    return openstack(arguments, {"ids": live("ids", [])}, fetch=fetch)


def by_pattern(search: Search) -> Search:
    """Return a search that also filters by name_regex, in the dialect of Terraform's regex()."""

    def narrowed(context: ResourceContext, values: Json) -> list[Json] | Unknown:
        found, span = search(context, values), context.values.spans.get("name_regex")
        if span is None or "name_regex" not in values or isinstance(found, Unknown):
            return found
        pattern, spans, host = values["name_regex"], [span] * 2, context.host
        return [body for body in found if call("regexall", [pattern, body.get("name") or ""], spans, span, host)]

    return narrowed
