"""Video and multi-track files, made as recorders and editors make them."""

import io
from typing import NamedTuple

import av
import numpy as np

from diarist.audio.container import open_track
from tests.support import RATE


class Sound(NamedTuple):
    samples: np.ndarray  # (n,) or (n, 2), at 16 kHz
    start_s: float = 0
    language: str | None = None
    disposition: int = 0


def muxed(container, *sounds, picture_s=0, codec="aac", options=None):
    file, packets = io.BytesIO(), []
    with av.open(file, "w", container, options or {}) as output:
        if picture_s:
            picture = output.add_stream("mpeg4", rate=5, width=32, height=32)
        layouts = ["mono" if sound.samples.ndim == 1 else "stereo" for sound in sounds]
        streams = [output.add_stream(codec, rate=RATE, layout=layout) for layout in layouts]
        for stream, sound in zip(streams, sounds, strict=True):
            stream.metadata.update({"language": sound.language} if sound.language else {})
            stream.disposition = sound.disposition
        for number in range(5 * picture_s):
            (frame := av.VideoFrame(32, 32, "yuv420p")).pts = number
            packets += picture.encode(frame)
        packets += picture.encode(None) if picture_s else []
        for stream, sound, layout in zip(streams, sounds, layouts, strict=True):
            frame = av.AudioFrame.from_ndarray(sound.samples.reshape(1, -1), "flt", layout)
            frame.sample_rate, frame.pts = RATE, round(sound.start_s * RATE)
            packets += stream.encode(frame) + stream.encode(None)
        output.mux(sorted(packets, key=lambda packet: packet.dts * packet.time_base))
    return file.getvalue()


def retimed(data, container, new_time_s):
    """The same packets with other timestamps. Those for which `new_time_s` is None are lost."""
    file = io.BytesIO()
    with av.open(io.BytesIO(data)) as source, av.open(file, "w", container) as output:
        stream = output.add_stream_from_template(source.streams.audio[0])
        for number, packet in enumerate(packet for packet in source.demux() if packet.size):
            if (time_s := new_time_s(number, float(packet.pts * packet.time_base))) is not None:
                packet.pts = packet.dts = round(time_s / packet.time_base)
                packet.stream = stream
                output.mux(packet)
    return file.getvalue()


class Socket(io.RawIOBase):
    """Bytes that arrive in small pieces, and cannot be read again."""

    def __init__(self, data):
        self._file = io.BytesIO(data)

    def readinto(self, buffer):
        return self._file.readinto(memoryview(buffer)[:333])


def decoded(data, live=False, **options):
    """The samples [n, channels] and their rate."""
    with open_track(Socket(data) if live else data, live=live, **options) as track:
        return np.concatenate(list(track.chunks)), track.format.sample_rate


def onsets(data, **options):
    """When each channel's sound begins."""
    samples, rate = decoded(data, **options)
    return list((np.abs(samples) > 0.02).argmax(axis=0) / rate)
