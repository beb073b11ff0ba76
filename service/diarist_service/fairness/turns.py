"""A queue for worker processes in which one caller's long recordings do not hold up another."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass, field

from anyio import Event

from diarist_service.keys import Caller


@dataclass(eq=False)
class _Ticket:
    caller: Caller
    called: Event = field(default_factory=Event)


class Turns:
    """`size` requests run at once, and the caller with the fewest running goes next.

    Running work is not interrupted and may take minutes. So there is one extra turn for a token
    that has nothing running, and a second for such a key.
    """

    def __init__(self, size: int) -> None:
        self._size = size
        self._tickets: list[_Ticket] = []

    @asynccontextmanager
    async def turn(self, caller: Caller) -> AsyncIterator[None]:
        self._tickets.append(ticket := _Ticket(caller))
        try:
            self._call_next()
            await ticket.called.wait()
            yield
        finally:
            self._tickets.remove(ticket)
            self._call_next()

    def _call_next(self) -> None:
        running = [ticket.caller for ticket in self._tickets if ticket.called.is_set()]
        waiting = [ticket for ticket in self._tickets if not ticket.called.is_set()]

        def counts(ticket: _Ticket) -> tuple[int, int]:
            """How many are running for the ticket's key, and for its token."""
            tokens = [other.token for other in running if other.owner == ticket.caller.owner]
            return len(tokens), tokens.count(ticket.caller.token)

        # Sorting is stable, so equals go in order of arrival.
        for ticket in sorted(waiting, key=counts):
            extra_turns = sum(count == 0 for count in counts(ticket))
            if len(running) < self._size + extra_turns:
                ticket.called.set()
                running.append(ticket.caller)
