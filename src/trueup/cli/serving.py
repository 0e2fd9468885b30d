"""The commands that run trueup as a service."""

import click

COMMANDS: tuple[click.Command, ...] = ()
