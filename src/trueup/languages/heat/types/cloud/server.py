"""OS::Nova::Server."""

from trueup.kinds.guests.mailbox import MAILBOX
from trueup.languages.heat.types.cloud import addresses, disks, nics
from trueup.languages.heat.types.cloud.common import (
    at_most_one,
    filled,
    from_properties,
    has_shape,
    present,
    text_map,
    without_effect,
)
from trueup.languages.heat.types.cloud.user_data import mailbox_values, user_data_fields
from trueup.languages.heat.types.resource_type import Context, ResourceType, live, stated
from trueup.languages.heat.types.schema import Properties, boolean, list_of, map_of, string
from trueup.languages.image_volumes import awaits_image
from trueup.languages.servers import lower_server
from trueup.model.objects import Change, Object
from trueup.model.values import Json, Unknown, Value, reveal

NAME_LIMIT = 53
"""The longest generated name, which leaves room for a domain in the guest's host name."""

_CHANGES = {"REPLACE": Change.REPLACE, "REBUILD": Change.REBUILD, "IGNORE": Change.AT_CREATION}
_POLICIES = {f"{field}_update_policy": field for field in ("flavor", "image", "user_data")}
_TRANSPORTS = ("POLL_SERVER_CFN", "POLL_SERVER_HEAT", "POLL_TEMP_URL", "ZAQAR_MESSAGE")

_PROPERTIES = {
    "name": string(field="name"),
    "flavor": string(required=True, field="flavor"),
    "image": string(field="image"),
    "key_name": string(field="key_name"),
    "availability_zone": string(field="zone"),
    "networks": list_of(map_of(nics.NETWORK)),
    "security_groups": list_of(default=[], field="security_groups"),
    "block_device_mapping": list_of(map_of(disks.MAPPING)),
    "block_device_mapping_v2": list_of(map_of(disks.MAPPING_V2)),
    "user_data": string(default="", field="user_data"),
    "user_data_format": string(
        default="HEAT_CFNTOOLS", allowed=("HEAT_CFNTOOLS", "RAW", "SOFTWARE_CONFIG"), fixed=True
    ),
    "metadata": map_of(default={}, field="metadata"),
    "tags": list_of(string(), field="tags"),
    "scheduler_hints": map_of(field="scheduler_hints"),
    "config_drive": boolean(field="config_drive"),
    "diskConfig": string(allowed=("AUTO", "MANUAL"), field="disk_config"),
    "personality": map_of(default={}, field="personality"),
    "admin_pass": string(field="admin_pass"),
    "admin_user": string(),
    "flavor_update_policy": string(default="RESIZE", allowed=("RESIZE", "REPLACE")),
    "image_update_policy": string(default="REBUILD", allowed=("REBUILD", "REPLACE", "REBUILD_PRESERVE_EPHEMERAL")),
    "user_data_update_policy": string(default="REPLACE", allowed=("REPLACE", "IGNORE", "REBUILD")),
    "software_config_transport": string(default="POLL_SERVER_CFN", allowed=_TRANSPORTS),
    "reservation_id": string(unsupported="Remove it: Nova chooses reservation ids itself."),
    "deployment_swift_data": map_of(default={}, unsupported="Remove it: deployments are not passed through Swift."),
}


def placement_fields(hints: Json) -> Json:
    """Split scheduler hints into the fields `server_group` and `scheduler_hints`."""
    others = {name: value for name, value in hints.items() if name != "group"}
    return {"server_group": filled(hints.get("group")), "scheduler_hints": others or None}


def _is_decided(properties: Properties) -> bool:
    """Return whether the properties are known well enough to tell the server's objects and update policies."""
    return (
        not any(isinstance(properties[name], Unknown) for name in (*_POLICIES, "user_data_format", "scheduler_hints"))
        and nics.has_known_ports(properties["networks"])
        and has_shape(properties["block_device_mapping"], "device_name")
        and has_shape(properties["block_device_mapping_v2"], "boot_index", "delete_on_termination")
    )


def _policies(context: Context) -> dict[str, Change]:
    properties = context.properties
    if reveal(properties["image_update_policy"]) == "REBUILD_PRESERVE_EPHEMERAL":
        hint = "Use REBUILD, and keep on a volume what must survive."
        context.error("REBUILD_PRESERVE_EPHEMERAL is not supported", properties.span("image_update_policy"), hint)
    chosen = {field: reveal(properties.given(name)) for name, field in _POLICIES.items()}
    return {field: _CHANGES[policy] for field, policy in chosen.items() if policy in _CHANGES}


def _server(context: Context) -> list[Object]:
    properties = context.properties
    if not _is_decided(properties) or awaits_image(context.address, properties["image"], context.engine):
        return context.defer()
    at_most_one(context, properties, "block_device_mapping", "block_device_mapping_v2")
    without_effect(context, properties, "admin_user", "in today's Heat, or here", "Name the user in a cloud-config.")
    volumes, local_disks = disks.from_mappings_v2(context, properties["block_device_mapping_v2"] or [])
    volumes += disks.from_mappings(context, properties["block_device_mapping"] or [])
    if not present(properties, "image") and not any(disk.is_root for disk in volumes):
        hint = "Give an image, or a disk with `boot_index: 0`."
        context.error("the server has nothing to boot from", hint=hint)
    ports, auto_network = nics.from_networks(context, properties["networks"] or [])
    nics.check_groups(context, ports, "security_groups")
    fields = {
        "local_disks": local_disks or None,
        "auto_network": auto_network or None,
        "security_groups": properties["security_groups"] or None,
        "metadata": text_map(properties.given("metadata")),
        "personality": text_map(properties["personality"]) or None,
        **placement_fields(properties["scheduler_hints"] or {}),
        **user_data_fields(context, "user_data", reveal(properties["user_data_format"])),
    }
    spans = {
        "server_group": properties.span("scheduler_hints"),
        "local_disks": properties.span("block_device_mapping_v2"),
    }
    polls = reveal(properties["user_data_format"]) == "SOFTWARE_CONFIG"
    initial = {"name": context.physical_name(NAME_LIMIT), **(mailbox_values(context) if polls else {})}
    server = from_properties(context, "server", fields, initial=initial, policies=_policies(context), spans=spans)
    server.lasting = frozenset(["name"])  # Heat does not rename a server whose name is taken out.
    return [] if context.failed else lower_server(server, volumes, ports, context.engine)


def _console_urls(context: Context) -> Value:
    hint = "Each URL holds a short-lived token. Ask for one with `openstack console url show`."
    context.report("warning", "console_urls is always empty", hint=hint)
    return {}


def _collector_settings(context: Context) -> Value:
    view = context.view()
    return context.live(MAILBOX) or {} if view and MAILBOX in view.fields else {}


def _show(context: Context) -> Value:
    body = context.live()
    return {name: value for name, value in body.items() if name != MAILBOX} if isinstance(body, dict) else body


TYPES = {
    "OS::Nova::Server": ResourceType(
        properties=_PROPERTIES,
        lower=_server,
        attributes={
            "name": stated("name"),
            "first_address": addresses.first_address,
            "networks": addresses.networks,
            "addresses": addresses.addresses,
            "accessIPv4": live("accessIPv4"),
            "accessIPv6": live("accessIPv6"),
            "instance_name": live("OS-EXT-SRV-ATTR:instance_name"),
            "tags": live("tags"),
            "console_urls": _console_urls,
            "os_collect_config": _collector_settings,
            "show": _show,
        },
        collection="server",
    )
}
