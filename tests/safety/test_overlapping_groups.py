"""A port has the union of the security groups that it, its instance and its associations state."""

import pytest
from support.routed import block

GROUPS = "openstack_networking_secgroup_v2.g"
DB = "openstack_compute_instance_v2.db"


def configuration(stack, of_instance, of_association):
    def groups(names, attribute):
        return ", ".join(f'openstack_networking_secgroup_v2.g["{name}"].{attribute}' for name in names)

    return stack.terraform(f"""
        resource "openstack_networking_secgroup_v2" "g" {{
          for_each = toset(["a", "b", "c"])
          name     = each.key
        }}
        resource "openstack_compute_instance_v2" "db" {{
          name            = "db"
          flavor_name     = "m1.tiny"
          image_name      = "cirros"
          security_groups = [{groups(of_instance, "name")}]
          network {{ name = "shared" }}
        }}
        resource "openstack_networking_port_secgroup_associate_v2" "more" {{
          port_id            = {DB}.network[0].port
          security_group_ids = [{groups(of_association, "id")}]
        }}""")


@pytest.mark.parametrize(("of_instance", "of_association"), [("a", "bc"), ("ab", "c")])
def test_one_does_not_strip_a_group_of_the_other(stack, of_instance, of_association):
    stack.apply(configuration(stack, "ab", "bc"))
    stack.apply(configuration(stack, of_instance, of_association))
    assert len(stack.ports(DB)[0]["security_groups"]) == 3


def test_a_port_that_stops_stating_a_group_keeps_it_for_its_association(stack):
    def main(argument):
        return stack.terraform(f"""
            resource "openstack_networking_secgroup_v2" "g" {{ name = "g" }}
            data "openstack_networking_network_v2" "shared" {{ name = "shared" }}
            resource "openstack_networking_port_v2" "p" {{
              network_id = data.openstack_networking_network_v2.shared.id
              {argument}
            }}
            resource "openstack_networking_port_secgroup_associate_v2" "a" {{
              port_id            = openstack_networking_port_v2.p.id
              security_group_ids = [openstack_networking_secgroup_v2.g.id]
              enforce            = true
            }}""")

    stack.apply(main("security_group_ids = [openstack_networking_secgroup_v2.g.id]"))
    stack.apply(main(""))
    groups = stack.get("ports", "openstack_networking_port_v2.p")["security_groups"]
    assert groups == [stack.ids["openstack_networking_secgroup_v2.g"]]


PORT = "openstack_networking_port_v2.p"


def declared(stack, own=None, enforcing="", port=f"{PORT}.id", more="", **associations):
    """Groups a to c, a port that states the groups `own`, and an association for each keyword."""

    def ids(names):
        return f"security_group_ids = [{', '.join(f'{GROUPS}[{n!r}].id' for n in names)}]".replace("'", '"')

    text = block("networking_secgroup_v2", "g", 'for_each = toset(["a", "b", "c"])', "name = each.key") + more
    if port == f"{PORT}.id":
        text += block("networking_port_v2", "p", 'network_id = "shared"', ids(own) if own else "")
    for name, names in associations.items():
        lines = f"port_id = {port}", ids(names), f"enforce = {str(name == enforcing).lower()}"
        text += block("networking_port_secgroup_associate_v2", name, *lines)
    return stack.terraform(text)


def groups_on(stack, port=PORT):
    names = {each["id"]: each["name"] for each in stack.call("GET", "/security-groups")}
    return sorted(names[id] for id in stack.get("ports", port)["security_groups"])


@pytest.mark.lab
def test_a_port_has_the_union_of_its_associations_and_its_other_groups_are_no_drift(stack):
    assert stack.attempt(declared(stack, web="ab", metrics="bc")).succeeded
    plan = stack.plan()
    assert (groups_on(stack), plan.steps, plan.drift) == (["a", "b", "c", "default"], [], [])
    assert stack.attempt(declared(stack, metrics="bc")).succeeded
    assert groups_on(stack) == ["b", "c", "default"]


def test_each_association_keeps_its_own_record_and_a_renamed_one_is_updated(stack):
    stack.apply(declared(stack, web="a"))
    for associations, wanted, action in [
        ({"first": "ab", "web": "a"}, ["a", "b", "default"], "create"),
        ({"first": "ab"}, ["a", "b", "default"], "delete"),
        ({"renamed": "c"}, ["c", "default"], "update"),
    ]:
        done = stack.apply(declared(stack, **associations)).done
        assert (groups_on(stack), [step.action for step in done]) == (wanted, [action])


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ({"own": "ab"}, {"own": "a", "one": "b"}),
        ({"own": "ab"}, {"one": "a", "two": "b", "enforcing": "one"}),
        ({"own": "a", "one": "b"}, {"own": "ab"}),
        ({"one": "a", "two": "b", "enforcing": "two"}, {"one": "b", "two": "a"}),
    ],
)
def test_a_group_that_moves_never_leaves_the_port(stack, before, after):
    stack.apply(declared(stack, **before))
    assert PORT not in [step.key for step in stack.apply(declared(stack, **after)).done]
    assert (groups_on(stack), stack.writes, stack.plan().drift) == (["a", "b"], [], [])


def test_a_group_that_all_stop_stating_at_once_goes(stack):
    stack.apply(declared(stack, "ab", one="bc", two="b"))
    stack.apply(declared(stack, "a", one="c", two=""))
    assert groups_on(stack) == ["a", "c"]


def test_a_group_goes_if_the_association_that_was_to_take_it_is_never_made(stack):
    stack.apply(declared(stack, "ab"))
    broken = 'resource "terraform_data" "t" {}\n'
    folder = declared(stack, "a", more=broken, one="b")
    condition = (
        'lifecycle {\nprecondition {\ncondition = length(terraform_data.t.id) == 0\nerror_message = "no"\n}\n}\n'
    )
    (folder / "main.tf").write_text((folder / "main.tf").read_text().replace("enforce =", f"{condition}enforce ="))
    assert not stack.attempt(folder).succeeded
    stack.apply(declared(stack, "a"))
    assert groups_on(stack) == ["a"]


@pytest.mark.parametrize("enforcing", ["", "one"])
def test_an_unmanaged_port_loses_the_stacks_groups_with_the_stack(stack, enforcing):
    network = stack.call("GET", "/networks?name=shared")[0]["id"]
    id = stack.call("POST", "/ports", {"port": {"network_id": network, "security_groups": []}})["id"]
    stack.apply(declared(stack, port=f'"{id}"', enforcing=enforcing, one="ab"))
    stack.apply(declared(stack, port=f'"{id}"', enforcing=enforcing, one="a", two="b"))
    stack.destroy()
    assert groups_on(stack, id) == []
    stack.remove("ports", id)


@pytest.mark.parametrize(
    ("lines", "wanted"),
    [
        (['network { name = "shared" }'], ["a", "b"]),
        ([], ["a", "b"]),
        (['network { name = "shared" }', "lifecycle { ignore_changes = [security_groups] }"], ["b"]),
    ],
    ids=["its own port", "Nova's port", "ignored"],
)
def test_an_enforcing_association_leaves_the_groups_that_the_instance_insists_on(stack, lines, wanted):
    basics = 'name = "db"', 'flavor_name = "m1.tiny"', 'image_name = "cirros"'
    instance = block("compute_instance_v2", "db", *basics, f'security_groups = [{GROUPS}["a"].name]', *lines)
    stack.apply(declared(stack, port=f"{DB}.network[0].port", more=instance, enforcing="one", one="b"))
    assert groups_on(stack, stack.ports(DB)[0]["id"]) == wanted
