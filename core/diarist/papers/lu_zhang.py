"""Lu and Zhang: divergence peaks, confirmed by Bayesian fusion, and tracking with growing models.

As published, only covariances are compared, so that the channel does not count. The survey gives no
thresholds and no fusion model, so ours need no training: each distance is taken over its own median
in the last half minute, and the fusion is naive Bayes on the logs of those ratios.
"""

from dataclasses import dataclass, field

import numpy as np

from diarist.arrays import Floats, Ints, outer_sum
from diarist.features import sets
from diarist.features.tape import Tape
from diarist.papers.curves import curve, places
from diarist.papers.gaussians import divergence, kl2, running_sums
from diarist.papers.merging import SpeakerRange
from diarist.segmenters.bic import BLOCK_FRAMES

WINDOW, HOP = 30, 5  # in blocks: 3 s, with 2.5 s of overlap
RECENT_HOPS = 60
LSP, MFCC, PITCH = slice(0, 10), slice(10, 26), slice(26, 27)
# For each of those, how far the log ratio rises at a change, and its spread with or without one.
RISE, SPREAD = np.array([0.5, 0.35, 1.0]), np.array([0.4, 0.3, 1.3])
FULL_FRAMES = 600  # a component that has absorbed this many is left as it is
NEAREST = 5  # K
NEW_SPEAKER = 2.2  # a segment this far from every speaker is a new one

_GRID = np.linspace(0, np.pi, 257)


def features(tape: Tape, start: int, end: int) -> Floats:
    pairs = line_spectral_pairs(sets.prediction(tape, start, end)[0])
    pitch = np.log(tape.pitch_hz.read(start, end).clip(1))
    return np.column_stack((pairs, sets.extract("C0", tape, start, end), pitch))


def line_spectral_pairs(predictor: Floats) -> Floats:
    """In radians. They are where the phase of A(ω) + (p + 1)ω/2 passes each multiple of π/2."""
    order = predictor.shape[1]
    response = np.fft.rfft(np.insert(-predictor, 0, 1, axis=1), 2 * (len(_GRID) - 1))
    phase = (np.unwrap(np.angle(response)) + (order + 1) * _GRID / 2) / (np.pi / 2)
    return np.array([np.interp(np.arange(1, order + 1), row, _GRID) for row in phase])


def changes(vectors: Floats) -> list[int]:
    at = places(len(vectors) // BLOCK_FRAMES, WINDOW, HOP)
    if len(at) < 3:
        return []
    # Pitch is told by its mean, so it alone is compared with the full divergence.
    measures = (LSP, divergence), (MFCC, divergence), (PITCH, kl2)
    distances = np.column_stack(
        [curve(running_sums(vectors[:, part]), at, WINDOW, measure) for part, measure in measures]
    ).clip(1e-6)
    coarse, found = distances[:, 0], []
    for n in range(1, len(at) - 1):
        usual = np.median(distances[max(0, n - RECENT_HOPS) : n + 1], axis=0)
        is_peak = coarse[n - 1] < coarse[n] >= coarse[n + 1] and coarse[n] > usual[0]
        if is_peak and log_odds(distances[n] / usual) > 0:
            found.append(BLOCK_FRAMES * int(at[n]))
    return found


def log_odds(ratios: Floats) -> float:
    """Of a change, from the three features' distances over their usual ones."""
    return float((RISE * (np.log(ratios) - RISE / 2) / SPREAD**2).sum())


@dataclass
class Speaker:
    components: list[Floats] = field(default_factory=list)

    def absorb(self, vectors: Floats) -> None:
        for part in np.array_split(vectors, len(vectors) // FULL_FRAMES + 1):
            if self.components and self.components[-1][0, 0] < FULL_FRAMES:
                self.components[-1] += outer_sum(part)
            else:
                self.components.append(outer_sum(part))

    def distance(self, segment: Floats) -> float:
        """The weighted sum over the nearest components, over what chance alone would give."""
        components = np.array(self.components)
        counts = components[:, 0, 0]
        distances = divergence(components, segment) / _by_chance(counts, segment[0, 0])
        nearest = distances.argsort()[:NEAREST]
        return float(np.average(distances[nearest], weights=counts[nearest]))


def track(segments: list[Floats], speakers: SpeakerRange) -> Ints:
    known: list[Speaker] = []
    labels = []
    for segment in (segment[:, LSP] for segment in segments):
        distances = [speaker.distance(outer_sum(segment)) for speaker in known]
        if len(known) < speakers[1] and min(distances, default=np.inf) > NEW_SPEAKER:
            known.append(Speaker())
            distances.append(0)
        labels.append(nearest := int(np.argmin(distances)))
        known[nearest].absorb(segment)
    return np.array(labels)


def _by_chance(a_frames: Floats, b_frames: float) -> Floats:
    """About how the divergence of two samples of one voice falls as they grow."""
    return WINDOW * BLOCK_FRAMES * (1 / a_frames + 1 / b_frames) / 2 + 1
