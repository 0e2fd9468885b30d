"""The options that commands share, and the click classes that parse a command line."""

import glob
import os
import re
import sys
from collections.abc import Callable
from enum import IntEnum
from functools import partial
from typing import TYPE_CHECKING, Any, TypeVar

import click

if TYPE_CHECKING:
    from click.shell_completion import CompletionItem

F = TypeVar("F", bound=Callable[..., Any])
CliOptions = dict[str, Any]
"""A command's option values, by parameter name."""

_TEMPLATE_SUFFIXES = (".yaml", ".yml", ".json", ".template", ".tf", ".tofu")


class ExitStatus(IntEnum):
    DONE = 0
    ERROR = 1
    CHANGES = 2
    REFUSED = 3


class CommandGroup(click.Group):
    """A click group that lists its commands in the order of definition, and answers shell completion."""

    def main(self, *arguments: Any, **named: Any) -> Any:
        if not (instruction := os.environ.get("_TRUEUP_COMPLETE")):
            return super().main(*arguments, **named)
        from trueup.cli.completion import answer

        sys.stdout.write(answer(self, instruction))
        return ExitStatus.DONE

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(self.commands)

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        try:
            return super().parse_args(ctx, list(args))
        except click.NoSuchOption as error:
            raise click.UsageError(f"Options go after the command: trueup COMMAND {error.option_name}", ctx) from None


class Command(click.Command):
    """A click command whose options can take several words, as in `--replace a b`.

    An option does so if its metavar ends in `...`, and it may also be repeated. The `completion` module completes each
    parameter by its name or metavar.
    """

    def __init__(self, *arguments: Any, **named: Any) -> None:
        super().__init__(*arguments, **named)
        for parameter in self.params:
            parameter.shell_complete = partial(_complete, parameter)  # type: ignore[method-assign]

    def invoke(self, ctx: click.Context) -> Any:
        ctx.ensure_object(dict).update(ctx.params)  # `main` needs them to show an error after ctx has closed.
        return super().invoke(ctx)

    def shell_complete(self, ctx: click.Context, incomplete: str) -> list["CompletionItem"]:
        if (greedy := ctx.meta.get("greedy")) and not incomplete.startswith("-"):
            return _complete(greedy, ctx, incomplete)
        return super().shell_complete(ctx, incomplete)

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        """Rewrite `--replace a b` as `--replace a --replace b`, and then let click parse the words."""
        for position, word in enumerate(args, 1):
            if re.search("[\ud800-\udfff]", word):  # Python turns undecodable bytes into surrogates.
                raise click.UsageError(f"Word {position} after the command is not UTF-8 text.", ctx)
        options = [each for each in self.params if isinstance(each, click.Option) and not each.is_flag]
        metavars = {name: option.metavar or "" for option in options for name in option.opts}
        unfilled = [each.name for each in self.params if isinstance(each, click.Argument)]
        expanded: list[str] = []
        greedy, words = "", iter(args)
        for word in words:
            if word == "--":
                expanded += [word, *words]
            elif word.startswith("-"):
                greedy = word if metavars.get(word, "").endswith("...") else ""
                value = next(words, None) if word in metavars else None
                # An option that still lacks its value would make click forget the arguments that completion needs.
                if value is not None or not (ctx.resilient_parsing and word in metavars):
                    expanded += [word] if value is None else [word, value]
            elif greedy and not (unfilled and _fits_argument(unfilled[0], word)):
                expanded += [greedy, word]
            else:
                expanded.append(word)
                greedy, unfilled = "", unfilled[1:]
        ctx.meta["greedy"] = next((option for option in options if greedy in option.opts), None)
        return super().parse_args(ctx, expanded)


def _complete(parameter: click.Parameter, ctx: click.Context, incomplete: str) -> list["CompletionItem"]:
    from trueup.cli.completion import completions

    return completions(ctx, parameter, incomplete)


def _fits_argument(argument: str | None, word: str) -> bool:
    """Return whether a word after a multi-word option looks like the next positional argument, and so is read as it."""
    if argument == "path":
        if os.path.isdir(word):  # A folder such as `data` or `app` may share its name with a resource.
            return any(glob.glob(pattern, root_dir=word) for pattern in ("*.tf", "*.tf.json", "*.tofu", "*.tofu.json"))
        return word.endswith(_TEMPLATE_SUFFIXES) or os.path.exists(word)
    return word.isdigit() if argument == "revision" else True


def command(name: str, summary: str, *examples: str) -> Callable[[Callable[..., Any]], click.Command]:
    """Return a decorator that makes a command, with a summary for the list of commands and examples for its help."""
    epilog = "\n  trueup ".join([f"\b\nExample{'s' * (len(examples) > 1)}:", *examples])
    return click.command(name, cls=Command, short_help=summary, epilog=epilog)


def together(*decorators: Callable[[Any], Any]) -> Callable[[F], F]:
    """Combine option decorators into one. The help lists the options in the order given."""

    def decorate(function: F) -> F:
        for decorator in reversed(decorators):
            function = decorator(function)
        return function

    return decorate


def pairs(context: click.Context, option: click.Parameter, words: tuple[str, ...]) -> dict[str, str]:
    """Parse repeated NAME=VALUE words into a dict, as a click callback."""
    parts = [word.partition("=") for word in words]
    if not all(name and equals for name, equals, _ in parts):
        # The message does not quote the word, which may be a secret.
        raise click.BadParameter(f"it takes {option.metavar}.")
    return {name: value for name, _, value in parts}


def has_plan_inputs(path: str | None, given: CliOptions) -> bool:
    """Return whether a template, a value or a planning option was given. A saved plan has its own of each."""
    names = ("parameters", "environments", "var_files", "skip_provisioners", "replace", "repair", "no_interrupt")
    return path is not None or any(given[name] for name in (*names, "workspace", "reset", "ignore_tfstate"))


def resume_command(stack: str, given: CliOptions) -> str:
    """Return the command that applies the stack's last template again, with the same cloud and state."""
    from trueup.command_text import command_line

    return command_line("apply", [stack], given)


def _multi_option(name: str, metavar: str, help: str) -> Callable[[F], F]:
    return click.option(name, metavar=f"{metavar}...", multiple=True, help=help)


as_json = click.option("--json", "as_json", is_flag=True, help="Print JSON.")
unfold = click.option("--unfold", is_flag=True, help="List similar group members one by one.")
values = together(
    click.option(
        "-P",
        "--parameter",
        "--var",
        "parameters",
        metavar="NAME=VALUE",
        multiple=True,
        callback=pairs,
        help="Set a parameter or variable.",
    ),
    click.option("-e", "--environment", "environments", metavar="FILE", multiple=True, help="A Heat environment file."),
    click.option("--var-file", "var_files", metavar="FILE", multiple=True, help="A Terraform variables file."),
    click.option("--skip-provisioners", is_flag=True, help="Ignore Terraform's provisioner blocks."),
    click.option(
        "--workspace", metavar="NAME", help="The Terraform workspace. Default: the stack's, or the selected one."
    ),
)
reset = _multi_option("--reset", "NAME", "Forget these parameters' values from earlier runs; '*' means all.")
ignore_tfstate = click.option(
    "--ignore-tfstate", is_flag=True, help="Create resources even if a Terraform state already has them."
)
template = together(click.argument("path", required=False), values, reset, ignore_tfstate)
planning = together(
    _multi_option("--replace", "ADDRESS", "Replace these resources, even if they have not changed."),
    _multi_option("--repair", "ADDRESS", "For these resources, undo drift that is otherwise only reported."),
    click.option("--no-interrupt", is_flag=True, help="Refuse a plan that interrupts a server."),
)
allow_data_loss = _multi_option(
    "--allow-data-loss", "GLOB", "Consent to lose the data at these addresses; '*' matches anything."
)
consent = together(
    click.option("-y", "--yes", is_flag=True, help="Do not prompt. This is not consent to lose data."), allow_data_loss
)
max_unavailable = click.option(
    "--max-unavailable",
    metavar="N",
    type=click.IntRange(min=1),
    default=1,
    help="Interrupt up to N servers at once. Default: 1.",
)
_sandbox = click.option("--sandbox", is_flag=True, help="Use the built-in practice cloud.")
_state = click.option(
    "--state",
    metavar="PLACE",
    help="The state's file or postgresql:// URL. Default: TRUEUP_STATE, or a file in your data folder.",
)
state = together(
    _sandbox,
    _state,
    # Accepted and ignored, so that a script can pass the same options to every command.
    click.option("--os-cloud", hidden=True, expose_value=False),
)
cloud = together(
    click.option("--os-cloud", metavar="NAME", help="A cloud in clouds.yaml. Default: OS_CLOUD."),
    _sandbox,
    _state,
    click.option("--debug", is_flag=True, help="Print a line for each request to the cloud."),
)
