"""OpenTofu and trueup as tools for `edits.run`. They get the same configuration, and the same reader."""

import base64
import ipaddress
import json
import os
import re
import subprocess
from contextlib import contextmanager
from functools import cache
from pathlib import Path

from differential import edits, terraform_compute_cases, terraform_network_cases
from differential.terraform_helpers import HELPERS, address
from support.stage import Stage

from trueup.languages.terraform.types import TYPES
from trueup.model.diagnostics import TrueupError, errors_in
from trueup.model.marks import is_mark_tag, unmarked_text, without_mark_properties

CASES = terraform_network_cases.CASES | terraform_compute_cases.CASES
RECORDED = Path(__file__).with_name("terraform_recorded.jsonl")
PARTS = [f"{services}-{user}" for services in ("network", "compute") for user in ("member", "operator")]

# By type: the collection that shows it.
COLLECTIONS = {
    "networking_network_v2": "networks",
    "networking_subnet_v2": "subnets",
    "networking_port_v2": "ports",
    "networking_router_v2": "routers",
    "networking_router_interface_v2": "ports",
    "networking_floatingip_v2": "floatingips",
    "networking_qos_policy_v2": "qos/policies",
    "networking_qos_bandwidth_limit_rule_v2": "limits",
    "networking_rbac_policy_v2": "rbac-policies",
    "networking_addressscope_v2": "address-scopes",
    "networking_subnetpool_v2": "subnetpools",
    "networking_secgroup_v2": "security-groups",
    "networking_secgroup_rule_v2": "security-group-rules",
    "compute_secgroup_v2": "security-groups",
    "compute_floatingip_v2": "floatingips",
    "compute_instance_v2": "servers",
    "compute_keypair_v2": "os-keypairs",
    "compute_servergroup_v2": "os-server-groups",
    "blockstorage_volume_v3": "volumes",
    "images_image_v2": "images",
}
NAMED = """networks subnets ports routers qos/policies address-scopes subnetpools security-groups volumes snapshots
    images servers os-server-groups"""
NAMES = {arguments.get("name") for _, arguments in HELPERS.values()} | {"default"}
PLANNED = re.compile(r"When expanding the plan for (\S+)")
CHOSEN = re.compile(r"[0-9a-f-]{36}|[0-9.]{7,}(/\d+)?|[0-9a-f]*:[0-9a-f]*:[0-9a-f:/]*|ssh-rsa .*", re.S)


def part_of(name):
    """Return which of PARTS a case belongs to. The cases of one part share a configuration."""
    services = "network" if name in terraform_network_cases.CASES else "compute"
    return f"{services}-{'operator' if CASES[name].is_operators else 'member'}"


def expected():
    """Return the provider's results for every case, as recorded or as they follow from its source."""
    return edits.load(RECORDED) | {name: case.source.results(case.paths) for name, case in CASES.items() if case.source}


def block(type, name, arguments):
    """Return a resource or a data source in the native syntax."""
    mode, _, short = type.rpartition(".")
    schema = TYPES[address(type, name).rpartition(".")[0]].arguments
    return f'{mode or "resource"} "openstack_{short}" "{name}" {{\n{_body(arguments, schema)}}}\n'


def _body(arguments, schema):
    text = ""
    for name, value in arguments.items():
        if name == "depends_on":
            text += f"depends_on = [{', '.join(each[2:].rpartition('.')[0] for each in value)}]\n"
        elif schema[name].block is None:
            text += f"{name} = {json.dumps(value)}\n"
        else:  # A block has no null and no empty value, so both are written as no block.
            text += "".join(f"{name} {{\n{_body(each, schema[name].block)}}}\n" for each in value or ())
    return text


def helpers_in(text):
    """Return the blocks of the helpers that a text refers to, directly or not, by name."""
    found = {}
    for name in re.findall(r"openstack_\w+\.([\w@]+)", text):
        found[name] = block(HELPERS[name][0], name, HELPERS[name][1])
        found |= helpers_in(found[name])
    return found


class Configuration:
    """The cases' resources, and their helpers, which stay from the first apply until `clear`."""

    def __init__(self, folder, api, cases, image_url):
        self.folder, self.api, self.cases, self.image_url = folder, api, cases, image_url
        self.numbers = {name: str(number) for number, name in enumerate(cases, 10)}
        self.helpers = {}
        for name, case in cases.items():
            for label, text in helpers_in(json.dumps([case.base, case.values])).items():
                self.helpers[self.numbered(label, name)] = self.numbered(text, name)
        folder.mkdir(exist_ok=True)
        for name, size in [("a", 512), ("b", 1024)]:
            (folder / f"{name}.raw").write_bytes(bytes(size))

    def numbered(self, text, name):
        return text.replace("@", self.numbers[name])

    def address(self, name):
        return address(self.cases[name].type, f"case{self.numbers[name]}")

    def apply(self, resources):
        text, owners = "".join(self.helpers.values()), {}
        for name, arguments in resources.items():
            first = text.count("\n") + 1
            text += self.numbered(block(self.cases[name].type, "case@", arguments), name)
            owners |= dict.fromkeys([self.address(name), *range(first, text.count("\n") + 1)], name)
        (self.folder / "main.tf").write_text(text.replace("IMAGE_URL", self.image_url))
        problems = self.problems()
        others = [each for each in problems if each[0].partition("/")[0] not in owners and each[1] not in owners]
        assert not others, "\n".join(map(str, others))
        refused = {owners.get(where.partition("/")[0]) or owners[line]: why for where, line, why in problems}
        print(*(f"{name}: {why}" for name, why in refused.items()), sep="\n", flush=True)
        return refused

    def problems(self):
        """Apply main.tf, and return each error as its address, its line and its message."""
        raise NotImplementedError

    def ids(self):
        """Return the ids of the resources, by address."""
        raise NotImplementedError

    def clear(self):
        self.helpers = {}
        self.apply({})

    @contextmanager
    def staged(self):
        """Make the snapshots that helpers look up, since no resource type makes one. At the end, delete everything."""
        stage = Stage(self.api)
        for name in sorted(self.helpers.keys() & {"snapshot1", "snapshot2"}):
            stage.wait(f"/snapshots/{stage.make('snapshots', name=name, volume_id=stage.volume())['id']}", "available")
        yield self
        self.clear()
        stage.clear()
        for collection, id in stage.made:
            stage.wait_gone(f"/{collection}/{id}")

    def look(self, names):
        ids, cloud, seen = self.ids(), Cloud(self.api), {}
        for name in names:
            case = self.cases[name]
            helper = case.shows.rpartition(": ")[0]
            type = HELPERS[helper][0] if helper else case.type
            id = ids[self.numbered(address(type, helper), name) if helper else self.address(name)]
            body = cloud.body(COLLECTIONS[type], id)
            literals = re.findall(r'"(.*?)"', json.dumps([case.base, case.values]))
            words = cloud.names | {body["id"]: "itself"} | {self.numbered(each, name): each for each in literals}
            seen[name] = body["id"], {path: _plain(_at(body, path), words, path) for path in case.paths}
        return seen


def _at(value, path):
    """Return what a dotted path leads to. In a list, it leads through each item."""
    if isinstance(value, list) and path:
        return [_at(each, path) for each in value]
    key, _, rest = path.partition(".")
    return _at(value.get(key), rest) if key and value else value


def _plain(value, words, path):
    """Return a value without trueup's marks, with names for ids, and with "chosen" for what the cloud picks."""
    if isinstance(value, dict):
        return {key: _plain(each, words, path) for key, each in sorted(without_mark_properties(value).items())}
    if isinstance(value, list):
        items = [_plain(each, words, path) for each in value if not is_mark_tag(str(each))]
        return items if path == "dns_nameservers" else sorted(items, key=json.dumps)
    if isinstance(value, str):
        return words.get(value) or ("chosen" if CHOSEN.fullmatch(value) else unmarked_text(value))
    return value


class Cloud:
    """What the cloud holds at one time."""

    def __init__(self, api):
        self.api, self.get, self.listed = api, Stage(api).get, cache(self._listed)
        every = (body for collection in NAMED.split() for body in self.listed(collection).values())
        self.names = {body["id"]: body["name"] for body in every if body["name"] in NAMES}

    def _listed(self, collection):
        if collection == "limits":
            return {rule["id"]: rule for policy in self.listed("qos/policies").values() for rule in policy["rules"]}
        is_of_any_project = collection in ("ports", "security-groups", "security-group-rules")
        query = f"?project_id={self.api.project_id}" * is_of_any_project + "?visibility=public" * (
            collection == "images"
        )
        return {body["id"]: body for body in self.get(f"/{collection}{query}")}

    def body(self, collection, id):
        """Return an object's body, with the objects that it is joined to and what a case needs derived from it."""
        if collection in ("servers", "volumes", "images", "os-keypairs"):
            body = self.get(f"/{collection}/{id}", version="2.100" if collection == "servers" else None)
        else:
            body = dict(self.listed(collection)[id.rpartition("/")[2]])
        if collection == "servers":
            body["ports"] = [each for each in self.listed("ports").values() if each["device_id"] == id]
            body["attachments"] = self.get(f"/servers/{id}/os-volume_attachments")
            body["volumes"] = [self.get(f"/volumes/{each['volumeId']}") for each in body["attachments"]]
            body[USER_DATA] = base64.b64decode(body.get(USER_DATA) or "").decode()
        elif collection == "security-groups":
            body["ingress"] = [each for each in body["security_group_rules"] if each["direction"] == "ingress"]
        elif collection == "subnets":
            body["prefix_length"] = ipaddress.ip_network(body["cidr"]).prefixlen
        elif collection == "floatingips":
            own = (
                each for each in self.listed("subnets").values() if each["network_id"] == body["floating_network_id"]
            )
            ip = ipaddress.ip_address(body["floating_ip_address"])
            body["subnet_id"] = next((each["id"] for each in own if ip in ipaddress.ip_network(each["cidr"])), None)
            body["port"] = self.listed("ports").get(body["port_id"])
        return body


USER_DATA = "OS-EXT-SRV-ATTR:user_data"


class Trueup(Configuration):
    def __init__(self, stack, cases, image_url):
        super().__init__(stack.folder / "terraform", stack.api, cases, image_url)
        self.stack = stack

    def problems(self):
        try:
            errors = self.stack.attempt(self.folder, lose=["*"], max_unavailable=len(self.cases)).errors
        except TrueupError as error:
            errors = errors_in(error.diagnostics)
        return [(each.address, each.span and each.span.line, each.message) for each in errors]

    def ids(self):
        return self.stack.ids

    def clear(self):
        self.stack.destroy()


class OpenTofu(Configuration):
    """TOFU_PREFIX is the folder into which conda-forge's opentofu and terraform-provider-openstack were installed."""

    def __init__(self, folder, api, cases, image_url):
        super().__init__(folder, api, cases, image_url)
        self.prefix = os.environ["TOFU_PREFIX"]
        auth = dict(api.config["auth"])
        if id := auth.pop("user_id", None):  # Release 1.31 cannot log in with a user's id.
            auth["username"] = api("identity", "GET", f"/users/{id}")["user"]["name"]
        login = {f"OS_{key.upper()}": value for key, value in auth.items()}
        self.environment = login | {"OS_REGION_NAME": api.config["region_name"], "HOME": str(folder)}
        self.environment |= {"CHECKPOINT_DISABLE": "1"}
        self.environment |= {"OS_USE_OCTAVIA": "true"}  # Release 1.31 otherwise calls Neutron's former extension.
        (folder / "provider.tf").write_text(PROVIDER)
        assert self.run("init", f"-plugin-dir={self.prefix}/plugins") == []

    def command(self, *words):
        """Run `tofu` in the configuration's folder, and return the finished process."""
        command = [f"{self.prefix}/bin/tofu", *words]
        return subprocess.run(command, cwd=self.folder, env=self.environment, capture_output=True, text=True)

    def run(self, verb, *options):
        """Return the errors of a command. One that fails without any, as a plan with changes does, gives its output."""
        done = self.command(verb, "-json", *options)
        lines = [json.loads(line) for line in done.stdout.splitlines() if line.startswith("{")]
        errors = [
            (
                each.get("address") or "".join(PLANNED.findall(each["detail"])),
                each.get("range", {}).get("start", {}).get("line"),
                f"{each['summary']} {each['detail']}",
            )
            for line in lines
            if (each := line.get("diagnostic")) and each["severity"] == "error"
        ]
        assert "panic:" not in done.stdout + done.stderr, done.stdout + done.stderr
        assert errors or not done.returncode, ([line["@message"] for line in lines], done.stderr)
        return errors

    def apply(self, resources):
        crashing = (name for name in CRASHING & resources.keys() if "" in resources[name].values())
        return dict.fromkeys(crashing, "the provider would crash") or super().apply(resources)

    def problems(self):
        return self.run("apply", "-auto-approve", "-parallelism=50")

    def ids(self):
        resources = json.loads((self.folder / "terraform.tfstate").read_text())["resources"]
        managed = (each for each in resources if each["mode"] == "managed" and each["instances"])
        return {f"{each['type']}.{each['name']}": each["instances"][0]["attributes"]["id"] for each in managed}


# Given an empty id, the provider reads a list as if it were the object, and its crash fails the other cases too.
CRASHING = {"route.router_id", "port_groups.port_id", "associate.floating_ip"}
PROVIDER = """
terraform {
  required_providers {
    openstack = { source = "registry.terraform.io/hashicorp/openstack" }
  }
}
"""
