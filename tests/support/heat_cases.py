"""The small templates in tests/heat/cases, and what real Heat answered for each.

A case holds sections of a template, which go on top of its file's `base`, and may hold:

    version       its heat_template_version
    value         an expression, as the output `o`
    text          the whole template, as it is written
    given         values of parameters
    files         other files, as text or as data
    environments  a list of environments
    differs       why trueup deliberately answers otherwise, and `ours`, what it answers
"""

import hashlib
import json
import re
from pathlib import Path

import yaml

FOLDER = Path(__file__).parent.parent / "heat"
ANSWERS = FOLDER / "answers.json"
_NOT_SECTIONS = ("version", "value", "text", "given", "files", "environments", "differs", "ours")
_GENERATED = {
    r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}": "UUID",
    r"(?<=heat::)[^:]+": "PROJECT",
    r"(?<=-)[a-z2-7]{12}\b": "SUFFIX",
    r"={15}\w+==": "BOUNDARY",
}


def _text(content):
    return content if isinstance(content, str) else yaml.dump(content, Dumper=yaml.CSafeDumper, sort_keys=False)


def _template(base, case):
    template = dict(base)
    if "version" in case:
        template["heat_template_version"] = case["version"]
    for section, content in case.items():
        if section not in _NOT_SECTIONS:
            both_maps = isinstance(content, dict) and isinstance(template.get(section), dict)
            template[section] = template[section] | content if both_maps else content
    if "value" in case:
        section, key = ("outputs", "value") if "heat_template_version" in template else ("Outputs", "Value")
        template[section] = template.get(section, {}) | {"o": {key: case["value"]}}
    return template


def load_cases():
    cases = {}
    for path in sorted(FOLDER.glob("cases/*.yaml")):
        content = yaml.load(path.read_text(encoding="utf-8"), yaml.CSafeLoader)
        for name, case in content["cases"].items():
            environments = {f"env{n}.yaml": each for n, each in enumerate(case.get("environments", []))}
            files = content.get("files", {}) | case.get("files", {}) | environments
            request = {
                "template": case["text"] if "text" in case else _text(_template(content["base"], case)),
                "parameters": case.get("given", {}),
                "files": {name: _text(each) for name, each in files.items()},
                "environment_files": list(environments),
            }
            cases[f"{path.stem}/{name}"] = {"request": request, "ours": case.get("ours")}
    return cases


def fingerprint(request):
    return hashlib.sha256(json.dumps(request).encode()).hexdigest()[:12]


def without_generated(value, stack_name):
    """Outputs with a word in the place of each id and generated name."""
    text = json.dumps(value).replace(stack_name, "STACK")
    for pattern, word in _GENERATED.items():
        text = re.sub(pattern, word, text)
    return json.loads(text)
