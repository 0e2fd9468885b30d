"""Run random histories: python tests/histories FIRST COUNT [--service NAME] [--jobs N] [--trace]"""

import argparse
import gc
import multiprocessing
import os
import re
import sys
import tempfile
import time
import traceback
from collections import Counter, defaultdict
from functools import partial
from pathlib import Path

sys.path[0] = str(Path(__file__).resolve().parent.parent)

_MEMORY = "/dev/shm" if os.access("/dev/shm", os.W_OK) else None
_machine = None


def _set_up(parent, trace):
    """Make the machine, and the cloud that every history starts from."""
    global _machine
    from histories import blocks, outsiders
    from histories.machine import Machine

    _machine = Machine(tempfile.mkdtemp(dir=parent))
    world = _machine.cloud.world
    blocks.PUBLISHED.update((row["name"], id) for id, row in (world.images.rows | world.networks.rows).items())
    blocks.PROJECTS.update((row["name"], id) for id, row in world.projects.rows.items())
    outsiders.neighbour(_machine, "apply")
    _machine.empty, _machine.is_tracing = _machine.snapshot(), trace
    gc.freeze()


def _live(service, seed):
    """The seed, its failure if any, what it reached, and its seconds of CPU."""
    from histories.history import live

    started, failure = time.process_time(), ""
    try:
        live(_machine, seed, service)
    except Exception as error:
        place = traceback.extract_tb(error.__traceback__)[-1]
        is_oracle = isinstance(error, AssertionError) and "histories" in place.filename
        failure = str(error) if is_oracle else f"{type(error).__name__} in {place.name}: {error}"
        _machine.tell(failure if is_oracle else traceback.format_exc())
    return seed, failure, set(_machine.reached), time.process_time() - started


def _group_of(failure):
    return re.sub(r"\S*\d\S*", "_", failure.partition(": ")[0])[:160]


def _report(results, count):
    failures, reached, cpu, started = defaultdict(list), Counter(), 0, time.perf_counter()
    for done, (seed, failure, features, seconds) in enumerate(results, 1):
        reached.update(features)
        cpu += seconds
        if failure:
            failures[_group_of(failure)].append((seed, failure))
            print(f"seed {seed}: {failure[:200]}", file=sys.stderr)
        if done % 250 == 0 and done < count:
            failed = sum(map(len, failures.values()))
            print(f"{done} of {count}, {failed} failed, {time.perf_counter() - started:.0f} s", file=sys.stderr)
    for group in sorted(failures.values(), key=len, reverse=True):
        seeds = sorted(seed for seed, _ in group)
        print(f"{len(group)} x {min(group)[1][:400]}\n    seeds:", *seeds[:8])
    print("reached:", ", ".join(f"{name} {times}" for name, times in sorted(reached.items())))
    failed = sum(map(len, failures.values()))
    print(f"{count - failed} passed, {failed} failed, {cpu / count:.3f} s of CPU for each")
    return bool(failed)


def main():
    parser = argparse.ArgumentParser(prog="python tests/histories", description="Run random histories of a stack.")
    parser.add_argument("first", type=int, help="the first seed")
    parser.add_argument("count", type=int, help="how many seeds")
    parser.add_argument("--service", default="", help="give each history the sorts of this file of services/")
    parser.add_argument("--jobs", type=int, default=1, help="how many processes")
    parser.add_argument("--trace", action="store_true", help="print each template, command and write")
    given = parser.parse_args()
    if os.environ.get("PYTHONHASHSEED") != "0":  # The order of a set must be the same in a replay.
        os.execve(sys.executable, sys.orig_argv, os.environ | {"PYTHONHASHSEED": "0"})
    seeds, live = range(given.first, given.first + given.count), partial(_live, given.service)
    with tempfile.TemporaryDirectory(dir=_MEMORY) as folder:
        if given.jobs == 1:
            _set_up(folder, given.trace)
            return _report(map(live, seeds), given.count)
        with multiprocessing.get_context("fork").Pool(given.jobs, _set_up, (folder, given.trace)) as pool:
            return _report(pool.imap_unordered(live, seeds, chunksize=10), given.count)


if __name__ == "__main__":
    sys.exit(main())
