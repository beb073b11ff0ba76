"""Decodes a container's packets into frames of audio, and those into arrays of floats."""

from collections.abc import Iterator, Sequence
from typing import Any

import av

from diarist.arrays import Floats
from diarist.audio import amr
from diarist.audio.timestamps import JITTER_S, PlayerClock
from diarist.clock import SAMPLE_RATE
from diarist.errors import AudioError

CHUNK_SAMPLES = 2**15  # a codec's own frames are so short that handling them singly is slow
MOST_BAD_PACKETS = 3  # and one more for each minute decoded
# A track that starts late or ends early must not hold up the others for ever. This is how much of
# their audio may wait for it: in a file, where waiting costs only memory, and on a live stream.
FILE_WAITING_S, LIVE_WAITING_S = 1800, 15


class TrackDecoder:
    """One audio track's packets in, and an unbroken run of frames out, with silence in its gaps."""

    def __init__(self, stream: av.AudioStream, clock: PlayerClock) -> None:
        self.stream, self.clock = stream, clock
        self._layout = stream.layout if stream.channels else av.AudioLayout("mono")
        self._rate = stream.sample_rate or SAMPLE_RATE
        is_amr = stream.codec_context.name in amr.CODECS
        self._comfort_noise = amr.ComfortNoise(self._rate) if is_amr else None
        self._skipped_to_s, self.bad_packets = 0.0, 0

    def decode(self, packet: "av.Packet[Any]") -> Iterator[av.AudioFrame]:
        try:
            frames = self._frames_of(packet)
        except av.InvalidDataError:
            # A tag or padding between packets looks like a bad one, and holds no audio.
            self.bad_packets += 1
            if self.bad_packets > MOST_BAD_PACKETS + self.clock.position_s / 60:
                raise
            return
        for frame in frames:
            self._layout, self._rate = frame.layout, frame.sample_rate
            start_s = self.clock.place(frame.time)
            if self._skipped_to_s and start_s < self._skipped_to_s - JITTER_S:
                raise AudioError("the audio tracks are not interleaved; choose one with `track`")
            if start_s > self.clock.position_s + JITTER_S:
                yield from self._silence_until(start_s)
            self.clock.position_s += frame.samples / frame.sample_rate
            yield frame

    def skip_to(self, time_s: float) -> Iterator[av.AudioFrame]:
        """Give up waiting for audio from before `time_s`, and yield silence in its place."""
        if time_s > self.clock.position_s + JITTER_S:
            self._skipped_to_s = time_s
            yield from self._silence_until(time_s)

    def _frames_of(self, packet: "av.Packet[Any]") -> list[av.AudioFrame]:
        if self._comfort_noise and 0 < packet.size <= amr.DESCRIPTOR_BYTES:
            return [self._comfort_noise.frame_for(packet.size)]
        frames = self.stream.decode(packet)
        if self._comfort_noise and frames:
            self._comfort_noise.hear(frames[-1])
        return frames

    def _silence_until(self, time_s: float) -> Iterator[av.AudioFrame]:
        samples = round((time_s - self.clock.position_s) * self._rate)
        for start in range(0, samples, CHUNK_SAMPLES):
            frame = av.AudioFrame("flt", self._layout, min(CHUNK_SAMPLES, samples - start))
            frame.planes[0].update(bytes(frame.planes[0].buffer_size))
            frame.sample_rate = self._rate
            self.clock.position_s += frame.samples / self._rate
            yield frame


def decode_tracks(
    container: av.container.InputContainer, decoders: Sequence[TrackDecoder], live: bool
) -> Iterator[tuple[int, av.AudioFrame]]:
    """Each frame with the index of its decoder. No track falls far behind the others."""
    indices = {decoder.stream.index: index for index, decoder in enumerate(decoders)}
    decoded_s, lag_s = 0.0, LIVE_WAITING_S if live else FILE_WAITING_S / len(decoders)
    try:
        for packet in container.demux([decoder.stream for decoder in decoders]):
            decoder = decoders[index := indices[packet.stream.index]]
            for frame in decoder.decode(packet):
                yield index, frame
                decoded_s = decoder.clock.position_s
                for other in (*range(index), *range(index + 1, len(decoders))):
                    for silence in decoders[other].skip_to(decoded_s - lag_s):
                        yield other, silence
    except av.FFmpegError as error:
        raise AudioError(
            f"the audio is damaged or cut short after {decoded_s:.1f} s: {error.strerror}"
        ) from error
    if not decoded_s and any(decoder.bad_packets for decoder in decoders):
        raise AudioError("the audio is damaged: none of it can be decoded")


class FloatConverter:
    """Frames in, and arrays [samples, channels] at one rate out.

    Recordings that were joined may change their rate and layout on the way. With no `layout`, each
    frame keeps its own. With no `chunk_samples`, nothing is held back to make longer arrays.
    """

    def __init__(self, rate: int, layout: av.AudioLayout | None, chunk_samples: int | None) -> None:
        self._rate, self._layout, self._chunk_samples = rate, layout, chunk_samples
        self._resampler: av.AudioResampler | None = None
        self._input: tuple[str, str, int] | None = None

    def convert(self, frame: av.AudioFrame) -> list[Floats]:
        chunks, kind = [], (frame.format.name, frame.layout.name, frame.sample_rate)
        if not self._resampler or kind != self._input:
            chunks, self._input = self.flush(), kind
            layout = self._layout or frame.layout
            self._resampler = av.AudioResampler("flt", layout, self._rate, self._chunk_samples)
        frame.pts = None
        return chunks + list(map(_rows, self._resampler.resample(frame)))

    def flush(self) -> list[Floats]:
        return list(map(_rows, self._resampler.resample(None))) if self._resampler else []


def _rows(frame: av.AudioFrame) -> Floats:
    return frame.to_ndarray().reshape(frame.samples, -1)
