"""How long a stream may hold its place while it sends next to no audio."""

import time

from diarist.audio.pcm import PcmDecoder
from diarist.options import AudioFormat
from diarist_service.errors import IdleError
from diarist_service.fairness.trickle import Trickle
from diarist_service.keys import Caller
from diarist_service.settings import Settings

LEAST_SHARE_OF_REAL_TIME = 0.01  # of raw PCM
LEAST_CONTAINER_BYTES_PER_S = 20  # even digital silence compresses to more


class Idleness:
    """A text frame, such as a keepalive, restarts the idle limit. Only audio ends a pause."""

    def __init__(self, settings: Settings, caller: Caller) -> None:
        self._settings, self._expires_at = settings, caller.expires_at
        self._pause = Trickle(settings.idle_seconds, LEAST_CONTAINER_BYTES_PER_S)
        self._idle_s = 0.0
        self.audio_at = time.time()  # when the latest worthwhile audio came

    def expect(self, raw: AudioFormat) -> None:
        bytes_per_s = PcmDecoder(raw.encoding, raw.channels).row_bytes * raw.sample_rate
        self._pause.least_bytes_per_s = LEAST_SHARE_OF_REAL_TIME * bytes_per_s

    def note(self, waited_s: float, audio_bytes: int, is_text: bool) -> None:
        """After each wait for a frame."""
        if is_worthwhile := self._pause.add(waited_s, audio_bytes):
            self.audio_at = time.time()
        self._idle_s = 0.0 if is_worthwhile or is_text else self._idle_s + waited_s

    def left_s(self) -> float:
        """How long to wait for the next frame. Raises `IdleError` if the time is up."""
        idle_s, pause_s = self._settings.idle_seconds, self._settings.max_pause_seconds
        if self._idle_s >= idle_s:
            raise IdleError(
                f"the client sent next to nothing for {idle_s:g} s (DIARIST_IDLE_SECONDS)"
            )
        if self._pause.waited_s >= idle_s and time.time() > self._expires_at:
            raise IdleError(f"the token has expired, and no audio has come for {idle_s:g} s")
        if self._pause.waited_s >= max(idle_s, pause_s):
            raise IdleError(f"no audio has come for {pause_s:g} s (DIARIST_MAX_PAUSE_SECONDS)")
        return idle_s - self._idle_s
