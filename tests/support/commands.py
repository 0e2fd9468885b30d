"""Every command, by the words that name it."""

import click

from trueup.cli import trueup


def _walk(command, words=()):
    if not isinstance(command, click.Group):
        return {" ".join(words): command}
    return {
        name: each for word, inner in command.commands.items() for name, each in _walk(inner, (*words, word)).items()
    }


COMMANDS = _walk(trueup)
