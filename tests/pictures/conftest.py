import json

import pytest
import yaml
from cli.conftest import cloud, home, trueup  # noqa: F401


@pytest.fixture
def write(home):  # noqa: F811
    """Writes a Heat template of these resources."""

    def write(name, resources, **sections):
        whole = {"heat_template_version": "2021-04-16", "resources": resources, **sections}
        (home / name).write_text(yaml.safe_dump(json.loads(json.dumps(whole)), sort_keys=False))

    return write


@pytest.fixture
def ok(trueup, cloud):  # noqa: F811
    """What a command that succeeds prints."""

    def run(line):
        ran = trueup(line)
        assert ran.status == 0, ran.err
        return ran.out

    return run
