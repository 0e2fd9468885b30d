"""What the oracles need to remember of a history, and when each of them is asked."""

import re

from histories import oracles
from histories.blocks import plain_name
from histories.contents import Contents, mark_of, rows_of, title_of
from histories.design import Design
from histories.expectations import expected, releasable, triggered
from histories.services import SORTS

_UNMARKED = ("server_group", "address_scope", "keypair")
"""A duplicate of one of these can only be reported."""


def require(result, what):
    """The oracle for convergence: with nothing in its way, a command succeeds."""
    if not result.succeeded:
        errors = re.findall(r"error: (.*(?:\n  (?!hint)\w.*)*)", result.text)
        steps = re.findall(r"(?m)^ *([-+~=<>/?]+ \w.*(?:\n     .*)*)", result.text)
        reason = " ".join((errors[-1:] or steps or [result.text[-300:]])[0].split())
        raise AssertionError(f"{what} fails, {reason.replace(': ', ', ')}")


class Judge:
    def __init__(self, machine, design):
        self.machine, self.rows = machine, rows_of(machine.cloud)
        self.design, self.ids = design, {}
        """The last design that was applied in full, and by title the ids that its objects then had."""
        self.others = dict(self.rows)
        """The rows that are not the stack's, as they must stay."""
        self.additions = {}
        """By the id of an object of ours, a test that it still has what an outsider added."""
        self.ignored = set()
        """The ids of others' objects that may go along with ours, as a rule goes with its group."""
        self.excused = set()
        """Each title and fact that an outsider changed, and that trueup should leave alone."""
        self.releasable = set()
        self.has_two_users = self.has_used_second_stack = False
        self.consented, self.steps = set(), []
        """The ids that may lose data, and the steps that were shown, since `design` was applied."""

    def __deepcopy__(self, memo):
        """Rows and designs are never changed in place."""
        twin = object.__new__(Judge)
        for name, value in vars(self).items():
            setattr(twin, name, value.copy() if isinstance(value, dict | set | list) else value)
        return twin

    def look(self):
        """After a change by someone else."""
        self.rows = rows_of(self.machine.cloud)
        self.ids = {title: id for title, id in self.ids.items() if id in self.rows}

    def give_away(self, id):
        self.others[id] = rows_of(self.machine.cloud)[id]

    def after_command(self, result, design=None, *, is_stable=False):
        """However it ended. `design` is the one that it applied, if any."""
        steps = [step for plan in result.plans for step in plan.steps]
        if is_stable and not self.steps:
            oracles.only_announced_servers_are_interrupted(self.rows, self.machine.cloud.writes, steps)
        oracles.the_steps_that_ran_are_those_planned(self.machine.rounds)
        self.steps += steps
        self.consented |= {step.physical_id for step in steps if step.loses_data and result.has_consent}
        for drift in (each for plan in result.plans for each in plan.drift):
            named = re.findall(r"may have left .*?([^ ()]+)\)?, which", drift.message)
            for id, row in rows_of(self.machine.cloud).items() if named else ():
                is_unmarked = not SORTS[row["table"]].is_marked if "body" in row else drift.kind in _UNMARKED
                self.ignored.update([id] if is_unmarked and {id, row.get("name")} & {*named} else [])
        if result.ends_rollback:  # To ask for a rollback is consent to lose what the failed update made.
            self.consented |= self.rows.keys() - self.ids.values()
        if design:
            self.releasable.update(releasable(design))
            self.consented |= _renamed_servers(self.design, design) if design.is_served else set()
            self.consented |= _implied_consent(design, self.rows, self.ids) if design.is_served else set()
        self._check_safety()

    def _check_safety(self):
        before, self.rows = self.rows, rows_of(self.machine.cloud)
        oracles.nothing_of_others_is_touched(self.others, self.rows)
        in_use = {row.get("key_name") for row in before.values()}
        # Nobody has the private key of a pair that no finished run has made, and that no server was given.
        unknown = {id for id, row in before.items() if row["table"] == "keypairs" and row["name"] not in in_use}
        # Nobody has written to a volume that arrived late, unless the stack has taken it for its own.
        late = (before[id] for id in self.machine.cloud.made_late & before.keys())
        unknown |= {row["id"] for row in late if "body" in row or row.get("status") == "available"}
        unknown -= {*self.ids.values()}
        oracles.no_data_is_lost_without_consent(before, self.rows, self.consented | unknown)
        oracles.only_what_was_planned_is_deleted(before, self.rows, self.steps, self.ignored)
        for id, is_intact in self.additions.items():
            is_there = id in self.rows and {"deleting", "deleted"}.isdisjoint(map(self.rows[id].get, ("task", "state")))
            assert not is_there or is_intact(self.rows), f"what an outsider added is removed: from {id}"

    def _released(self, rows):
        volumes = (row for row in rows.values() if row["table"] == "volumes" and row["status"] == "available")
        return {row["id"] for row in volumes if not mark_of(row) and title_of(row, rows) in self.releasable}

    def _spare_keys(self, rows, design):
        """A key pair is a user's own, so each user may have a copy, and cannot delete the other's."""
        wanted = {plain_name(each) for each in design.of("key")} if design else set()
        keys = {id: row["name"] for id, row in sorted(rows.items()) if row["table"] == "keypairs"}
        return keys.keys() - {name: id for id, name in keys.items() if name in wanted}.values()

    def contents(self, design):
        """What the cloud holds of the stack, which should be this design."""
        rows = rows_of(self.machine.cloud)
        spare = self._spare_keys(rows, design) if self.has_two_users else set()
        others = self.others.keys() | self.ignored | self._released(rows) | spare
        return Contents(rows, others, expected(design) if design else {})

    def after_success(self, designs, replace):
        """`designs` are all that were applied since the last success, and None is a destroy. Returns the contents."""
        self.machine.cloud.settle()
        self._check_safety()
        self.others |= {id: self.rows[id] for id in self._released(self.rows)}
        contents, design = self.contents(designs[-1]), designs[-1]
        oracles.the_cloud_matches(design or Design("", is_served=False), contents, self.excused)
        if design:
            # A --replace that was interrupted, and is not asked for again, may have happened or not.
            old_ids = {title: id for title, id in self.ids.items() if design is designs[0] or title not in replace}
            old_ids = {title: id for title, id in old_ids.items() if not (self.has_two_users and "key" in title)}
            replaced = {*replace, *triggered(self.design, design)}
            oracles.nothing_is_replaced_without_cause([self.design, *designs], old_ids, contents.ids, replaced)
            self.design, self.ids, self.steps, self.consented = design, contents.ids, [], set()
        return contents


def _renamed_servers(old, new):
    """Through the API, a server that is renamed and changed counts as taken out, which gives up its local disk."""
    renamed = (each for each in old.instances() if each[0].kind == "server" and each[0].uid in new.things)
    return {old.title(it.uid, member) for it, member in renamed if it.generation != new.things[it.uid].generation}


def _implied_consent(design, rows, ids):
    """Through the API, to take a server or a key pair out of the template is consent to lose what it holds."""
    staying = {design.title(thing.uid, member) for thing, member in design.instances()}
    titles = (title_of(row, rows) for row in rows.values() if row["table"] in ("servers", "volumes", "keypairs"))
    leaving = {title for title in titles if title.startswith(("server", "key")) and title.split("/")[0] not in staying}
    # A server that was renamed by a run that stopped has disks with the same titles as those of the one that stays.
    disks = (id for id, row in rows.items() if row["table"] == "volumes" and row["name"].startswith("server"))
    return leaving | {id for id in disks if id not in ids.values()}
