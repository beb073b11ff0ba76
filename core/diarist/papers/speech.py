"""What every system starts from and ends with: the vectors of speech, and their speakers' turns."""

import itertools
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Self

import numpy as np

from diarist.arrays import Floats, Ints, Mask, stretches
from diarist.audio.container import Track
from diarist.audio.intake import Intake
from diarist.clock import seconds
from diarist.features.tape import Tape
from diarist.listener import PAST_FRAMES
from diarist.result import Result, label
from diarist.segmenters.changes import SNAP_FRAMES, snap
from diarist.segmenters.speech import HANGOVER_FRAMES, SpeechDetector

Features = Callable[[Tape, int, int], Floats]

HOP_FRAMES, LOOKAHEAD_FRAMES = 600, 220


@dataclass(frozen=True)
class Speech:
    vectors: Floats  # of the frames with sound, standardised. Pauses are left out. [n, d]
    frames: Ints  # of each vector
    talking: Mask  # by frame, with short pauses counted in
    duration_s: float

    @classmethod
    def hear(cls, track: Track, features: Features) -> Self:
        """With the speech detector of the `bic` and `kcd` segmenters."""
        intake = Intake(track.format.sample_rate, track.format.channels, HOP_FRAMES)
        tape, detector = Tape.blank(PAST_FRAMES + HOP_FRAMES + LOOKAHEAD_FRAMES), SpeechDetector()
        vectors, frames, talking, start = [], [], [], 0
        for end in _hops(track, intake, tape):
            if end > start:
                speech, sound = (mask[: end - start] for mask in detector.step(tape, start))
                vectors.append(features(tape, start, end)[sound].astype(float))
                frames.append(start + sound.nonzero()[0])
                talking.append(speech)
                start = end
        if not any(map(len, frames)):
            return cls(np.zeros((0, 0)), np.zeros(0, int), np.zeros(0, bool), intake.duration_s)
        raw = np.concatenate(vectors)
        standard = (raw - raw.mean(axis=0)) / (raw.std(axis=0) + 1e-6)
        return cls(standard, np.concatenate(frames), np.concatenate(talking), intake.duration_s)

    def turns(self, speakers: Ints) -> Result:
        """From each vector's speaker. A change moves to a pause that is near, as it does live."""
        runs = stretches(speakers + 1)
        arrivals = dict.fromkeys(speakers[[start for start, _ in runs]].tolist())
        labels = {speaker: label(number) for number, speaker in enumerate(arrivals, 1)}
        edges = [0, *(self._snapped(*pair) for pair in itertools.pairwise(runs)), len(speakers)]
        turns, free = [], 0
        for (index, _), (first, last) in zip(runs, itertools.pairwise(edges), strict=False):
            start = max(free, int(self.frames[first]) - HANGOVER_FRAMES)
            following = self.frames[last] if last < len(speakers) else len(self.talking)
            free = int(min(self.frames[last - 1] + 1 + HANGOVER_FRAMES, following))
            turns += [
                (seconds(start + a), seconds(start + b), labels[speakers[index]])
                for a, b in stretches(self.talking[start:free])
            ]
        return Result.of(turns, self.duration_s)

    def _snapped(self, before: tuple[int, int], after: tuple[int, int]) -> int:
        change = after[0]
        first = max(change - SNAP_FRAMES, sum(before) // 2)
        last = min(change + SNAP_FRAMES, sum(after) // 2 + 1)
        return first + snap(self.frames[first:last], change - first)


def _hops(track: Track, intake: Intake, tape: Tape) -> Iterator[int]:
    """Fills the tape, and yields the frame up to which speech can now be told."""
    for chunk in track.chunks:
        for block in intake.feed(chunk):
            tape.record(block)
            yield tape.edge - LOOKAHEAD_FRAMES
    tape.record(intake.flush(), intake.total_frames)
    yield tape.edge
