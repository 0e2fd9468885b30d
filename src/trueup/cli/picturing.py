"""The command that draws a stack or a plan."""

import click

COMMANDS: tuple[click.Command, ...] = ()
