"""Tracks which servers are unavailable during a run, and whether one more may be interrupted."""

from collections import Counter

from trueup.executor.job import RunContext
from trueup.model.steps import Step


class Availability:
    """Holds a run to `--max-unavailable`, which is `limit`. None means no limit.

    A server's outage lasts from its first interruption until its last step has ended.
    """

    def __init__(self, run: RunContext, steps: list[Step], limit: int | None) -> None:
        self._run, self.limit = run, limit
        self._steps_left = Counter(step.outage for step in steps if step.outage)
        self.outages = {server for server in run.unavailable if server in self._steps_left}
        self.broken: set[str] = set()
        """Servers with a step that did not succeed during their outage."""
        self.down = dict(run.down)

    def begins_outage(self, step: Step) -> bool:
        """Return whether this step would make one more server unavailable."""
        return bool(step.interrupts) and step.outage not in self.outages and self.limit is not None

    def has_room_for(self, step: Step) -> bool:
        """Return whether the step may begin its outage now. It always may if its server is down already."""
        return step.outage in self.down or len(self.outages | self.down.keys()) < (self.limit or 1)

    @property
    def staying_down(self) -> dict[str, str]:
        """The servers that are down, and that no step of this run is left to bring back."""
        return {server: why for server, why in self.down.items() if not self._steps_left[server]}

    def begin(self, step: Step) -> None:
        self.outages.add(step.outage)
        self._report()

    def withdraw(self, step: Step, started: list[Step]) -> None:
        """Take back the outage of a step that made no call, unless another of the `started` steps has a part in it."""
        is_shared = any(each.interrupts and each.outage == step.outage for each in started)
        if step.outage in self.outages and step.outage not in self._run.unavailable and not is_shared:
            self.outages.remove(step.outage)
            self._report()

    def end(self, step: Step, *, succeeded: bool) -> bool:
        """Count a step as ended, and return whether it was its server's last."""
        if not (server := step.outage):
            return False
        if not succeeded and server in self.outages:
            self.broken.add(server)
        self._steps_left[server] -= 1
        if self._steps_left[server]:
            return False
        if server in self.down and not self._run.is_down(server):
            del self.down[server]
        if server in self.outages:
            self.outages.remove(server)
            self._report()
        return True

    def _report(self) -> None:
        self._run.on_unavailable(sorted(self.outages | self.broken))
