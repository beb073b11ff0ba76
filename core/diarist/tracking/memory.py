"""The speakers' models: a bounded sample of the pieces heard, and whose each is."""

from collections.abc import Collection
from dataclasses import dataclass, field

import numpy as np

from diarist.arrays import Floats, Ints
from diarist.tracking import repeats
from diarist.tracking.pieces import Piece
from diarist.voices.base import VoiceModel

# A segmenter's slots flicker on scraps of speech, so a hint counts in full only at this length.
HINT_SECONDS = 1.0
REPLACED_WEIGHT = 0.01
# A candidate's piece is forgotten after this many more, or stray sounds would add up to a speaker.
CANDIDATE_PIECES = 300

_PER_PIECE = ("keys", "frames", "weights", "groups", "voices", "probes")


def hint_trust(weight: float, other_weight: float) -> float:
    return min(weight, other_weight, HINT_SECONDS) / HINT_SECONDS


def _no_ints() -> Ints:
    return np.zeros(0, np.int64)


@dataclass
class Memory:
    """One row per piece. Speakers are the groups with positive ids, candidates the others."""

    # Larger samples make steadier speaker models, and cost their square in time and memory.
    most_per_group: int = 40
    most_in_all: int = 256
    heard: float = 0.0  # seconds of speech, forgotten or not
    replaced: list[int] = field(default_factory=list)  # pieces that were played again
    keys: Ints = field(default_factory=_no_ints)
    frames: Ints = field(default_factory=_no_ints)
    weights: Floats = field(default_factory=lambda: np.zeros(0))
    groups: Ints = field(default_factory=_no_ints)
    voices: Floats = field(default_factory=lambda: np.zeros((0, 0)))
    probes: Floats = field(default_factory=repeats.no_probes)
    # Between pieces, with zeros on the diagonal.
    similarity: Floats = field(default_factory=lambda: np.zeros((0, 0)))
    hints: Floats = field(default_factory=lambda: np.zeros((0, 0)))

    def put(self, piece: Piece, voice: Floats, model: VoiceModel) -> int:
        """Add a piece in group 0, or describe it anew where it is. Returns its row."""
        probes = repeats.probes(piece.signatures)
        if piece.key not in self.keys:
            self._grow(piece.key, voice, probes)
        row = int((self.keys == piece.key).argmax())
        self.heard += piece.weight - float(self.weights[row])
        self.weights[row], self.probes[row] = piece.weight, probes
        originals = repeats.repeated(self.probes, piece.signatures) & (self.keys != piece.key)
        self.replaced += self.keys[originals].tolist()
        self.weights[originals] = self.weights[originals].clip(max=REPLACED_WEIGHT)
        self._describe(row, voice, len(piece.frames), model)
        for key, hint in piece.hints.items():
            for other in (self.keys == key).nonzero()[0]:
                trust = hint_trust(piece.weight, self.weights[other])
                self.hints[row, other] = self.hints[other, row] = hint * trust
        return row

    def trim(self, in_use: Collection[int], model: VoiceModel) -> None:
        """Bring the sample within its bounds, without touching the pieces `in_use`."""
        for key in set(self.replaced).difference(in_use):
            for row in (self.keys == key).nonzero()[0].tolist():
                if self.groups[row] < 0 or (self.groups == self.groups[row]).sum() > 1:
                    self._remove(row)
        self.replaced = [key for key in self.replaced if key in in_use]
        stale = (self.groups < 0) & (self.keys < self.keys.max(initial=0) - CANDIDATE_PIECES)
        for row in reversed(stale.nonzero()[0].tolist()):
            if self.keys[row] not in in_use:
                self._remove(row)
        while len(self.keys) > self.most_per_group:
            _, columns, sizes = np.unique(self.groups, return_inverse=True, return_counts=True)
            crowd = sizes[columns] * [key not in in_use for key in self.keys.tolist()]
            if len(self.keys) > self.most_in_all and (crowd * (self.groups < 0)).any():
                crowd *= self.groups < 0
            elif crowd.max() <= (1 if len(self.keys) > self.most_in_all else self.most_per_group):
                return
            self._thin(((columns == columns[crowd.argmax()]) & (crowd > 0)).nonzero()[0], model)

    def _thin(self, rows: Ints, model: VoiceModel) -> None:
        """Make one group's rows one fewer."""
        pair = rows[self.frames[rows].argsort(kind="stable")[:2]]
        voice = model.absorb(self.voices[pair], self.frames[pair]) if len(pair) > 1 else None
        if voice is not None:
            self.weights[pair[1]] += self.weights[pair[0]]
            self._describe(int(pair[1]), voice, int(self.frames[pair].sum()), model)
            self._remove(int(pair[0]))
        else:
            # Short pieces go first, and otherwise any, so that old speech fades only slowly.
            luck = (self.keys[rows] * self.keys.max() * 0.618034) % 1
            self._remove(int(rows[(self.weights[rows] * (0.5 + luck)).argmin()]))

    def _describe(self, row: int, voice: Floats, frames: int, model: VoiceModel) -> None:
        self.voices[row], self.frames[row] = voice, frames
        (similarity,) = model.similarity(voice[None], self.frames[[row]], self.voices, self.frames)
        similarity[row] = 0
        self.similarity[row] = self.similarity[:, row] = similarity

    def _grow(self, key: int, voice: Floats, probes: Floats) -> None:
        self.voices = self.voices.reshape(-1, len(voice)).astype(voice.dtype, copy=False)
        values = key, 0, 0.0, 0, voice, probes
        for name, value in zip(_PER_PIECE, values, strict=True):
            setattr(self, name, np.concatenate((getattr(self, name), np.array([value]))))
        grown = np.zeros((2, len(self.keys), len(self.keys)))
        grown[0, :-1, :-1], grown[1, :-1, :-1] = self.similarity, self.hints
        self.similarity, self.hints = grown

    def _remove(self, row: int) -> None:
        kept = np.arange(len(self.keys)) != row
        for name in _PER_PIECE:
            setattr(self, name, getattr(self, name)[kept])
        self.similarity = self.similarity.compress(kept, axis=0).compress(kept, axis=1)
        self.hints = self.hints.compress(kept, axis=0).compress(kept, axis=1)
