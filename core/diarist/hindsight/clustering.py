"""Gives every piece of a recording its speaker, knowing all the speakers."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from diarist.arrays import Floats
from diarist.clock import FRAME_RATE
from diarist.tracking.memory import Memory, hint_trust
from diarist.tracking.pieces import Piece
from diarist.tracking.survey import Survey
from diarist.tracking.tracker import Tracker
from diarist.voices.base import VoiceModel

SCORED_AT_ONCE = 512


class _Heard(NamedTuple):
    key: int
    frames: int
    weight: float
    hints: dict[int, float]
    voice: Floats


def cluster(
    described: Iterable[tuple[Piece, Floats]], model: VoiceModel, tracker: Tracker
) -> dict[int, int]:
    """The speaker of each piece, by key.

    The tracker finds the speakers, in bounded memory. Its early verdicts were made on little
    evidence, so all are then dropped and every piece is judged again by the final models.
    """
    heard = []
    for piece, voice in described:
        tracker.observe(piece, voice, model)
        tracker.memory.trim([piece.key], model)
        heard.append(_Heard(piece.key, len(piece.frames), piece.weight, piece.hints, voice))
    if not heard:
        return {}
    tracker.settle(model.evidence)

    heard.sort(key=lambda piece: piece.key)
    survey = Survey(tracker.memory, tracker.memory.groups, model.evidence)
    parts = (
        heard[start : start + SCORED_AT_ONCE] for start in range(0, len(heard), SCORED_AT_ONCE)
    )
    scores = np.concatenate([_score(part, survey, tracker.memory, model) for part in parts])
    named = survey.ids > 0
    best = best_labels(scores[:, named], _links(heard, model.evidence.hint_weight))
    speakers = survey.ids[named][best].tolist()
    return {piece.key: speaker for piece, speaker in zip(heard, speakers, strict=True)}


def _score(pieces: list[_Heard], survey: Survey, memory: Memory, model: VoiceModel) -> Floats:
    """Affinity with each group, times length."""
    keys, frames, _, _, voices = map(np.array, zip(*pieces, strict=True))
    similarity = model.similarity(voices, frames, memory.voices, memory.frames)
    fit = survey.fit(similarity, own=keys[:, None] == memory.keys)
    scores: Floats = fit * frames[:, None] / FRAME_RATE
    return scores


def _links(pieces: list[_Heard], hint_weight: float) -> list[tuple[int, float]]:
    rows = {piece.key: row for row, piece in enumerate(pieces)}
    links = [(-1, 0.0)] * len(pieces)
    for row, piece in enumerate(pieces):
        for key, hint in piece.hints.items():
            trust = hint_trust(piece.weight, pieces[rows[key]].weight)
            links[row] = rows[key], hint_weight * hint * trust
    return links


def best_labels(scores: Floats, links: list[tuple[int, float]]) -> list[int]:
    """The labels with the highest total, where a link pays its strength if its ends agree.

    Each row links to one earlier row at most (or to -1), so the rows form a forest, and Viterbi's
    algorithm solves it exactly: leaves to roots, then back.
    """
    totals, agree = scores.copy(), np.eye(scores.shape[1])
    for row in reversed(range(len(totals))):
        parent, strength = links[row]
        if parent >= 0:
            totals[parent] += (totals[row] + strength * agree).max(axis=1)
    labels: list[int] = []
    for row, (parent, strength) in enumerate(links):
        bonus = strength * agree[labels[parent]] if parent >= 0 else 0
        labels.append(int((totals[row] + bonus).argmax()))
    return labels
