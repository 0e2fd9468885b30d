"""Record what real Heat makes of the edits in heat_cases.py.

    TRUEUP_TEST_OPERATOR=ADMIN python tests/differential/heat_record.py CLOUD IMAGE_URL [PATTERN ...]

CLOUD is a clouds.yaml entry for a member of an idle project on a cloud with Heat, and ADMIN an operator's. The cloud
needs the images, flavors, networks and volume types that the sandbox has. A pattern, such as `Neutron.Port.*`, picks
cases. Without one, the cases that have no results yet are recorded. Heat's reason for each refusal is printed.

Heat looks an empty reference up as a name, and the cases of names leave objects nameless for a while. If a case of a
reference shows an odd result for the empty value, record it again alone. But record the case of a server's `port`
beside one that uses `<other_lan>`: a router's port has no name, and Heat refuses the empty name only if it finds two.
"""

import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor, as_completed
from contextlib import ExitStack
from fnmatch import fnmatchcase
from pathlib import Path

HERE = Path(__file__).parent
sys.path[0] = str(HERE.parent)

from differential import edits  # noqa: E402
from differential.heat_cases import CASES, FOR_AN_OPERATOR  # noqa: E402
from differential.heat_surroundings import surroundings  # noqa: E402
from differential.heat_tools import Heat  # noqa: E402
from support.api import Api  # noqa: E402
from support.people import People  # noqa: E402

RESULTS = HERE / "heat_results.jsonl"
STACK_SIZE, STACKS_AT_ONCE = 4, 8
"""Heat checks a whole template again after each refusal, and a stack is as slow as its slowest resource."""


def record(api, cases, words):
    with Heat(api, cases, words) as heat:
        try:
            return edits.run(heat, cases)
        finally:
            print(*heat.refusals, sep="\n", flush=True)


def main(cloud, image_url, *patterns):
    from openstack.config import OpenStackConfig

    config = OpenStackConfig().get_one(cloud).config
    member = Api({"auth": config["auth"], "region_name": config.get("region_name") or None})
    results, runs, failures = edits.load(RESULTS), {}, 0
    names = [name for name in CASES if any(fnmatchcase(name, each) for each in patterns)]
    names = names if patterns else [name for name in CASES if name not in results]
    with ExitStack() as made, ThreadPoolExecutor(STACKS_AT_ONCE) as pool:
        folder = Path(made.enter_context(tempfile.TemporaryDirectory()))
        for is_operator in (False, True):
            if cases := [(name, CASES[name]) for name in names if (name in FOR_AN_OPERATOR) == is_operator]:
                api = People(member, None, made).admin if is_operator else member
                words = made.enter_context(surroundings(cases, folder / str(is_operator), api, image_url))
                for start in range(0, len(cases), STACK_SIZE):
                    some = dict(cases[start : start + STACK_SIZE])
                    runs[pool.submit(record, api, some, words)] = list(some)
        for run in as_completed(runs):
            if error := run.exception():
                failures += 1
                print(f"not recorded: {runs[run]}: {error!r}", flush=True)
            else:
                results = edits.load(RESULTS) | run.result()
                edits.save(RESULTS, {name: results[name] for name in results.keys() & CASES})
    return failures


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
