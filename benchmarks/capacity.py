"""Many real-time streams at once: how late their events are, and what they cost.

An event is due one latency after the oldest audio that it labels was sent. A final caption's delay
counts from when its last word was sent.
"""

import argparse
import asyncio
import json
import random
import tempfile
import time
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
from websockets.asyncio.client import ClientConnection, connect

from benchmarks import corpus, running
from benchmarks.serving import service
from diarist.clock import SAMPLE_RATE
from diarist_clients import Client

BYTES_PER_S = 2 * SAMPLE_RATE


@dataclass
class Delays:
    events: list[float] = field(default_factory=list)
    captions: list[float] = field(default_factory=list)
    interim: int = 0
    refused: int = 0


async def speak(socket: ClientConnection, pcm: bytes, began: float, frame_s: float) -> None:
    size = round(frame_s * SAMPLE_RATE) * 2
    for start in range(0, len(pcm), size):
        await asyncio.sleep(began + (start + size) / BYTES_PER_S - time.monotonic())
        await socket.send(pcm[start : start + size])
    await socket.send('{"type":"end"}')


async def stream(url: str, pcm: bytes, wait_s: float, frame_s: float, delays: Delays) -> None:
    await asyncio.sleep(wait_s)
    async with connect(url, proxy=None, compression=None, ping_interval=None) as socket:
        if (ready := json.loads(await socket.recv()))["type"] == "error":
            delays.refused += 1
            return
        began, watermark, captioned = time.monotonic(), 0.0, set()
        speaking = asyncio.create_task(speak(socket, pcm, began, frame_s))
        async for message in socket:
            event, now = json.loads(message), time.monotonic() - began
            if event["type"] == "progress":
                about, watermark = watermark, event["time"]
            else:
                about = event.get(
                    {"turn_start": "start", "turn_end": "end"}.get(event["type"], "time")
                )
            if event["type"] == "caption":
                delays.interim += not event["final"]
                if event["final"] and event["id"] not in captioned:
                    captioned.add(event["id"])
                    delays.captions.append(now - event["end"])
            elif "seq" in event and about is not None:
                delays.events.append(now - about - ready["latency"])
        await speaking


async def load(url: str, clips: list[bytes], frame_s: float, ramp_s: float = 0) -> Delays:
    delays, waits = Delays(), np.random.default_rng(0).uniform(0, ramp_s, len(clips))
    await asyncio.gather(
        *(stream(url, c, w, frame_s, delays) for c, w in zip(clips, waits, strict=True))
    )
    return delays


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("recordings", type=Path, nargs="+")
    parser.add_argument("--streams", type=int, default=40)
    parser.add_argument("--seconds", type=int, default=60)
    parser.add_argument("--frame", type=float, default=0.1, help="seconds")
    parser.add_argument("--ramp", type=float, default=10, help="seconds over which they start")
    parser.add_argument("--workers", default="2")
    parser.add_argument("--query", default="", help="such as segmenter=bic&voices=gaussian")
    parser.add_argument("--job", action="store_true", help="keep a batch job running meanwhile")
    parser.add_argument("--admit-all", action="store_true", help="go past the default limit")
    arguments = parser.parse_args()
    audio, size = list(map(corpus.samples, arguments.recordings)), arguments.seconds * SAMPLE_RATE
    clips, pick = [], random.Random(0).randrange
    for number in range(arguments.streams):
        whole = audio[number % len(audio)]
        clips.append(corpus.pcm(np.resize(np.roll(whole, -pick(len(whole))), size)))

    limit = {"DIARIST_MAX_STREAMS": "100000"} if arguments.admit_all else {}
    with service(f"--workers={arguments.workers}", **limit) as server:
        url = f"{server.ws}/v1/stream?sample_rate={SAMPLE_RATE}&{arguments.query}"
        asyncio.run(load(url, [clips[0][:BYTES_PER_S]], arguments.frame))  # loads any recogniser
        client = Client(server.http)
        with tempfile.NamedTemporaryFile() as file:
            running.write_wav(Path(file.name), audio * (4 * arguments.job))
            job = client.submit(file.name) if arguments.job else None
        before = server.cpu_s(), time.process_time()
        delays = asyncio.run(load(url, clips, arguments.frame, arguments.ramp))
        audio_s = (arguments.streams - delays.refused) * arguments.seconds
        used = np.subtract((server.cpu_s(), time.process_time()), before) * 1000 / audio_s
        print(f"{arguments.streams - delays.refused} streams, {delays.refused} refused")
        print(
            f"CPU ms/s: service {used[0]:.1f}, clients {used[1]:.1f}; {server.memory_mb():.0f} MB"
        )
        if job:
            print(f"the job is {client.job(job.id).status}, at {client.job(job.id).progress:.0%}")
    for name, values, bar in (("late", delays.events, 0.5), ("captions", delays.captions, 2)):
        if values:
            median, high, most = np.percentile(values, (50, 99, 100))
            within = f"{np.mean(np.array(values) <= bar):.2%} of {len(values)} within {bar}"
            print(f"{name}, s: median {median:.2f}, 99% {high:.2f}, most {most:.2f}; {within}")
    if delays.captions:
        print(f"{delays.interim} interim captions")


if __name__ == "__main__":
    main()
