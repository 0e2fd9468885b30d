"""The commands that plan or make changes."""

import os
import shlex
from contextlib import suppress
from typing import Any

import click

from trueup.cli import options
from trueup.cli.options import Given, Status, verb
from trueup.cli.screen import counted, err, out

# What a saved plan has already settled.
_SETTLED = ("parameters", "environments", "var_files", "skip_provisioners", "replace", "repair", "no_interrupt")


def _plain_apply(stack: str, given: Given) -> str:
    """The command that applies the stack's last template again, in the same place."""
    words = ["trueup", "apply", stack, *["--sandbox"] * given["sandbox"]]
    for option, value in (("--os-cloud", given["os_cloud"]), ("--state", given["state"])):
        words += [option, value] if value else []
    return shlex.join(words)


def _make_way(out_file: str) -> None:
    """`plan db --out db.yaml` is an easy slip. A plan holds secrets, so a file that it reuses becomes private."""
    if os.path.isfile(out_file):
        with suppress(OSError), open(out_file, "rb") as existing:  # Saving says what is wrong.
            if (start := existing.read(20)) and b"trueup_plan" not in start:
                raise click.UsageError(f"--out would overwrite {out_file}, which is not a saved plan.")
            os.chmod(out_file, 0o600)


@verb("validate", "Check a template, with no cloud.", "validate server.yaml", "validate ./infra --var-file prod.tfvars")
@click.argument("path")
@options.values
@options.as_json
@click.option("--sandbox", is_flag=True, hidden=True, expose_value=False)
def validate(path: str, as_json: bool, **given: Any) -> Status:
    """Check a template and report all its errors. This needs no cloud and no parameter values.

    PATH is a Heat template, a .tf file, or a folder of .tf files.
    """
    from trueup import stacks
    from trueup.cli.diagnostics import show_diagnostics
    from trueup.cli.documents import document, of_diagnostic
    from trueup.cli.sessions import source_of
    from trueup.model.diagnostics import TrueupError

    try:
        is_valid, found = True, stacks.validate(source_of(path, given))
    except TrueupError as error:
        is_valid, found = False, error.diagnostics
    if as_json:
        out().json(document(valid=is_valid, diagnostics=[of_diagnostic(each) for each in found]))
    else:
        show_diagnostics(err(), found)
        if is_valid:
            out().line((f"{path} is valid.", "green"))
    return Status.DONE if is_valid else Status.ERROR


@verb("plan", "Show what apply would change.", "plan db server.yaml -P size=40", "plan db ./infra --out db.plan")
@click.argument("stack")
@click.argument("path", required=False)
@options.values
@options.planning
@click.option("--out", "out_file", metavar="FILE", help="Save the plan for `apply --plan`.")
@click.option("--detailed-exitcode", is_flag=True, help="Exit with 2 if there are changes.")
@options.as_json
@options.cloud
def plan(stack: str, path: str | None, out_file: str | None, as_json: bool, **given: Any) -> Status:
    """Show what apply would change, why, and what would interrupt a server or lose data. Nothing is changed.

    PATH is a Heat template, a .tf file, or a folder of .tf files. Without it, the stack's last template and
    values are used.
    """
    from trueup import stacks
    from trueup.cli.conversation import present
    from trueup.cli.documents import of_plan
    from trueup.cli.interrupts import Interrupts
    from trueup.cli.sessions import online, options_of, source_of

    if out_file is not None:
        _make_way(out_file)
    with online(given) as session:
        planned = Interrupts().run(stacks.plan(session, stack, source_of(path, given), options_of(given)))
    if out_file is not None:
        planned.save(out_file)
    if as_json:
        out().json(of_plan(planned.plan))
    else:
        present(planned.plan)
        if out_file is not None:
            err().line(f"Saved. To run it: {_plain_apply(stack, given)} --plan {shlex.quote(out_file)}")
    return Status.CHANGES if given["detailed_exitcode"] and planned.plan.has_changes else Status.DONE


@verb(
    "apply",
    "Create or change a stack.",
    "apply db server.yaml -P size=40",
    "apply db --replace app --yes",
    "apply db --plan db.plan --yes --allow-data-loss 'cache*'",
)
@click.argument("stack")
@click.argument("path", required=False)
@options.values
@options.consent
@options.planning
@options.pacing
@click.option("--plan", "plan_file", metavar="FILE", help="Run a plan that `plan --out` saved.")
@options.cloud
def apply(stack: str, path: str | None, plan_file: str | None, **given: Any) -> Status:
    """Show the plan, ask, and bring the cloud into line with the template.

    PATH is a Heat template, a .tf file, or a folder of .tf files. Without it, the stack's last template and
    values are used. After a failure or a stop, the same command carries on.
    """
    from trueup import stacks
    from trueup.cli.conversation import Conversation
    from trueup.cli.sessions import options_of, source_of

    if plan_file is None:
        return Conversation(stack, given).hold(
            lambda session, approval: stacks.apply(session, stack, source_of(path, given), options_of(given), approval)
        )
    if path is not None or any(given[name] for name in _SETTLED):
        raise click.UsageError("A saved plan has its own template, values and options. Give those to `trueup plan`.")
    return Conversation(stack, given, resume=_plain_apply(stack, given)).hold(
        lambda session, approval: stacks.apply_saved(session, stack, plan_file, approval)
    )


@verb(
    "destroy", "Delete a stack and all that it made.", "destroy db --keep-data", "destroy db -y --allow-data-loss '*'"
)
@click.argument("stack")
@options.consent
@click.option("--keep-data", is_flag=True, help="Leave the volumes in the cloud.")
@options.cloud
def destroy(stack: str, **given: Any) -> Status:
    """Delete all that a stack made, and then the stack. Volumes and local disks need consent."""
    from trueup import stacks
    from trueup.cli.conversation import Conversation
    from trueup.cli.sessions import options_of

    return Conversation(stack, given, destroying=True).hold(
        lambda session, approval: stacks.destroy(session, stack, options_of(given), approval)
    )


@verb("rollback", "Apply an earlier template and values.", "rollback db", "rollback db 3 --no-interrupt")
@click.argument("stack")
@click.argument("revision", type=click.IntRange(1, 2**31), required=False)
@options.consent
@options.planning
@options.pacing
@options.cloud
def rollback(stack: str, revision: int | None, **given: Any) -> Status:
    """Apply an earlier template and values, through the same plan and data guard as apply.

    REVISION is a number from `trueup history`. By default it is the last complete one that differs from the latest.
    """
    from trueup import stacks
    from trueup.cli.conversation import Conversation
    from trueup.cli.sessions import options_of

    return Conversation(stack, given, resume=_plain_apply(stack, given)).hold(
        lambda session, approval: stacks.rollback(session, stack, revision, options_of(given), approval)
    )


@verb("move", "Follow a rename in the template.", "move db data_volume database")
@click.argument("stack")
@click.argument("old")
@click.argument("new")
@options.cloud
def move(stack: str, old: str, new: str, **given: Any) -> None:
    """Give a resource another address, so that renaming it in the template does not replace it."""
    from trueup import stacks
    from trueup.cli.interrupts import Interrupts
    from trueup.cli.sessions import online

    with online(given) as session:
        keys = Interrupts().run(stacks.move(session, stack, old, new))
    out().line(f"Moved {old} to {new} ({counted(len(keys), 'object')}).")


@verb("forget", "Let go of a resource, and leave it in the cloud.", "forget db archive_volume")
@click.argument("stack")
@click.argument("address")
@options.cloud
def forget(stack: str, address: str, **given: Any) -> None:
    """Stop managing a resource, and leave it in the cloud.

    Take it out of the template too, or the next apply makes a new one.
    """
    from trueup import stacks
    from trueup.cli.interrupts import Interrupts
    from trueup.cli.sessions import online

    with online(given) as session:
        keys = Interrupts().run(stacks.forget(session, stack, address))
    out().prose("", f"Forgot {', '.join(keys) or address}. Nothing was deleted.")


COMMANDS = (validate, plan, apply, destroy, rollback, move, forget)
