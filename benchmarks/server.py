"""Times `trueup serve` with many stacks, and any other Heat API beside it.

    python benchmarks/server.py [--stacks N]
    python benchmarks/server.py --os-cloud NAME [--service-cloud NAME] [--stacks N]

The first sends all the stacks at once to a `serve` on a file and a sandbox. Each has five real objects.
The second makes stacks of one value each through the Heat API in that cloud's catalog, times list and show, and
deletes them. With --service-cloud it does the same through a `serve` that logs in to the same Keystone as that user.
"""

import argparse
import asyncio
import random
import statistics
import tempfile
from pathlib import Path

from load import REAL_OBJECTS, client, cpu_seconds, peak_megabytes, sandbox
from openstack.config import OpenStackConfig
from support.api import Api
from support.heat import Processes, template
from support.stack import Stack, resource

CHEAP = template(
    {"value": resource("Heat::Value", value="x")}, outputs={"value": {"value": {"get_attr": ["value", "value"]}}}
)
SAMPLES_AT_REST = 30


async def sample(heat, goes_on, pause=0):
    seconds = {"list": [], "show": []}
    while goes_on(len(seconds["list"])):
        if heat.paths:
            seconds["list"].append(await heat.seconds_for("/stacks"))
            seconds["show"].append(await heat.seconds_for(random.choice(heat.paths)))
        await asyncio.sleep(pause)
    return seconds


def report(when, samples):
    for call, seconds in samples.items():
        if len(seconds) < 2:
            print(f"  {call} {when}: it was over too soon to tell")
            continue
        median, high = statistics.median(seconds), statistics.quantiles(seconds, n=20, method="inclusive")[-1]
        print(f"  {call} {when:11} median {median * 1000:7.1f} ms, 95% {high * 1000:7.1f} ms, of {len(seconds)}")


async def measure(base, api, body, count, at_once):
    async with client(base, api) as heat:
        creating = asyncio.create_task(heat.create(body, count, at_once))
        try:
            under_load = await sample(heat, lambda _: not creating.done(), pause=0.1)
            print(
                f"  {count} created in {await creating:.1f} s, {at_once} requests at a time, with no failure",
                flush=True,
            )
            report("under load", under_load)
            await asyncio.sleep(2)
            report("at rest", await sample(heat, lambda taken: taken < SAMPLES_AT_REST))
        finally:
            print(f"  deleted in {await heat.delete(at_once):.1f} s", flush=True)


def through_serve(folder, service_user, api, body, count, at_once):
    with Processes(folder, folder / "state.db", service_user) as processes:
        serve = processes.serve("--max-stacks", str(count))
        try:
            asyncio.run(measure(f"{processes.url}/v1/{api.project_id}", api, body, count, at_once))
        finally:
            for line in [line for line in serve.log.read_text().splitlines() if '"level": "info"' not in line][:3]:
                print(f"  serve logged: {line}")
        print(f"  serve used {cpu_seconds(serve.pid):.1f} s of CPU, and at most {peak_megabytes(serve.pid):.0f} MB")


def on_sandbox(folder, count):
    print("trueup on the sandbox, five objects in each stack:")
    with sandbox(speed=0.3) as cloud:
        api = Api(cloud.logins["member"])
        before = (project := Stack(folder, api, [])).inventory()
        through_serve(folder, cloud.logins["service"], api, REAL_OBJECTS, count, count)
        if left := project.inventory() - before:
            raise SystemExit(f"{len(left)} objects were left behind")
        print(f"  the sandbox used {cpu_seconds(cloud.pid):.1f} s of CPU, and holds nothing of them")
    print("One `serve` uses one core, and that bounds the time and the latency under load.")


def login_of(name):
    entry = OpenStackConfig().get_one(name).config
    return {key: entry[key] for key in ("auth", "auth_type", "region_name", "interface", "cacert") if entry.get(key)}


def on_cloud(folder, options):
    api = Api(login_of(options.os_cloud))
    print(f"The Heat API at {(base := api.endpoint('orchestration'))}, one value in each stack:")
    # One request at a time, since with four Heat has failed to make a trust.
    asyncio.run(measure(base, api, CHEAP, options.stacks, 1))
    if options.service_cloud:
        print("trueup on the same Keystone, one value in each stack:")
        through_serve(folder, login_of(options.service_cloud), api, CHEAP, options.stacks, 1)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--stacks", type=int, default=200)
    parser.add_argument("--os-cloud")
    parser.add_argument("--service-cloud")
    options = parser.parse_args()
    if options.service_cloud and not options.os_cloud:
        parser.error("--service-cloud needs --os-cloud")
    with tempfile.TemporaryDirectory() as name:
        if options.os_cloud:
            return on_cloud(Path(name), options)
        return on_sandbox(Path(name), options.stacks)


if __name__ == "__main__":
    main()
