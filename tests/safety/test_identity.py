"""An object is known by its location, kind and id, so a key pair's name may be any other object's id."""

import pytest
from msgspec import structs
from support.adoption import take
from support.stack import ref, resource, server, summary, volume

from trueup import stacks
from trueup.model.diagnostics import TrueupError
from trueup.model.records import Location


def key_named(name):
    return resource("Nova::KeyPair", name=name)


def test_a_name_in_a_plan_is_not_taken_for_a_key_pair(stack):
    stack.apply({"key": key_named(stack.name)})
    plan = stack.plan({"key": key_named(stack.name), "data": volume(name=stack.name)})
    assert stack.name not in plan.labels


def test_a_config_is_found_though_a_key_pair_has_its_id(stack):
    template = {"config": resource("Heat::SoftwareConfig", config="echo"), "key": key_named(ref("config"))}
    stack.apply(template)
    app = server(user_data=ref("config")) | {"depends_on": "key"}
    (create,) = [step for step in stack.plan(template | {"app": app}).steps if step.kind == "server"]
    assert [change.after for change in create.changes if change.field == "user_data"] == ["echo"]


def test_deleting_a_key_pair_does_not_count_as_deleting_the_network_that_it_is_named_for(stack):
    network = stack.call("POST", "/networks", {"network": {"name": stack.name}})["id"]
    port = {"port": resource("Neutron::Port", network=network)}
    stack.apply(port | {"key": key_named(network)})
    assert summary(stack.apply(port, lose=["key"]).done) == [("delete", "keypair", "key")]
    stack.destroy()
    stack.call("DELETE", f"/networks/{network}")


def test_a_server_s_links_do_not_follow_a_key_pair_that_has_its_id(stack):
    attachment = resource("Cinder::VolumeAttachment", instance_uuid=ref("app"), volume_id=ref("data"))
    template = {"app": server(), "data": volume(), "key": key_named(ref("app"))}
    stack.apply(template | {"attachment": attachment})
    assert stack.plan().drift == []
    del template["key"]
    stack.apply(template, lose=["key"])
    assert stack.disks("app") == {}


def test_forgetting_a_key_pair_keeps_the_links_of_the_server_that_has_its_id(stack):
    stack.apply({"app": server(), "key": key_named(ref("app"))})
    before = stack.ids
    stack.run(stacks.forget, "key", allow_data_loss=["key"])
    assert before.keys() - stack.ids.keys() == {"key"}
    stack.call("DELETE", f"/os-keypairs/{before['key']}")


def test_a_key_pair_named_for_a_volume_is_imported(stack):
    stack.apply({"data": volume()})
    name = stack.ids["data"]
    made = stack.call("POST", "/os-keypairs", {"keypair": {"name": name}})
    key = resource("Nova::KeyPair", name=name, public_key=made["public_key"])
    take(stack, stacks.import_object, "key", name, stack.source({"data": volume(), "key": key}))
    assert stack.ids == {"data": name, "key": name} and stack.plan().work == []


def test_a_record_from_another_location_is_refused_and_not_taken_for_gone(stack):
    stack.apply({"data": volume()})
    with stacks.opened(stack.session, create=True) as store:
        id = store.stack(stack.name).id
        (record,) = store.records(id)
        store.write(id, [structs.replace(record, location=Location("https://cloud", "south", "p"))], [])
        with pytest.raises(TrueupError, match="no public endpoints in the region 'south'"):
            stack.destroy()
        assert stack.writes == [] and store.records(id)[0].location.region == "south"
        store.write(id, [record], [])
