"""Counts the stacks a minute that one, two and four workers create, on PostgreSQL, Temporal and a sandbox.

    python benchmarks/workers.py [--workers N...] [--slots N] [--build-seconds S] [--waves N]

It needs PostgreSQL's server programs, and `temporal` on PATH. Each stack has five real objects. All of a run's stacks
are sent at once: as many as there are slots, times --waves.
"""

import argparse
import asyncio
import os
import tempfile
import uuid
from pathlib import Path

from load import REAL_OBJECTS, client, cpu_seconds, peak_megabytes, sandbox
from support.api import Api
from support.heat import Processes, logged, ready
from support.postgresql import Server
from support.temporal import Temporal

BUSY = 0.8


async def create(url, api, count):
    async with client(f"{url}/v1/{api.project_id}", api) as heat:
        return await heat.create(REAL_OBJECTS, count, count)


def idle_seconds():
    return float(Path("/proc/uptime").read_text().split()[1])


def bound(used, idle, seconds, slots):
    cores = os.cpu_count()
    if idle < (1 - BUSY) * cores * seconds:
        others = max(0, 1 - (idle + sum(used.values())) / cores / seconds)
        return f"this machine's {cores} cores, of which other programs took {others:.0%}"
    busiest = max(used, key=used.get)
    if used[busiest] > BUSY * seconds:
        return f"the one core of {busiest}"
    return f"the {slots} slots, each of which mostly waits for the cloud"


def run(count, options, database, temporal):
    sharing = ["--temporal", temporal.address, "--temporal-queue", uuid.uuid4().hex]
    stacks = count * options.slots * options.waves
    with (
        tempfile.TemporaryDirectory() as folder,
        sandbox(options.build_seconds) as cloud,
        Processes(folder, database.fresh_database(), cloud.logins["service"]) as processes,
    ):
        serve = processes.serve(*sharing, "--operations", "0", "--max-stacks", str(stacks))
        workers = [processes.launch("worker", *sharing, "--operations", str(options.slots)) for _ in range(count)]
        watched = {f"worker {number}": ready(worker) for number, worker in enumerate(workers, 1)}
        watched |= {"serve": serve, "sandbox": cloud, "PostgreSQL": database.process, "Temporal": temporal.process}
        api, before = Api(cloud.logins["member"]), {name: cpu_seconds(it.pid) for name, it in watched.items()}
        idle = -idle_seconds()
        seconds = asyncio.run(create(processes.url, api, stacks))
        idle += idle_seconds()
        used = {name: cpu_seconds(it.pid) - before[name] for name, it in watched.items()}
        shares = [len(logged(worker, "operation started")) for worker in workers]
        memory = [max(peak_megabytes(it.pid) for it in each) for each in (workers, [serve], [temporal.process])]
    print(f"{count} x {options.slots} slots: {stacks / seconds * 60:.0f} stacks a minute ({stacks} in {seconds:.1f} s)")
    print(f"  bound by {bound(used, idle, seconds, count * options.slots)}")
    print(f"  operations by worker: {', '.join(map(str, shares))}")
    print(f"  seconds of CPU: {', '.join(f'{name} {each:.1f}' for name, each in used.items())}")
    print("  most memory: a worker {:.0f} MB, serve {:.0f} MB, Temporal {:.0f} MB".format(*memory), flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--workers", type=int, nargs="+", default=[1, 2, 4])
    parser.add_argument("--slots", type=int, default=25, help="each worker's --operations")
    parser.add_argument("--build-seconds", type=float, default=6, help="of each transient status, such as BUILD")
    parser.add_argument("--waves", type=int, default=2)
    options = parser.parse_args()
    print(f"A volume or a server stays {options.build_seconds:g} s in each transient status.")
    print("While slots are the bound, the figure is slots / a stack's time: more slots raise it as more workers do.")
    with Server(fsync=True) as database, Temporal() as temporal:
        for count in options.workers:
            run(count, options, database, temporal)


if __name__ == "__main__":
    main()
