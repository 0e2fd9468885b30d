"""Times the command line on stacks of several sizes.

    python benchmarks/stacks.py [--objects N...] [--os-cloud NAME]

Without a cloud it runs on a sandbox whose transitions take no time. CPU time and memory are trueup's alone.
A node is 7 objects: a server with its port, root volume and data volume, and the three links between them.
"""

import argparse
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

ROOT = Path(__file__).parent.parent
OBJECTS_PER_NODE = 7
SANDBOX = """
import sys
from trueup.sandbox import Sandbox, Settings
with Sandbox(Settings(speed=0)) as sandbox:
    open(sys.argv[1], "w").write(sandbox.clouds_yaml())
    print(flush=True)
    sys.stdin.read()
"""


def resource(type: str, **properties: object) -> dict[str, object]:
    return {"type": f"OS::{type}", "properties": properties}


def write_template(path: Path, resources: dict[str, object]) -> str:
    path.write_text(json.dumps({"heat_template_version": "2021-04-16", "resources": resources}))
    return str(path)


def fleet(folder: Path, objects: int, options: argparse.Namespace) -> str:
    disks = [{"boot_index": index, "volume_id": {"get_resource": name}} for index, name in [(0, "root"), (-1, "data")]]
    nics = [{"port": {"get_resource": "port"}}]
    node = {
        "port": resource("Neutron::Port", network=options.network),
        "root": resource("Cinder::Volume", size=1, image=options.image),
        "data": resource("Cinder::Volume", size=1),
        "server": resource("Nova::Server", flavor=options.flavor, networks=nics, block_device_mapping_v2=disks),
    }
    member = {"type": write_template(folder / "node.template", node)}
    group = resource("Heat::ResourceGroup", count=-(-objects // OBJECTS_PER_NODE), resource_def=member)
    return write_template(folder / "fleet.template", {"members": group})


def chain(folder: Path, length: int) -> str:
    links = {f"v{n}": resource("Heat::Value", value={"get_resource": f"v{n - 1}"} if n else "") for n in range(length)}
    return write_template(folder / "chain.template", dict(links))


def measure(*arguments: str) -> tuple[float, float, float]:
    """Seconds, seconds of CPU, and the most memory in MB."""
    started = time.monotonic()
    with tempfile.TemporaryFile() as log:
        child = subprocess.Popen([Path(sys.executable).with_name("trueup"), *arguments], stdout=log, stderr=log)
        _, status, usage = os.wait4(child.pid, 0)
        if status:
            log.seek(0)
            sys.exit(log.read()[-2000:].decode(errors="replace"))
    return time.monotonic() - started, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024


def report(what: str, *arguments: str, runs: int = 1) -> None:
    wall, cpu, memory = map(statistics.median, zip(*(measure(*arguments) for _ in range(runs)), strict=True))
    print(f"{what:32} {wall:8.2f} s {cpu:8.2f} s of CPU {memory:6.0f} MB", flush=True)


@contextmanager
def sandbox(folder: Path) -> Iterator[None]:
    clouds = folder / "clouds.yaml"
    with subprocess.Popen([sys.executable, "-c", SANDBOX, clouds], stdin=subprocess.PIPE, stdout=subprocess.PIPE) as it:
        assert it.stdout and it.stdout.readline()
        os.environ.update(OS_CLIENT_CONFIG_FILE=str(clouds), OS_CLOUD="sandbox")
        yield


def run(folder: Path, options: argparse.Namespace) -> None:
    os.environ["TRUEUP_STATE"] = str(folder / "state.db")
    report("--help", "--help", runs=9)
    report("validate", "validate", str(ROOT / "tests/acceptance/cases/add-volume/after.yaml"), runs=9)
    for objects in options.objects:
        template = fleet(folder, objects, options)
        report(f"{objects} objects: first plan", "plan", "benchmark", template)
        report(f"{objects} objects: apply", "apply", "benchmark", template, "--yes")
        report(f"{objects} objects: unchanged plan", "plan", "benchmark", template, "--detailed-exitcode", runs=3)
        report(f"{objects} objects: destroy", "destroy", "benchmark", "--yes", "--allow-data-loss", "*")
    report("a chain of 2000: apply", "apply", "benchmark", chain(folder, 2000), "--yes")
    report("a chain of 2000: destroy", "destroy", "benchmark", "--yes")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--objects", type=int, nargs="+", default=[1000, 10000])
    parser.add_argument("--os-cloud")
    for name, default in [("image", "cirros"), ("flavor", "m1.small"), ("network", "shared")]:
        parser.add_argument(f"--{name}", default=default)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        if options.os_cloud:
            os.environ["OS_CLOUD"] = options.os_cloud
            return run(Path(name), options)
        with sandbox(Path(name)):
            return run(Path(name), options)


if __name__ == "__main__":
    main()
