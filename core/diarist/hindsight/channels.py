"""A call recording with one party on each channel. No voices need telling apart."""

from collections import deque

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from diarist.arrays import Floats, bridge, stretches
from diarist.audio.container import Track
from diarist.clock import seconds
from diarist.errors import AudioError
from diarist.features.tape import Tape
from diarist.hindsight.hearing import Hearing
from diarist.hindsight.recording import BREATH_FRAMES
from diarist.options import AudioFormat
from diarist.result import Result, label
from diarist.stages import Stages
from diarist.tracking.pieces import SCRAP_FRAMES

# Speech with less than this share of another channel's power (-12 dB) is its echo or crosstalk.
CROSSTALK = 1 / 16
ECHO_FRAMES = 30  # how far from its source an echo may lie
# Channels whose levels correlate above this carry the same sound.
SAME_SOUND = 0.98


class Party:
    def __init__(self, stages: Stages, sample_rate: int) -> None:
        self._power: list[Floats] = []
        self.hearing = Hearing(stages, AudioFormat(sample_rate=sample_rate), self._note)

    def level(self) -> Floats:
        """The highest power near each frame."""
        edge = np.zeros(ECHO_FRAMES, np.float32)
        power = np.concatenate((edge, *self._power, edge, edge[:1]))
        level: Floats = sliding_window_view(power, 2 * ECHO_FRAMES + 1).max(axis=1)
        return level

    def _note(self, tape: Tape, start: int, end: int) -> None:
        self._power.append(tape.mel.read(start, end).sum(axis=1))


def diarize_channels(track: Track, stages: Stages) -> Result:
    """The first channel is S1, the second S2, and so on."""
    if track.format.channels == 1:
        raise AudioError("per_channel needs a channel for each party, but the audio has only one")
    parties = [Party(stages, track.format.sample_rate) for _ in range(track.format.channels)]
    for chunk in track.chunks:
        for party, samples in zip(parties, chunk.T, strict=True):
            deque(party.hearing.feed(samples), maxlen=0)
    for party in parties:
        deque(party.hearing.finish(), maxlen=0)

    levels = np.array([party.level() for party in parties])
    if any(party.hearing.spans for party in parties) and _all_alike(np.sqrt(levels)):
        raise AudioError("per_channel needs a party on each channel, but all carry the same sound")
    turns = []
    for channel, party in enumerate(parties):
        talking = np.zeros(levels.shape[1], bool)
        for span in party.hearing.spans:
            talking[span.start : span.end] = True
        talking &= levels[channel] >= CROSSTALK * levels.max(axis=0)
        turns += [
            (seconds(start), seconds(end), label(channel + 1))
            for start, end in stretches(bridge(talking, BREATH_FRAMES))
            if end - start >= SCRAP_FRAMES
        ]
    return Result.of(turns, parties[0].hearing.duration_s)


def _all_alike(amplitudes: Floats) -> bool:
    """Whether the channels rise and fall together, and none is faint enough to be crosstalk."""
    power = amplitudes.var(axis=1)
    comparable = power.min() > CROSSTALK * power.max()
    return bool(comparable and np.corrcoef(amplitudes).min() > SAME_SOUND)
