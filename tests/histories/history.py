"""One history: a stack is made, changed once or twice and destroyed, and the oracles judge each command."""

import copy
import random
import time
from functools import lru_cache

from histories import oracles, outsiders, state_edits
from histories.clock import CLOCK
from histories.command_line import STACK, CommandLine
from histories.design import Design
from histories.edits import edited, random_design
from histories.heat_api import HeatApi
from histories.judge import Judge, require
from histories.mishaps import MISHAPS, LateCreate, StaleState
from histories.services import BY_SERVICE, sorts_of

SIBLINGS = 5
"""So many seeds in a row start from the same stack, which is then made only once."""
SHARE_OF_SERVICES = 0.4
"""So many of the histories have the sorts of one file of services/."""
SHARE_ABROAD = 0.4
"""So many of the Terraform histories have their objects in another region than the stack's own."""
_UNMARKED = ("key", "affinity", "subnetpool", "secret")


class History:
    def __init__(self, machine, dice, first):
        self.machine, self.dice, self.cloud = machine, dice, machine.cloud
        state = outsiders.SHARED_STATE if self.chance(0.8) else "state/own.db"
        self.front = (HeatApi if first.is_served else CommandLine)(machine, dice, state)
        self.front.user, self.front.region = self.cloud.owner, "RegionTwo" * first.is_abroad
        self.judge = Judge(machine, Design(first.language, first.is_served))
        self.has_edited_state = False
        """Since the last apply, so that no revision has the stack's design."""

    def chance(self, probability):
        return self.dice.random() < probability

    def go_on(self):
        for _ in range(self.dice.choice([1, 1, 1, 2])):
            self.front.user = "colleague" if self.chance(0.15) and self.cloud.owner == "member" else self.cloud.owner
            self.judge.has_two_users |= self.front.user == "colleague"
            if self.chance(0.25):
                outsiders.meddle(self.judge, self.dice)
                self.front.allows_more_down |= any(fact == "state" for _, fact in self.judge.excused)
            if self.chance(0.05):
                outsiders.run_second_stack(self.judge, self.dice)
            backup = self.machine.files()
            former = self.judge.design
            design = state_edits.edit_state(self) if self.chance(0.3) else former
            self.has_edited_state = self.judge.design is not former
            self.front.may_roll_back = not self.has_edited_state
            design = self.edited(design)
            if self.chance(StaleState.SHARE) and self.marks_tell_all(former, design):
                self.episode(design, StaleState(backup))
            else:
                self.episode(design, self.mishap(7) if self.chance(0.8) else None)

    def marks_tell_all(self, former, design):
        """Whether the marks show all that an old copy of the state lacks: none is copied, and none is missing."""
        unmarked = [_unmarked(each) for each in (former, design)]
        has_clone = any(row.get("source_volid") for row in self.judge.rows.values())
        return unmarked[0] == unmarked[1] and not has_clone and not design.is_served

    def end(self):
        self.episode(None, self.mishap(self.size_of(self.judge.design)) if self.chance(0.25) else None)
        assert not self.cloud.crashes, f"the sandbox crashes: {self.cloud.crashes[0]}"

    def size_of(self, design):
        return 3 * len(list(design.instances()))

    def mishap(self, size):
        return self.dice.choice(MISHAPS)(self.dice, size)

    def edited(self, design):
        earlier = [self.judge.design, design]
        for _ in range(self.dice.randint(1, 4)):
            if all(map((candidate := edited(design, self.dice)).can_follow, earlier)):
                design = candidate
        return design

    def episode(self, design, mishap):
        """Go to a design, or with None destroy the stack. After a mishap, go on to that design or to another."""
        machine, judge = self.machine, self.judge
        replace = state_edits.replacement(self, design) if design and self.chance(0.1) else {}
        start, began_at = mishap and design and machine.snapshot(), time.time()
        result = self.run(design, mishap, replace)
        if not (mishap and mishap.story):
            require(result, "a run with no mishap")
            self.conclude([design], replace)
            return
        if isinstance(mishap, StaleState):
            state_edits.catch_up(self, design)
        following, revision = self.sequel(design, mishap, began_at)
        if self.chance(0.5):
            self.cloud.settle()
        mishaps = [mishap]
        if following is not design or not result.succeeded:
            again = replace if following is design and not result.succeeded else {}
            mishaps.append(self.finish(following, again, revision, mishap))
        if any(isinstance(each, LateCreate) for each in mishaps):
            require(self.run_after_late_create(following), "the run after a late create")
        interrupted = self.conclude([design, following], replace)
        if design:
            clean = self.clean_run(start, design, following, replace, revision)
            oracles.interrupted_equals_clean(interrupted, clean, judge.excused)

    def finish(self, design, replace, revision, first):
        """Run the command that follows a mishap until it succeeds. Returns the second mishap, if it met one."""
        mishap = self.mishap(4) if self.chance(0.2) else None
        result = self.run(design, mishap, replace, revision)
        if mishap and mishap.story and not result.succeeded:
            result = self.run(design, None, replace, revision)
        if not result.succeeded and LateCreate in (type(first), type(mishap)):
            result = self.run_after_late_create(design, replace, revision)
        require(result, "the run after a mishap")
        return mishap

    def run_after_late_create(self, design, replace=None, revision=None):
        """What lands in the middle of a run may be in its way, so this run begins once all has landed."""
        self.cloud.settle()
        result = self.run(design, None, replace, revision)
        if outsiders.delete_reported_servers(self.judge, result):
            return self.run(design, None, replace, revision)
        return result

    def sequel(self, design, mishap, began_at):
        """What the user turns to after a mishap: a design, and the revision to roll back to if that is the way."""
        choice, former = self.dice.random(), self.judge.design
        if design and choice < 0.3:
            return self.edited(design), None
        if not (design and choice < 0.6 and former.things and former.can_follow(design)):
            return design, None
        if self.judge.has_two_users and design.of("key") != former.of("key"):
            return design, None  # The other user's old key pair has stayed, and is in the way.
        (back := former.copy()).last_number = design.last_number
        if choice < 0.45 and not design.is_served and not self.has_edited_state and not isinstance(mishap, StaleState):
            return back, self.front.last_revision_before(began_at)
        return (back if design.moved == former.moved else design), None

    def clean_run(self, start, design, following, replace, revision):
        """What the cloud would hold had there been no mishap. Afterwards the history goes on from where it was."""
        self.machine.tell("# The same again, with no mishap")
        end = self.machine.snapshot()
        self.machine.restore(start)
        require(self.command(design, None, replace, None), "a run with no mishap")
        if following is not design:
            require(self.command(following, None, {}, revision), "a run with no mishap")
        self.cloud.settle()
        clean = self.judge.contents(following)
        self.machine.restore(end)
        self.machine.tell("# Back to the history with the mishap")
        return clean

    def command(self, design, mishap, replace, revision):
        if design is None:
            return self.front.destroy(mishap)
        self.machine.show_templates(design)
        while True:
            if revision:
                result = self.front.change("rollback", STACK, str(revision), mishap=mishap)
            else:
                result = self.front.apply(design, mishap, list(replace.values()))
            if (mishap and mishap.story) or not outsiders.delete_outdated_key(self.judge, result, self.front.user):
                return result

    def run(self, design, mishap=None, replace=None, revision=None):
        result = self.command(design, mishap, replace or {}, revision)
        self.judge.after_command(result, design, is_stable=not mishap)
        return result

    def conclude(self, designs, replace=()):
        """Once a run has succeeded. `designs` are all that were applied since the last time."""
        contents = self.judge.after_success(designs, replace)
        if designs[-1] and self.chance(0.35):
            require(self.front.is_settled(designs[-1]), "the check for an empty plan")
            assert not self.cloud.writes, f"a plan writes to the cloud: {self.cloud.writes[0]}"
        return contents


def _unmarked(design):
    """Return the things that have a part with no mark, and all that a row's thing among them refers to."""
    found = [it for it in design.things.values() if it.kind in _UNMARKED or it.has_unmarked_parts()]
    for thing in (of_rows := [it for it in found if it.sort]):
        of_rows += map(design.things.get, thing.references())
    return found + of_rows


def _service_for(seed):
    """Return the service of a history, if any. A new service changes only the histories that it gets."""
    if random.Random(f"service {seed}").random() < SHARE_OF_SERVICES:
        return min(BY_SERVICE, key=lambda name: random.Random(f"{name} {seed}").random())
    return ""


def _begin(machine, seed, service):
    service = service or _service_for(seed)
    machine.cloud.sorts = sorts_of(service)
    CLOCK.reset(seed)
    machine.restore(machine.empty)
    machine.reached.clear()
    first, settings = random_design(dice := random.Random(seed), service), machine.cloud.settings
    first.is_abroad = first.language == "terraform" and random.Random(f"abroad {seed}").random() < SHARE_ABROAD
    settings.round_sizes_to, settings.shuffle_lists = dice.choice([1, 8]), dice.random() < 0.5
    settings.auto_confirm_resize = dice.random() < 0.3
    return History(machine, dice, first), first


@lru_cache(maxsize=1)
def _with_a_stack(machine, family, service):
    history, first = _begin(machine, f"family {family}", service)
    history.episode(first, None)
    return history, machine.snapshot(), vars(CLOCK).copy(), machine.reached.copy()


def live(machine, seed, service):
    """Raises if an oracle fails. The last of each run of siblings has a mishap while its own stack is made."""
    if seed % SIBLINGS == SIBLINGS - 1:
        history, first = _begin(machine, seed, service)
        history.episode(first, history.mishap(history.size_of(first)))
    else:
        original, snapshot, clock, machine.reached = _with_a_stack(machine, seed // SIBLINGS, service)
        history = copy.deepcopy(original, {id(machine): machine, id(machine.cloud): machine.cloud})
        machine.reached = machine.reached.copy()
        CLOCK.reset(seed)
        vars(CLOCK).update(clock)
        machine.restore(snapshot)
        history.dice.seed(seed)
        history.go_on()
    history.end()
