"""A user at trueup's command line, who reads its errors and follows its hints."""

import contextlib
import io
import os
import re
import shlex
import sys
from pathlib import Path
from typing import NamedTuple

from histories.heat import HeatWriter
from histories.terraform import TerraformWriter
from trueup import stacks
from trueup.cli import main

STACK = "ours"
_WRITTEN = {}


class Result(NamedTuple):
    succeeded: bool
    text: str = ""
    has_consent: bool = False
    """Whether the user agreed to the losses that the run's plans show."""
    plans: tuple = ()
    """That of each round that began."""
    ends_rollback: bool = False


def writer_of(design):
    return HeatWriter(design) if design.language == "heat" else TerraformWriter(design)


def write_templates(design):
    """Returns the PATH to give."""
    writer = writer_of(design)
    for path, text in writer.files().items():
        if _WRITTEN.get(path) != text:
            os.makedirs(os.path.dirname(path), exist_ok=True)
            Path(path).write_text(text)
            _WRITTEN[path] = text
    return writer.path


class _Keyboard(io.TextIOBase):
    """Agrees to whatever is asked."""

    def __init__(self, screen):
        self.screen, self.has_consented = screen, False

    def isatty(self):
        return True

    def readline(self):
        is_loss = "lose data'" in self.screen.getvalue()[-40:]
        self.has_consented |= is_loss
        return "lose data\n" if is_loss else "y\n"


class CommandLine:
    def __init__(self, machine, dice, state):
        self.machine, self.dice, self.state, self.user = machine, dice, state, "member"
        self.allows_more_down = False
        """Someone has stopped a server, which counts against the limit."""
        self.region = ""

    def edit_state(self, command, *words, mishap=None):
        return self.run(command, STACK, *words, mishap=mishap)

    def run(self, *words, mishap=None):
        words = [*words, *["--os-cloud", self.user] * ("--os-cloud" not in words), "--state", self.state]
        self.machine.tell(f"$ trueup {shlex.join(words[:-2])}")
        self.machine.reached.add(f"trueup {words[0]}")
        screen, status, streams = io.StringIO(), None, (sys.stdin, sys.stdout, sys.stderr)
        keyboard = _Keyboard(screen)
        with self.machine.process(mishap), contextlib.ExitStack() as restoring:
            restoring.callback(vars(sys).update, zip(("stdin", "stdout", "stderr"), streams, strict=True))
            restoring.callback(setattr, self.machine, "region", "")
            self.machine.region = self.region
            sys.stdin, sys.stdout, sys.stderr = keyboard, screen, screen
            status = main(words)
        self.machine.tell(screen.getvalue(), indent=4)
        has_consent = keyboard.has_consented or "--allow-data-loss" in words
        return Result(status == 0, screen.getvalue(), has_consent, self.machine.plans)

    def change(self, *words, mishap=None):
        """At a terminal, or in a script to which the user adds the consent that the data guard asks for."""
        if self.allows_more_down and words[0] != "destroy":
            words = [*words, "--max-unavailable", "3"]
        if self.dice.random() < 0.75:
            return self.run(*words, mishap=mishap)
        result = self.run(*words, "--yes", mishap=mishap)
        if not result.succeeded and (hint := re.search(r"--allow-data-loss .*", result.text)):
            assert not result.plans, "the data guard refuses a run that has begun"
            return self.run(*words, "--yes", *shlex.split(hint[0].rstrip("`.")), mishap=mishap)
        return result

    def apply(self, design, mishap=None, replace=()):
        options = [word for address in replace for word in ("--replace", address)]
        return self.change("apply", STACK, write_templates(design), *options, mishap=mishap)

    def destroy(self, mishap=None):
        result = self.change("destroy", STACK, mishap=mishap)
        return result._replace(succeeded=result.succeeded or "there is no stack named" in result.text)

    def last_revision_before(self, moment):
        return [each.number for each in stacks.history(stacks.Session(self.state), STACK) if each.time < moment][-1]

    def is_settled(self, design):
        return self.run("plan", STACK, "--detailed-exitcode")
