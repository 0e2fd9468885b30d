"""The commands that change a stack: apply, destroy, rollback, move and forget."""

from typing import Any

import click

from trueup.cli import listener, options
from trueup.cli.deferred import conversation, sessions, stacks
from trueup.cli.options import ExitStatus, command, resume_command
from trueup.cli.render.screen import counted, out


def _resumed_by_apply(stack: str, given: options.CliOptions) -> "conversation.Conversation":
    """Return the conversation of a run that a plain apply resumes, and not the same command again."""
    return conversation.Conversation(stack, given, resume=resume_command(stack, given) + listener.resume_options(given))


@command(
    "apply",
    "Create or change a stack.",
    "apply db server.yaml -P size=40",
    "apply db --replace app --yes",
    "apply db --plan db.plan --yes --allow-data-loss 'cache*'",
)
@click.argument("stack")
@options.template
@options.consent
@options.planning
@options.max_unavailable
@click.option("--plan", "plan_file", metavar="FILE", help="Run a plan that `plan --out` saved.")
@listener.options
@options.unfold
@options.cloud
def apply(stack: str, path: str | None, plan_file: str | None, **given: Any) -> ExitStatus:
    """Show the plan, ask for approval, and change the cloud to match the template.

    PATH is a Heat template, a .tf file, or a folder of .tf files. Without PATH, the stack's last template is used.
    Parameter values from earlier runs are kept, unless --reset names them. After a failure or an interruption, run the
    same command again to resume.
    """

    if plan_file is None:
        source, choices = sessions.source_of(path, given), sessions.options_of(given)
        return conversation.Conversation(stack, given).run(
            lambda session, approval: stacks.apply(session, stack, source, choices, approval)
        )
    has_inputs, parameters = options.has_plan_inputs(path, given | {"parameters": {}}), given["parameters"]
    saved = stacks.saved_plan(stack, plan_file).given(parameters) if parameters and not has_inputs else None
    if has_inputs or (saved and parameters.keys() - saved.ephemeral):
        raise click.UsageError("A saved plan has its own template, values and options. Give those to `trueup plan`.")
    return _resumed_by_apply(stack, given).run(
        lambda session, approval: stacks.apply_saved(session, stack, saved or plan_file, approval)
    )


@command(
    "destroy", "Delete a stack and its resources.", "destroy db --keep-data", "destroy db -y --allow-data-loss '*'"
)
@click.argument("stack")
@options.consent
@click.option("--keep-data", is_flag=True, help="Leave volumes, shares and other data in the cloud.")
@listener.options
@options.unfold
@options.cloud
def destroy(stack: str, **given: Any) -> ExitStatus:
    """Delete a stack's resources, and then the stack.

    Deleting volumes, local disks or generated secrets needs consent, at the prompt or with --allow-data-loss.
    """

    return conversation.Conversation(stack, given, destroying=True).run(
        lambda session, approval: stacks.destroy(session, stack, sessions.options_of(given), approval)
    )


@command("rollback", "Apply an earlier template and values.", "rollback db", "rollback db 3 --no-interrupt")
@click.argument("stack")
@click.argument("revision", type=click.IntRange(1, 2**31), required=False)
@options.consent
@options.planning
@options.max_unavailable
@listener.options
@options.unfold
@options.cloud
def rollback(stack: str, revision: int | None, **given: Any) -> ExitStatus:
    """Apply an earlier template and values, through the same plan and data guard as apply.

    REVISION is a number from `trueup history`. The default is the last complete revision that differs from the latest.
    """

    return _resumed_by_apply(stack, given).run(
        lambda session, approval: stacks.rollback(session, stack, revision, sessions.options_of(given), approval)
    )


@command("move", "Rename a resource without replacing it.", "move db data_volume database")
@click.argument("stack")
@click.argument("old")
@click.argument("new")
@options.cloud
def move(stack: str, old: str, new: str, **given: Any) -> None:
    """Change a resource's address from OLD to NEW, so that renaming it in the template does not replace it."""

    keys = sessions.run_online(given, lambda session: stacks.move(session, stack, old, new))
    out().line(f"Moved {old} to {new} ({counted(len(keys), 'object')}).")


@command("forget", "Stop managing a resource, and leave it in the cloud.", "forget db archive_volume")
@click.argument("stack")
@click.argument("address")
@options.allow_data_loss
@options.cloud
def forget(stack: str, address: str, **given: Any) -> None:
    """Stop managing a resource, and leave it in the cloud.

    Remove the resource from the template too, or the next apply creates a new one. A generated private key or password
    is only in the state, so forgetting it needs --allow-data-loss. ADDRESS may also be the id of an object that has the
    stack's ownership mark and is not in its state.
    """

    keys = sessions.run_online(given, lambda session: stacks.forget(session, stack, address, given["allow_data_loss"]))
    out().prose("", f"Forgot {', '.join(keys) or address}. Nothing in the cloud was deleted.")


COMMANDS = (apply, destroy, rollback, move, forget)
