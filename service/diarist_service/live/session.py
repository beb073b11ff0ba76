"""The life of one connection, whatever protocol it speaks. It computes on a thread of its own."""

import asyncio
import contextlib
import logging
import time
from collections.abc import Awaitable, Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import BinaryIO, Protocol, TypeVar, cast

from anyio import CapacityLimiter, to_thread
from fastapi import WebSocket, WebSocketDisconnect, status

from diarist import DiaristError
from diarist.arrays import Array
from diarist.audio.container import open_track
from diarist.options import AudioFormat
from diarist.stream import LONGEST_BACKLOG_S
from diarist_service import metrics
from diarist_service.errors import publishable
from diarist_service.live.link import LAST_WORDS_S, Link, Message
from diarist_service.live.pacing import Pacer
from diarist_service.service import Service

log = logging.getLogger(__name__)

LARGEST_FEED_BYTES = 2**20
_ANY_FORMAT = AudioFormat(sample_rate=16_000)  # for a container that never came


class Sink(Protocol):
    """The part of a `diarist.Stream` that a connection drives."""

    @property
    def bytes_wanted(self) -> int: ...
    @property
    def duration(self) -> float: ...
    def feed(self, audio: Array | bytes) -> Sequence[Message]: ...
    def catch_up(self, backlog_s: float) -> object: ...


S = TypeVar("S", bound=Sink)


async def run(
    socket: WebSocket,
    link: Link,
    service: Service,
    converse: Callable[[], None],
    refuse: Callable[[WebSocket, DiaristError], Awaitable[None]],
) -> None:
    """Hold a conversation on an accepted socket. `refuse` words an error, and closes."""
    started, outcome, error = time.monotonic(), "finished", None
    try:
        with service.drain.watching(link):
            # The thread mostly waits, so it must not hold a place in a shared pool.
            await to_thread.run_sync(converse, limiter=CapacityLimiter(1))
        if link.cut_off_by:
            raise link.cut_off_by
    except WebSocketDisconnect:
        outcome = "disconnected"
    except Exception as problem:
        error = link.cut_off_by or publishable(problem)
        outcome = error.code
    link.hang_up()
    metrics.STREAMS_ENDED.labels(outcome).inc()
    log.info("Stream", extra={"outcome": outcome, "seconds": round(time.monotonic() - started, 1)})
    # Starlette raises RuntimeError if a caption has just found the socket closed.
    with contextlib.suppress(WebSocketDisconnect, TimeoutError, RuntimeError):
        async with asyncio.timeout(LAST_WORDS_S):  # a client that does not read is not waited for
            if error:
                await refuse(socket, error)
            elif outcome == "finished":
                await socket.close(status.WS_1000_NORMAL_CLOSURE)


def pump(
    link: Link,
    raw: AudioFormat | None,
    start: Callable[[AudioFormat], S],
    after_step: Callable[[], object] = lambda: None,
    track: int | None = None,
) -> S:
    """Feed all the client's audio to a sink, which is started when the first of it arrives."""
    pacer = Pacer(link.ration.step)
    if raw:
        link.idleness.expect(raw)
    with _audio(link, raw, track) as (audio, chunks):
        sink = start(audio)
        for chunk in chunks(sink):
            with pacer.step(lambda: sink.duration):
                events = sink.feed(chunk)
            link.send(events)
            after_step()
            # Waiting here, and not in `feed`, leaves this stream's turn to others.
            sink.catch_up(0.8 * LONGEST_BACKLOG_S)
    return sink


@contextmanager
def _audio(
    link: Link, raw: AudioFormat | None, track: int | None
) -> Iterator[tuple[AudioFormat, Callable[[Sink], Iterator[Array | bytes]]]]:
    def hops(sink: Sink) -> Iterator[bytes]:
        # Small frames are gathered on the event loop, which spares a change of thread for each.
        while data := link.take(min(sink.bytes_wanted, LARGEST_FEED_BYTES)):
            yield data

    if not link.peek() or raw:
        yield raw or _ANY_FORMAT, hops
        return
    try:
        with open_track(cast("BinaryIO", link), live=True, track=track) as decoded:
            yield decoded.format, lambda _: decoded.chunks
    finally:
        link.check()
