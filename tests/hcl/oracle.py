"""OpenTofu's answers to the expressions in expressions/. To record them again:

    python tests/hcl/oracle.py [PATH_TO_TOFU]

An expression is one line; lines that start with `| ` continue it. `local.unknown` is not known until apply.
`TYPE <- VALUE` is a variable of that type with that default.
"""

import json
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

HERE = Path(__file__).parent
ANSWERS = HERE / "answers.json"
PRELUDE = """
resource "terraform_data" "later" {}
locals { unknown = jsondecode(terraform_data.later.id) }
"""
FILES = {
    "hello.txt": b"hello\n",
    "crlf.txt": b"a\r\nb\r\n",
    "bom.txt": b"\xef\xbb\xbfhi",
    "empty.txt": b"",
    "binary.bin": bytes([0, 255, 128, 10]),
    "sub/a.yaml": b"a: 1\n",
    "sub/.hidden": b"",
    "sub/deep/b.yaml": b"b: 2\n",
    "sub/deep/c.json": b"{}",
    "t/greet.tpl": b"Hello, ${name}!\n",
    "t/hosts.tpl": b"%{ for name, ip in hosts ~}\n  ${ip} ${upper(name)}\n%{ endfor ~}\n",
    "t/shell.tpl": b'echo "$HOME $${USER} \\n" 100% %%{x} $$ $$${x}\r\n',
    "t/bare.tpl": b"${x}",
    "t/outer.tpl": b'<${templatefile("t/greet.tpl", {name = who})}>',
    "t/broken.tpl": b"${",
    "t/branch.tpl": b"%{ if on }${missing}%{ endif }",
}


class Digits(str):
    """A number as OpenTofu spelled it."""


def expressions():
    found = []
    for path in sorted((HERE / "expressions").glob("*.txt")):
        for line in path.read_text(encoding="utf-8").split("\n"):
            if line.startswith("|"):
                found[-1] += "\n" + line[2:]
            elif line and not line.startswith("#"):
                found.append(line)
    return found


def write_files(folder):
    for name, content in {**FILES, "key.pem": _toy_rsa_key()}.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content)


def _toy_rsa_key():
    """Made of two famous primes, so that it is always the same and no key file is kept here."""
    from cryptography.hazmat.primitives import serialization as forms
    from cryptography.hazmat.primitives.asymmetric import rsa

    p, q, e = 2**607 - 1, 2**521 - 1, 65537
    d = pow(e, -1, (p - 1) * (q - 1))
    numbers = rsa.RSAPrivateNumbers(p, q, d, d % (p - 1), d % (q - 1), pow(q, -1, p), rsa.RSAPublicNumbers(e, p * q))
    layout = forms.PrivateFormat.TraditionalOpenSSL
    return numbers.private_key().private_bytes(forms.Encoding.PEM, layout, forms.NoEncryption())


def _value_text(value, unknown, sensitive):
    def inner(marks, key):
        return marks.get(key) if isinstance(marks, dict) else marks[key] if isinstance(marks, list) else None

    if sensitive is True:
        return f"sensitive({_value_text(value, unknown, None)})"
    if unknown is True:
        return "unknown"
    if isinstance(value, list):
        items = (_value_text(item, inner(unknown, at), inner(sensitive, at)) for at, item in enumerate(value))
        return f"[{', '.join(items)}]"
    if isinstance(value, dict):
        names = sorted({*value, *(unknown or {})})
        items = (f"{key} = {_value_text(value.get(key), inner(unknown, key), inner(sensitive, key))}" for key in names)
        return "{" + ", ".join(items) + "}"
    return str(value) if isinstance(value, Digits) else repr(value) if isinstance(value, str) else json.dumps(value)


def _type_text(spec):
    if isinstance(spec, str):
        return spec.replace("dynamic", "any")
    kind, inner = spec
    if kind == "object":
        return "object({" + ", ".join(f"{name} = {_type_text(inner[name])}" for name in sorted(inner)) + "})"
    return f"tuple([{', '.join(map(_type_text, inner))}])" if kind == "tuple" else f"{kind}({_type_text(inner)})"


def _configuration(name, expression):
    variable = ""
    if " <- " in expression:
        variable = 'variable "{}" {{\ntype = {}\ndefault = {}\n}}\n'.format(name, *expression.split(" <- "))
        expression = f"var.{name}"
    output = f'output "{name}" {{\nvalue = local.{name}\nsensitive = true\n}}\n'
    return f"{variable}locals {{\n{name} = {expression}\n}}\n{output}"


def record(tofu, folder):
    """Plans all cases at once, again and again without those that failed, and reads the rest from the plan."""

    def run(*arguments):
        return subprocess.run([tofu, *arguments], cwd=folder, capture_output=True, text=True, check=False).stdout

    cases = {f"c{number}": expression for number, expression in enumerate(expressions())}
    write_files(folder)
    for name, expression in cases.items():
        (folder / f"{name}.tf").write_text(_configuration(name, expression), encoding="utf-8")
    answers = {}
    while True:
        alive = [name for name in cases if name not in answers]
        inputs = "".join(f"{name} = local.{name}\n" for name in alive)
        (folder / "main.tf").write_text(f'{PRELUDE}resource "terraform_data" "all" {{\ninput = {{\n{inputs}}}\n}}\n')
        messages = [json.loads(line) for line in run("plan", "-json", "-out=plan").split("\n") if line.startswith("{")]
        errors = [each["diagnostic"] for each in messages if each["@level"] == "error"]
        failed = {each.get("range", {}).get("filename", "").removesuffix(".tf") for each in errors} & set(alive)
        if errors and not failed:
            raise SystemExit(f"an error that belongs to no one case: {errors[0]}")
        if not failed:
            break
        for name in failed:
            answers[name] = "error"
            (folder / f"{name}.tf").unlink()
    plan = json.loads(run("show", "-json", "plan"), parse_int=Digits, parse_float=Digits)
    change = next(each["change"] for each in plan["resource_changes"] if each["name"] == "all")
    for name in alive:
        answers[name] = _value_text(
            *(change[part]["input"].get(name) for part in ("after", "after_unknown", "after_sensitive"))
        )
        if spec := plan["planned_values"]["outputs"].get(name, {}).get("type"):
            answers[name] += f" : {_type_text(spec)}"
    signatures = json.loads(run("metadata", "functions", "-json"))["function_signatures"]
    functions = [name for name in signatures if "::" not in name]
    recorded = {
        "opentofu": plan["terraform_version"],
        "functions": functions,
        "answers": {cases[name]: answers[name] for name in cases},
    }
    ANSWERS.write_text(json.dumps(recorded, indent=0, ensure_ascii=False) + "\n", encoding="utf-8")
    print(f"{len(cases)} expressions, of which {len(cases) - len(alive)} are errors")


if __name__ == "__main__":
    program = shutil.which(sys.argv[1] if len(sys.argv) > 1 else "tofu")
    if not program:
        raise SystemExit("OpenTofu is not installed; conda-forge has it as opentofu")
    with tempfile.TemporaryDirectory() as scratch:
        record(str(Path(program).absolute()), Path(scratch))
