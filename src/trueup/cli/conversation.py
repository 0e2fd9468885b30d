"""The terminal's side of an apply, rollback or destroy: the plan, the prompts, progress and the outcome."""

import shlex
import sys
import time
from collections.abc import Callable, Coroutine, Iterable
from typing import Any

from trueup import stacks
from trueup.cli.interrupts import Interrupts
from trueup.cli.listener import guest_listener
from trueup.cli.options import CliOptions, ExitStatus
from trueup.cli.prompts import agrees, ask, can_ask
from trueup.cli.render.diagnostics import folded_diagnostics, show_diagnostics
from trueup.cli.render.plan_summary import bundled_steps
from trueup.cli.render.plan_text import present
from trueup.cli.render.progress import Progress, duration
from trueup.cli.render.screen import counted, err, out
from trueup.cli.render.stack_text import show_outputs
from trueup.cli.sessions import online
from trueup.model.addresses import names_exactly, preferring_names
from trueup.model.diagnostics import Code, Diagnostic, errors_in
from trueup.model.records import Event
from trueup.model.steps import Plan

UseCase = Callable[[stacks.Session, stacks.Approval], Coroutine[Any, Any, stacks.Outcome]]

_PASSING: tuple[Code, ...] = ("unreachable", "cloud", "timeout", "duplicate", "plan-outdated")
"""The codes of the failures that another run may not meet. Any other recurs until someone acts."""
_CURES: dict[Code, str] = {
    "quota": "the quota is raised, or the project uses less",
    "forbidden": "the cloud lets this login do it, or the template no longer asks for it",
    "login": "the login works",
    "refused": "what the cloud objects to is corrected",
    "unverified": "the template asks for what the cloud takes",
}


def _still_down_note(servers: list[str]) -> str:
    return f"\nInterrupted and not brought back, so it may be down: {', '.join(servers)}" if servers else ""


class Conversation:
    """Runs one apply, rollback or destroy, and supplies the callbacks with which it shows plans and asks the user."""

    def __init__(self, stack: str, given: CliOptions, *, destroying: bool = False, resume: str = "") -> None:
        """`resume` is the command to suggest after a stop or a failure. By default it is the same command again."""
        self._stack, self._given, self._destroying, self._resume = stack, given, destroying, resume
        self._progress = Progress(err(), given["unfold"])
        self._interrupts = Interrupts()
        self._interrupts.exit_message = lambda: "Stopped. Nothing was changed."
        self._created: list[str] = []
        self._unavailable: list[str] = []
        self._approval = stacks.Approval(
            allow_data_loss=list(given["allow_data_loss"]),
            max_unavailable=given.get("max_unavailable", 1),
            show=self._show,
            confirm=self._confirm,
            confirm_more=self._confirm if can_ask(given) else None,
            consent=self._consent if can_ask(given) else None,
            on_round=lambda result, _: self._on_round(result),
            on_event=self._on_event,
            on_unavailable=self._on_unavailable,
        )

    def run(self, use_case: UseCase) -> ExitStatus:
        """Run the use case, report its outcome, and return the exit status."""

        async def run(session: stacks.Session) -> stacks.Outcome:
            async with guest_listener(session, self._given):
                return await use_case(session, self._approval)

        with online(self._given, self._progress) as session, self._progress:
            outcome = self._interrupts.run(run(session))
        return self._report_outcome(outcome)

    def _show(self, plan: Plan) -> None:
        self._progress.pause()
        if self._progress.total:
            out().line()
        self._progress.total += len(plan.work)
        present(plan, self._destroying, self._given["unfold"])
        sys.stdout.flush()

    def _confirm(self, plan: Plan) -> bool:
        self._interrupts.wind_down = None
        if not agrees(self._given, f"Destroy {self._stack}?" if self._destroying else f"Apply this to {self._stack}?"):
            return False
        self._begin()
        return True

    def _consent(self, losses: dict[str, str]) -> bool:
        """Ask the user to consent to data loss at these addresses."""
        self._interrupts.wind_down = None
        if not self._progress.ended:
            self._interrupts.exit_message = lambda: "Stopped. Nothing was changed."
        err().prose("", f"The data in {', '.join(losses)} will be gone for good.", "alarm")
        if ask("Type 'lose data' to go ahead:", "alarm") != "lose data":
            return False
        self._begin()
        return True

    def _begin(self) -> None:
        """Note that steps are about to run, so that Ctrl-C now lets running steps finish instead of exiting."""
        self._progress.started_at = time.monotonic()
        self._interrupts.wind_down = self._wind_down
        self._interrupts.exit_message = lambda: f"Stopped. {self._how_to_resume()}{_still_down_note(self._unavailable)}"
        if err().is_terminal:
            err().line()

    def _wind_down(self) -> None:
        self._approval.wind_down()
        self._progress.is_stopping = True
        back = f", once {' and '.join(self._unavailable)} is back" if self._unavailable else ""
        self._progress.say((f"Stopping: no more steps will start{back}. Ctrl-C again exits at once.", "caution"))

    def _on_round(self, result: stacks.PlanResult) -> None:
        self._progress.waits = stacks.waits_of(result)
        self._progress.bundled = set() if self._given["unfold"] else set(bundled_steps(result.plan))

    def _on_unavailable(self, servers: list[str]) -> None:
        self._unavailable = servers

    def _on_event(self, event: Event) -> None:
        if (event.action, event.phase) == ("create", "done"):
            self._created.append(event.key)
        self._progress(event)

    def _how_to_resume(self, errors: Iterable[Diagnostic] = ()) -> str:
        """Return the advice for resuming. It drops each --replace that has been done, so that it is not done twice."""
        created = set(self._created)
        done = [
            each
            for each in self._given.get("replace", ())
            for globs in [preferring_names([each], created)]
            if any(names_exactly(globs, key) for key in created)
        ]
        without = f", without --replace {shlex.join(done)}" if done else ""
        codes = {each.code: None for each in errors_in(errors) if each.code not in _PASSING}
        if self._resume:
            action = f"run `{self._resume}`"
        elif codes:
            action = "destroy the rest" if self._destroying else f"apply the rest{without}"
        else:
            action = f"run the same command again{without}"
        if cures := {_CURES.get(code, "the error above is dealt with"): None for code in codes if code != "step"}:
            return f"It will keep failing until {', and '.join(cures)}. Then {action}."
        # Whether a failed boot or attach recurs depends on its cause, which only the cloud's own words tell.
        return f"Once the cause above is gone, {action}." if codes else f"To carry on, {action}."

    def _report_outcome(self, outcome: stacks.Outcome) -> ExitStatus:
        screen = err()
        if outcome.declined:
            screen.line("Nothing was changed.")
            return ExitStatus.ERROR
        if self._progress.ended and screen.is_terminal:
            screen.line()
        if not outcome.succeeded:
            show_diagnostics(screen, folded_diagnostics(outcome.errors, self._given["unfold"]))
            counts = f"{len(outcome.done)} done, {len(outcome.failed)} failed, {len(outcome.skipped)} not started"
            verdict = ("Stopped: ", "caution") if outcome.stopped else ("Failed: ", "alarm")
            screen.prose(verdict, f"{counts}. {self._how_to_resume(outcome.errors)}", hang=0)
            if outcome.unavailable:
                screen.line((_still_down_note(outcome.unavailable).strip(), "alarm"))
            return ExitStatus.ERROR
        took = f"{counted(len(outcome.done), 'step')} in {duration(time.monotonic() - self._progress.started_at)}"
        if self._destroying:
            out().line((f"Destroyed {self._stack}: {took}.", "green"))
            return ExitStatus.DONE
        if outcome.done:
            out().line((f"Applied {self._stack}: {took}.", "green"))
        if outcome.outputs:
            out().line()
            show_outputs(out(), outcome.outputs, heading=True)
        return ExitStatus.DONE
