"""The `embedding` voice model: 3D-Speaker's CAM++ network, compared by cosine."""

from pathlib import Path

import numpy as np

from diarist.arrays import Floats, Ints
from diarist.errors import ModelError
from diarist.features.spectrum import MEL_BANDS
from diarist.features.tape import Tape
from diarist.models.runtime import Network
from diarist.voices.base import Evidence

SHORTEST_FRAMES = 20  # the network needs a few steps to pool; less is repeated to this length
# Faint noise, at this share of a piece's power, fills the bands that a telephone leaves empty.
# Empty bands are alike for everyone, and would make different callers seem closer.
NOISE_FLOOR = 1e-4
# A short piece's cosine with its speaker's other pieces is lower: by √2 at this length.
NOISY_FRAMES = 90

_NOISE = np.random.RandomState(0).gamma(3, NOISE_FLOOR / 3, (100, MEL_BANDS)).astype(np.float32)


class EmbeddingVoices:
    evidence = Evidence(
        piece_frames=130,
        least_frames=80,
        draft_frames=45,
        length_power=1,
        founding_frames=60,
        typical_similarity=0.72,
        stranger_affinity=0.72,
        distinct_affinity=0.76,
        naming_affinity=0.68,
        doubt=0.26,
        hint_weight=0.06,
    )

    def __init__(self, path: Path) -> None:
        try:
            self._network = Network(path)
            self.size: int = self.describe(
                np.ones((1, SHORTEST_FRAMES, MEL_BANDS), np.float32)
            ).size
        except Exception as error:  # ONNX Runtime's errors share no other base
            raise ModelError(f"{path} is not a speaker embedding network: {error}") from error

    def features(self, tape: Tape, start: int, end: int) -> Floats:
        return tape.mel.read(start, end)

    def describe(self, pieces: Floats) -> Floats:
        frames = np.arange(max(pieces.shape[1], SHORTEST_FRAMES))
        noise = _NOISE[frames % len(_NOISE)] * pieces.mean(axis=(1, 2), keepdims=True)
        bank = np.log(pieces[:, frames % pieces.shape[1]] + noise)
        (embeddings,) = self._network.run(x=bank - bank.mean(axis=1, keepdims=True))
        units: Floats = embeddings / np.linalg.norm(embeddings, axis=1, keepdims=True)
        return units

    def similarity(self, a: Floats, a_frames: Ints, b: Floats, b_frames: Ints) -> Floats:
        boost = np.outer(np.hypot(1, NOISY_FRAMES / a_frames), np.hypot(1, NOISY_FRAMES / b_frames))
        cosines: Floats = a @ b.T * boost
        return cosines

    def absorb(self, pair: Floats, frames: Ints) -> None:
        """The mean of two short embeddings is much worse than one long one, so none is made."""
