"""A call recording with one party on each channel. No voices need telling apart."""

import itertools
from collections import deque
from contextlib import ExitStack

import numpy as np

from diarist.arrays import Floats, Mask, bridge, stretches
from diarist.audio.container import OnProgress, Track
from diarist.clock import seconds
from diarist.errors import AudioError
from diarist.features.spectrum import MEL_BANDS
from diarist.features.tape import Tape
from diarist.hindsight.echo import echo_frames
from diarist.hindsight.hearing import Hearing
from diarist.hindsight.recording import BREATH_FRAMES
from diarist.hindsight.spool import Spool
from diarist.options import AudioFormat
from diarist.result import Result, label
from diarist.stages import Stages
from diarist.tracking.pieces import SCRAP_FRAMES

# An echo's delay and gain change during a call, so each block is judged with the audio around it.
BLOCK_FRAMES, CONTEXT_FRAMES = 1500, 1000
# Channels carry the same sound if their amplitudes correlate above this from frame to frame, and
# the faintest has at least this share (-12 dB) of the loudest's power.
SAME_SOUND, SAME_LEVEL = 0.99, 1 / 16


class Party:
    """One channel: where it has speech, and its log-mel spectrogram in a temporary file."""

    def __init__(self, stages: Stages, sample_rate: int, spectra: Spool) -> None:
        self.spectra, self._amplitudes = spectra, [np.zeros(0)]
        self.hearing = Hearing(stages, AudioFormat(sample_rate=sample_rate), self._keep)

    def amplitudes(self) -> Floats:
        return np.concatenate(self._amplitudes)

    def speech(self) -> Mask:
        """For each frame, whether there is speech, be it this party's or an echo."""
        speech = np.zeros(len(self.amplitudes()), bool)
        for span in self.hearing.spans:
            speech[span.start : span.end] = True
        return speech

    def _keep(self, tape: Tape, start: int, end: int) -> None:
        mel = tape.mel.read(start, end)
        self.spectra.append(np.log(mel))
        self._amplitudes.append(np.sqrt(mel.sum(axis=1)))


def diarize_channels(track: Track, stages: Stages, on_progress: OnProgress | None) -> Result:
    """The first channel is S1, the second S2, and so on."""
    if track.format.channels == 1:
        raise AudioError(
            "per_channel needs a channel or a track for each party, but the audio has only one"
        )
    with ExitStack() as stack:
        parties = [
            Party(stages, track.format.sample_rate, stack.enter_context(Spool.open(MEL_BANDS)))
            for _ in range(track.format.channels)
        ]
        for chunk in track.chunks:
            for party, samples in zip(parties, chunk.T, strict=True):
                deque(party.hearing.feed(samples), maxlen=0)
        for party in parties:
            deque(party.hearing.finish(), maxlen=0)
        speech = np.array([party.speech() for party in parties])
        if speech.any() and _all_alike(np.array([party.amplitudes() for party in parties])):
            raise AudioError(
                "per_channel needs a party on each channel, but all carry the same sound"
            )
        talking, duration_s = speech.copy(), parties[0].hearing.duration_s
        for start in range(0, speech.shape[1], BLOCK_FRAMES):
            talking[:, start : start + BLOCK_FRAMES] &= ~_echoes(parties, speech, start)
            if on_progress:  # all the audio has been read, so this only shows that work goes on
                on_progress(duration_s, duration_s)
    turns = [
        (seconds(start), seconds(end), label(channel))
        for channel, frames in enumerate(talking, 1)
        for start, end in stretches(bridge(frames, BREATH_FRAMES))
        if end - start >= SCRAP_FRAMES
    ]
    return Result.of(turns, duration_s)


def _echoes(parties: list[Party], speech: Mask, start: int) -> Mask:
    """Where, in the block from `start`, a channel has only another's echo. [channels, frames]"""
    block = speech[:, start : start + BLOCK_FRAMES]
    first, last = max(0, start - CONTEXT_FRAMES), start + BLOCK_FRAMES + CONTEXT_FRAMES
    active = np.flatnonzero(speech[:, first:last].any(axis=1))
    spectra = {channel: parties[channel].spectra.read(first, last) for channel in active}
    echoes = np.zeros_like(block)
    for channel, source in itertools.permutations(active, 2):
        if block[channel].any():
            found = echo_frames(spectra[channel], spectra[source])
            echoes[channel] |= found[start - first :][:BLOCK_FRAMES]
    return echoes


def _all_alike(amplitudes: Floats) -> bool:
    """Whether the channels rise and fall together, and none is faint enough to be crosstalk."""
    power = amplitudes.var(axis=1)
    comparable = power.min() > SAME_LEVEL * power.max()
    return bool(comparable and np.corrcoef(amplitudes).min() > SAME_SOUND)
