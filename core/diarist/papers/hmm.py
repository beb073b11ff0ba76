"""Ajmera and Wooters: an HMM with a minimum duration, whose states merge with no threshold."""

import itertools

import numpy as np

from diarist.arrays import Floats, Ints
from diarist.papers import mixtures
from diarist.papers.merging import SpeakerRange
from diarist.papers.mixtures import Mixture
from diarist.segmenters.bic import BLOCK_FRAMES

# The survey gives none of these.
LEAST_BLOCKS = 15  # that a speaker holds the floor
VECTORS_PER_STATE, MOST_STATES = 500, 24  # at the start, which must be too many
COMPONENTS = 3  # of each state at the start. A merged state has those of both.
SETTLING_STEPS = 2  # of segmenting and training, before the first merge
TRAINING_VECTORS = 20_000  # in all, evenly spread
TRIED_PAIRS = 6  # the likeliest, of which the best is merged. Trying all would be ten times slower.


def hmm(vectors: Floats, speakers: SpeakerRange) -> Ints:
    """Each vector's speaker."""
    (fewest, most), stride = speakers, len(vectors) // TRAINING_VECTORS + 1
    count = max(min(len(vectors) // VECTORS_PER_STATE, MOST_STATES), 2 * fewest)
    count = min(count, len(vectors) // (LEAST_BLOCKS * BLOCK_FRAMES))
    if count <= 1:
        return np.zeros(len(vectors), int)
    sample, labels = vectors[::stride], np.arange(len(vectors)) * count // len(vectors)
    states = [mixtures.fit(sample[labels[::stride] == n], COMPONENTS) for n in range(count)]
    for step in itertools.count():
        scores = np.column_stack([state.score_samples(vectors) for state in states])
        blocks = np.add.reduceat(scores, np.arange(0, len(vectors), BLOCK_FRAMES))
        used, path = np.unique(viterbi(blocks, LEAST_BLOCKS), return_inverse=True)
        if step and len(used) < fewest:
            break
        labels = path.repeat(BLOCK_FRAMES)[: len(vectors)]
        owned = [sample[labels[::stride] == n] for n in range(len(used))]
        states = [mixtures.refit(own, [states[n]], [1]) for n, own in zip(used, owned, strict=True)]
        if step < SETTLING_STEPS:
            continue
        if len(states) <= fewest:
            break
        fits = np.array([scores[labels == n].mean(axis=0)[used] for n in range(len(used))])
        gain, pair, merged = _best_merge(states, owned, fits)
        if gain < 0 and len(states) <= most:
            break
        states = [merged, *(state for n, state in enumerate(states) if n not in pair)]
    return labels


def viterbi(scores: Floats, least: int) -> Ints:
    """The likeliest states, each held for at least `least` steps. [steps, states] → [steps]

    A state's chain of sub-states shares one density, so entering it is one jump of `least` steps.
    """
    totals = np.cumulative_sum(scores, axis=0, include_initial=True)
    best, entered = np.full(totals.shape, -np.inf), np.zeros(totals.shape, bool)
    best[0] = 0
    for end in range(least, len(totals)):
        stay = best[end - 1] + scores[end - 1]
        enter = best[end - least].max() + totals[end] - totals[end - least]
        best[end], entered[end] = np.maximum(stay, enter), enter > stay
    path, end, state = np.zeros(len(scores), int), len(scores), best[-1].argmax()
    while end > 0:
        start = end - (least if entered[end, state] else 1)
        path[start:end] = state
        end, state = start, best[start].argmax() if entered[end, state] else state
    return path


def _best_merge(
    states: list[Mixture], owned: list[Floats], fits: Floats
) -> tuple[float, tuple[int, int], Mixture]:
    """By eq. 42. `fits` is each state's mean log-likelihood (columns) of each one's vectors."""
    losses = fits.diagonal()[:, None] - fits
    pairs = sorted(
        itertools.combinations(range(len(states)), 2), key=lambda p: losses[p] + losses[p[::-1]]
    )
    trials = []
    for a, b in pairs[:TRIED_PAIRS]:
        both = np.concatenate((owned[a], owned[b]))
        merged = mixtures.refit(both, [states[a], states[b]], [len(owned[a]), len(owned[b])])
        apart = sum(states[n].score_samples(owned[n]).sum() for n in (a, b))
        trials.append((float(merged.score_samples(both).sum() - apart), (a, b), merged))
    return max(trials, key=lambda trial: trial[0])
