"""A quick share of the random histories. They replace the clock and the network, so they run in their own process."""

import subprocess
import sys
from pathlib import Path

import pytest

from histories.services import BY_SERVICE


def run(first, count, *options):
    command = [sys.executable, Path(__file__).parent, str(first), str(count), *options]
    ran = subprocess.run(command, capture_output=True, text=True, timeout=240)
    assert f"{count} passed, 0 failed" in ran.stdout, ran.stdout + ran.stderr


@pytest.mark.parametrize("first", [0, 40, 500, 520])
def test_no_history_breaks_a_promise(first):
    run(first, 30)


@pytest.mark.parametrize("service", BY_SERVICE)
def test_no_history_of_a_service_breaks_a_promise(service):
    run(0, 15, "--service", service)
