"""A volume is detached while its `read_only` changes."""

import pytest
from support.stack import ref, resource, server, volume

from trueup.sandbox import Fault


@pytest.mark.parametrize("is_inline", [True, False])
def test_the_disks_come_back_if_cinder_refuses_the_change(sandbox, stack, is_inline):
    def template(read_only):
        names = ("data", "logs")
        links = {
            f"{name}_link": resource("Cinder::VolumeAttachment", instance_uuid=ref("db"), volume_id=ref(name))
            for name in names
        }
        users = {"db": server(disks=[{"volume_id": ref(name)} for name in names])} if is_inline else links
        later = volume(description=str(read_only)) | {"depends_on": list(users)}
        return {name: volume(read_only=read_only) for name in names} | {"db": server(), "later": later} | users

    stack.apply(template(False))
    disks = stack.disks("db")
    sandbox.inject(Fault(method="POST", path=f"/volumes/{stack.ids['data']}/action", status=403))
    assert [each.address for each in stack.attempt(template(True)).errors] == ["data"]
    assert (stack.disks("db"), stack.get("volumes", "later")["description"]) == (disks, "False")
    stack.apply()
    assert (stack.disks("db"), stack.get("volumes", "data")["metadata"]["readonly"]) == (disks, "True")


def test_a_read_only_that_the_plan_cannot_know_detaches_only_if_it_changes(stack):
    def template(text):
        late = {"get_attr": ["source", "show", "metadata", "mode"]}
        source = volume(metadata={"mode": text.split()[0], "text": text})
        return {"source": source, "data": volume(read_only=late), "db": server(disks=[{"volume_id": ref("data")}])}

    stack.apply(template("false"))
    disks = stack.disks("db")
    assert stack.plan(template("false again")).interrupted == ["db"]
    stack.apply(template("false again"))
    assert "detach_volume" not in stack.actions("db")
    stack.apply(template("true"))
    assert (stack.disks("db"), stack.get("volumes", "data")["metadata"]["readonly"]) == (disks, "True")
