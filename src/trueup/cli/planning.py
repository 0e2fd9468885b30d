"""The commands that check a template and show a plan."""

import os
import shlex
from contextlib import suppress
from typing import Any

import click

from trueup.cli import options
from trueup.cli.options import Status, plain_apply, verb
from trueup.cli.screen import err, out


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
            err().line(f"Saved. To run it: {plain_apply(stack, given)} --plan {shlex.quote(out_file)}")
    return Status.CHANGES if given["detailed_exitcode"] and planned.plan.has_changes else Status.DONE


COMMANDS = (validate, plan)
