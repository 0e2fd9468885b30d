"""Records what OpenTofu and the provider make of the cases, in terraform_recorded.jsonl. Only run when named:

    TOFU_PREFIX=DIR TRUEUP_TEST_OPERATOR=NAME pytest tests/differential/terraform_record.py --cloud NAME
    TOFU_PREFIX=DIR pytest tests/differential/terraform_record.py

The second command records the cases that run only on the sandbox. CASES=REGEX limits either to some cases.
"""

import os
import re

import pytest
from differential import edits
from differential.terraform_tools import CASES, PARTS, RECORDED, OpenTofu, part_of


@pytest.mark.timeout(3600)
@pytest.mark.parametrize("part", PARTS)
def test_record(request, tmp_path, api, image_url, part):
    is_sandbox = not request.config.getoption("--cloud")
    cases = {
        name: case
        for name, case in CASES.items()
        if part_of(name) == part and not case.source and (case.cloud == "sandbox") == is_sandbox
        if re.search(os.environ.get("CASES", ""), name)
    }
    if not cases:
        pytest.skip("no case")
    user = request.getfixturevalue("people").admin if "operator" in part else api
    with OpenTofu(tmp_path, user, cases, image_url).staged() as tofu:
        results = edits.run(tofu, cases)
        kept = {
            name: result for name, result in edits.load(RECORDED).items() if name in CASES and not CASES[name].source
        }
        edits.save(RECORDED, kept | results)
