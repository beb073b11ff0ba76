"""Runs a change detector on the sound of speech, and puts what it finds back on the clock."""

from dataclasses import dataclass, field
from typing import Annotated

import numpy as np
from pydantic import Field

from diarist.arrays import Ints, Mask
from diarist.audio.ring import Ring
from diarist.features.tape import Tape
from diarist.segmenters.bic import BicDetector
from diarist.segmenters.kcd import KcdDetector
from diarist.segmenters.speech import HISTORY_FRAMES

Detector = Annotated[BicDetector | KcdDetector, Field(discriminator="kind")]

SNAP_FRAMES = 50  # of sound. People change over in pauses, so a change moves this far to one.
SNAP_PAUSE_FRAMES = 8
PATIENCE_FRAMES = 350  # the longest wait for the detector, which is slow when sound is sparse


@dataclass
class ChangeFinder:
    detector: Detector
    # The detector hears no pauses. This is the frame of each vector that it was fed.
    fed: Ring = field(default_factory=lambda: Ring.empty(HISTORY_FRAMES, dtype=np.int64))
    fed_until: int = 0
    pending: list[int] = field(default_factory=list)

    def step(self, tape: Tape, sound: Mask, commit: int) -> list[int]:
        """The changes that are new or not yet committed. `sound` ends at the tape's edge."""
        unheard = sound[len(sound) - (tape.edge - self.fed_until) :]
        changes = self.pending
        if unheard.any():
            self.fed.append(self.fed_until + unheard.nonzero()[0])
            vectors = self.detector.features(tape, self.fed_until, tape.edge)[unheard]
            changes = changes + [self._snap(change) for change in self.detector.feed(vectors)]
        self.fed_until = tape.edge
        self.pending = [change for change in changes if change >= commit]
        return changes

    @property
    def vetted(self) -> int:
        """The frame before which the detector has had its chance."""
        last = max(0, self.fed.end - self.detector.delay)
        return max(int(self.fed.read(last - 1, last)[0]), self.fed_until - PATIENCE_FRAMES)

    def _snap(self, change: int) -> int:
        first = max(0, change - SNAP_FRAMES)
        frames = self.fed.read(first, min(self.fed.end, change + SNAP_FRAMES))
        return int(frames[snap(frames, change - first)])


def snap(frames: Ints, change: int) -> int:
    """Of the frames of sound near a change, the one that ends the longest pause, if any does."""
    pauses = np.diff(frames)
    return int(pauses.argmax()) + 1 if pauses.max() > SNAP_PAUSE_FRAMES else change
