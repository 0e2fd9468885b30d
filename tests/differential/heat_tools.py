"""Real Heat and trueup, as the tools that `edits.run` drives."""

import re
import uuid

from differential.heat_surroundings import filled_in
from differential.heat_views import look
from support.api import Refused, until

from trueup.model.diagnostics import TrueupError


def _reason(reply):
    return reply.body["error"].get("message") or reply.body["title"]


class _Tool:
    def __init__(self, api, cases, words):
        self.api, self.cases, self.words = api, cases, words
        self.keys = {name: re.sub(r"\W", "_", name) for name in cases}
        self.names = {key: name for name, key in self.keys.items()}
        self.applied = {}
        self.refusals = []
        """What the tool said of each resource that it refused, or failed to apply."""

    def template(self, resources):
        listed = {
            self.keys[name]: {"type": self.cases[name].type, "properties": each} for name, each in resources.items()
        }
        return {"heat_template_version": "2021-04-16", "resources": filled_in(listed, self.words)}

    def apply(self, resources):
        if resources == self.applied:
            return []
        faults = {self.names[key]: reason for key, reason in self.attempt(resources).items()}
        self.refusals += [f"{name} {resources.get(name)}: {reason}" for name, reason in faults.items()]
        self.applied = None if faults else dict(resources)
        return faults

    def look(self, names):
        ids = self.ids()
        return look(self.api, self.cases, {name: ids.get(self.keys[name]) for name in names}, self.words)


class Trueup(_Tool):
    def __init__(self, stack, cases, words):
        super().__init__(stack.api, cases, words)
        self.stack = stack
        self.failures = []
        """The errors of plans that were accepted."""

    def attempt(self, resources):
        try:
            errors = self.stack.attempt(self.template(resources), lose=["*"], max_unavailable=len(self.cases)).errors
            self.failures += [f"{each.address}: {each.message}" for each in errors]
        except TrueupError as refusal:
            errors = [each for each in refusal.diagnostics if each.severity == "error"]
        return {each.address.partition("/")[0]: each.message for each in errors}

    def ids(self):
        return self.stack.ids


class Heat(_Tool):
    def __enter__(self):
        name = f"t{uuid.uuid4().hex[:6]}"
        made = self.call("POST", "/stacks", {"stack_name": name, "template": self.template({})})
        self.path, self.rows = f"/stacks/{name}/{made['stack']['id']}", []
        self.wait()
        return self

    def __exit__(self, *error):
        self.call("DELETE", self.path)
        until(lambda: self.status().startswith("DELETE"))
        assert self.wait() == "DELETE_COMPLETE", f"{self.path} is left over"

    def call(self, *request):
        return self.api("orchestration", *request)

    def status(self):
        return self.call("GET", f"{self.path}?resolve_outputs=false")["stack"]["stack_status"]

    def wait(self):
        return until(lambda: not (status := self.status()).endswith("PROGRESS") and status, 900, shortest=3)

    def has_stopped(self):
        """A stack fails with its first resource, while others still run."""
        self.rows = self.call("GET", f"{self.path}/resources")["resources"]
        return not any(row["resource_status"].endswith("PROGRESS") for row in self.rows)

    def invalid(self, resources, refusal):
        """Heat names one resource at most. If it names none, each is tried alone."""
        message = _reason(refusal)
        if named := [key for key in self.names if re.search(rf"resources\.{key}\b", message)]:
            return dict.fromkeys(named, message)
        requests = {name: {"stack_name": "t", "template": self.template({name: resources[name]})} for name in resources}
        replies = {
            name: self.api.reply("orchestration", "POST", "/stacks/preview", each) for name, each in requests.items()
        }
        faults = {self.keys[name]: _reason(each) for name, each in replies.items() if each.status >= 400}
        assert faults, message
        return faults

    def attempt(self, resources):
        try:
            self.call("PUT", self.path, {"template": self.template(resources)})
        except Refused as refusal:
            return self.invalid(resources, refusal)
        status, before = self.wait(), self.rows
        until(self.has_stopped, 900, shortest=3)
        if status.endswith("COMPLETE"):
            return {}
        failed = [row for row in self.rows if row["resource_status"].endswith("FAILED")]
        failed = [row for row in failed if row not in before] or failed
        reason = self.call("GET", self.path)["stack"]["stack_status_reason"]
        named = {key: reason for key in self.names if re.search(rf"resources\.{key}\b", reason)}
        assert failed or named, reason
        return named | {row["resource_name"]: row["resource_status_reason"] for row in failed}

    def ids(self):
        return {row["resource_name"]: row["physical_resource_id"] for row in self.rows}
