"""Prints docs/changes.md from the kinds' own tables: python tools/changes_table.py > docs/changes.md"""

from trueup.kinds import KINDS
from trueup.kinds.common import always_same
from trueup.model.kind import Kind
from trueup.model.objects import Change

INTRODUCTION = """\
# What each change does

To learn whether an edit is applied in place, causes downtime or forces a replacement, find its field below. For
example, a volume's `size` changes in place, and a server's `flavor` interrupts the server. Both languages' resource
types map to these kinds, and a plan uses these field names. A template can override some effects, as with Heat's
`user_data_update_policy` or Terraform's `ignore_changes`. `tools/changes_table.py` generates this page.

| Effect | Meaning |
|---|---|
| in place | The object keeps its id, and no server is disturbed |
| interrupts | The server keeps its id and disks, and is stopped, restarted or loses a NIC for the change |
| rebuilds | The server keeps its id, ports and volumes. Its local disks are written anew |
| replaces | A successor is created. A server's successor gets the same volumes, ports and floating IPs |
| at creation only | The change has no effect on an existing object |

"Loses data" needs [consent](data-guard.md). A server loses data only if its root or an ephemeral disk is local.
A key pair or value loses data only if it holds a [generated secret](data-guard.md#generated-secrets).
"""


def consequences(kind: Kind, change: Change | None) -> str:
    """`change` is None for removing the object."""
    destroys = change in (Change.REBUILD, Change.REPLACE, None)
    is_detach = destroys and kind.link and kind.link.bundled_into
    interrupts = is_detach or (kind.runs_guests and change in (Change.INTERRUPT, Change.REBUILD, Change.REPLACE))
    loses = ("local disks" if kind.runs_guests else "yes") if destroys and kind.data else "no"
    if destroys and kind.contents:
        loses = "what others put in it"
    if destroys and kind.name in ("keypair", "value"):
        loses = "a generated secret"
    return f"{'yes' if interrupts else 'no'} | {loses}"


def page() -> str:
    lines = [INTRODUCTION, "| Kind | Change | Effect | Interrupts a server | Loses data |", "|---|---|---|---|---|"]
    for kind in KINDS.values():
        for change in Change:
            if names := [
                f"`{name}`"
                for name, field in kind.fields.items()
                if field.change is change and field.same is not always_same
            ]:
                lines.append(f"| {kind.noun} | {', '.join(names)} | {change} | {consequences(kind, change)} |")
        lines.append(f"| {kind.noun} | It leaves the template | deleted | {consequences(kind, None)} |")
    return "\n".join(lines) + "\n"


if __name__ == "__main__":
    print(page(), end="")
