"""One template's plan, apply, second plan and destroy, and the verdict on them."""

import asyncio
import itertools
import os
import random
import re
import traceback
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple
from unittest.mock import patch

from histories.clock import CLOCK
from histories.cloud import ORIGIN

from public.values import Values
from trueup import stacks
from trueup.heat_api.service.guests import deliver
from trueup.languages.terraform.resource_type import ResourceContext
from trueup.model.diagnostics import TrueupError, errors_in
from trueup.model.guests import IN_PROGRESS, Deployment, Handle
from trueup.model.values import reveal

STACK = "trial"
FAULTS = ("apply failed", "not settled", "destroy failed", "left behind", "traceback")
_MISSING = re.compile(r"(?:is|has) no ([a-z ]+?) (?:named )?'(.+)'")
_DATA_SOURCES = {"secgroup": "security group"}
_MOST_PLANS, _CARELESS_TRIES, _SIGNALS_EACH_SECOND = 6, 6, 5


class Verdict(NamedTuple):
    outcome: str
    detail: str = ""
    values: dict = {}


class Missing(NamedTuple):
    """The arguments of `Tenant.add` for an object that a plan did not find."""

    noun: str
    name: str
    context: str = ""
    properties: dict | None = None


def _text(diagnostics):
    return "\n".join(dict.fromkeys(f"{each.span or each.address}: {each.message}" for each in diagnostics))


def _failure(outcome, errors, plans):
    """Return the verdict on errors. They are no fault if a plan warned of each one's object."""
    addresses = {each.address for each in errors}
    warnings = [each for plan in plans for each in plan.diagnostics if each.severity == "warning"]
    warnings = [each for each in warnings if each.address in addresses]
    is_warned = addresses == {each.address for each in warnings}
    return Verdict("warned" if is_warned else outcome, _text([*errors, *warnings]))


def _refusal(error):
    errors = errors_in(error.diagnostics)
    unsupported = [each for each in errors if each.code == "unsupported" or "not supported" in each.message]
    return Verdict("unsupported" if unsupported else "refused", _text(unsupported or errors))


class Trial:
    """The runs of one template. `state` is the path of a file that they may overwrite."""

    def __init__(self, template, tenant, state):
        self.template, self.tenant, self.cloud = template, tenant, tenant.cloud
        self.session = stacks.Session(state, stacks.Login("member"), listener=ORIGIN)
        self.options = stacks.Options(ignore_tfstate=True)
        self.maker = Values(tenant, template.language)
        self.values = self.maker.good(template.parameters)

    def with_good_values(self):
        """Plan, add to the cloud what the plan finds missing, and plan again until it is accepted."""
        with self._fresh_state():
            added = set()
            for _ in range(_MOST_PLANS):
                error, missing = self._plan(self.values)
                count = len(added)
                for each in sorted(missing, key=lambda each: (each.noun, len(each.name))):  # A name, and then its id.
                    if each[:2] not in added and self.tenant.add(*each):
                        added.add(each[:2])
                if len(added) == count:
                    break
            return (_refusal(error) if error else self._live(self.values))._replace(values=self.values)

    def with_careless_values(self, seed):
        """Spoil one value after another, and keep each that the plan accepts. Then apply those."""
        dice, spoiled, refusals = random.Random(seed), {}, 0
        parameters = self.template.parameters
        with self._fresh_state():
            for parameter in dice.sample(parameters, min(len(parameters), _CARELESS_TRIES)):
                tried = spoiled | {parameter.name: self.maker.careless(parameter, dice)}
                if self._plan(self.values | tried)[0]:
                    refusals += 1
                else:
                    spoiled = tried
            verdict = self._live(self.values | spoiled) if spoiled else Verdict("refused" if refusals else "no values")
            return verdict._replace(values=spoiled)

    @contextmanager
    def _fresh_state(self):
        os.chdir(self.template.folder)
        CLOCK.reset(0)
        Path(self.session.state).unlink(missing_ok=True)
        yield

    def _source(self, values):
        path = os.path.relpath(self.template.path)
        return stacks.TemplateSource(path, values, self.template.environments, skip_provisioners=True)

    def _plan(self, values):
        """Return the plan's error, if any, and each object that it did not find."""
        missing = []

        def fail(context, *arguments, fail=ResourceContext.fail, **options):
            if found := re.search(r"data\.openstack_[a-z]+_(\w+)_v\d", context.address):
                values = reveal(dict(context.values))
                if (name := values.get("name") or values.get("network_id")) or values.get("properties"):
                    noun, use = _DATA_SOURCES.get(found[1], found[1]), context.address + self._parameters_with(name)
                    missing.append(Missing(noun, name or "unnamed", use, values.get("properties")))
            fail(context, *arguments, **options)

        try:
            with patch.object(ResourceContext, "fail", fail):
                asyncio.run(stacks.plan(self.session, STACK, self._source(values), self.options))
        except TrueupError as error:
            for each in error.diagnostics:
                if found := _MISSING.search(each.message):
                    missing.append(Missing(found[1], found[2], each.excerpt + self._parameters_with(found[2])))
                elif "names no network" in each.message:
                    missing.append(Missing("choice of network", ""))
            return error, missing
        return None, []

    def _parameters_with(self, value):
        return " ".join(each.name for each in self.template.parameters if each.value == value)

    def _live(self, values):
        """Apply, plan and destroy, and then put the cloud back as it was."""
        rows, before = self.cloud.copy(), self.tenant.contents()
        try:
            verdict = self._apply(values)
            errors, plans = self._run(stacks.destroy, self.options)
            if errors:
                is_asked_for = not plans and all("is protected" in each.message for each in errors)
                return Verdict("protected" if is_asked_for else "destroy failed", _text(errors))
            self.cloud.settle()
            kept = {step.physical_id for plan in plans for step in plan.work if step.action == "release"}
            left = {table for table, id in self.tenant.contents() - before if id not in kept}
            return Verdict("left behind", ", ".join(sorted(left))) if left else verdict
        finally:
            self.cloud.restore(rows)

    def _apply(self, values):
        errors, plans = self._run(stacks.apply, self._source(values), self.options)
        if errors:
            return _failure("apply failed", errors, plans)
        try:
            plan = asyncio.run(stacks.plan(self.session, STACK, self._source(values), self.options)).plan
        except TrueupError as error:
            return _failure("not settled", errors_in(error.diagnostics), plans)
        if plan.has_changes or plan.drift:
            steps = [f"{step.action} {step.key}: {step.reason} {step.changes}" for step in plan.work]
            return Verdict("not settled", "\n".join([*steps, *map(str, plan.drift)]))
        return Verdict("passed" if any(plan.work for plan in plans) else "empty")

    def _run(self, use_case, *arguments):
        """Run an apply or a destroy, with stand-ins for the guests. Return its errors and the plans of its rounds."""
        plans, guests = [], []

        def start_guests(event):
            if event.kind in ("wait_condition", "deployment") and not guests:
                guests.append(asyncio.create_task(self._play_guests()))

        approval = stacks.Approval(
            allow_data_loss=["*"], show=plans.append, confirm_more=lambda plan: True, on_event=start_guests
        )
        try:
            return asyncio.run(use_case(self.session, STACK, *arguments, approval)).errors, plans
        except TrueupError as error:
            return errors_in(error.diagnostics), plans

    async def _play_guests(self):
        """Every second, signal success to each handle and answer each deployment."""
        with stacks.opened(self.session, create=True) as store:
            documents, numbers = store.documents, itertools.count()
            while True:
                for handle in documents.find(Handle) * _SIGNALS_EACH_SECOND:
                    signal = {"UniqueId": str(next(numbers)), "Status": "SUCCESS", "Reason": "done", "Data": "done"}
                    deliver(documents, handle, signal if handle.is_strict else {"data": "done"})
                for deployment in documents.find(Deployment):
                    if deployment.status == IN_PROGRESS:
                        outputs = {
                            each["name"]: "done"
                            for each in deployment.source.get("outputs") or ()
                            if not each.get("error_output")
                        }
                        deliver(documents, deployment, outputs | {"deploy_stdout": "done", "deploy_status_code": 0})
                await asyncio.sleep(1)


def judged(run, *arguments):
    """Return a run's verdict, or a verdict on its exception."""
    try:
        return run(*arguments)
    except Exception:
        return Verdict("traceback", traceback.format_exc())
