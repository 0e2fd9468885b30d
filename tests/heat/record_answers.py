"""Ask a real Heat about the templates in cases/, and write what it says to answers.json.

    PYTHONPATH=tests python tests/heat/record_answers.py CLOUD [--all]

CLOUD is an entry of clouds.yaml. Without --all, only new and changed cases are asked. Each case makes one stack that
holds no cloud objects, and deletes it again.
"""

import argparse
import json
import secrets
import time
from concurrent.futures import ThreadPoolExecutor

from keystoneauth1.adapter import Adapter
from openstack.config import OpenStackConfig
from support.heat_cases import ANSWERS, fingerprint, load_cases, without_generated


def ask(heat, request):
    # A busy Heat sometimes fails inside. Only a failure that repeats is its answer.
    for _ in range(4):
        name = f"case{secrets.token_hex(4)}"
        reply = heat.post("/stacks", json={"stack_name": name, **request}, raise_exc=False)
        if reply.status_code != 500:
            break
    if reply.status_code != 201:
        if reply.status_code not in (400, 404, 500):
            reply.raise_for_status()
        return {"fails": reply.json()["error"]["type"]}
    path = f"/stacks/{name}/{reply.json()['stack']['id']}"
    try:
        while (stack := heat.get(path).json()["stack"])["stack_status"].endswith("IN_PROGRESS"):
            time.sleep(0.5)
    finally:
        heat.delete(path)
    if stack["stack_status"] != "CREATE_COMPLETE":
        return {"fails": stack["stack_status"]}
    outputs = {each["output_key"]: each["output_value"] for each in stack["outputs"]}
    answer = {"outputs": without_generated(dict(sorted(outputs.items())), name)}
    if faulty := sorted(each["output_key"] for each in stack["outputs"] if each.get("output_error")):
        answer["faulty"] = faulty
    return answer


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cloud")
    parser.add_argument("--all", action="store_true")
    arguments = parser.parse_args()
    heat = Adapter(OpenStackConfig().get_one(arguments.cloud).get_session(), service_type="orchestration")
    requests = {name: case["request"] for name, case in load_cases().items()}
    known = json.loads(ANSWERS.read_text()) if ANSWERS.exists() and not arguments.all else {}
    answers = {
        name: known[name] for name, each in requests.items() if known.get(name, {}).get("of") == fingerprint(each)
    }
    missing = [name for name in requests if name not in answers]
    try:
        with ThreadPoolExecutor(2) as pool:
            for name, answer in zip(missing, pool.map(lambda name: ask(heat, requests[name]), missing), strict=True):
                answers[name] = {"of": fingerprint(requests[name]), **answer}
                print(name, answer.get("fails", "completes"), flush=True)
    finally:
        lines = [f"{json.dumps(name)}: {json.dumps(answers[name])}" for name in requests if name in answers]
        ANSWERS.write_text("{\n" + ",\n".join(lines) + "\n}\n")


if __name__ == "__main__":
    main()
