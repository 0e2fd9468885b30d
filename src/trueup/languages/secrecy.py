"""Helpers, shared by both languages, that unwrap secret values and find generated secrets in records."""

from typing import NamedTuple

from trueup.model.addresses import parse
from trueup.model.generated_secrets import CREDENTIAL_SECRET
from trueup.model.objects import Object
from trueup.model.records import Record
from trueup.model.values import Secret, Value

CREDENTIAL_KINDS = ("application_credential", "ec2_credential")


def unwrap(value: Value) -> tuple[Value, bool]:
    """Return the value without its outer Secret, and whether it had one."""
    secret = isinstance(value, Secret)
    while isinstance(value, Secret):
        value = value.value
    return value, secret


class GeneratedSecret(NamedTuple):
    """A private key, password or random value that a resource generated. `label` says which, for messages."""

    label: str
    value: str


_TERRAFORM_SECRETS = {
    "random_password": ("password", "result"),
    "random_bytes": ("random bytes", "b64_std"),
    "tls_private_key": ("private key", "private_key_pem"),
}
"""For each Terraform type that generates a secret: the secret's label, and its key in the generated result."""


def _terraform_type(address: str) -> str:
    names = [segment.removeprefix(".") for segment in parse(address).segments if not segment.startswith("[")]
    return names[-2] if len(names) > 1 else ""


def generated_secret(record: Record) -> GeneratedSecret | None:
    """Return the generated secret that a record holds, if any. This needs no template, because a destroy has none."""
    generated = record.private.get("made")
    if record.private.get("private_key"):
        return GeneratedSecret("private key", record.private["private_key"])
    if record.private.get(CREDENTIAL_SECRET) and "secret" not in record.fields:
        return GeneratedSecret("secret", record.private[CREDENTIAL_SECRET])
    if isinstance(generated, str) and "sequences" in (record.fields.get("triggers") or ()):  # OS::Heat::RandomString
        return GeneratedSecret("random string", generated)
    if isinstance(generated, dict) and (row := _TERRAFORM_SECRETS.get(_terraform_type(record.resource))):
        return GeneratedSecret(row[0], generated[row[1]]) if generated.get(row[1]) else None
    return None


def generates_secret(wanted: Object) -> bool:
    """Return whether creating this object gives a record in which `generated_secret` finds a secret."""
    if wanted.kind == "keypair":
        return wanted.fields.get("public_key") is None and not wanted.initial.get("discard_private_key")
    if wanted.kind in CREDENTIAL_KINDS:
        return wanted.fields.get("secret") is None
    triggers = unwrap(wanted.fields.get("triggers"))[0] if wanted.kind == "value" else None
    return isinstance(triggers, dict) and ("sequences" in triggers or _terraform_type(wanted.key) in _TERRAFORM_SECRETS)
