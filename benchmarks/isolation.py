"""How late one real-time stream is while another key does its worst, and the service's memory.

The service is killed if all its processes together pass the memory cap. Every request goes to a
service that this benchmark starts on loopback, and every loop ends with the stream.
"""

import argparse
import asyncio
import json
import multiprocessing
import secrets
import threading
import time
from collections import Counter
from collections.abc import Awaitable, Callable
from contextlib import suppress
from dataclasses import dataclass, field
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any

import httpx
import numpy as np
import psutil
from websockets.asyncio.client import connect
from websockets.exceptions import WebSocketException

from benchmarks import capacity, corpus
from benchmarks.serving import Server, service
from diarist.clock import SAMPLE_RATE
from diarist_clients import Client

CAP_MB = 2000
HEAD_START_S = 5  # the other key is already at work when the stream connects
WIDEST = "sample_rate=384000&channels=64&latency=10"
KEEPALIVE = '{"type":"keepalive"}'


@dataclass
class Hog:
    """The other key. Each of its methods is one client, which goes on until it is cancelled."""

    http: str
    secret: str
    speech: bytes
    outcomes: Counter[str] = field(default_factory=Counter)

    async def stream(self, query: str, frames: list[bytes | str], every_s: float) -> None:
        """Send `frames`, and then the last of them over and over. Reconnect if it is closed."""

        async def send() -> None:
            for frame in frames[:-1]:
                await socket.send(frame)
            while True:
                await socket.send(frames[-1])
                await asyncio.sleep(every_s)

        url = f"{self.http.replace('http', 'ws')}/v1/stream?{query}"
        options: dict[str, Any] = {"proxy": None, "compression": None, "ping_interval": None}
        while True:
            with suppress(WebSocketException, OSError):
                async with connect(url, additional_headers=self._headers, **options) as socket:
                    sending = asyncio.create_task(send())
                    sending.add_done_callback(lambda task: task.cancelled() or task.exception())
                    try:
                        async for message in socket:
                            if (event := json.loads(message))["type"] in ("ready", "error"):
                                self.outcomes[event.get("code", "ready")] += 1
                    finally:
                        sending.cancel()
            await asyncio.sleep(5)

    async def post(self, path: str, **request: Any) -> None:
        async with httpx.AsyncClient(
            headers=self._headers, timeout=None, trust_env=False
        ) as client:
            while True:
                async with client.stream("POST", self.http + path, **request) as reply:
                    async for _ in reply.aiter_raw():
                        pass
                self.outcomes[str(reply.status_code)] += 1

    async def drip(self, head: str) -> None:
        """Send the start of a request, and then a byte each second."""
        while True:
            reader, writer = await asyncio.open_connection("127.0.0.1", httpx.URL(self.http).port)
            writer.write(head.format(self.secret).encode())
            while not (reader.at_eof() or writer.is_closing()):
                writer.write(b"x")
                with suppress(TimeoutError, OSError):
                    await asyncio.wait_for(reader.read(), 1)
            self.outcomes["ended"] += 1
            writer.close()
            await asyncio.sleep(5)

    @property
    def _headers(self) -> dict[str, str]:
        return {"Authorization": f"Bearer {self.secret}"}


def twelve_hours(speaker: str = "S1", captions: int = 10_000) -> dict[str, Any]:
    """A result with 13 words to each caption."""
    turns = [{"speaker": speaker, "start": 4.3 * n, "end": 4.3 * n + 4} for n in range(captions)]
    fixed = {"turn": 1, "text": " ".join(["garden"] * 13), "final": True, "language": "en"}
    said = [
        turn | fixed | {"id": n, "pause": True, "words": words(turn["start"], 13)}
        for n, turn in enumerate(turns)
    ]
    return {"duration": 43_200, "turns": turns, "speakers": [speaker], "captions": said}


def words(start_s: float, count: int, each_s: float = 0.3) -> list[dict[str, Any]]:
    times = (round(start_s + each_s * n, 2) for n in range(count))
    return [{"word": "garden", "start": t, "end": t + each_s, "confidence": 0.9} for t in times]


def exports(hog: Hog, result: dict[str, Any], output_format: str) -> list[Awaitable[None]]:
    body = json.dumps(result, separators=(",", ":")).encode()
    return [hog.post(f"/v1/export?format={output_format}", content=body) for _ in range(8)]


def long_names(hog: Hog) -> list[Awaitable[None]]:
    result = twelve_hours("x" * 100_000, captions=1)
    result["captions"][0] |= {"text": "so " * 399_000, "words": []}
    return exports(hog, result, "srt")


def many_words(hog: Hog) -> list[Awaitable[None]]:
    form = {"data": {"words": json.dumps(words(0, 130_000, 0))}, "files": {"file": hog.speech}}
    return [hog.post(f"/v1/words?sample_rate={SAMPLE_RATE}", **form) for _ in range(8)]


def every_place(hog: Hog) -> list[Awaitable[None]]:
    upload = "POST /v1/diarize HTTP/1.1\r\nHost: x\r\nAuthorization: Bearer {}\r\n"
    return [
        *(hog.stream(f"sample_rate={SAMPLE_RATE}", [KEEPALIVE], 5) for _ in range(60)),
        *(hog.drip(f"{upload}Content-Length: 999999\r\n\r\n") for _ in range(40)),
        *(hog.drip(f"{upload}Half-Sent: ") for _ in range(200)),
    ]


def streams(count: int, query: str, every_s: float) -> Callable[[Hog], list[Awaitable[None]]]:
    def start(hog: Hog) -> list[Awaitable[None]]:
        frame = hog.speech[: 3 * SAMPLE_RATE]  # 1.5 s
        return [
            hog.stream(f"sample_rate={SAMPLE_RATE}&{query}", [frame], every_s) for _ in range(count)
        ]

    return start


SCENARIOS: dict[str, Callable[[Hog], list[Awaitable[None]]]] = {
    "nothing": lambda _: [],
    "64 bytes on each of 12 of the widest streams": lambda hog: [
        hog.stream(WIDEST, [bytes(64), bytes(64), KEEPALIVE], 1) for _ in range(12)
    ],
    "12 of the widest streams, at full speed": lambda hog: [
        hog.stream(WIDEST, [bytes(2**24)], 0) for _ in range(12)
    ],
    "exports of 1 MB of empty turns": lambda hog: exports(
        hog, {"duration": 1, "speakers": [], "turns": [{}] * 340_000}, "json"
    ),
    "exports of 12 hours, as JSON": lambda hog: exports(hog, twelve_hours(), "json"),
    "exports of 12 hours, as SRT": lambda hog: exports(hog, twelve_hours(), "srt"),
    "SRT of 399,000 words under a name of 100 kB": long_names,
    "12 hours of words": many_words,
    "a token holds every place with keepalives and drips": every_place,
    "60 streams at a latency of 0.25 s": streams(60, "latency=0.25", 1.5),
    "60 streams at full speed": streams(60, "", 0),
    "keepalives at full speed": lambda hog: [hog.stream("", [KEEPALIVE], 0)],
    "60 streams of 16 MiB frames": lambda hog: [
        hog.stream(f"sample_rate={SAMPLE_RATE}", [bytes(2**24)], 0) for _ in range(60)
    ],
}


def misbehave(name: str, hog: Hog, pipe: Connection) -> None:
    """In a process of its own, so that it does not delay the stream's client."""

    async def run() -> None:
        clients = asyncio.gather(*SCENARIOS[name](hog))
        pipe.send("started")
        await asyncio.to_thread(pipe.recv)
        pipe.send(dict(hog.outcomes))
        clients.cancel()

    asyncio.run(run())


class MemoryCap(threading.Thread):
    def __init__(self, server: Server) -> None:
        super().__init__(daemon=True)
        self._process, self.peak_mb = server.process, 0.0

    def run(self) -> None:
        while self._process.is_running() and self.peak_mb <= CAP_MB:
            with suppress(psutil.NoSuchProcess):
                family = [self._process, *self._process.children(recursive=True)]
                self.peak_mb = max(self.peak_mb, sum(p.memory_info().rss for p in family) / 1e6)
            time.sleep(0.1)
        with suppress(psutil.NoSuchProcess):
            self._process.kill()


def measure(name: str, pcm: bytes) -> str:
    """One row of the table."""
    ours, theirs = secrets.token_hex(16), secrets.token_hex(16)
    with service(DIARIST_API_KEYS=f"{ours},{theirs}") as server:
        (cap := MemoryCap(server)).start()
        token = Client(server.http, ours).token()
        secret = Client(server.http, theirs).token() if "token" in name else theirs
        pipe, far_end = multiprocessing.Pipe()
        hog = Hog(server.http, secret, pcm[: 10 * SAMPLE_RATE])
        other = multiprocessing.get_context("spawn").Process(
            target=misbehave, args=(name, hog, far_end), daemon=True
        )
        other.start()
        pipe.recv()
        time.sleep(HEAD_START_S)
        url = f"{server.ws}/v1/stream?sample_rate={SAMPLE_RATE}&token={token}"
        late = "refused or cut off"
        with suppress(WebSocketException, OSError):
            if delays := asyncio.run(capacity.load(url, [pcm], frame_s=0.1)).events:
                late = f"{np.median(delays):.2f} / {max(delays):.2f}"
        pipe.send("stop")
        outcomes = ", ".join(f"{n} {what}" for what, n in sorted(pipe.recv().items()))
        other.kill()
    return f"| {name} | {late} | {cap.peak_mb:.0f} | {outcomes} |"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("recording", type=Path)
    parser.add_argument("--seconds", type=int, default=30)
    parser.add_argument("--only", default="", help="a part of a scenario's name")
    arguments = parser.parse_args()
    pcm = corpus.pcm(
        np.resize(corpus.samples(arguments.recording), arguments.seconds * SAMPLE_RATE)
    )
    print("| The other key | Late, s: median / most | Peak MB | What it got |\n|---|--:|--:|---|")
    for name in SCENARIOS:
        if arguments.only in name:
            print(measure(name, pcm), flush=True)


if __name__ == "__main__":
    main()
