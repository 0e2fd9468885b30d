"""Helpers for stacks that span regions, projects and clouds."""

import json

import pytest
from support.api import Api
from support.stack import Stack, resource

from trueup.cloud import TIMING
from trueup.sandbox import Fault


def names(api, plural="networks"):
    """The names of a project's networks, or of its other objects in Neutron, in the region of this client."""
    return sorted(each["name"] for each in api("network", "GET", f"/{plural}?project_id={api.project_id}")[plural])


def remote(resources, outputs=None, **context):
    inner = {"heat_template_version": "2021-04-16", "resources": resources, "outputs": outputs or {}}
    return resource("Heat::Stack", template=json.dumps(inner), context=context or {"region_name": "RegionTwo"})


def take_down(sandbox, monkeypatch, **which):
    monkeypatch.setattr(TIMING, "patience", 0)
    sandbox.inject(Fault(html=True, times=None, **which))


@pytest.fixture
def two(stack):
    """A stranger's view of the stack in RegionTwo. The stack must leave no network there."""
    there = Stack(stack.folder, Api(stack.api.config | {"region_name": "RegionTwo"}), stack.writes, stack.name)
    there.session, before = stack.session, names(there.api)
    yield there
    if stack.exists:
        stack.destroy()
    assert names(there.api) == before
