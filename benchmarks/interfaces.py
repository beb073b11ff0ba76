"""One recording through each interface, with the times beside the library's."""

import argparse
import json
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from websockets.sync.client import connect

from benchmarks import corpus, running
from benchmarks.serving import service
from diarist import Diarizer
from diarist.clock import SAMPLE_RATE

FRAME_BYTES = 640  # 20 ms


def over_websocket(url: str, frames: list[bytes]) -> None:
    with connect(url, proxy=None) as link, ThreadPoolExecutor(1) as pool:
        events = pool.submit(list, link)
        for frame in frames:
            link.send(frame)
        link.send('{"type":"end"}')
        if json.loads(last := events.result()[-1])["type"] != "summary":
            raise SystemExit(last)


def wall_s(job: Callable[[], object], repeats: int) -> float:
    times = []
    for _ in range(repeats):
        started = time.perf_counter()
        job()
        times.append(time.perf_counter() - started)
    return min(times)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("recording", type=Path)
    parser.add_argument("--segmenter", default="auto")
    parser.add_argument("--voices", default="auto")
    parser.add_argument("--repeats", type=int, default=3, help="the fastest counts")
    arguments = parser.parse_args()
    path, segmenter, voices = arguments.recording, arguments.segmenter, arguments.voices
    diarizer, audio = Diarizer(segmenter=segmenter, voices=voices), corpus.samples(path)
    pcm = corpus.pcm(audio)
    frames = [pcm[start : start + FRAME_BYTES] for start in range(0, len(pcm), FRAME_BYTES)]

    def library() -> None:
        stream = diarizer.stream(SAMPLE_RATE)
        stream.feed(pcm)
        stream.finish()

    with service() as server, tempfile.TemporaryDirectory() as out:
        query = f"sample_rate={SAMPLE_RATE}&segmenter={segmenter}&voices={voices}"
        command = running.ours(f"--live --segmenter {segmenter} --voices {voices}")
        url = f"{server.ws}/v1/stream?{query}"
        jobs = {
            "library, live": library,
            "command, live": lambda: running.run(command, [path], Path(out)),
            "WebSocket, 20 ms frames": lambda: over_websocket(url, frames),
            "library, whole, one thread": lambda: diarizer.diarize(path, threads=1),
            "library, whole, every core": lambda: diarizer.diarize(path),
        }
        times = {name: wall_s(job, arguments.repeats) for name, job in jobs.items()}
    for name, taken_s in times.items():
        speed, ratio = len(audio) / SAMPLE_RATE / taken_s, taken_s / times["library, live"]
        print(f"{name:<28}{taken_s:7.2f} s {speed:6.0f} × real time {ratio:6.2f} × the first")


if __name__ == "__main__":
    main()
