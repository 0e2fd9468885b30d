"""How many requests a service gets at once."""

import asyncio
from collections import deque
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager


class Limiter:
    """Halves under strain and grows back by one for each round of replies, as TCP's window does."""

    WIDEST = 16

    def __init__(self) -> None:
        self.width = float(self.WIDEST)
        self.narrowings = 0
        self._busy = 0
        self._reads: deque[asyncio.Future[None]] = deque()
        self._writes: deque[asyncio.Future[None]] = deque()

    @asynccontextmanager
    async def slot(self, is_read: bool) -> AsyncIterator[None]:
        """Reads go first: one poll answers many steps, and must not queue behind a thousand creates."""
        turn = asyncio.get_running_loop().create_future()
        (self._reads if is_read else self._writes).append(turn)
        self._admit()
        try:
            await turn
            yield
        finally:
            if not turn.cancelled():
                self._busy -= 1
                self._admit()

    def widen(self) -> None:
        self.width = min(self.WIDEST, self.width + 1 / self.width)

    def narrow(self, narrowings_when_sent: int) -> None:
        """Requests that were in flight together count as one sign of strain."""
        if narrowings_when_sent == self.narrowings:
            self.width = max(1, self.width / 2)
            self.narrowings += 1

    def _admit(self) -> None:
        while self._busy < int(self.width) and (queue := self._reads or self._writes):
            turn = queue.popleft()
            if not turn.cancelled():
                self._busy += 1
                turn.set_result(None)
