"""`per_channel` on calls in which one party's loudspeaker is heard by their microphone.

Each call is mixed from two recordings, which take turns and talk over each other for a quarter of
the time. The truth is what `per_channel` finds in the same call with no echo.
"""

import argparse
import itertools
from pathlib import Path
from typing import NamedTuple

import numpy as np
import soxr
from scipy.signal import butter, fftconvolve, sosfilt

from benchmarks import corpus
from diarist import Diarizer, Result
from diarist.arrays import Floats, Mask
from diarist.clock import FRAME_RATE, SAMPLE_RATE

CALL_S, CYCLE_S = 64, 16
FAR_TALKS_S, NEAR_TALKS_S = (0, 9), (5, 15)  # of each cycle


class EchoPath(NamedTuple):
    delay_s: float
    gain_db: float  # beside the near party's own speech
    reverberation_s: float = 0
    is_cheap: bool = False  # a small loudspeaker that clips, on a clock that runs 0.02% fast

    def echo_of(self, far: Floats) -> Floats:
        sound = far.astype(float)
        if self.is_cheap:
            sound = np.tanh(sound / (3 * sound.std()))
            sound = sosfilt(butter(2, (400, 5000), "band", fs=SAMPLE_RATE, output="sos"), sound)
            sound = soxr.resample(sound, SAMPLE_RATE, SAMPLE_RATE * 1.0002)
        if length := int(self.reverberation_s * SAMPLE_RATE):
            tail = np.random.default_rng(0).normal(size=length) * np.logspace(0, -3, length)
            sound = fftconvolve(sound, np.append(1, tail / np.linalg.norm(tail)))
        sound = np.pad(sound, (round(self.delay_s * SAMPLE_RATE), 0))[: len(far)]
        return sound * far.std() / sound.std() * 10 ** (self.gain_db / 20)


PATHS = {
    "40 ms, -3 dB": EchoPath(0.04, -3),
    "500 ms, 0 dB": EchoPath(0.5, 0),
    "3 ms, -10 dB, as between two microphones": EchoPath(0.003, -10, 0.3),
    "120 ms, -20 dB, a room": EchoPath(0.12, -20, 0.4),
    "250 ms, 0 dB, a room": EchoPath(0.25, 0, 0.4),
    "305 ms, 0 dB, a hall and a cheap loudspeaker": EchoPath(0.305, 0, 0.8, is_cheap=True),
}


def party(recording: Path, talks_s: tuple[int, int]) -> Floats:
    """A recording's speech at a standard level, silent but for a part of each cycle."""
    audio = corpus.samples(recording)
    turns = corpus.turns(recording.with_suffix(".rttm")).one_at_a_time().turns
    speech = np.concatenate(
        [audio[int(t.start * SAMPLE_RATE) : int(t.end * SAMPLE_RATE)] for t in turns]
    )
    phase_s = np.arange(CALL_S * SAMPLE_RATE) / SAMPLE_RATE % CYCLE_S
    voice = np.resize(speech, len(phase_s)) * ((talks_s[0] <= phase_s) & (phase_s < talks_s[1]))
    return 0.03 * voice / voice.std()


def talking(result: Result, speaker: str) -> Mask:
    frames = np.zeros(CALL_S * FRAME_RATE, bool)
    for turn in result.turns:
        if turn.speaker == speaker:
            frames[round(turn.start * FRAME_RATE) : round(turn.end * FRAME_RATE)] = True
    return frames


def by_channel(diarizer: Diarizer, near: Floats, far: Floats) -> tuple[Mask, Mask]:
    call = np.column_stack((near, far)) + np.random.default_rng(1).normal(0, 2e-4, (len(far), 2))
    result = diarizer.diarize(call, sample_rate=SAMPLE_RATE, per_channel=True)
    return talking(result, "S1"), talking(result, "S2")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    recordings = corpus.recordings(parser.parse_args().folder)
    diarizer = Diarizer(voices="gaussian")
    totals = {name: np.zeros((4, 2)) for name in PATHS}
    for ours, theirs in itertools.islice(
        zip(recordings, recordings[::-1], strict=True), len(recordings) // 2
    ):
        near, far = party(ours, NEAR_TALKS_S), party(theirs, FAR_TALKS_S)
        true_near, true_far = by_channel(diarizer, near, far)
        for name, path in PATHS.items():
            found_near, found_far = by_channel(diarizer, near + path.echo_of(far), far)
            samples = (
                found_near[true_far & ~true_near],
                found_near[true_near & true_far],
                found_near[true_near & ~true_far],
                found_far[true_far],
            )
            totals[name] += [(frames.sum(), len(frames)) for frames in samples]
    print("| Echo | Taken for speech % | Double-talk kept % | Near alone kept % | Far kept % |")
    print("|---|--:|--:|--:|--:|")
    for name, counts in totals.items():
        print(f"| {name} |", " | ".join(f"{100 * a / b:.1f}" for a, b in counts), "|")


if __name__ == "__main__":
    main()
