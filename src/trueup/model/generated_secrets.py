"""Generated private keys and passwords. The state holds their only copy, so dropping their record loses data."""

from trueup.model.records import Record

ONLY_COPY = "only_copy"
"""In `Record.private`: what sort of secret the record holds, such as "private key"."""
CREDENTIAL_SECRET = "credential_secret"
"""In `Record.private`: the secret of a Keystone credential."""
SECRET_LOSS = "the only copy of its "
"""How the description of such a loss begins."""
VERSION = ", version "
"""In the description of a retired record's loss: what comes before its `version_of`."""


def version_of(record: Record) -> str:
    """Return what tells a record from the other that has its key during a replacement."""
    return record.create_id[:8]


def secret_loss(record: Record) -> str:
    """Return what dropping this record would lose, or "". Nothing can have used a secret whose create is open."""
    label = record.private.get(ONLY_COPY)
    which = f"{VERSION}{version_of(record)}" if record.retired else ""
    return f"{SECRET_LOSS}{label}{which}" if label and record.intent != "create" else ""
