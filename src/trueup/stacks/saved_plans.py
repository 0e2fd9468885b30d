"""`SavedPlan` and its file format. Applying a saved plan plans again from its inputs, and compares the digests."""

import hashlib
import os
from pathlib import Path

import msgspec
from msgspec import structs

from trueup.kinds import KINDS
from trueup.model.diagnostics import TrueupError
from trueup.model.inputs import Inputs
from trueup.model.kind import Kind
from trueup.model.records import Record, StackRecord
from trueup.model.remedies import Hint, Repeat
from trueup.model.text import decode
from trueup.model.values import Json
from trueup.planner import Options, PlanResult
from trueup.state.encryption import SALT_BYTES, Cipher, passphrase

FORMAT = 2


class SavedPlan(msgspec.Struct, kw_only=True, forbid_unknown_fields=True):
    """A plan's inputs and options, with digests of the state and the cloud that it was made against."""

    stack: str
    stack_id: str
    project_id: str
    inputs: Inputs
    options: Options
    state: str
    """The digest of the stack's id, update time and records."""
    cloud: str
    """The digest of the steps, field values and drift that were planned, except for local files."""
    local_files: str = ""
    """The same digest for files on this machine. It is empty if the plan runs in another checkout."""
    ephemeral: list[str] = []
    """The names of the parameters whose values are not saved."""

    def given(self, parameters: Json) -> "SavedPlan":
        """Return this plan with the ephemeral values among `parameters` added. Apply the result, but never save it."""
        values = {name: value for name, value in parameters.items() if name in self.ephemeral}
        return structs.replace(self, inputs=structs.replace(self.inputs, parameters=self.inputs.parameters | values))


class _Header(msgspec.Struct):
    trueup_plan: int


class _File(_Header, kw_only=True, omit_defaults=True, forbid_unknown_fields=True):
    salt: bytes = b""
    content: bytes = b""


def _digest(value: object) -> str:
    return hashlib.sha256(msgspec.json.encode(value, order="sorted")).hexdigest()


def describe(
    stack: StackRecord, inputs: Inputs, options: Options, result: PlanResult, records: list[Record]
) -> SavedPlan:
    """Return the saved form of a plan. `records` are the records as the store held them."""
    return SavedPlan(
        stack=stack.name,
        stack_id=stack.id,
        project_id=stack.location.project_id,
        inputs=inputs,
        options=options,
        ephemeral=result.program.directives.ephemeral if result.program else [],
        state=_digest([stack.id, stack.updated_at, sorted(records, key=lambda record: record.create_id)]),
        cloud=_work_digest(result, {name for name, kind in KINDS.items() if not _is_local_file(kind)}),
        local_files=_work_digest(result, {name for name, kind in KINDS.items() if _is_local_file(kind)}),
    )


def _is_local_file(kind: Kind) -> bool:
    return kind.id_field in kind.fields and kind.fields[kind.id_field].is_path


def _work_digest(result: PlanResult, kinds: set[str]) -> str:
    """Return a digest of the work planned for these kinds.

    Paths are left out, since the inputs decide them and they differ between checkouts.
    """
    steps = sorted(
        (step.id, step.interrupts, step.loses_data, step.location) for step in result.plan.work if step.kind in kinds
    )
    desired = {
        key: (
            {name: value for name, value in entry.resolved.fields.items() if not entry.kind.fields[name].is_path},
            [
                (change.field, _unordered(change.before))
                for change in entry.changes
                if not entry.kind.fields[change.field].is_path
            ],
        )
        for key, entry in result.objects.items()
        if entry.step_id and entry.kind.name in kinds
    }
    drift = sorted((each.key, each.message) for each in result.plan.drift if each.kind in kinds)
    return _digest([steps, desired, drift])


def _unordered(value: object) -> object:
    return sorted(map(_digest, value)) if isinstance(value, list) else value


def _outdated_error(what: str) -> TrueupError:
    return TrueupError(f"{what} has changed since this plan was made", hint="Make a new plan.", code="plan-outdated")


def check_unchanged(saved: SavedPlan, now: SavedPlan) -> None:
    """Raise if a plan made `now` differs from the saved plan in its project, state, cloud or local files."""
    if saved.project_id != now.project_id:
        message = f"the plan was made for project {saved.project_id}, and you are logged in to {now.project_id}"
        raise TrueupError(message, code="wrong-project")
    for what, then, since in [("state", saved.state, now.state), ("cloud", saved.cloud, now.cloud)]:
        if then != since:
            raise _outdated_error(f"the {what}")
    if saved.local_files not in ("", now.local_files):
        raise _outdated_error("a local file")


def write(path: str, plan: SavedPlan) -> None:
    """Write the plan to a file, encrypted if the state key is set. A new file is readable only by its owner."""
    file = _File(trueup_plan=FORMAT, content=msgspec.json.encode(plan))
    if passphrase():
        file.salt = os.urandom(SALT_BYTES)
        file.content = Cipher(file.salt, path).encrypt(file.content)
    try:
        with open(path, "wb", opener=lambda name, flags: os.open(name, flags, 0o600)) as out:
            out.write(msgspec.json.encode(file))
    except OSError as error:
        raise TrueupError(f"cannot write the plan to {path}: {error.strerror}", code="file") from None


def read(path: str) -> SavedPlan:
    """Read a plan that `write` wrote. Raises if the file is unreadable, damaged or from a newer trueup."""
    try:
        text = decode(Path(path).read_bytes(), path)
        version = msgspec.json.decode(text, type=_Header).trueup_plan
    except OSError as error:
        raise TrueupError(f"cannot read the plan in {path}: {error.strerror}", code="file") from None
    except (msgspec.DecodeError, TrueupError, RecursionError):
        hint: Hint = Repeat("Planning with {} writes one.", "out", ("FILE",))
        raise TrueupError(f"{path} is not a saved plan", hint=hint, code="file") from None
    hint = "Make a new plan, or upgrade trueup."
    if version > FORMAT:
        raise TrueupError(f"{path} was written by a newer trueup", hint=hint, code="file")
    try:
        file = msgspec.json.decode(text, type=_File)
        content = Cipher(file.salt, path).decrypt(file.content) if file.salt else file.content
        return msgspec.json.decode(content, type=SavedPlan)
    except (msgspec.DecodeError, UnicodeError, RecursionError) as error:
        message = f"{path} is damaged, or was written by a newer trueup: {error}"
        raise TrueupError(message, hint=hint, code="file") from None
