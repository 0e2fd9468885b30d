"""A stack under test: trueup's use cases on one side, the cloud's raw API on the other."""

import asyncio
import textwrap
import uuid
from pathlib import Path

import pytest
import yaml
from support.api import Refused, until

from trueup import stacks
from trueup.cli.render.hints import hint_text
from trueup.model.diagnostics import TrueupError

LISTS = {
    "servers": ("compute", "/servers/detail"),
    "server_groups": ("compute", "/os-server-groups"),
    "volumes": ("volume", "/volumes/detail"),
    "images": ("image", "/images?owner={project}"),
    **{
        name: ("network", f"/{name.replace('_', '-')}?project_id={{project}}")
        for name in ("networks", "subnets", "ports", "routers", "floatingips", "security_groups")
    },
    "subnetpools": ("network", "/subnetpools?project_id={project}"),
    "address_scopes": ("network", "/address-scopes?project_id={project}"),
    "policies": ("network", "/qos/policies?project_id={project}"),
    "rbac_policies": ("network", "/rbac-policies?project_id={project}"),
}
SERVICES = {name: service for name, (service, _) in LISTS.items()} | {"snapshots": "volume", "os-keypairs": "compute"}


def listed(api, service, path, key):
    """Yield the items of every page of a list. In the path, `{project}` stands for the project's id."""
    path = path.format(project=api.project_id)
    while path:
        reply = api(service, "GET", path)
        yield from reply[key]
        links = [link["href"] for link in reply.get(f"{key}_links", []) if link["rel"] == "next"]
        path = next(iter(links), (reply.get("links", reply).get("next") or "").removeprefix("/v2"))


def ref(name):
    return {"get_resource": name}


def resource(type, /, **properties):
    return {"type": f"OS::{type}", "properties": properties}


def volume(size=1, **properties):
    return resource("Cinder::Volume", size=size, **properties)


def server(**properties):
    usual = {"flavor": "m1.small", "networks": [{"network": "shared"}], "user_data_format": "RAW"}
    disks = [{"boot_index": -1} | disk for disk in properties.pop("disks", [])]
    boot = {} if disks and disks[0]["boot_index"] == 0 else {"image": "cirros"}
    return resource("Nova::Server", **usual | boot | ({"block_device_mapping_v2": disks} if disks else {}) | properties)


def root_disk(size=1, **more):
    return {"boot_index": 0, "image": "cirros", "volume_size": size, "delete_on_termination": True, **more}


def summary(steps):
    return sorted((step.action, step.kind, step.key) for step in steps)


def message_of(error):
    return "\n".join(f"{each.address}: {each.message} {hint_text(each.hint)}" for each in error.diagnostics)


class Stack:
    """A template is a path, or a dict of Heat resources."""

    def __init__(self, folder, api, writes, name=None, state=None):
        self.folder, self.api, self.writes = Path(folder), api, writes
        self.name = name or f"t{uuid.uuid4().hex[:8]}"
        login = stacks.Login(settings=api.config, isolated=True)
        self.session = stacks.Session(state or str(self.folder / "state.db"), login)
        self.events = []
        self.left_behind = set()
        """What a test cannot remove, and the final check should overlook."""
        self.services = []
        """The optional services that the inventory includes."""

    def source(self, template=None, parameters=None):
        if isinstance(template, dict):
            whole = template if "resources" in template else {"resources": template}
            text = yaml.dump({"heat_template_version": "2021-04-16"} | whole, Dumper=yaml.CSafeDumper, sort_keys=False)
            (template := self.folder / "template.yaml").write_text(text)
        return stacks.TemplateSource(template and str(template), parameters or {})

    def terraform(self, text):
        """The folder of a configuration whose main.tf is this text, to give as a template."""
        (folder := self.folder / "terraform").mkdir(exist_ok=True)
        (folder / "main.tf").write_text(textwrap.dedent(text))
        return folder

    def approval(self, lose=(), **more):
        self.events = []
        return stacks.Approval(allow_data_loss=list(lose), on_event=self.events.append, **more)

    def planned(self, template=None, parameters=None, **options):
        source = self.source(template, parameters)
        return asyncio.run(stacks.plan(self.session, self.name, source, stacks.Options(**options)))

    def plan(self, *arguments, **options):
        return self.planned(*arguments, **options).plan

    def attempt(self, template=None, parameters=None, lose=(), max_unavailable=1, **options):
        self.writes.clear()
        approval, source = self.approval(lose, max_unavailable=max_unavailable), self.source(template, parameters)
        return asyncio.run(stacks.apply(self.session, self.name, source, stacks.Options(**options), approval))

    def apply(self, *arguments, **options):
        """Apply, and check that it has settled: another apply has no step and sends no write."""
        outcome = self.attempt(*arguments, **options)
        assert outcome.succeeded, [(each.address, each.message) for each in outcome.errors]
        writes, events = list(self.writes), self.events
        again = self.attempt()
        assert (summary(again.done), again.errors, self.writes) == ([], [], [])
        self.writes[:], self.events = writes, events
        return outcome

    def refused(self, *arguments, error=TrueupError, **options):
        """The text of an error that came before any write."""
        with pytest.raises(error) as caught:
            self.attempt(*arguments, **options)
        assert self.writes == []
        return message_of(caught.value)

    def run(self, use_case, *arguments, **options):
        self.writes.clear()
        return asyncio.run(use_case(self.session, self.name, *arguments, **options))

    def destroy(self, lose=("*",), **options):
        outcome = self.run(stacks.destroy, stacks.Options(**options), self.approval(lose))
        assert outcome.succeeded, [(each.address, each.message) for each in outcome.errors]
        return outcome

    @property
    def exists(self):
        return any(each.name == self.name for each in stacks.list_stacks(self.session))

    @property
    def ids(self):
        return {each.key: each.id for each in stacks.show(self.session, self.name).objects} if self.exists else {}

    def call(self, method, path, body=None, **options):
        """A stranger's call. The path tells the service, and the reply comes unwrapped."""
        service = SERVICES.get(path.partition("?")[0].split("/")[1], "network")
        reply = self.api(service, method, path, body, **options)
        is_wrapped = isinstance(reply, dict) and reply and "id" not in reply
        return next(value for key, value in reply.items() if not key.endswith("_links")) if is_wrapped else reply

    def get(self, collection, key):
        """By key or by id; None if it is gone."""
        try:
            return self.call("GET", f"/{collection}/{self.ids.get(key, key)}")
        except Refused as refusal:
            if refusal.status != 404:
                raise
            return None

    def wait(self, collection, key, status):
        """Status None waits until it is gone."""

        def arrived():
            found = self.get(collection, key) or {}
            return found.get("status") == status and not found.get("OS-EXT-STS:task_state")

        until(arrived)

    def act(self, key, action, details=None, *, ends):
        self.call("POST", f"/servers/{self.ids.get(key, key)}/action", {action: details})
        self.wait("servers", key, ends)

    def disks(self, key):
        """The ids of a server's volumes, each with its delete_on_termination."""
        listed = self.get("servers", key)["os-extended-volumes:volumes_attached"]
        return {each["id"]: each["delete_on_termination"] for each in listed}

    def ports(self, key):
        return self.call("GET", f"/ports?device_id={self.ids.get(key, key)}")

    def actions(self, key):
        """Nova's own log of what was done to a server, oldest first."""
        log = self.call("GET", f"/servers/{self.ids.get(key, key)}/os-instance-actions")
        return [entry["action"] for entry in reversed(log)]

    def stranger_volume(self, **fields):
        id = self.call("POST", "/volumes", {"volume": {"size": 1, **fields}})["id"]
        self.wait("volumes", id, "available")
        return id

    def attach(self, server, volume, **fields):
        body = {"volumeAttachment": {"volumeId": self.ids.get(volume, volume), **fields}}
        self.call("POST", f"/servers/{self.ids.get(server, server)}/os-volume_attachments", body)
        self.wait("volumes", volume, "in-use")

    def detach(self, server, volume):
        ids = self.ids
        self.call("DELETE", f"/servers/{ids.get(server, server)}/os-volume_attachments/{ids.get(volume, volume)}")
        self.wait("volumes", volume, "available")
        until(lambda: ids.get(volume, volume) not in self.disks(server))

    def remove(self, collection, key):
        id = self.ids.get(key, key)
        self.call("DELETE", f"/{collection}/{id}")
        self.wait(collection, id, None)

    def inventory(self):
        """All that the project holds, but for the security group that Neutron makes by itself."""
        found = set()
        for name, (service, path) in LISTS.items():
            if name == "policies" and self.api.reply(service, "GET", "/extensions/qos").status == 404:
                continue
            found |= {
                (name, each["id"]) for each in listed(self.api, service, path, name) if each.get("name") != "default"
            }
        for service in self.services:
            for name, how in service.lists.items():
                ids = (
                    how(self.api)
                    if callable(how)
                    else [each["id"] for each in listed(self.api, service.api_name, how, name)]
                )
                found |= {(name, id) for id in ids}
        return found | {("keypairs", each["keypair"]["name"]) for each in self.call("GET", "/os-keypairs")}
