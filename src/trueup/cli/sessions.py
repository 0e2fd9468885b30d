"""From a command's options to the arguments of the use cases."""

import logging
import os
from collections.abc import Iterator
from contextlib import contextmanager

import click

from trueup import stacks
from trueup.cli.options import Given
from trueup.cli.progress import Progress
from trueup.cli.sandboxing import serving
from trueup.cli.screen import err


def source_of(path: str | None, given: Given) -> stacks.Source:
    return stacks.Source(
        path, given["parameters"], list(given["environments"]), list(given["var_files"]), given["skip_provisioners"]
    )


def options_of(given: Given) -> stacks.Options:
    return stacks.Options(
        replace=list(given.get("replace", ())),
        repair=list(given.get("repair", ())),
        keep_data=given.get("keep_data", False),
        no_interrupt=given.get("no_interrupt", False),
    )


def checked(state: str) -> str:
    if os.path.expanduser(state).startswith("~"):
        raise click.UsageError(f"The state's path {state} starts with a home folder that does not exist.")
    return state


def offline(given: Given) -> stacks.Session:
    return stacks.Session(checked(given["state"] or stacks.default_state(sandbox=given["sandbox"])))


class _Notices(logging.Handler):
    def __init__(self, progress: Progress) -> None:
        super().__init__()
        self._progress = progress

    def emit(self, record: logging.LogRecord) -> None:
        style = "caution" if record.levelno >= logging.WARNING else "dim"
        self._progress.say((f"{record.levelname.lower()}: ", style), record.getMessage())


@contextmanager
def online(given: Given, progress: Progress | None = None) -> Iterator[stacks.Session]:
    if given["sandbox"] and given["os_cloud"]:
        raise click.UsageError("--sandbox and --os-cloud each name a cloud. Give only one.")
    state = offline(given).state
    log, notices = logging.getLogger("trueup"), _Notices(progress or Progress(err()))
    log.setLevel(logging.DEBUG if given["debug"] else logging.WARNING)
    log.addHandler(notices)
    # Without a handler of their own, these would print what our errors already say.
    for library in ("keystoneauth", "openstack"):
        logging.getLogger(library).addHandler(logging.NullHandler())
    try:
        if given["sandbox"]:
            with serving() as sandbox:
                yield stacks.Session(state, stacks.sandbox_login(sandbox.cloud_config()))
        else:
            yield stacks.Session(state, stacks.Login(given["os_cloud"] or None))
    finally:
        log.removeHandler(notices)
