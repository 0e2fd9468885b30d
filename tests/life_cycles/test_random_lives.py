"""Random stacks, edits and outside changes. tests/support/life_cycles.py runs as many seeds as you like."""

import pytest
from support.life_cycles import live_once


@pytest.mark.parametrize("seed", [*range(7), 14905])
def test_the_cloud_follows_the_template_and_loses_nothing(seed, tmp_path):
    live_once(seed, tmp_path, rough=False)


@pytest.mark.parametrize("seed", [*range(100, 106), 122, 1321])
def test_so_it_does_through_crashes_and_faults(seed, tmp_path):
    live_once(seed, tmp_path, rough=True)
