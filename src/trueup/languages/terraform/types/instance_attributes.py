"""The attributes of openstack_compute_instance_v2, for both the resource and the data source."""

import hashlib
from functools import partial
from itertools import zip_longest

from trueup.kinds.compute.nova import plug_order
from trueup.languages.servers import ports_of
from trueup.languages.terraform.resource_type import Getter, ResourceContext, if_known, live, live_keys
from trueup.languages.terraform.types.common import ordered_ips
from trueup.languages.terraform.types.ipv6_spelling import spelt
from trueup.languages.terraform.types.kept_parts import KeptParts
from trueup.model.values import Json, Unknown, Value, reveal

_NOT_OF_PORT = {"access_network", "floating_ip"}
_NO_IMAGE = "Attempt to boot from volume - no image supplied"


def _fixed_ip(context: ResourceContext, entries: list[Json], version: int) -> str:
    addresses = (entry["ip_address"] for entry in ordered_ips(entries))
    return spelt(context, next((each for each in addresses if (":" in each) == (version == 6)), ""))


def _interface(context: ResourceContext, stated: Json, port: Json | Unknown, with_name: bool) -> Json:
    def of_port(key: str) -> Value:
        return if_known(port, lambda port: port.get(key, ""))

    network = of_port("network_id") if isinstance(port, dict) else stated.get("uuid", of_port("network_id"))
    addresses = of_port("fixed_ips") or []
    return {
        "uuid": network,
        "name": stated.get("name") or (context.name_of("network", network) if with_name else ""),
        "port": stated.get("port") or of_port("id"),
        "mac": of_port("mac_address"),
        "fixed_ip_v4": stated.get("fixed_ip_v4") or if_known(addresses, partial(_fixed_ip, context, version=4)),
        "fixed_ip_v6": if_known(addresses, partial(_fixed_ip, context, version=6)),
        "floating_ip": stated.get("floating_ip", ""),
        "access_network": stated.get("access_network", False),
    }


def _ports_on(context: ResourceContext) -> Value:
    """Look up the ports of a server that states no NIC: oldest first, and within one second in Nova's order."""
    found = if_known(context.id, lambda id: context.eval_context.find("port", device_id=id))
    addresses = context.live("addresses", {})
    if isinstance(found, Unknown) or isinstance(addresses, Unknown):
        return context.unknown

    return sorted(found, key=lambda port: (port.get("created_at", ""), plug_order(addresses, port["mac_address"])))


def _interfaces(context: ResourceContext, with_names: bool) -> Value:
    stated = context.values.get("network", [])
    if ports := [] if context.type.fetch else ports_of(context.address, context.eval_context):
        if KeptParts(context).has_nics:
            stated = [{name: each[name] for name in each.keys() & _NOT_OF_PORT} for each in stated]
        pairs = zip_longest(stated[: len(ports)], ports)
        return [_interface(context, each or {}, port or {}, with_names) for each, port in pairs]
    return if_known(_ports_on(context), lambda ports: [_interface(context, {}, port, with_names) for port in ports])


def _access_ip(version: int) -> Getter:
    def read(context: ResourceContext) -> Value:
        interfaces = _interfaces(context, with_names=False)
        if isinstance(interfaces, Unknown):
            return interfaces
        chosen = sorted(interfaces, key=lambda each: reveal(each["access_network"]) is not True)
        floating = [context.values.get("floating_ip"), *(each["floating_ip"] for each in chosen[:1])]
        addresses = [*(floating if version == 4 else []), *(each[f"fixed_ip_v{version}"] for each in chosen)]
        return next((each for each in addresses if each), "")

    return read


def _flavor(context: ResourceContext) -> Value:
    """Return the server's flavor, with its id and name. A data source looks it up, as Nova shows only the name."""
    if context.type.fetch is None:
        return context.field("flavor")
    name = if_known(context.live("flavor"), lambda flavor: flavor.get("original_name") or flavor["id"])
    found = if_known(name, partial(context.eval_context.named, "flavor"))
    return if_known(found, lambda found: found[0] if found else {"id": "", "name": name})


def _of_flavor(key: str) -> Getter:
    def read(context: ResourceContext) -> Value:
        flavor = reveal(_flavor(context))
        return flavor[key] if isinstance(flavor, dict) else context.values.get(f"flavor_{key}", context.unknown)

    return read


def _image_id(context: ResourceContext) -> Value:
    image = context.live("image") if context.type.fetch else context.field("image")
    if not image and "image_name" in context.values and "block_device" not in context.values:  # It stands for volumes.
        found = if_known(reveal(context.values["image_name"]), partial(context.eval_context.named, "image"))
        image = if_known(found, lambda found: found[0] if found else None)
    return (image.get("id") if isinstance(image, dict) else image) or context.values.get("image_id", _NO_IMAGE)


def _image_name(context: ResourceContext) -> Value:
    id = _image_id(context)
    return context.values.get("image_name") or ("" if id == _NO_IMAGE else context.name_of("image", id))


def _user_data_digest(context: ResourceContext) -> Value:
    text = reveal(context.values.get("user_data", ""))
    return if_known(text, lambda text: text and hashlib.sha1(text.encode(), usedforsecurity=False).hexdigest())


def _security_groups(context: ResourceContext) -> Value:
    stated = context.values.get("security_groups")
    return stated or if_known(context.live("security_groups", []), lambda groups: {group["name"] for group in groups})


ATTRIBUTES: dict[str, Getter] = {
    **live_keys("created", "updated"),
    "network": lambda context: _interfaces(context, len(context.path) < 2 or context.path[1] == "name"),
    "user_data": _user_data_digest,
    "access_ip_v4": _access_ip(4),
    "access_ip_v6": _access_ip(6),
    "flavor_id": _of_flavor("id"),
    "flavor_name": _of_flavor("name"),
    "image_id": _image_id,
    "image_name": _image_name,
    "security_groups": _security_groups,
    "all_metadata": live("metadata", {}),
    "power_state": lambda context: context.values.get("power_state") or if_known(context.live("status"), str.lower),
}
