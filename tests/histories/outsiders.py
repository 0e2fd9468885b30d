"""What other people do in the project: a second stack, and changes by hand to ours."""

import functools
import json
import random
import re
from pathlib import Path

from histories import oracles
from histories.command_line import CommandLine
from histories.contents import rows_of
from histories.services import SORTS

SHARED_STATE = "state/shared.db"
_NEIGHBOUR = {
    "volume1": {"type": "OS::Cinder::Volume", "properties": {"name": "volume1-a", "size": 1}},
    "net1": {"type": "OS::Neutron::Net", "properties": {"name": "net1-a"}},
    "affinity1": {"type": "OS::Nova::ServerGroup", "properties": {"name": "affinity1-a"}},
    "server1": {
        "type": "OS::Nova::Server",
        "properties": {
            "name": "server1-a",
            "flavor": "m1.tiny",
            "image": "cirros",
            "networks": [{"network": "shared"}],
        },
    },
}
"""Its addresses and names are ones that our stack may have too."""


def neighbour(machine, *words, **more_resources):
    """A command of the colleague's, on the second stack."""
    template = {"heat_template_version": "2021-04-16", "resources": _NEIGHBOUR | more_resources}
    Path("neighbour.yaml").write_text(json.dumps(template))
    terminal = CommandLine(machine, None, SHARED_STATE)
    last = ["--allow-data-loss", "*"] if words[0] == "destroy" else ["neighbour.yaml"]
    result = terminal.run(words[0], "neighbour", *words[1:], *last, "--yes", "--os-cloud", "colleague")
    assert result.succeeded, f"a command on the second stack fails: {result.text}"


def run_second_stack(judge, dice):
    """Apply or destroy it, which must leave our stack as it is."""
    if judge.has_used_second_stack:
        return
    judge.has_used_second_stack = True
    ours = {id: judge.rows[id] for id in judge.ids.values()}
    neighbour(judge.machine, command := dice.choice(["apply", "destroy"]))
    judge.look()
    oracles.nothing_of_others_is_touched(ours, judge.rows)
    assert command == "destroy" or not judge.machine.cloud.writes, "the second stack's plan is not empty"
    judge.others = {id: row for id, row in judge.others.items() if id in judge.rows}


def _label_server(judge, server, call):
    call("PUT", f"/servers/{server['id']}", {"server": {"name": server["name"].partition("-")[0] + "-renamed"}})
    call("POST", f"/servers/{server['id']}/metadata", {"metadata": {"theirs": "1"}})
    judge.additions[server["id"]] = lambda rows: "theirs" in rows[server["id"]]["metadata"]


def _attach_volume(judge, server, call):
    id = call("POST", "/volumes", {"volume": {"size": 1, "name": "theirs"}})["id"]
    attachment = {"volumeId": id, "delete_on_termination": random.random() < 0.5}
    call("POST", f"/servers/{server['id']}/os-volume_attachments", {"volumeAttachment": attachment})
    judge.give_away(id)
    judge.additions[server["id"]] = lambda rows: id in str(rows[server["id"]]["disks"])


def _detach_volume(judge, server, call):
    for disk in [each for each in server["disks"] if not each["is_root"] and each["volume_id"] not in judge.others][:1]:
        call("DELETE", f"/servers/{server['id']}/os-volume_attachments/{disk['volume_id']}")


def _stop_server(judge, server, call):
    if server["state"] == "active":
        call("POST", f"/servers/{server['id']}/action", {"os-stop": None})
        judge.excused.add((server["name"].partition("-")[0], "state"))


def _delete_server(judge, server, call):
    if not any(disk["delete_on_termination"] for disk in server["disks"]):
        call("DELETE", f"/servers/{server['id']}")


def _clone_volume(judge, volume, call):
    """With its metadata, and so with our mark."""
    clone = {"source_volid": volume["id"], "name": "theirs", "metadata": volume["metadata"]}
    judge.give_away(call("POST", "/volumes", {"volume": clone})["id"])


def _add_rule(judge, group, call):
    rule = {"security_group_id": group["id"], "direction": "ingress", "protocol": "udp"}
    port = 1000 + len(judge.ignored)
    id = call(
        "POST",
        "/security-group-rules",
        {"security_group_rule": rule | {"port_range_min": port, "port_range_max": port}},
    )["id"]
    judge.ignored.add(id)
    judge.additions[group["id"]] = lambda rows: id in rows


def _delete_rule(judge, rule, call):
    if rule["port_range_min"]:
        call("DELETE", f"/security-group-rules/{rule['id']}")


def _change_limit(judge, rule, call):
    path = f"/qos/policies/{rule['_policy']}/bandwidth_limit_rules/{rule['id']}"
    call("PUT", path, {"bandwidth_limit_rule": {"max_kbps": 5}})


def _unbind_address(judge, ip, call):
    if ip["port_id"]:
        call("PUT", f"/floatingips/{ip['id']}", {"floatingip": {"port_id": None}})


def _by_hand(change):
    """Return one of a row's `by_hand` in the form of the changes above."""

    @functools.wraps(change)
    def run(judge, row, call):
        cloud = judge.machine.cloud
        if added := change(cloud.clients[cloud.owner], row["body"]):
            judge.ignored.add(added)
            judge.additions[row["id"]] = lambda rows: added in rows
        cloud.settle()

    return run


CHANGES = {
    **{name: list(map(_by_hand, sort.by_hand)) for name, sort in SORTS.items()},
    "servers": [_label_server, _attach_volume, _attach_volume, _detach_volume, _stop_server, _delete_server],
    "volumes": [_clone_volume],
    "security_groups": [_add_rule],
    "security_group_rules": [_delete_rule],
    "bandwidth_limit_rules": [_change_limit],
    "floatingips": [_unbind_address],
}


def meddle(judge, dice):
    """One change by hand to an object of the stack."""
    rows = [(title, judge.rows[id]) for title, id in judge.ids.items() if id in judge.rows]
    if choices := [(change, title, row) for title, row in rows for change in CHANGES.get(row["table"], ())]:
        change, title, row = dice.choice(choices)
        judge.machine.tell(f"# By hand: {change.__name__.replace('_', ' ').strip()}, on {title}")
        change(judge, row, judge.machine.cloud.call)
        judge.look()


def delete_reported_servers(judge, result):
    """A late server can take a volume that its original has given up. trueup names it, and the user deletes it."""
    cloud = judge.machine.cloud
    reports = " ".join(each.message for plan in result.plans for each in plan.drift if "may have left" in each.message)
    reports += "" if result.succeeded else result.text
    holders = [id for id, row in cloud.world.servers.rows.items() if row["disks"] and id in cloud.made_late]
    for id in (named := [id for id in holders if id in reports]):
        judge.machine.tell(f"# By hand: delete server {id}")
        cloud.call("DELETE", f"/servers/{id}")
        judge.look()
    return named


def delete_outdated_key(judge, result, user):
    """A colleague who replaces a key pair cannot delete this user's copy. When trueup says so, the user does."""
    if name := re.search(r"your own keypair '([^']+)' differs", " ".join(result.text.split())):
        judge.machine.tell(f"# By hand: delete key pair {name[1]}")
        judge.machine.cloud.call("DELETE", f"/os-keypairs/{name[1]}", user=user)
        judge.rows = {id: row for id, row in judge.rows.items() if id in rows_of(judge.machine.cloud)}
    return bool(name)
