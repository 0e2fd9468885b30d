"""Runs steps side by side, journals each, and emits events."""

from trueup.executor.job import Run
from trueup.executor.journal import Journal
from trueup.executor.operations import creation_time, look_for
from trueup.executor.pacing import PACING
from trueup.executor.scheduler import Result, execute

__all__ = ["PACING", "Journal", "Result", "Run", "creation_time", "execute", "look_for"]
