"""A worker process that runs the yaql and regular expressions of templates.

A single operation of either can take hours and gigabytes, and only ending its process interrupts it.
"""

import atexit
import importlib
import json
import os
import resource
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Callable
from contextlib import suppress

from trueup.languages import budget
from trueup.languages.heat.limits import MAX_CHARACTERS, SENT_CHARACTERS, WORKER_BYTES
from trueup.languages.heat.meter import active
from trueup.languages.heat.operands import Fault
from trueup.model.values import Value

_GRACE_SECONDS = 0.2
_START = f"import sys; sys.path[:] = sys.argv[1:]; from {__name__} import serve; serve()"


class _Worker:
    def __init__(self) -> None:
        self._process: subprocess.Popen[bytes] | None = None
        self._lock = threading.Lock()

    def ask(self, request: Value) -> bytes:
        """Send a request, starting the process if need be. Return the reply, or b"" if the process died first."""
        with self._lock:
            if self._process is None or self._process.poll() is not None:
                self.stop()
                self._process = subprocess.Popen(
                    [sys.executable, "-I", "-c", _START, *map(os.path.abspath, sys.path)],
                    stdin=subprocess.PIPE,
                    stdout=subprocess.PIPE,
                    stderr=subprocess.DEVNULL,
                    env={name: os.environ[name] for name in ("LD_LIBRARY_PATH",) if name in os.environ},
                    start_new_session=True,
                )
            assert self._process.stdin and self._process.stdout
            reply = b""
            try:
                self._process.stdin.write(json.dumps(request).encode() + b"\n")
                self._process.stdin.flush()
                reply = self._process.stdout.readline()
            except BrokenPipeError:
                pass
            finally:
                if not reply.endswith(b"\n"):
                    reply = b""
                    self.stop()
            return reply

    def stop(self) -> None:
        process, self._process = self._process, None
        if process:
            with suppress(BrokenPipeError), process:
                process.kill()


_WORKER = _Worker()
atexit.register(_WORKER.stop)


def isolated(function: Callable[..., Value], *arguments: Value) -> Value:
    """Call a function in the worker process if a meter or a budget is active, and otherwise directly.

    The function must be defined at module level, and take and return JSON. It may raise Fault. If its module has a
    `prepare` function, the worker runs that first, untimed.
    """
    if meter := active():
        outcome, result, seconds = _ask(function, arguments, meter.yaql_seconds, SENT_CHARACTERS)
        meter.yaql_seconds -= seconds
        limit, allowed = "the server's limit", meter.yaql_limit
    elif left := budget.active():
        budget.spend(100)
        outcome, result, seconds = _ask(function, arguments, left.worker_seconds, MAX_CHARACTERS)
        left.spend_seconds(seconds if outcome != "time" else 0)
        limit, allowed = "the limit", budget.MAX_WORKER_SECONDS
    else:
        return function(*arguments)
    if outcome == "time":
        raise budget.Exhausted(f"yaql and allowed_pattern together pass {limit} of {allowed:g} s")
    if outcome == "memory":
        raise budget.Exhausted(f"yaql or allowed_pattern passes {limit} of memory")
    if outcome == "fault":
        raise Fault(*result)
    return result


def _ask(function: Callable[..., Value], arguments: Value, seconds: float, characters: int) -> Value:
    """Return the outcome of a call in the worker, its result, and the seconds that it took."""
    request = [function.__module__, function.__name__, arguments, seconds, characters]
    reply = _WORKER.ask(request) if seconds > 0 else b""
    return json.loads(reply) if reply else ["time", None, seconds]


class _TimeIsUp(BaseException):
    """The request has used up its CPU time."""


def _interrupt(number: int, frame: object) -> None:
    raise _TimeIsUp


def _set_timers(seconds: float) -> None:
    """Set a timer that interrupts the call, and a later one that has no handler and so ends the process."""
    signal.setitimer(signal.ITIMER_VIRTUAL, seconds)
    signal.setitimer(signal.ITIMER_PROF, seconds and seconds + _GRACE_SECONDS)


def serve() -> None:
    """Answer requests from stdin, one JSON line each. This is the worker's main loop."""
    with suppress(ValueError, OSError):  # The system's own limit may be lower.
        resource.setrlimit(resource.RLIMIT_AS, (WORKER_BYTES, WORKER_BYTES))
    signal.signal(signal.SIGVTALRM, _interrupt)
    for line in sys.stdin.buffer:
        module_name, name, arguments, seconds, characters = json.loads(line)
        module = importlib.import_module(module_name)
        if prepare := getattr(module, "prepare", None):
            prepare()
        start, outcome, result = time.process_time(), "done", None
        try:
            _set_timers(seconds)
            result = getattr(module, name)(*arguments)
            if len(json.dumps(result, ensure_ascii=False)) > characters:
                raise MemoryError
        except Fault as fault:
            outcome, result = "fault", [fault.message, fault.detail]
        except (_TimeIsUp, MemoryError) as error:
            outcome, result = "memory" if isinstance(error, MemoryError) else "time", None
        _set_timers(0)
        print(json.dumps([outcome, result, time.process_time() - start]), flush=True)
