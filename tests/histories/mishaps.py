"""What can go wrong during one run: kills, signals, refusals, failed builds and a faulty gateway."""

import contextlib
import random
import re
import signal
import sys
from unittest.mock import patch

from histories.cloud import response
from trueup.sandbox import cloud_state
from trueup.sandbox.errors import Refusal

_ID = re.compile(r"[0-9a-f-]{36}")
_CREATE = re.compile(r"POST (/qos|/qos/policies/[^/]+)?/[^/]+")


def _from_service(request, status):
    body = Refusal(status, "injected fault").body(request.service)
    return response(status, body, {"x-openstack-request-id": "req-injected"})


def _from_gateway(status, form):
    return response(status, {"empty": None, "json": {"message": "no route"}, "html": "<html>proxy</html>"}[form])


class Mishap:
    """This one does nothing. `size` is about how many writes the run will send."""

    story = ""
    """What happened, once it has."""

    def __init__(self, dice=None, size=1):
        self.dice = dice and random.Random(dice.random())
        self.countdown = dice and dice.randrange(size)

    def is_due(self):
        self.countdown -= 1
        return self.countdown == -1

    def armed(self, machine):
        return contextlib.nullcontext()

    def at_instant(self, machine):
        pass

    def answer(self, machine, request):
        """The reply, or None for a connection that is reset."""
        return machine.cloud.answer(request)


class Kill(Mishap):
    """SIGKILL, just after a write to the state or to the cloud."""

    def __init__(self, dice, size):
        super().__init__(dice, 4 * size)

    def at_instant(self, machine):
        if self.is_due():
            self.story = "killed"
            machine.kill()


class Signal(Kill):
    """SIGINT or SIGTERM. Through the API it is a cancel."""

    send = None

    def at_instant(self, machine):
        if self.is_due():
            number = self.dice.choice([signal.SIGINT, signal.SIGTERM])
            self.story = f"stopped by {number.name}"
            if self.send:
                self.send()
            elif callable(handler := signal.getsignal(signal.SIGTERM)):
                with patch("os._exit", machine.kill), patch("os.write"):  # It may exit at once, with last words.
                    handler(number, None)
            else:
                machine.kill()


class LateCreate(Mishap):
    """A create is held up on its way. Its sender gets no reply, or is killed."""

    def answer(self, machine, request):
        sorts = [sort for sort in machine.cloud.sorts.values() if re.fullmatch(sort.create, str(request))]
        is_core = request.service in ("compute", "volume", "network", "image") and _CREATE.fullmatch(str(request))
        if not (request.is_write and (sorts or is_core) and self.is_due()):
            return machine.cloud.answer(request)
        seconds, is_fatal = self.dice.choice([1, 5, 15]), self.dice.random() < 0.5
        if request.path.endswith(("/bandwidth_limit_rules", "/rbac-policies")) or not all(
            each.is_marked for each in sorts
        ):
            seconds = min(seconds, 5)  # A later one is only reported, and is then in the way until someone deletes it.
        self.story = f"{request} lands {seconds} s late" + ", after a kill" * is_fatal
        machine.cloud.answer_later(request, seconds)
        return machine.kill() if is_fatal else None


class LastingRefusal(Mishap):
    """A service refuses one write, and all like it for the rest of the run."""

    refused = None

    def answer(self, machine, request):
        route = _ID.sub("*", str(request))
        if request.is_write and self.is_due():
            self.refused, self.status = route, self.dice.choice([400, 403, 403, 409, 500])
            if self.status == 403 and "PUT" in route and "os-volume_attachments" in route:
                self.status = 400  # A 403 is the cloud's policy, and the stack then does without the flag.
            self.story = f"{route} is refused with {self.status}"
        return _from_service(request, self.status) if route == self.refused else machine.cloud.answer(request)


class FailedBuild(Mishap):
    """The cloud accepts a server, a volume, an attachment or a retype, and then fails at it."""

    @contextlib.contextmanager
    def armed(self, machine):
        verdicts, usual = {}, cloud_state.asks_to_fail

        def asks_to_fail(row, operation):
            if operation in ("extend", "delete", "update"):  # Only an operator, or --replace, can mend those.
                return False
            if fails := verdicts.setdefault((row["id"], operation), self.dice.random() < 0.35):
                self.story = f"the cloud fails to {operation} {row['name']}"
            return fails

        modules = [each for name, each in sys.modules.items() if name.startswith("trueup.sandbox.")]
        modules = [each for each in modules if hasattr(each, "asks_to_fail")]
        for module in modules:
            module.asks_to_fail = asks_to_fail
        try:
            yield
        finally:
            for module in modules:
                module.asks_to_fail = usual


class Strain(Mishap):
    """Now and then a request fails, before or after the cloud has acted on it."""

    def answer(self, machine, request):
        dice = self.dice
        if request.is_login or dice.random() > (0.2 if request.is_write else 0.04):
            return machine.cloud.answer(request)
        self.story = "the cloud is under strain"
        if dice.random() < 0.3:
            is_busy = request.service == "compute" and request.method in ("POST", "DELETE")
            return _from_service(request, dice.choice([401, 429, 500, 503, *[409] * is_busy]))
        status = dice.choice([None, 404, 502, 503, 503, 504])
        if status != 404 and dice.random() < 0.6:
            machine.cloud.answer(request)
        return status and _from_gateway(status, dice.choice(["empty", "json", "html"]))


class LostRoute(Mishap):
    """From some request on, the gateway answers for one service with a 404 or a 503 of its own."""

    service = None

    def __init__(self, dice, size):
        super().__init__(dice, dice.choice([2, 3 * size]))
        self.reply = _from_gateway(dice.choice([404, 404, 503]), dice.choice(["empty", "json", "html"]))

    def answer(self, machine, request):
        if not request.is_login and self.is_due():
            self.service = request.service
            self.story = f"the gateway answers {self.reply.status} for {self.service}"
        return self.reply if request.service == self.service and not request.is_login else machine.cloud.answer(request)


class StaleState(Mishap):
    """The run succeeds, and then a copy of the state from before it is put back."""

    SHARE = 0.12

    def __init__(self, files):
        self.files = files

    @contextlib.contextmanager
    def armed(self, machine):
        yield
        if machine.plans:
            self.story = "an old copy of the state is restored"
            machine.restore_files(self.files, "state/")


MISHAPS = [Kill, Kill, Kill, Signal, Signal, LateCreate, LastingRefusal, LastingRefusal, FailedBuild, Strain, LostRoute]
