"""Arguments, getters and helpers that the OpenStack provider's types share."""

from typing import Any

from trueup.languages.terraform.hcl import unwrap
from trueup.languages.terraform.resource_type import Getter, ResourceContext, TerraformType, if_known, live_keys
from trueup.languages.terraform.schema import Argument, blocks, string
from trueup.model.objects import Object
from trueup.model.values import Json, Unknown, Value, is_known, reveal

_TIMEOUTS = blocks({name: string() for name in ("create", "update", "delete")}, single=True)

TENANT, PROJECT = {"tenant_id": string()}, {"project_id": string()}
"""The argument that names the owner. The provider's older types have the first, and its newer ones the second."""
BY_PROJECT = {"project_id": string("project_id")}
"""A data source's filter on the owner."""
HISTORY = live_keys("created_at", "updated_at", "revision_number")


def _region(context: ResourceContext) -> Value:
    return context.values.get("region") or context.eval_context.stack.region


def _project(context: ResourceContext) -> Value:
    return context.live("project_id") if context.type.fetch else context.eval_context.stack.project_id


def openstack(
    arguments: dict[str, Argument], attributes: dict[str, Getter] | None = None, **rest: Any
) -> TerraformType:
    """Return a type with the given arguments and attributes, plus those common to the OpenStack provider's types."""
    # In a resource, such an argument that sets a field names a project that the object concerns, and not its owner.
    owners = [name for name in TENANT | PROJECT if name in arguments and ("fetch" in rest or not arguments[name].field)]
    shared: dict[str, Getter] = {"region": _region} | dict.fromkeys(owners, _project)
    if "tags" in arguments:
        shared["all_tags"] = live_set("tags")
    arguments = {"region": string()} | ({} if "fetch" in rest else {"timeouts": _TIMEOUTS}) | arguments
    return TerraformType(arguments=arguments, attributes=shared | (attributes or {}), **rest)


def live_set(key: str) -> Getter:
    """Return a getter for a list in the API's body, as a set."""
    return lambda context: if_known(context.live(key, []), set)


def live_list(key: str, **names: str) -> Getter:
    """Return a getter for a list of maps in the API's body. `names` maps the provider's keys to the API's keys."""
    return lambda context: if_known(context.live(key, []), lambda items: [renamed(item, names) for item in items])


def in_seconds(time: str | None) -> str:
    """Return a time that a service shows in UTC as the provider does, which has the year 1 for none."""
    return f"{(time or '0001-01-01T00:00:00')[:19]}Z"


def live_time(key: str) -> Getter:
    """Return a getter for a time in the API's body."""
    return lambda context: if_known(context.live(key), in_seconds)


def renamed(item: Json, names: dict[str, str]) -> Json:
    return {name: "" if item.get(key) is None else item[key] for name, key in names.items()}


def joined(separator: str, *parts: Value) -> Value:
    """Return an id that the provider builds by joining several values, or Unknown if one of them is unknown."""
    return separator.join(reveal(parts)) if is_known(parts) else Unknown()


def first(items: Value) -> Value:
    """Return the first item of a list, None if the list is empty, or Unknown."""
    items = unwrap(items)[0]
    return if_known(items, lambda items: items[0] if items else None)


def ordered_ips(entries: list[Json]) -> list[Json]:
    """Sort a port's addresses, IPv4 first. Neutron lists them in any order, and attributes must not vary with it."""
    return sorted(entries, key=lambda entry: (":" in entry["ip_address"], entry["ip_address"]))


def floating_ip(context: ResourceContext, address: Value) -> Value:
    """Return the address, or the id of this stack's floating IP if the address is unknown and comes from that object.

    The id lets a binding be planned before its floating IP exists.
    """
    if isinstance(address, Unknown) and len(address.sources) == 1:
        view = context.eval_context.view(*address.sources)
        if view and view.kind == "floating_ip":
            return view.id
    return address


def lower_binding(context: ResourceContext) -> list[Object]:
    """Lower a resource that associates a floating IP with a port or a server."""
    fields = context.fields()
    return [context.main(fields | {"floating_ip": floating_ip(context, fields.get("floating_ip"))})]


def stated(name: str) -> Getter:
    """Return a getter for an argument that reads back as it was written, not as the id that it resolves to."""
    return lambda context: context.values.get(name, "")


def floating_fields(context: ResourceContext) -> Json:
    """Return a floating IP's fields. The network is `pool`, or else OS_POOL_NAME."""
    pool = context.values.get("pool") or context.from_environment("a floating IP needs pool", "OS_POOL_NAME")
    return context.fields() | {"network": pool}
