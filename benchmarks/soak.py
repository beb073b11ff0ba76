"""Hours of audio on one WebSocket, as fast as it goes: memory, cost and labels, hour by hour.

The recording is played over and over, each time with another start, level and hiss.
"""

import argparse
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from benchmarks import corpus
from benchmarks.serving import service
from diarist import Transcript
from diarist.arrays import Floats
from diarist.clock import SAMPLE_RATE
from diarist.events import Progress, Summary
from diarist_clients import Client

HISS = 0.03  # of the recording's level, which is 30 dB down


def loops(audio: Floats, hours: float) -> Iterator[bytes]:
    random, left = np.random.default_rng(0), round(hours * 3600 * SAMPLE_RATE)
    while left:
        part = audio[random.integers(len(audio) // 4) :][:left]
        noisy = random.uniform(0.3, 1) * (part + random.normal(0, HISS * audio.std(), len(part)))
        left -= len(part)
        yield from map(corpus.pcm, np.array_split(noisy, len(noisy) // SAMPLE_RATE + 1))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("recording", type=Path)
    parser.add_argument("--hours", type=float, default=8)
    parser.add_argument("--voices", default="auto")
    arguments = parser.parse_args()
    audio = loops(corpus.samples(arguments.recording), arguments.hours)
    print("| Hour | Memory MB | CPU ms/s | Labels | In that hour |\n|--:|--:|--:|--:|--:|")
    with service() as server:
        transcript, hour, cpu_s = Transcript(), 1, server.cpu_s()
        for event in Client(server.http).stream(
            audio, sample_rate=SAMPLE_RATE, voices=arguments.voices
        ):
            transcript.add(event)
            if isinstance(event, Progress) and event.time >= 3600 * hour:
                result, used_s, cpu_s = transcript.result(), server.cpu_s() - cpu_s, server.cpu_s()
                recent = {turn.speaker for turn in result.turns if turn.start > event.time - 3600}
                cells = f"{server.memory_mb():.0f}", f"{used_s / 3.6:.1f}", len(result.speakers)
                print(f"| {hour} |", *(f"{cell} |" for cell in (*cells, len(recent))), flush=True)
                hour += 1
            if isinstance(event, Summary):
                print(f"{len(event.speakers)} speakers in the summary")


if __name__ == "__main__":
    main()
