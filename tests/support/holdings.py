"""What a project holds, in words that are the same whichever tool made it, and on whichever cloud."""

import json
import re

from support.services import optional_services

# For each kind: the service, the list's path and key, and the attributes that are compared.
KINDS = {
    "flavor": ("compute", "/flavors", "flavors", ""),
    "keypair": ("compute", "/os-keypairs", "keypairs", "public_key type"),
    "server_group": ("compute", "/os-server-groups", "server_groups", "policy rules members"),
    "server": (
        "compute",
        "/servers/detail",
        "servers",
        "status flavor image key_name metadata tags config_drive description OS-DCF:diskConfig "
        "OS-EXT-AZ:availability_zone os-extended-volumes:volumes_attached",
    ),
    "image": (
        "image",
        "/images?limit=1000",
        "images",
        "status disk_format container_format min_disk min_ram visibility protected tags architecture os_distro "
        "os_version hw_disk_bus",
    ),
    "volume": (
        "volume",
        "/volumes/detail",
        "volumes",
        "status size description volume_type availability_zone bootable metadata source_volid snapshot_id "
        "attachments volume_image_metadata",
    ),
    "network": (
        "network",
        "/networks",
        "networks",
        "description tags admin_state_up shared port_security_enabled router:external",
    ),
    "subnet": (
        "network",
        "/subnets",
        "subnets",
        "description tags network_id cidr ip_version gateway_ip enable_dhcp dns_nameservers allocation_pools "
        "host_routes ipv6_ra_mode ipv6_address_mode",
    ),
    "subnetpool": (
        "network",
        "/subnetpools",
        "subnetpools",
        "description tags prefixes min_prefixlen default_prefixlen max_prefixlen default_quota address_scope_id shared",
    ),
    "address_scope": ("network", "/address-scopes", "address_scopes", "ip_version shared"),
    "qos_policy": ("network", "/qos/policies", "policies", "description shared is_default rules"),
    "rbac_policy": ("network", "/rbac-policies", "rbac_policies", "object_type object_id action target_tenant"),
    "router": ("network", "/routers", "routers", "description tags admin_state_up external_gateway_info routes"),
    "security_group": ("network", "/security-groups", "security_groups", "description security_group_rules"),
    "port": (
        "network",
        "/ports",
        "ports",
        "description tags network_id admin_state_up fixed_ips mac_address device_id device_owner security_groups "
        "port_security_enabled allowed_address_pairs binding:vnic_type",
    ),
    "floating_ip": (
        "network",
        "/floatingips",
        "floatingips",
        "description floating_network_id port_id fixed_ip_address router_id",
    ),
}
RULE = "direction ethertype protocol port_range_min port_range_max remote_ip_prefix remote_group_id description"
ORDERED = ("dns_nameservers",)


def _is_visible(api, kind, body):
    """An operator sees every project's objects, and everyone sees what is shared."""
    owner = body.get("project_id") or body.get("owner") or api.project_id
    if kind == "rbac_policy" and body["target_tenant"] == "*":  # The object's own flag shows it.
        return False
    return owner == api.project_id or kind in ("network", "subnet", "image")


def everything(api, services):
    """Every object by id, as (kind, body), in the core services and in these optional ones."""
    found = {
        body["id"]: (kind, body)
        for service in services
        for kind, (bodies, _) in service.holdings.items()
        for body in bodies(api)
    }
    for kind, (service, path, key, _) in KINDS.items():
        if kind == "qos_policy" and api.reply(service, "GET", "/extensions/qos").status == 404:
            continue
        for body in api(service, "GET", path)[key]:
            body = body.get("keypair", body)
            if _is_visible(api, kind, body):
                found[body.get("id") or f"keypair {body['name']}"] = kind, body
    return found


def added(api, stack, before, now):
    """The ids of what a stack made. Neutron makes the default group, and key pairs belong to no project."""

    def is_ours(kind, body):
        if kind == "keypair":
            return stack in body["name"]
        owner = body.get("project_id", body.get("owner", api.project_id))
        is_automatic = body.get("name") == "default" or body.get("device_owner") in ("network:dhcp", "Octavia")
        return owner == api.project_id and not is_automatic

    return [id for id, (kind, body) in now.items() if id not in before and is_ours(kind, body)]


def _only(body, names):
    return {name: body.get(name) for name in names.split()}


def unmarked(body):
    body = dict(body)
    if body.get("description"):
        body["description"] = re.sub(r" ?\[trueup[^]]*\]$", "", body["description"])
    if "tags" in body:
        body["tags"] = [tag for tag in body["tags"] if not tag.startswith("trueup")]
    if "metadata" in body:
        body["metadata"] = {key: value for key, value in body["metadata"].items() if not key.startswith("trueup")}
    return body


def _essentials(kind, body):
    kinds = KINDS | {name: row for each in optional_services().values() for name, row in each.holdings.items()}
    facts = _only(unmarked(body), kinds[kind][-1])
    if kind == "server":
        facts |= {"flavor": body["flavor"]["original_name"], "image": (body["image"] or {}).get("id")}
    elif kind == "volume":
        facts["description"] = body["description"] or None
        facts["attachments"] = [_only(each, "server_id device") for each in body["attachments"]]
        facts["volume_image_metadata"] = (body.get("volume_image_metadata") or {}).get("image_id")
    elif kind == "security_group":
        facts["security_group_rules"] = [_only(rule, RULE) for rule in body["security_group_rules"]]
    elif kind == "qos_policy":
        facts["rules"] = [_only(rule, "type max_kbps max_burst_kbps direction") for rule in body["rules"]]
    return facts


def _sorted(value, name=""):
    if isinstance(value, dict):
        return {key: _sorted(each, key) for key, each in value.items()}
    if isinstance(value, list) and name not in ORDERED:
        return sorted(map(_sorted, value), key=lambda each: json.dumps(each, sort_keys=True))
    return value


class Labels:
    """Stands a description in for every id, generated name and address that the cloud chose."""

    def __init__(self, api, stack, objects, template):
        self.stack, self.objects, self.template = stack, objects, template
        self.words = {api.project_id: "<project>"}
        for id, (kind, body) in objects.items():
            if kind not in ("keypair", "flavor"):
                self.words[id] = f"<{self.label(id)}>"
            self._name_addresses(self.label(id), kind, body)

    def _name_addresses(self, label, kind, body):
        gateway = body.get("external_gateway_info") or {}
        chosen = [(body.get("mac_address"), "MAC"), (body.get("floating_ip_address"), "address")]
        chosen += [(each["ip_address"], "address") for each in gateway.get("external_fixed_ips", [])]
        if kind == "port" and body["device_owner"] != "network:router_interface":
            chosen += [(each["ip_address"], "address") for each in body["fixed_ips"]]
        for text, noun in chosen:
            if text and not re.search(rf"{re.escape(text)}\b", self.template):
                self.words[text] = f"<{noun} of {label}>"

    def label(self, id):
        kind, body = self.objects[id]
        name = body.get("name") or ""
        if kind == "rbac_policy":
            return f"{body['action']} for {body['target_tenant']} to {self.label(body['object_id'])}"
        if body.get("device_owner") == "Octavia":
            return "VIP port"
        if kind == "floating_ip":
            return "floating IP " + (f"on {self.label(body['port_id'])}" if body["port_id"] else "that is free")
        if kind == "port" and body["device_id"] in self.objects and self._is_inline(name, body["device_id"]):
            place = next((each["subnet_id"] for each in body["fixed_ips"]), body["network_id"])
            return f"port of {self.label(body['device_id'])} on {self.label(place)}"
        if kind == "volume" and (held := body["attachments"]) and self._is_inline(name, held[0]["server_id"]):
            return f"volume of {self.label(held[0]['server_id'])} at {held[0]['device']}"
        return f"{kind} {self.plain_names(name)}"

    def _is_inline(self, name, holder):
        """Nova leaves what it makes unnamed. Heat and trueup each name such a thing after its server."""
        holder_name = self.objects[holder][1]["name"]
        return not name or name.startswith(f"{holder_name}-") or re.search(r"-port-\d+$", name)

    def plain_names(self, text):
        return re.sub(rf"{self.stack}-(\w+)-[a-z0-9]{{12}}", r"STACK-\1-*", text).replace(self.stack, "STACK")

    def apply(self, value):
        words = "|".join(map(re.escape, self.words))
        text = re.sub(rf"(?<![0-9a-f])({words})(?![0-9a-f])", lambda match: self.words[match[1]], json.dumps(value))
        return json.loads(self.plain_names(text))


def describe(api, services, stack, template, before, outputs):
    """The objects that a stack added to the project, and its outputs."""
    now = everything(api, services)
    labels = Labels(api, stack, now, template)
    made = [(labels.label(id), _essentials(*now[id])) for id in added(api, stack, before, now)]
    objects = dict(sorted(made, key=lambda pair: pair[0]))
    assert len(objects) == len(made), f"two objects cannot be told apart: {[label for label, _ in made]}"
    # A port can happen to get the address that a pool starts or ends with.
    described = {
        label: labels.apply(facts) | _only(facts, "allocation_pools") if "cidr" in facts else labels.apply(facts)
        for label, facts in objects.items()
    }
    return {"objects": _sorted(described), "outputs": labels.apply(outputs)}


def differences(ours, heats, path=""):
    """Each place where two descriptions disagree, with trueup's value and then Heat's."""
    if isinstance(ours, list) and isinstance(heats, list) and len(ours) == len(heats):
        ours, heats = dict(enumerate(ours)), dict(enumerate(heats))
    if not (isinstance(ours, dict) and isinstance(heats, dict)):
        return [] if json.dumps(ours) == json.dumps(heats) else [f"{path}: {ours!r}, not {heats!r}"]
    # Only a cloud with the QoS extension shows that no policy is bound.
    ours, heats = ({"qos_policy_id": None} | each for each in (ours, heats))
    pairs = ((key, ours.get(key, "nothing"), heats.get(key, "nothing")) for key in ours | heats)
    return [each for key, mine, theirs in pairs for each in differences(mine, theirs, f"{path}/{key}")]
