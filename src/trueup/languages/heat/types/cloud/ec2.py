"""The AWS::EC2 types that stand for OpenStack objects."""

from trueup.kinds.compute.nova import is_first_device
from trueup.languages.heat.types.cloud import addresses, floating_ips
from trueup.languages.heat.types.cloud.common import (
    at_least_one,
    at_most_one,
    compact,
    filled,
    from_properties,
    has_shape,
    present,
    without_effect,
)
from trueup.languages.heat.types.cloud.nics import check_groups, network_of
from trueup.languages.heat.types.cloud.overlay import plain_objects
from trueup.languages.heat.types.cloud.security_groups import check_protocol, group_with_rules
from trueup.languages.heat.types.cloud.server import NAME_LIMIT, placement_fields
from trueup.languages.heat.types.cloud.user_data import user_data_fields
from trueup.languages.heat.types.resource_type import Context, ResourceType, live
from trueup.languages.heat.types.schema import Properties, boolean, check, integer, list_of, map_of, number, string
from trueup.languages.image_volumes import awaits_image
from trueup.languages.servers import Disk, Nic, lower_server
from trueup.model.objects import Change, Object
from trueup.model.values import Json, Unknown, Value, is_known, reveal, unknown_from

_AWS_ONLY = "Remove it: OpenStack has nothing like it, and Heat refuses it too."
_PAIR = map_of({"Key": string(required=True), "Value": string(required=True)})
_INTERFACE = {"NetworkInterfaceId": string(required=True), "DeviceIndex": integer(required=True)}
_EBS = {
    "SnapshotId": string(required=True, field="snapshot"),
    "VolumeSize": integer(field="size"),
    "DeleteOnTermination": boolean(default=True),
    "Iops": number(unsupported=_AWS_ONLY),
    "VolumeType": string(unsupported=_AWS_ONLY),
}
_MAPPING = {
    "DeviceName": string(required=True),
    "Ebs": map_of(_EBS, required=True),
    "NoDevice": map_of(unsupported=_AWS_ONLY),
    "VirtualName": string(unsupported=_AWS_ONLY),
}
_INSTANCE = {
    "ImageId": string(required=True, field="image", fixed=True),
    "InstanceType": string(required=True, field="flavor"),
    "KeyName": string(field="key_name"),
    "AvailabilityZone": string(field="zone"),
    "SecurityGroups": list_of(field="security_groups"),
    "SecurityGroupIds": list_of(field="security_groups"),
    "NetworkInterfaces": list_of(),
    "SubnetId": string(),
    "Tags": list_of(_PAIR),
    "NovaSchedulerHints": list_of(_PAIR, fixed=True),
    "UserData": string(field="user_data"),
    "Volumes": list_of(map_of({"Device": string(required=True), "VolumeId": string(required=True)}), default=[]),
    "BlockDeviceMappings": list_of(map_of(_MAPPING)),
    **dict.fromkeys(
        ("DisableApiTermination", "KernelId", "PlacementGroupName", "PrivateIpAddress", "RamDiskId", "Tenancy"),
        string(unsupported=_AWS_ONLY),
    ),
    **dict.fromkeys(("Monitoring", "SourceDestCheck"), boolean(unsupported=_AWS_ONLY)),
}
_RULE = {
    "IpProtocol": string(field="protocol"),
    "FromPort": integer(field="port_min"),
    "ToPort": integer(field="port_max"),
    "CidrIp": string(field="remote_prefix"),
    "SourceSecurityGroupId": string(aliases=("SourceSecurityGroupName",), field="remote_group"),
    "SourceSecurityGroupOwnerId": string(unsupported=_AWS_ONLY),
}
_DIRECTIONS = {"SecurityGroupIngress": "ingress", "SecurityGroupEgress": "egress"}


def _tags(pairs: Value) -> Value:
    if not has_shape(pairs, "Key"):
        return unknown_from(pairs)
    return {reveal(pair["Key"]): pair["Value"] for pair in pairs} if pairs else None


def _hints(pairs: list[Properties]) -> Json:
    """Return scheduler hints from Key and Value pairs. A repeated key gets a list of its values."""
    hints: dict[str, list[Value]] = {}
    for pair in pairs:
        hints.setdefault(reveal(pair["Key"]), []).append(pair["Value"])
    return {key: values if len(values) > 1 else values[0] for key, values in hints.items()}


def _instance_disks(properties: Properties) -> list[Disk]:
    mapped = [
        Disk(
            definition=each["Ebs"].fields(),
            attachment={"device": each["DeviceName"], "delete_on_termination": each["Ebs"]["DeleteOnTermination"]},
            is_root=is_first_device(each["DeviceName"]),
            span=each.span(),
        )
        for each in properties["BlockDeviceMappings"] or []
    ]
    volumes = properties["Volumes"]
    return mapped + [Disk(volume=v["VolumeId"], attachment={"device": v["Device"]}, span=v.span()) for v in volumes]


def _instance_nics(context: Context) -> list[Nic]:
    properties = context.properties
    placed = []
    for index, entry in enumerate(properties["NetworkInterfaces"] or []):
        values = entry if isinstance(entry, dict) else {"NetworkInterfaceId": entry, "DeviceIndex": index}
        interface = check(_INTERFACE, values, properties.source, ("NetworkInterfaces", index))
        position = reveal(interface["DeviceIndex"])
        placed.append((position if is_known(position) else index, interface))
    if placed:
        without_effect(context, properties, "SubnetId", "beside NetworkInterfaces")
        placed.sort(key=lambda pair: pair[0])
        return [Nic(port=interface["NetworkInterfaceId"], span=interface.span()) for _, interface in placed]
    if not present(properties, "SubnetId"):
        return []
    subnet, span = properties["SubnetId"], properties.span("SubnetId")
    return [
        Nic(definition={"network": network_of(context, subnet, span), "fixed_ips": [{"subnet": subnet}]}, span=span)
    ]


def _instance(context: Context) -> list[Object]:
    properties = context.properties
    if not (
        has_shape(properties["BlockDeviceMappings"], "DeviceName", "Ebs")
        and has_shape(properties["Volumes"])
        and has_shape(properties["NovaSchedulerHints"], "Key")
        and not isinstance(properties["NetworkInterfaces"], Unknown)
        and not awaits_image(context.address, properties["ImageId"], context.engine)
    ):
        return context.defer()
    nics, groups = _instance_nics(context), []
    for name in ("SecurityGroups", "SecurityGroupIds"):
        check_groups(context, nics, name)
        groups.append(properties[name] or [])
    is_listed = all(isinstance(each, list) for each in groups)
    fields = {
        "auto_network": not nics or None,
        "security_groups": (groups[0] + groups[1] or None) if is_listed else unknown_from(groups),
        "metadata": _tags(properties["Tags"]),
        **placement_fields(_hints(properties["NovaSchedulerHints"] or [])),
        **user_data_fields(context, "UserData", "HEAT_CFNTOOLS", login="ec2-user"),
    }
    initial = {"name": context.physical_name(NAME_LIMIT)}
    server = from_properties(context, "server", fields, initial=initial, policies={"image": Change.REPLACE})
    return lower_server(server, _instance_disks(properties), nics, context.engine)


def _instance_address(context: Context) -> Value:
    return addresses.first_address(context) or "0.0.0.0"


def _volume(context: Context) -> list[Object]:
    fields, initial = {"metadata": _tags(context.properties["Tags"])}, {"description": context.physical_name()}
    return [from_properties(context, "volume", fields, named=True, initial=initial)]


def _rule(context: Context, rule: Properties, direction: str) -> Json:
    """Return a rule's fields. In AWS, -1 stands for any protocol or port, so such a field is left out."""
    fields = {name: value for name, value in rule.fields().items() if reveal(value) not in (-1, "-1")}
    if "protocol" in fields:
        check_protocol(context, rule, "IpProtocol")
    return fields | {"direction": direction}


def _security_group(context: Context) -> list[Object]:
    properties = context.properties
    if not all(has_shape(properties[name]) for name in _DIRECTIONS):
        return context.defer()
    without_effect(context, properties, "VpcId", "in OpenStack, where a group serves every network")
    rules = [(rule, direction) for name, direction in _DIRECTIONS.items() for rule in properties[name] or []]
    return group_with_rules(context, [(rule, _rule(context, rule, direction)) for rule, direction in rules])


def _elastic_ip(context: Context) -> list[Object]:
    network = floating_ips.only_external_network(context, "Use OS::Neutron::FloatingIP, which can name one.")
    binding = floating_ips.inline_binding(context, "InstanceId", {"server": context.properties["InstanceId"]})
    return [from_properties(context, "floating_ip", {"network": network}), *binding]


def _association(context: Context) -> list[Object]:
    properties = context.properties
    at_least_one(context, properties, "EIP", "AllocationId")
    at_most_one(context, properties, "EIP", "AllocationId")
    at_least_one(context, properties, "InstanceId", "NetworkInterfaceId")
    fields = {
        "floating_ip": filled(properties["AllocationId"]) or properties["EIP"],
        "server": None if present(properties, "NetworkInterfaceId") else properties["InstanceId"],
        "port": properties["NetworkInterfaceId"],
    }
    return [context.object("binding", compact(fields), spans=properties.field_spans())]


TYPES = {
    "AWS::EC2::Instance": ResourceType(
        properties=_INSTANCE,
        lower=_instance,
        attributes={
            "AvailabilityZone": live("OS-EXT-AZ:availability_zone"),
            **dict.fromkeys(("PrivateIp", "PublicIp", "PrivateDnsName", "PublicDnsName"), _instance_address),
        },
        collection="server",
    ),
    "AWS::EC2::Volume": ResourceType(
        properties={
            "AvailabilityZone": string(required=True, field="zone"),
            "Size": integer(range=(1, None), field="size"),
            "SnapshotId": string(field="backup"),
            "Tags": list_of(_PAIR),
        },
        lower=_volume,
        collection="volume",
    ),
    "AWS::EC2::VolumeAttachment": ResourceType(
        properties={
            "InstanceId": string(required=True, field="server"),
            "VolumeId": string(required=True, field="volume"),
            "Device": string(required=True, pattern="/dev/vd[b-z]", field="device"),
        },
        lower=lambda context: plain_objects(context, "attachment"),
        kind="attachment",
    ),
    "AWS::EC2::SecurityGroup": ResourceType(
        properties={
            "GroupDescription": string(required=True, field="description", null_is_empty=True),
            "VpcId": string(),
            **dict.fromkeys(_DIRECTIONS, list_of(map_of(_RULE))),
        },
        lower=_security_group,
        collection="security_group",
    ),
    "AWS::EC2::EIP": ResourceType(
        properties={"InstanceId": string(), "Domain": string(allowed=("vpc",))},
        lower=_elastic_ip,
        attributes={"AllocationId": Context.id},
        reference=floating_ips.address,
        collection="floating_ip",
    ),
    "AWS::EC2::EIPAssociation": ResourceType(
        properties={
            "EIP": string(format="ip_addr", field="floating_ip"),
            "AllocationId": string(field="floating_ip"),
            "InstanceId": string(field="server"),
            "NetworkInterfaceId": string(field="port"),
        },
        lower=_association,
        kind="binding",
    ),
}
