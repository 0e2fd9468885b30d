"""A Heat to adopt from: the cloud's own, or a stand-in that serves a few routes beside the sandbox."""

import json
import threading
import uuid
from contextlib import closing
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

import yaml
from support.api import until
from support.stack import Stack

from trueup import stacks
from trueup.kinds import KINDS
from trueup.languages.heat.types.resource_type import generated_name
from trueup.model.marks import unmarked_text
from trueup.state import Store


def _files(template):
    return {path.name: path.read_text() for path in template.parent.glob("*.yaml") if path.name in template.read_text()}


class RealHeat:
    def __init__(self, stack):
        self.api, self.name, self.path = stack.api, f"h{uuid.uuid4().hex[:8]}", None

    def _settled(self, action):
        def read():
            stack = self.api("orchestration", "GET", f"{self.path}?resolve_outputs=false")["stack"]
            return stack["stack_status"] in (f"{action}_COMPLETE", f"{action}_FAILED") and stack

        return until(read, timeout=300)

    def create(self, template, parameters):
        body = {"template": template.read_text(), "files": _files(template), "parameters": parameters}
        made = self.api("orchestration", "POST", "/stacks", body | {"stack_name": self.name})["stack"]
        self.path = f"/stacks/{self.name}/{made['id']}"
        stack = self._settled("CREATE")
        assert stack["stack_status"] == "CREATE_COMPLETE", stack["stack_status_reason"]
        outputs = self.api("orchestration", "GET", self.path)["stack"]["outputs"]
        return {each["output_key"]: each["output_value"] for each in outputs}

    def fail_to_replace(self, server, template):
        self.api("orchestration", "PATCH", self.path, {"template": template.read_text()})
        assert self._settled("UPDATE")["stack_status"] == "UPDATE_FAILED"

    @property
    def exists(self):
        listed = self.api("orchestration", "GET", "/stacks")["stacks"]  # Heat lists a deleted stack for a moment.
        return any(each["stack_name"] == self.name and each["stack_status"] != "DELETE_COMPLETE" for each in listed)

    def close(self):
        if self.path and self.exists:
            self.api("orchestration", "DELETE", self.path)
            assert self._settled("DELETE")["stack_status"] == "DELETE_COMPLETE"


class StandInHeat:
    """A scratch stack makes the resources. They then lose their marks, and what Nova would make loses its name."""

    def __init__(self, stack):
        self.maker = Stack(stack.folder / "heat", stack.api, [])
        self.name, self.routes, self.resources, self.events = self.maker.name, {}, {}, []
        self.updates, self.preview, self.refusal = [], {}, ""
        heat = self

        class Handler(BaseHTTPRequestHandler):
            def do_GET(self):
                self.reply(heat.routes.get(self.path.partition("?")[0].removeprefix("/v1/project")))

            def do_PATCH(self):
                body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
                self.reply({"resource_changes": heat.preview} if "/preview" in self.path else heat._update(body))

            def do_DELETE(self):
                self.reply(heat._delete())

            def reply(self, body):
                self.send_response(404 if body is None else 200)
                self.send_header("Content-Type", "application/json")
                if not heat.is_gateway:
                    self.send_header("X-OpenStack-Request-ID", "req-0")
                self.end_headers()
                missing = {"error": {"type": "NotFound", "message": f"{self.path} was not found"}}
                self.wfile.write(json.dumps(missing if body is None else body, default=str).encode())

            def log_message(self, *arguments):
                pass

        self.is_gateway = False
        self.server = HTTPServer(("127.0.0.1", 0), Handler)
        threading.Thread(target=self.server.serve_forever, args=(0.005,), daemon=True).start()
        self.settings = {"orchestration_endpoint_override": f"http://127.0.0.1:{self.server.server_port}/v1/project"}
        stack.session.login = stacks.Login(settings=stack.api.config | self.settings, isolated=True)

    def create(self, template, parameters):
        outcome = self.maker.attempt(template, {name: str(value) for name, value in parameters.items()})
        assert outcome.succeeded, outcome.errors
        with closing(Store(Path(self.maker.session.state))) as store:
            root = store.stack(self.name)
            tree, records = store.resources(root.id), {each.key: each for each in store.records(root.id)}
        for record in records.values():
            self._disown(record)
        self.path, parsed = f"/stacks/{self.name}/{root.id}", yaml.safe_load(template.read_text())
        self.summary = {"id": root.id, "stack_name": self.name, "stack_status": "CREATE_COMPLETE"}
        declared = parsed.get("parameters", {})
        shown = {name: "******" if declared[name].get("hidden") else value for name, value in parameters.items()}
        self._list(root, [each for each in tree if each.address], records)
        self.routes |= {
            "/stacks": {"stacks": [self.summary]},
            self.path: {"stack": self.summary},
            f"{self.path}/template": parsed,
            f"{self.path}/files": _files(template),
            f"{self.path}/environment": {"resource_registry": {"resources": {}}, "parameters": shown},
            f"{self.path}/resources": {"resources": list(self.resources.values())},
            f"{self.path}/events": {"events": self.events},
        }
        return {name: output.value for name, output in outcome.outputs.items()}

    @property
    def exists(self):
        return self.summary["stack_status"] != "DELETE_COMPLETE"

    def _update(self, body):
        self.updates.append(body)
        status = "UPDATE_FAILED" if self.refusal else "UPDATE_COMPLETE"
        self.summary |= {"stack_status": status, "stack_status_reason": self.refusal, "tags": body["tags"].split(",")}
        if not self.refusal:
            self.routes[f"{self.path}/template"] = body["template"]
        return {}

    def _delete(self):
        definitions = self.routes[f"{self.path}/template"]["resources"].items()
        for name in (name for name, each in definitions if each.get("deletion_policy") != "Retain"):
            for collection in ("servers", "volumes", "ports", "networks"):
                if self.maker.get(collection, id := self.resources[name]["physical_resource_id"]):
                    self.maker.remove(collection, id)
        self.summary["stack_status"] = "DELETE_COMPLETE"
        return {}

    def _list(self, root, tree, records):
        places = {"": (self.name, root.id)}

        def link(address, relation):
            return {"rel": relation, "href": "http://heat.invalid/v1/project/stacks/{}/{}".format(*places[address])}

        for each in sorted(tree, key=lambda each: len(each.address)):
            name, links = each.address.rpartition(".")[2], [link(each.parent, "stack")]
            if any(other.parent == each.address for other in tree):
                own_name = generated_name(places[each.parent][0], name, root.id, each.address)
                places[each.address] = own_name, each.physical_id
                links.append(link(each.address, "nested"))
            item = self.resources[each.address] = {
                "resource_name": name,
                "resource_type": each.type,
                "resource_status": "CREATE_COMPLETE",
                "physical_resource_id": each.physical_id,
                "links": links,
            }
            self.events.append(item | {"event_time": "2030-01-01T00:00:00Z"})
            kept = records[each.address].private if each.address in records else {}
            attributes = kept | {"value": kept.get("made"), "removed_rsrc_list": each.memory.get("removed")}
            path = "/stacks/{}/{}/resources/{}".format(*places[each.parent], name)
            self.routes[path] = {"resource": item | {"attributes": attributes}}

    def _disown(self, record):
        call, path = self.maker.call, f"/{record.kind.replace('_', '-')}s/{record.id}"
        nameless = {"name": ""} if record.key != record.resource else {}
        if record.kind == "server":
            call("PUT", f"{path}/tags", {"tags": []})
        elif record.kind == "volume":
            call("PUT", path, {"volume": {"metadata": {}} | nameless})
        elif record.kind == "image":
            call("PATCH", path, [{"op": "remove", "path": f"/trueup_{name}"} for name in ("stack", "mark")])
        elif (kind := KINDS[record.kind]).marked_in == "description" and kind.collection.service == "network":
            path, key = kind.collection.item_path(record.id), kind.collection.singular
            plain = unmarked_text(self.maker.api("network", "GET", path)[key]["description"])
            self.maker.api("network", "PUT", path, {key: {"description": plain} | nameless})
        elif kind.collection and kind.collection.service in ("object-store", "share"):
            self.maker.run(stacks.forget, record.key)

    def fail_to_replace(self, server, template, successor=""):
        """Heat takes the server's ports for its successor, which Nova refuses."""
        item = self.resources[server]
        for port in self.maker.ports(server):
            self.maker.call("DELETE", f"/servers/{item['physical_resource_id']}/os-interface/{port['id']}")
        until(lambda: not self.maker.ports(server))
        item |= {"resource_status": "CREATE_FAILED", "physical_resource_id": successor}
        self.events.append(item | {"event_time": "2030-01-02T00:00:00Z", "physical_resource_id": f"{self.name}-x"})
        self.summary["stack_status"] = "UPDATE_FAILED"
        self.routes[f"{self.path}/template"] = yaml.safe_load(template.read_text())

    def close(self):
        self.server.shutdown()
        self.server.server_close()
