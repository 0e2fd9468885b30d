"""Facts about Swift that also hold on a real cloud."""

import uuid

import pytest
from support.services.swift import Swift

pytestmark = pytest.mark.lab


@pytest.fixture
def swift(api):
    client = Swift(api)
    yield client
    client.clear()


def test_a_put_of_a_container_that_exists_merges_its_settings(swift):
    name = f"{uuid.uuid4().hex} é?#%"
    assert [swift(method, name).status for method in ("HEAD", "POST", "DELETE")] == [404] * 3
    assert b"<html>" in swift("GET", name).body
    assert swift.make(name, X_Container_Meta_A="1", X_Container_Read=".referrer: *, .rlistings") == 201
    assert swift("PUT", name, X_Container_Meta_B="2", If_None_Match="*").status == 202
    assert swift.metadata(name) == {"a": "1", "b": "2"}
    assert swift("HEAD", name).headers["X-Container-Read"] == ".r:*,.rlistings"
    assert swift("POST", name, X_Container_Meta_A="").status == 204 and swift.metadata(name) == {"b": "2"}
    refused = ({"X_Container_Write": ".r:*"}, {"X_Container_Meta_A": "x" * 257})
    assert [swift("POST", name, **each).status for each in refused] == [400, 400]
    assert swift("PUT", f"{name}2", X_Storage_Policy="no such").status == 400
    assert swift("POST", X_Account_Meta_Quota_Bytes="1").status == 403


def test_an_object_is_guarded_by_a_condition_and_a_post_replaces_its_headers(swift):
    swift.make(name := uuid.uuid4().hex)
    first = {"X_Object_Meta_A": "1", "Content_Disposition": "inline", "If_None_Match": "*"}
    assert [swift("PUT", name, "a/b", b"one", **first).status for _ in range(2)] == [201, 412]
    assert swift("PUT", name, "copy", b"", X_Copy_From=f"{name}/a/b", If_None_Match="*").status == 304
    assert swift("PUT", name, "copy", b"", X_Copy_From=f"{name}/a/b").status == 201
    assert (swift("GET", name, "copy").body, swift.metadata(name, "copy")) == (b"one", {"a": "1"})
    assert swift("POST", name, "a/b", X_Object_Meta_B="2").status == 202
    assert (swift.metadata(name, "a/b"), swift("HEAD", name, "a/b").headers["Content-Disposition"]) == (
        {"b": "2"},
        None,
    )
    assert [swift("PUT", name, "c", b"", **each).status for each in ({"Etag": "a" * 32}, {"X_Delete_At": "5"})] == [
        422,
        400,
    ]
    assert swift("DELETE", name).status == 409


def test_a_versioned_container_looks_empty_when_it_is_not(swift):
    swift.make(name := uuid.uuid4().hex, X_Versions_Enabled="true")
    swift("PUT", name, "a", b"one")
    swift("DELETE", name, "a")
    listing = swift("GET", name)
    assert (listing.body, listing.headers["X-Container-Object-Count"], swift("DELETE", name).status) == ([], "0", 409)
    assert [each["bytes"] for each in swift("GET", name, query="versions").body] == [0, 3]

    swift.make(legacy := uuid.uuid4().hex, X_History_Location=name)
    assert swift("POST", legacy, X_Versions_Enabled="true").status == 400
