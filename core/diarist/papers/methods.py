"""Each system by name, as a composition of the parts beside this file."""

import functools
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from diarist import blas
from diarist.arrays import Floats, Ints
from diarist.audio.container import OnProgress, Source, open_track
from diarist.errors import OptionError
from diarist.features import sets
from diarist.options import AudioFormat, Distance, MethodName, SpeakerCount
from diarist.papers import curves, fergani, hmm, lu_zhang, merging, online, windows
from diarist.papers.gaussians import split
from diarist.papers.merging import SpeakerRange
from diarist.papers.speech import Features, Speech
from diarist.result import Result
from diarist.segmenters.bic import BLOCK_FRAMES, FIRST_WINDOW, BicDetector

LONGEST_S = 3 * 3600  # clustering compares every segment with every other


class Choices(SpeakerCount):
    kcd_features: sets.FeatureSet | None = None
    """For `kcd-ahc` and `glr-bic`. The default is the paper's choice, C2."""
    distance: Distance | None = None
    """For `distbic`. The default is `glr`."""


Segmenter = Callable[[Floats], list[int]]
Clusterer = Callable[[list[Floats], SpeakerRange], Ints]
System = Callable[[Floats, Choices], Ints]  # from the vectors of speech to each one's speaker


class Method(NamedTuple):
    system: System
    features: Features | None = BicDetector().features  # None is one of the sets C0 to C5


def bic_changes(vectors: Floats) -> list[int]:
    return BicDetector().feed(vectors)


def by_vector(changes: list[int], speakers: Ints, count: int) -> Ints:
    return speakers.repeat(np.diff([0, *changes, count]))


def _paired(segment: Segmenter = bic_changes, cluster: Clusterer = merging.c_bic) -> System:
    def system(vectors: Floats, choices: Choices) -> Ints:
        changes = segment(vectors)
        speakers = cluster(split(vectors, changes), choices.speaker_range)
        return by_vector(changes, speakers, len(vectors))

    return system


def _linked(grow: Callable[[Floats, fergani.Setting], fergani.Dendrogram], stop: float) -> System:
    def system(vectors: Floats, choices: Choices) -> Ints:
        tree = grow(vectors, fergani.Setting())
        speakers = tree.cut(tree.count(stop, choices.speaker_range))
        return by_vector(tree.changes, speakers, len(vectors))

    return system


def _distbic(vectors: Floats, choices: Choices) -> Ints:
    segment = functools.partial(curves.distbic, distance=choices.distance or "glr")
    return _paired(segment)(vectors, choices)


METHODS: dict[MethodName, Method] = {
    "kcd-ahc": Method(_linked(fergani.kcd_dendrogram, fergani.HEIGHT), features=None),
    "glr-bic": Method(_linked(fergani.glr_dendrogram, fergani.PENALTY), features=None),
    "distbic": Method(_distbic),
    "t2-bic": Method(_paired(windows.t2_bic)),
    "mdl": Method(_paired(windows.mdl)),
    "ajmera": Method(_paired(windows.ajmera)),
    "seqdac": Method(_paired(windows.seqdac)),
    "lu-zhang": Method(_paired(lu_zhang.changes, lu_zhang.track), lu_zhang.features),
    "lfc": Method(_paired(cluster=online.lfc)),
    "dsc": Method(_paired(cluster=online.dsc)),
    "hsc": Method(_paired(cluster=online.hsc)),
    "c-bic": Method(_paired()),
    "c-sid": Method(_paired(cluster=merging.c_sid)),
    "hmm": Method(lambda vectors, choices: hmm.hmm(vectors, choices.speaker_range)),
}


def diarize(
    source: Source,
    method: MethodName,
    on_progress: OnProgress | None = None,
    *,
    track: int | None = None,
    sample_rate: int | None = None,
    **options: Any,
) -> Result:
    """The keywords are as for `diarist.diarize`, and `options` are the fields of `Choices`."""
    if method not in METHODS:
        raise OptionError(f"method={method!r:.60}: it must be one of {', '.join(METHODS)}")
    choices, (system, features) = Choices.parse(**options), METHODS[method]
    if choices.distance and method != "distbic":
        raise OptionError("distance is for the method distbic")
    if choices.kcd_features and features:
        raise OptionError("kcd_features is for the methods kcd-ahc and glr-bic")
    features = features or functools.partial(sets.extract, choices.kcd_features or "C2")
    raw = None if sample_rate is None else AudioFormat.parse(sample_rate=sample_rate)
    opened = open_track(source, on_progress, raw=raw, longest_s=LONGEST_S, track=track)
    with opened as audio, blas.single_threaded():
        speech = Speech.hear(audio, features)
        if len(speech.vectors) < FIRST_WINDOW * BLOCK_FRAMES:
            return speech.turns(np.zeros(len(speech.vectors), int))
        return speech.turns(system(speech.vectors, choices))
