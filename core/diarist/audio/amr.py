"""Comfort noise for the pauses of AMR, the codec of phone recordings.

In a pause, a phone sends a silence descriptor now and then, and empty packets in between. FFmpeg
decodes neither. Before the pause it sends a few frames of the background, which a player goes on
imitating. Digital silence in its place would distort the voices on either side.
"""

import av
import numpy as np

CODECS = "amrnb", "amrwb"
EMPTY_BYTES, DESCRIPTOR_BYTES = 1, 6  # any packet of speech is longer
FRAME_S = 0.02


class ComfortNoise:
    def __init__(self, sample_rate: int) -> None:
        self._rate, self._random = sample_rate, np.random.default_rng(0)
        self._background = np.zeros(round(FRAME_S * sample_rate), np.float32)
        self._is_pause = False

    def hear(self, frame: av.AudioFrame) -> None:
        """Note a frame that was decoded, since the last before a pause is the background."""
        self._background, self._is_pause = frame.to_ndarray()[0], False

    def frame_for(self, packet_bytes: int) -> av.AudioFrame:
        """Noise with the background's spectrum. Empty packets outside a pause are lost speech."""
        self._is_pause |= packet_bytes > EMPTY_BYTES
        spectrum = np.abs(np.fft.rfft(self._background)) * self._is_pause
        phases = np.exp(2j * np.pi * self._random.random(len(spectrum)))
        noise = np.fft.irfft(spectrum * phases).astype(np.float32)
        frame = av.AudioFrame.from_ndarray(noise[None], "fltp", "mono")
        frame.sample_rate = self._rate
        return frame
