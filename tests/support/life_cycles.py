"""One random life of a stack on the sandbox, checked after every step against what the cloud itself holds.

    python tests/support/life_cycles.py FIRST_SEED COUNT [--calm] [--trace]

`--calm` leaves out crashes and faults; `--trace` prints each step.
"""

import asyncio
import contextlib
import random
import sys
import tempfile
import time
import traceback
from pathlib import Path

import pytest

if __name__ == "__main__":
    sys.path[0] = str(Path(__file__).parent.parent)

from support.api import Api
from support.crashes import killed_at
from support.fixtures import hurry, record_writes
from support.random_stacks import random_spec
from support.stack import LISTS, Stack

from trueup import stacks
from trueup.model.cloud import CloudError
from trueup.sandbox import Fault, Sandbox, Settings

FAULTS = [
    {"status": 429, "retry_after": 0},
    {"status": 503, "retry_after": 0},
    {"status": 500},
    {"status": 401},
    {"html": True},
    {"html": True, "when": "after"},
    {"reset": True},
    {"reset": True, "when": "after", "method": "POST|PUT|DELETE"},
    {"status": 409, "method": "POST|DELETE", "service": "compute"},
    {"act_later": 0.01, "method": "POST"},
]


class Life:
    def __init__(self, seed, sandbox, stack, *, rough):
        self.dice, self.sandbox, self.stack, self.rough = random.Random(seed), sandbox, stack, rough
        self.spec = random_spec(self.dice)
        self.theirs = set()
        """Strangers' volumes, and those that we released."""
        self.their_marks = []
        self.consent, self.lost, self.ids = set(), [], {}
        self.cloud = self.look()

    def look(self):
        api = self.stack.api
        wanted = {name: LISTS[name] for name in LISTS.keys() - {"images", "server_groups"}}
        listed = {
            name: api(service, "GET", path.format(project=api.project_id))[name]
            for name, (service, path) in wanted.items()
        }
        return {
            name: {each["id"]: each for each in items if each.get("name") != "default"}
            for name, items in listed.items()
        }

    def live(self):
        settings = self.sandbox.settings
        settings.round_sizes_to, settings.shuffle_lists = self.dice.choice([1, 8]), self.dice.random() < 0.5
        settings.auto_confirm_resize = self.dice.random() < 0.3
        self.converge()
        for _ in range(self.dice.randint(1, 3)):
            if self.dice.random() < 0.4:
                self.meddle()
            for _ in range(self.dice.randint(1, 3)):
                self.spec.edit()
            self.converge()
        self.destroy()

    def meddle(self):
        """One change by someone else."""
        stack, spec, ids = self.stack, self.spec, self.ids
        server, group, volume = (spec.pick(each) for each in (spec.servers, spec.groups, spec.volumes))
        attached = (
            [name for name, style in spec.servers[server]["volumes"].items() if style != "root"] if server else []
        )
        choice = self.dice.randrange(8)
        if choice == 0 and server:
            stack.call("PUT", f"/servers/{ids[server]}", {"server": {"name": "renamed"}})
            stack.call("POST", f"/servers/{ids[server]}/metadata", {"metadata": {"theirs": "1"}})
            self.their_marks.append(
                lambda id=ids[server]: self.cloud["servers"].get(id, {"metadata": "theirs"})["metadata"]
            )
        elif choice == 1 and server:
            self.theirs.add(id := stack.stranger_volume(name="theirs"))
            stack.attach(server, id, delete_on_termination=self.dice.random() < 0.5)
            self.their_marks.append(
                lambda s=ids[server]: "theirs" * (s not in self.cloud["servers"] or id in self.disks(s))
            )
        elif choice == 2 and attached:
            stack.detach(server, attached[0])
        elif choice == 3 and server and self.cloud["servers"][ids[server]]["status"] == "ACTIVE":
            stack.act(server, "os-stop", ends="SHUTOFF")
        elif choice == 4 and server and not any(self.disks(ids[server]).values()):
            stack.remove("servers", server)
        elif choice == 5 and group:
            for rule in self.cloud["security_groups"][ids[group]]["security_group_rules"]:
                if rule["port_range_min"]:
                    stack.call("DELETE", f"/security-group-rules/{rule['id']}")
        elif choice == 6 and spec.ips:
            stack.call("PUT", f"/floatingips/{ids[spec.pick(spec.ips)]}", {"floatingip": {"port_id": None}})
        elif choice == 7 and volume and volume not in spec.used("volumes"):
            stack.remove("volumes", volume)
            self.lost.append(volume)
        self.cloud = self.look()

    def disks(self, server_id):
        listed = self.cloud["servers"][server_id]["os-extended-volumes:volumes_attached"]
        return {each["id"]: each["delete_on_termination"] for each in listed}

    def run(self, use_case, *arguments):
        """Run it, consenting to just what it asks for. Returns the outcome and the plans that it showed."""
        plans, writes = [], self.stack.writes
        writes.clear()

        def consent(losses):
            assert writes == []
            self.consent |= {step.physical_id for step in plans[-1].work if step.key in losses and step.loses_data}
            return True

        approval = self.stack.approval(show=plans.append, consent=consent)
        if "--trace" in sys.argv:
            print("--", use_case.__name__)
            approval.on_event = lambda event: event.phase == "waiting" or print(event.step, event.phase, event.message)
        return asyncio.run(use_case(self.stack.session, self.stack.name, *arguments, approval)), plans

    def stumble(self, run):
        """A run that is killed, or that meets a strained cloud. It may fail, and must do no harm."""
        if self.dice.random() < 0.5:
            with killed_at(self.dice.randrange(self.dice.choice([12, 60]))):
                run()
            return
        for fault in self.dice.sample(FAULTS, 3):
            ours = lambda request: request.user_agent.startswith("trueup") and request.service != "identity"  # noqa: E731
            self.sandbox.inject(Fault(**fault, where=ours, times=2, probability=0.15, seed=self.dice.randrange(999)))
        with contextlib.suppress(CloudError):
            run()
        if any(fault.hits and fault.act_later for fault in self.sandbox.faults):
            time.sleep(0.02)
        self.sandbox.faults.clear()

    def apply(self):
        gone = lambda name: name in self.spec.volumes and self.stack.ids.get(name) == self.ids[name]  # noqa: E731
        options = stacks.Options(replace=[name for name in self.lost if gone(name)])
        return self.run(stacks.apply, self.stack.source(self.spec.template()), options)

    def converge(self):
        is_calm = not (self.rough and self.dice.random() < 0.6)
        if not is_calm:
            self.stumble(self.apply)
            if self.dice.random() < 0.3:
                self.spec.edit()
        self.sandbox.requests.clear()
        outcome, plans = self.apply()
        assert outcome.succeeded, [(each.address, each.message) for each in outcome.errors]
        planned = [step for plan in plans for step in plan.work]
        assert sorted(step.id for step in outcome.done) == sorted(step.id for step in planned)
        assert planned or not self.stack.writes
        before, old_ids = self.cloud, self.ids
        self.cloud, self.ids = self.look(), self.stack.ids
        if is_calm:
            self.check_interruptions(planned, old_ids)
        self.check_data(before, old_ids)
        self.check_match()
        self.lost.clear()
        again = self.stack.plan()
        assert not again.has_changes, [(step.id, step.reason, step.changes) for step in again.work]

    def check_interruptions(self, planned, old_ids):
        announced = {step.interrupts for step in planned} | (old_ids.keys() - self.ids.keys())
        keys = {id: key for key, id in old_ids.items() if key.startswith("srv") and "/" not in key and "_" not in key}
        for request in self.sandbox.requests:
            _, collection, id, *rest = [*request.path.split("/"), ""]
            is_detach = request.method == "DELETE" and rest[:1] not in (["tags"], ["metadata"])
            if collection == "servers" and id in keys and (is_detach or rest[:1] == ["action"]):
                assert keys[id] in announced, request

    def check_data(self, before, old_ids):
        volumes = self.cloud["volumes"]
        assert before["volumes"].keys() - volumes.keys() <= self.consent - self.theirs
        for id, server in before["servers"].items():
            if server["image"] and self.cloud["servers"].get(id, {}).get("image") != server["image"]:
                assert id in self.consent
        for name in self.spec.volumes.keys() & old_ids.keys() - set(self.lost):
            assert self.ids[name] == old_ids[name]
        assert all("theirs" in mark() for mark in self.their_marks)
        self.theirs |= {id for id, volume in volumes.items() if not any("trueup" in key for key in volume["metadata"])}

    def check_match(self):
        spec, cloud, ids = self.spec, self.cloud, self.ids
        counts = {
            "servers": len(spec.servers),
            "networks": len(spec.nets),
            "subnets": len(spec.nets),
            "routers": bool(spec.nets),
            "floatingips": len(spec.ips),
            "security_groups": len(spec.groups),
            "ports": len(spec.ports) + len(spec.nets) + sum(len(each["nets"]) for each in spec.servers.values()),
            "volumes": len(spec.volumes)
            + len(self.theirs)
            + sum(len(s["inline"]) + bool(s["root_size"]) for s in spec.servers.values()),
        }
        assert {name: len(cloud[name]) for name in counts} == counts
        for name, net in spec.nets.items():
            subnet = cloud["subnets"][ids[f"{name}_sub"]]
            assert (cloud["networks"][ids[name]]["name"], subnet["cidr"], subnet["dns_nameservers"]) == tuple(
                net.values()
            )
        for name, ports in spec.groups.items():
            rules = cloud["security_groups"][ids[name]]["security_group_rules"]
            assert sorted(rule["port_range_min"] or 0 for rule in rules) == [0, 0, *ports]
        for name, wanted in spec.volumes.items():
            volume = cloud["volumes"][ids[name]]
            assert wanted["size"] <= volume["size"] < wanted["size"] + 8
            assert (volume["name"], volume["volume_type"]) == (wanted["name"], wanted.get("volume_type", "__DEFAULT__"))
            assert {key: value for key, value in volume["metadata"].items() if len(key) == 1} == wanted["metadata"]
            assert volume["status"] == ("in-use" if name in spec.used("volumes") else "available")
        for name, wanted in spec.ports.items():
            port = cloud["ports"][ids[name]]
            assert [each["subnet_id"] for each in port["fixed_ips"]] == [ids[f"{wanted['net']}_sub"]]
            assert sorted(port["security_groups"]) == sorted(ids[group] for group in wanted["groups"])
        for name, port in spec.ips.items():
            assert cloud["floatingips"][ids[name]]["port_id"] == ids.get(port)
        for name, wanted in spec.servers.items():
            self.check_server(cloud["servers"][ids[name]], wanted)

    def check_server(self, server, wanted):
        cloud, ids = self.cloud, self.ids
        assert server["status"] in ("ACTIVE", "SHUTOFF")
        assert (server["name"], server["flavor"]["original_name"]) == (wanted["name"], wanted["flavor"])
        assert bool(server["image"]) == bool(wanted["image"])
        assert {key: value for key, value in server["metadata"].items() if key != "theirs"} == wanted["metadata"]
        assert sorted(tag for tag in server["tags"] if len(tag) == 1) == wanted["tags"]
        disks = {id: flag for id, flag in self.disks(server["id"]).items() if id not in self.theirs}
        for name, style in wanted["volumes"].items():
            assert disks.pop(ids[name]) == (style == "flagged")
        inline = [(disk["volume_size"], disk["delete_on_termination"]) for disk in wanted["inline"].values()]
        inline += [(wanted["root_size"], True)] * bool(wanted["root_size"])
        have = sorted((cloud["volumes"][id]["size"], flag) for id, flag in disks.items())
        assert [flag for _, flag in have] == [flag for _, flag in sorted(inline)]
        assert all(size <= has < size + 8 for (size, _), (has, _) in zip(sorted(inline), have, strict=True))
        ports = {id for id, port in cloud["ports"].items() if port["device_id"] == server["id"]}
        assert {ids[name] for name in wanted["ports"]} <= ports
        assert len(ports) == len(wanted["ports"]) + len(wanted["nets"])

    def destroy(self):
        def run():
            return self.run(stacks.destroy, stacks.Options())[0]

        kept = sum(
            not disk["delete_on_termination"] for each in self.spec.servers.values() for disk in each["inline"].values()
        )
        if self.rough and self.dice.random() < 0.5:
            self.stumble(run)
        if self.stack.exists:
            outcome = run()
            assert outcome.succeeded, [(each.address, each.message) for each in outcome.errors]
        left = self.look()
        volumes = left.pop("volumes")
        assert not any(left.values()), left
        assert self.theirs <= volumes.keys() and len(volumes) == len(self.theirs) + kept
        assert {volume["status"] for volume in volumes.values()} <= {"available"}


def live_once(seed, folder, *, rough):
    with pytest.MonkeyPatch.context() as patch, Sandbox(Settings(speed=0)) as sandbox:
        hurry(patch)
        stack = Stack(folder, Api(sandbox.cloud_config()), record_writes(patch))
        Life(seed, sandbox, stack, rough=rough).live()
        assert not sandbox.crashes, sandbox.crashes[0]


def main(first, count, *flags):
    failed = []
    for seed in range(int(first), int(first) + int(count)):
        with tempfile.TemporaryDirectory() as folder:
            try:
                live_once(seed, folder, rough="--calm" not in flags)
            except Exception:
                failed.append(seed)
                print(f"seed {seed}:", traceback.format_exc(limit=-1)[35:900], flush=True)
    print(f"{int(count) - len(failed)} passed, {len(failed)} failed", *failed)
    return bool(failed)


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
