"""What HTTP adds to the library's time, and what Deepgram's protocol adds to a stream's CPU."""

import argparse
import json
import statistics
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
from websockets.sync.client import connect

from benchmarks import corpus, running
from benchmarks.serving import Server, service
from diarist import Diarizer
from diarist.clock import SAMPLE_RATE
from diarist_clients import Client

FRAME_BYTES = 1600  # 50 ms
STREAMS = {  # the address, and the last frame
    "ours": ("/v1/stream?captions=true&language=en&interim=false&resumable=false", "end"),
    "Deepgram's": ("/v1/listen?encoding=linear16&diarize=true&smart_format=true", "CloseStream"),
}


def medians(
    jobs: dict[str, Callable[[], object]], clock: Callable[[], float], repeats: int
) -> dict[str, float]:
    """The jobs take turns, so that a slow spell of the machine meets them all."""
    taken: dict[str, list[float]] = {name: [] for name in jobs}
    for _ in range(repeats):
        for name, job in jobs.items():
            before = clock()
            job()
            taken[name].append(clock() - before)
    return {name: statistics.median(times) for name, times in taken.items()}


def stream(server: Server, address: str, last: str, pcm: bytes) -> None:
    url = f"{server.ws}{address}&sample_rate={SAMPLE_RATE}"
    with connect(url, proxy=None, max_queue=None, ping_interval=None) as socket:
        for start in range(0, len(pcm), FRAME_BYTES):
            socket.send(pcm[start : start + FRAME_BYTES])
        socket.send(json.dumps({"type": last}))
        list(socket)


def report(title: str, times: dict[str, float]) -> None:
    first = next(iter(times.values()))
    for name, taken in times.items():
        more = f"{1000 * (taken - first):+8.0f} ms {taken / first - 1:+7.1%}"
        print(f"{title:<24}{name:<12}{taken:8.3f} s {more}", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("recording", type=Path)
    parser.add_argument("--repeats", type=int, default=3)
    arguments = parser.parse_args()
    audio, diarizer = corpus.samples(arguments.recording), Diarizer()
    with service() as server, tempfile.TemporaryDirectory() as folder:
        client, path = Client(server.http), Path(folder, "audio.wav")
        jobs = {"library": partial(diarizer.diarize, path), "upload": partial(client.diarize, path)}
        for length_s, repeats in ((5, 10 * arguments.repeats), (3600, arguments.repeats)):
            running.write_wav(path, [np.resize(audio, length_s * SAMPLE_RATE)])
            report(f"{length_s} s, time", medians(jobs, time.perf_counter, repeats))

        pcm = corpus.pcm(audio[: 60 * SAMPLE_RATE])
        stream(server, *STREAMS["ours"], pcm[: 10 * SAMPLE_RATE])  # loads the recogniser
        streams = {name: partial(stream, server, *way, pcm) for name, way in STREAMS.items()}
        report("60 s of captions, CPU", medians(streams, server.cpu_s, 2 * arguments.repeats))


if __name__ == "__main__":
    main()
