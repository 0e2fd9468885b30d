"""The progress display: a live list of running steps at a terminal, and one line for each event anywhere else."""

import time
from collections import Counter
from contextlib import suppress
from typing import TYPE_CHECKING, Self

from msgspec import structs

from trueup.cli.render.member_groups import is_member, names_of
from trueup.cli.render.screen import Part, Screen, safe
from trueup.model.records import Event

if TYPE_CHECKING:
    from rich.console import RenderableType
    from rich.live import Live

    from trueup.stacks import Wait

_DOING = {"create": "creating", "update": "updating", "delete": "deleting", "release": "releasing", "mark": "marking"}
_DONE = {"create": "created", "update": "updated", "delete": "deleted", "release": "released", "mark": "marked"}
_DAY = 86_400
_MOST_ROWS = 12
_MOST_LISTED = 40
"""In a run with more steps, a terminal lists finished group members at the end, folded, so failures stay visible."""


def duration(seconds: float) -> str:
    return f"{seconds:.1f}s" if seconds < 60 else f"{int(seconds // 60)}m{int(seconds % 60):02}s"


def _clock(seconds_from_now: float) -> str:
    """Return the local time of day, with the date if that is far off."""
    pattern = "%H:%M:%S" if seconds_from_now < _DAY else "%Y-%m-%d %H:%M"
    return time.strftime(pattern, time.localtime(time.time() + min(seconds_from_now, 36_500 * _DAY)))


def _done(action: str) -> Part:
    return f"{_DONE.get(action, action):<9} ", "green"


class Progress:
    """Shows a run's progress. Call it with each event, and add each round's number of steps to `total`."""

    def __init__(self, screen: Screen, unfold: bool = False) -> None:
        self.total = 0
        self.is_stopping = False
        self.bundled: set[str] = set()
        """The ids of the steps whose work another step does. They get a line only if they wait or fail."""
        self.waits: dict[str, Wait] = {}
        """By step id, how long each step of the round may wait."""
        self.ended: Counter[str] = Counter()
        self.started_at = time.monotonic()
        self._screen = screen
        self._running: dict[str, tuple[float, Event]] = {}
        self._deadlines: dict[str, str] = {}
        self._live: Live | None = None
        self._folds = screen.can_draw and not unfold
        self._members_done: dict[str, list[str]] = {}

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.pause()

    def pause(self) -> None:
        """Stop the live display until the next event, and print the finished members that were held back."""
        live, self._live = self._live, None
        if live:
            with suppress(OSError):
                live.stop()
        held, self._members_done = self._members_done, {}
        for action, keys in held.items():
            for name in names_of(keys):
                self.say(_done(action), name)

    def __call__(self, event: Event) -> None:
        if event.action == "gate":
            return
        began, last = self._running.get(event.step, (time.monotonic(), None))
        event = structs.replace(event, message=self._message(event, began))
        message, is_quiet = event.message, event.step in self.bundled and event.phase not in ("waiting", "failed")
        if event.phase in ("started", "waiting"):
            self._running[event.step] = began, event
            if self._screen.can_draw:
                self._start_drawing()
            elif not is_quiet and (not last or (message and message != last.message)):
                self.say(f"{_DOING.get(event.action, event.action):<9} {event.key}", f": {message}" * bool(message))
            return
        self._running.pop(event.step, None)
        self._deadlines.pop(event.step, None)
        self.ended[event.phase] += 1
        if event.phase == "done" and message:
            self.say((f"{'note':<9} ", "yellow"), event.key, f": {message}")
        if is_quiet and not (last and last.phase == "waiting"):
            return
        if event.phase == "done" and self._folds and self.total > _MOST_LISTED and is_member(event.key):
            self._members_done.setdefault(event.action, []).append(event.key)
        elif event.phase == "done":
            self.say(_done(event.action), event.key, (f" ({duration(time.monotonic() - began)})", "dim"))
        elif event.phase == "failed" or not self.is_stopping:
            verb = (f"{event.phase:<9} ", "alarm" if event.phase == "failed" else "yellow")
            self.say(verb, event.key, f": {message}" * bool(message))

    def _message(self, event: Event, began: float) -> str:
        """Return the event's message on one line. That of a wait says what it is for, and when it gives up."""
        message, wait = " ".join(event.message.split()), self.waits.get(event.step)
        if event.until:
            return f"{message}, waiting until {_clock(event.until - time.time())}"
        if not wait or event.phase != ("started" if wait.subject else "waiting"):
            return message
        until = self._deadlines.setdefault(event.step, _clock(wait.seconds - (time.monotonic() - began)))
        return f"waiting for {wait.subject} until {until}" if wait.subject else f"{message}, waiting until {until}"

    def say(self, *parts: Part) -> None:
        """Print a line, above the live display if there is one."""
        # A closed pipe must not stop the run and leave a server half changed.
        with suppress(OSError):
            if self._live:
                from rich.text import Text

                self._live.console.print(Text.from_ansi(self._screen.styled(*parts)), soft_wrap=True)
            else:
                self._screen.line(*parts)

    def _start_drawing(self) -> None:
        if self._live:
            return
        from rich.console import Console
        from rich.live import Live

        console = Console(file=self._screen.stream, color_system="standard" if self._screen.has_color else None)
        self._live = Live(
            console=console, get_renderable=self._draw, transient=True, refresh_per_second=5, redirect_stdout=False
        )
        self._live.start()

    def _draw(self) -> "RenderableType":
        from rich.text import Text

        now, running = time.monotonic(), list(self._running.values())
        text = Text(no_wrap=True, overflow="ellipsis")
        for began, event in running[:_MOST_ROWS]:
            text.append(f"{_DOING.get(event.action, event.action):<9} ", "cyan").append(safe(event.key))
            text.append(f" ({int(now - began)}s) {safe(event.message)}\n", "dim")
        if len(running) > _MOST_ROWS:
            text.append(f"... and {len(running) - _MOST_ROWS} more\n", "dim")
        ended = self.ended.total()
        total = max(self.total, ended + len(running), 1)
        failed = f", {self.ended['failed']} failed" * bool(self.ended["failed"])
        bar = "#" * (20 * ended // total)
        return text.append(f"[{bar:<20}] {ended} of {total} steps{failed}, {int(now - self.started_at)}s", "bold")
