"""The commands that work on a state as a whole."""

import click

COMMANDS: tuple[click.Command, ...] = ()
