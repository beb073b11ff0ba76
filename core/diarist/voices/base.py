"""What the tracker asks of a voice model."""

from dataclasses import dataclass
from typing import Protocol

from diarist.arrays import Floats, Ints
from diarist.clock import seconds
from diarist.features.tape import Tape

ORDINARY_FRAMES = 150


@dataclass(frozen=True)
class Evidence:
    """How much a voice model must hear, and how far it can be trusted.

    The thresholds are on affinity: how alike two groups of pieces are, over how alike each is
    within itself. That is near 1 for one person in any room, and lower for two people.
    """

    piece_frames: int  # a full description. Longer is surer, but blends more at a missed change.
    least_frames: int  # a shorter tail of a run is not worth describing
    draft_frames: int  # a draft this long is final, if its speaker is sure
    length_power: float  # how much more a long piece tells than a short one
    founding_frames: int  # the least speech that earns a label
    typical_similarity: float  # of one person's pieces, until the stream shows its own
    stranger_affinity: float  # speech under this with every speaker is held as a candidate
    distinct_affinity: float  # groups under this are two people. Higher finds more speakers.
    naming_affinity: float  # a speaker over this with a voiceprint is that person
    doubt: float  # how far these move when there is little speech. Higher names people later.
    hint_weight: float  # what the segmenter's opinion is worth, in affinity over one second

    def weight(self, frames: int) -> float:
        """What a piece is worth, in seconds of speech heard in pieces of ordinary length."""
        return float(seconds(frames) * (frames / ORDINARY_FRAMES) ** (self.length_power - 1))


class VoiceModel(Protocol):
    """Shared by all streams. A voice is a vector that only its own model can read."""

    @property
    def evidence(self) -> Evidence: ...

    @property
    def size(self) -> int:
        """How many numbers make a voice."""

    def features(self, tape: Tape, start: int, end: int) -> Floats:
        """The features that `describe` reads. [frames, features]"""

    def describe(self, pieces: Floats) -> Floats:
        """The voice in each piece. [pieces, frames, features] → [pieces, voice]"""

    def similarity(self, a: Floats, a_frames: Ints, b: Floats, b_frames: Ints) -> Floats:
        """How alike two lists of voices are, allowing for their lengths. [len(a), len(b)]"""

    def absorb(self, pair: Floats, frames: Ints) -> Floats | None:
        """Two voices of one speaker as one, or None if that would describe them worse."""
