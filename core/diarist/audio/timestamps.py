"""Places a track's audio at the times where a media player would play it."""

import math
from dataclasses import dataclass
from typing import Self

import av

from diarist.errors import AudioError, TooLongError

JITTER_S = 0.1  # timestamps this far from where they are expected still mean continuous audio
START_SPREAD_S = 1.0  # by which the first timestamps of two whole recordings may differ
# Where a sender can reset its timestamps, a longer jump is such a reset and not a gap.
LONGEST_DROPOUT_S = 600
# A few bytes can declare days of silence, so gaps of over LONG_GAP_S have a limit in all.
LONG_GAP_S, MOST_GAPS_S = 10, 12 * 3600


@dataclass
class PlayerClock:
    """Compares one track's timestamps with the audio so far. The caller advances `position_s`."""

    origin_s: float | None  # the timestamp at which a player shows 0:00. None means the first.
    may_reset: bool  # whether the format lets timestamps jump, as a broadcast's do
    longest_gap_s: float
    is_bare: bool  # a codec's frames with no container, whose timestamps are FFmpeg's estimates
    position_s: float = 0.0  # the audio so far, with its gaps filled
    _first_s: float = math.nan
    _latest_s: float = math.nan
    _long_gaps_s: float = 0.0

    @classmethod
    def of(cls, container: av.container.InputContainer, live: bool) -> Self:
        """A player starts with the earliest stream, which may be the picture or another track."""
        start = container.start_time if len(container.streams) > 1 else None
        flags = av.format.Flags(container.format.flags)
        may_reset = av.format.Flags.ts_discont in flags
        return cls(
            origin_s=None if start is None else start / av.time_base,
            may_reset=may_reset,
            longest_gap_s=LONGEST_DROPOUT_S if may_reset or live else math.inf,
            is_bare=av.format.Flags.generic_index in flags and not may_reset,
        )

    def place(self, timestamp_s: float | None) -> float:
        """The player's time for audio with this timestamp. Silence must fill any gap before it."""
        if timestamp_s is None:
            return self.position_s
        if math.isnan(self._first_s):
            self._first_s = timestamp_s
        went_back, self._latest_s = timestamp_s < self._latest_s - JITTER_S, timestamp_s
        # Going back to the very start is how a second recording, appended to the first, begins.
        is_start = -START_SPREAD_S < timestamp_s - self._first_s <= JITTER_S
        if went_back and not self.may_reset and not is_start:
            raise AudioError(
                f"the recording's fragments are out of order or repeated: after "
                f"{self.position_s:.1f} s it goes back to {timestamp_s:.1f} s"
            )
        gap_s = 0.0 if self.origin_s is None else timestamp_s - self.origin_s - self.position_s
        # Small gaps are left to add up until they are worth filling, unless they are estimates.
        is_misestimate = self.is_bare and gap_s <= JITTER_S
        if self.origin_s is None or went_back or is_misestimate or gap_s > self.longest_gap_s:
            self.origin_s, gap_s = timestamp_s - self.position_s, 0.0
        self._count_gap(gap_s)
        return self.position_s + gap_s

    def _count_gap(self, gap_s: float) -> None:
        self._long_gaps_s += gap_s if gap_s > LONG_GAP_S else 0
        if self._long_gaps_s > MOST_GAPS_S:
            raise TooLongError(
                f"the recording's timestamps leave over {MOST_GAPS_S // 3600} hours without audio"
            )
