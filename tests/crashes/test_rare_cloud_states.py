"""States of a real cloud that a member cannot bring about, so they are put straight into the sandbox."""

import pytest
from support.api import Api
from support.crashes import killed_on
from support.instances import tamper
from support.stack import root_disk, server, volume

from trueup import stacks
from trueup.sandbox import Fault
from trueup.sandbox.compute import servers, states


def set_state(sandbox, id, state):
    tamper(sandbox, lambda world: world.servers.update(world.servers[id], state=state))


def test_a_soft_deleted_server_is_reported_and_never_forced_out_with_its_volumes(sandbox, stack, monkeypatch):
    monkeypatch.setitem(states.STATES, "soft-delete", ("SOFT_DELETED", 4))
    stack.apply({"db": server(disks=[root_disk()])})
    set_state(sandbox, stack.ids["db"], "soft-delete")
    assert "server restore" in stack.plan().drift[0].message
    assert stack.apply().done == []
    assert "Restore it first" in stack.refused(replace=["db"])
    set_state(sandbox, stack.ids["db"], "active")


def test_a_server_in_a_cell_that_is_down_is_reported_and_left_alone(sandbox, stack):
    stack.apply({"db": server(disks=[root_disk()])})
    whole = servers.view
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(servers, "view", lambda *a, **k: {"id": whole(*a, **k)["id"], "status": "UNKNOWN"})
        plan = stack.plan()
        assert (plan.work, [each.key for each in plan.drift]) == ([], ["db"])
        assert "cannot reach it" in stack.refused({"data": volume()}, lose=["*"])


def test_an_extend_that_the_scheduler_drops_fails_at_once(sandbox, stack):
    stack.apply({"data": volume()})
    id = stack.ids["data"]

    def drop(world):
        world.cancel(id)
        world.volumes.update(world.volumes[id], status="available")

    sandbox.inject(Fault(service="volume", path="/action", when="after", hook=lambda _: tamper(sandbox, drop)))
    assert "was not extended" in stack.attempt({"data": volume(2)}).errors[0].message


def test_a_rebuild_that_failed_while_we_were_down_is_done_again(sandbox, stack):
    stack.apply({"db": server()})
    with killed_on("POST", "/action", "rebuild"):
        stack.attempt({"db": server(image="ubuntu")}, lose=["db"])
    stack.wait("servers", "db", "ACTIVE")
    set_state(sandbox, stack.ids["db"], "error")
    stack.apply(lose=["db"])
    assert stack.actions("db").count("rebuild") == 2


def test_shelving_an_ephemeral_disk_needs_consent(sandbox, stack):
    flavor = {"name": "scratch", "ram": 2048, "vcpus": 1, "disk": 20, "OS-FLV-EXT-DATA:ephemeral": 50}
    Api(sandbox.cloud_config("admin"))("compute", "POST", "/flavors", {"flavor": flavor})

    def configuration(power):
        arguments = f'name = "db"\nimage_name = "cirros"\nflavor_name = "scratch"\npower_state = "{power}"'
        (path := stack.folder / "main.tf").write_text(
            f'resource "openstack_compute_instance_v2" "db" {{\n{arguments}\n}}'
        )
        return path

    stack.apply(configuration("active"))
    assert "ephemeral disk" in stack.refused(configuration("shelved_offloaded"), error=stacks.DataLossRefused)
