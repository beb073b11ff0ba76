"""Samples at any rate, in pieces of any size, become fixed blocks of 16 kHz mono."""

from collections.abc import Iterator
from dataclasses import dataclass, field

import numpy as np
import soxr
from numpy.typing import ArrayLike

from diarist.arrays import Floats
from diarist.clock import FRAME_RATE, FRAME_SAMPLES, RESAMPLER_MARGIN_FRAMES, SAMPLE_RATE
from diarist.errors import AudioError

# Float audio may pass full scale, even by being scaled like 16-bit integers, but no further.
LOUDEST_SAMPLE = 2.0**16
# Channels that correlate below this would mostly cancel in a plain average.
OPPOSED_CORRELATION = -0.5
FLUSH_FRAMES = 8
# The most samples, over all channels, that wait to be mixed. Wide audio costs no more memory.
MOST_UNMIXED_SAMPLES = 2**17


@dataclass
class Intake:
    """Cuts the input at fixed places, so that nothing downstream can tell how it arrived.

    A resampler's inner state cannot be saved. Each block is therefore resampled afresh, with a
    margin on both sides that is longer than the filter and is thrown away. Channels are mixed
    before that, in short runs that also start at fixed places.
    """

    sample_rate: int
    channels: int
    block_frames: int
    received: int = 0  # input samples
    next_frame: int = 0  # where the next block starts
    mixed: list[Floats] = field(default_factory=list)  # mono input of the next block so far
    unmixed: Floats = field(default_factory=lambda: np.zeros(0, np.float32))  # [samples, channels]
    filled: int = 0  # rows of `unmixed` in use

    def __post_init__(self) -> None:
        self.mixed = self.mixed or [np.zeros(-self._bounds()[0], np.float32)]  # the first margin

    @property
    def duration_s(self) -> float:
        return self.received / self.sample_rate

    @property
    def total_frames(self) -> int:
        return self.received * FRAME_RATE // self.sample_rate

    @property
    def samples_wanted(self) -> int:
        """How many more input samples complete the next block."""
        start, end = self._bounds()
        return end - start - sum(map(len, self.mixed)) - self.filled

    def feed(self, samples: ArrayLike) -> Iterator[Floats]:
        """Yield each block that `samples` completes."""
        rows = self._as_rows(np.asarray(samples))
        self.received += len(rows)
        return self._blocks(rows)

    def flush(self) -> Floats:
        """All that is left, followed by a little silence for the analysis windows to hang over."""
        frames = self.total_frames + FLUSH_FRAMES - self.next_frame
        blocks: list[Floats] = []
        while len(blocks) * self.block_frames < frames:
            silence = np.broadcast_to(np.float32(0), (self.samples_wanted, self.channels))
            blocks += self._blocks(silence)
        return np.concatenate(blocks)[: frames * FRAME_SAMPLES]

    def _as_rows(self, samples: Floats) -> Floats:
        if samples.dtype.kind != "f" and samples.dtype not in (np.int16, np.int32):
            raise AudioError(f"samples must be floats, int16 or int32, not {samples.dtype}")
        if not samples.size or (samples.ndim == 1 and self.channels == 1):
            return samples.reshape(-1, self.channels)
        if samples.shape[1:] != (self.channels,):
            raise AudioError(
                f"samples must have the shape (n, {self.channels}) on a stream of "
                f"{self.channels} channel(s), not {samples.shape}"
            )
        return samples

    def _blocks(self, rows: Floats) -> Iterator[Floats]:
        while len(rows):
            if not self.filled:
                run = min(self.samples_wanted, MOST_UNMIXED_SAMPLES // self.channels)
                self.unmixed = np.zeros((run, self.channels), np.float32)
            room = len(self.unmixed) - self.filled
            taken, rows = rows[:room], rows[room:]
            self.unmixed[self.filled : self.filled + len(taken)] = _finite_floats(taken)
            self.filled += len(taken)
            if self.filled == len(self.unmixed):
                self.mixed.append(downmix(self.unmixed))
                self.unmixed, self.filled = np.zeros(0, np.float32), 0
            if not self.samples_wanted:
                mono, (start, _) = np.concatenate(self.mixed), self._bounds()
                self.next_frame += self.block_frames
                self.mixed = [mono[self._bounds()[0] - start :].copy()]
                yield self._resample(mono)

    def _bounds(self) -> tuple[int, int]:
        """The input samples that the next block is made from."""
        return (
            self._position(self.next_frame - RESAMPLER_MARGIN_FRAMES),
            self._position(self.next_frame + self.block_frames + RESAMPLER_MARGIN_FRAMES),
        )

    def _position(self, frame: int) -> int:
        return frame * self.sample_rate // FRAME_RATE

    def _resample(self, mono: Floats) -> Floats:
        if self.sample_rate != SAMPLE_RATE:
            mono = soxr.resample(mono, self.sample_rate, SAMPLE_RATE)
        return mono[RESAMPLER_MARGIN_FRAMES * FRAME_SAMPLES :][: self.block_frames * FRAME_SAMPLES]


def _finite_floats(samples: Floats) -> Floats:
    """Integers are scaled to ±1, and floats that no microphone could give become zero."""
    if samples.dtype.kind == "i":
        return samples / np.float32(-np.iinfo(samples.dtype).min)
    if float(samples.min()) >= -LOUDEST_SAMPLE and float(samples.max()) <= LOUDEST_SAMPLE:
        return samples
    return np.where(np.abs(samples) <= np.float32(LOUDEST_SAMPLE), samples, 0)


def downmix(rows: Floats) -> Floats:
    """Average the channels, after inverting any that would cancel the loudest. [n, c] → [n]"""
    if rows.shape[1] == 1:
        return rows[:, 0].copy()
    channels = rows.T.copy()
    centred = channels - channels.mean(axis=1, keepdims=True)
    power = np.einsum("cn,cn->c", centred, centred).astype(float)
    loudest = power.argmax()
    shared = np.einsum("cn,n->c", centred, centred[loudest])
    opposed = shared < OPPOSED_CORRELATION * np.sqrt(power * power[loudest])
    # Keeping the first channel's polarity avoids a click when another becomes the loudest.
    channels[opposed != opposed[0]] *= -1
    mono: Floats = channels.mean(axis=0)
    return mono
