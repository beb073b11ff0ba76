"""Chooses the segmenter and the voice model, and loads each network once a process."""

import functools
from dataclasses import dataclass
from pathlib import Path
from threading import Lock
from typing import Any

from diarist.errors import ModelError
from diarist.models import store
from diarist.models.catalog import EMBEDDING, SEGMENTATION, Model
from diarist.options import Options, SegmenterName, VoicesName
from diarist.segmenters.base import Segmenter
from diarist.segmenters.bic import BicDetector
from diarist.segmenters.classical import ClassicalSegmenter
from diarist.segmenters.kcd import KcdDetector
from diarist.segmenters.network import SegmentationNetwork
from diarist.segmenters.neural import NeuralSegmenter
from diarist.voices.base import VoiceModel
from diarist.voices.embedding import EmbeddingVoices
from diarist.voices.gaussian import GaussianVoices

_REMEDY = "Run `diarist models` to fetch it, or put it in DIARIST_MODEL_DIR."

_lock = Lock()
_failures: dict[Model, ModelError] = {}  # a failed download is not tried again by this process
_network = functools.cache(SegmentationNetwork)
_embedding = functools.cache(EmbeddingVoices)
_digest = functools.cache(store.digest)


@dataclass(frozen=True)
class Stages:
    """The parts of the pipeline that all streams share. They hold nothing of any stream."""

    segmenter_name: SegmenterName
    voices_name: VoicesName
    segmenter: Segmenter[Any]
    voices: VoiceModel
    files: list[Path]
    advice: str | None  # how to do better, if `auto` had to settle

    def identity(self) -> list[str]:
        return [self.segmenter_name, self.voices_name, *map(_digest, self.files)]

    def voice_identity(self) -> str:
        """Voices can be compared only if this is the same."""
        if self.voices_name == "gaussian":
            return self.voices_name
        return f"{self.voices_name}-{_digest(self.files[-1])[:12]}"


def choose(options: Options, model_dir: Path | None) -> Stages:
    """`auto` is the best that can be had. An explicit choice that cannot be met is an error."""
    missing: list[str] = []

    def obtain(model: Model, choice: str, needed_by: str) -> Path | None:
        if choice not in ("auto", needed_by):
            return None
        try:
            return _obtain(model, model_dir)
        except ModelError as error:
            if choice != "auto":
                problem = f"`{needed_by}` needs the {model.name} model, but {error}"
                raise ModelError(f"{problem}. {_REMEDY}") from error
            missing.append(model.name)
            return None

    with _lock:
        segmentation = obtain(SEGMENTATION, options.segmenter, "neural")
        embedding = obtain(EMBEDDING, options.voices, "embedding")
        voices: VoiceModel = _embedding(embedding) if embedding else GaussianVoices()
        name: SegmenterName
        segmenter: Segmenter[Any]
        if segmentation:
            name, segmenter = "neural", NeuralSegmenter(_network(segmentation))
        elif options.segmenter == "kcd":
            detector = functools.partial(KcdDetector, feature_set=options.kcd_features)
            name, segmenter = "kcd", ClassicalSegmenter(detector)
        else:
            name, segmenter = "bic", ClassicalSegmenter(BicDetector)

    lack = f"No {' or '.join(missing)} model could be had, so speakers will be confused more often."
    return Stages(
        segmenter_name=name,
        voices_name="embedding" if embedding else "gaussian",
        segmenter=segmenter,
        voices=voices,
        files=[path for path in (segmentation, embedding) if path],
        advice=f"{lack} {_REMEDY}" if missing else None,
    )


def _obtain(model: Model, model_dir: Path | None) -> Path:
    if path := store.find(model, model_dir):
        return path
    for failed, error in _failures.items():
        if failed == model or isinstance(error, store.HubUnreachableError):
            raise ModelError(str(error))
    try:
        return store.download(model, store.PATIENCE_S)
    except ModelError as error:
        _failures[model] = error
        raise
