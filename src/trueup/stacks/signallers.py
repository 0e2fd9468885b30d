"""`Signallers`, which tells during a run that a wait condition's signals will not come."""

from collections import defaultdict
from collections.abc import Set
from functools import cached_property

from trueup.executor.journal import Journal
from trueup.model.documents import Documents
from trueup.model.guests import Handle
from trueup.model.steps import Step
from trueup.planner import PlanResult


class Signallers:
    """The servers and deployments of one round that are given a wait condition's handle."""

    def __init__(self, result: PlanResult, journal: Journal, documents: Documents) -> None:
        self._result, self._journal, self._documents = result, journal, documents

    @cached_property
    def _by_handle(self) -> dict[str, list[str]]:
        """By a handle's address, the keys of the guests that depend on it through no other guest and no condition."""
        objects, found = self._result.objects, defaultdict(list)
        reached: dict[str, set[str]] = {}
        for address, resource in self._result.tree.declared.items():
            kind = objects[address].kind if address in objects else None
            handles = set[str]().union(*(reached.get(each, ()) for each in resource.depends_on))
            if kind and (kind.runs_guests or kind.name == "deployment"):
                for handle in handles:
                    found[handle].append(address)
            elif kind and kind.name == "wait_handle":
                reached[address] = {address}
            elif kind and kind.name != "wait_condition":  # What follows a whole nested stack comes after its waits.
                reached[address] = handles
        return found

    def why_hopeless(self, step: Step, unsuccessful: Set[str]) -> str:
        """See `RunContext.why_hopeless`.

        The wait goes on until the other guests have sent their share, since a guest sends its signal only once.
        """
        if step.kind != "wait_condition":
            return ""
        records = (each for each in self._journal.records.values() if each.key == step.key and not each.retired)
        fields = next((each.fields | each.intended for each in records), {})
        if not (handle := fields and self._documents.get(Handle, fields["handle"])):
            return ""
        guests = self._by_handle.get(handle.address, [])
        lost = [key for key in guests if key in unsuccessful]
        received = sum(signal.is_success for signal in handle.signals.values())
        if (
            lost
            and received * len(guests) >= fields["count"] * (len(guests) - len(lost))
            and received < fields["count"]
        ):
            return f"no signal will come from {', '.join(lost)}"
        return ""
