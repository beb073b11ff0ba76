"""The feature sets C0 to C5 of Fergani, Davy and Houacine (their Table 3)."""

from collections.abc import Callable
from typing import Literal

import numpy as np

from diarist.arrays import Floats
from diarist.features import spectrum
from diarist.features.tape import Tape

FeatureSet = Literal["C0", "C1", "C2", "C3", "C4", "C5"]

MFCCS = 16
LPC_ORDER = 10
FILTER_BANKS = 10
DELTA_FRAMES = 2  # differences look back only, so that they add no latency


def levinson(windows: Floats) -> tuple[Floats, Floats]:
    """Prediction and reflection coefficients, by Levinson and Durbin. [frames, 10] each"""
    width = windows.shape[1]
    lags = np.stack(
        [np.vecdot(windows[:, k:], windows[:, : width - k]) for k in range(LPC_ORDER + 1)], axis=1
    ).astype(float)
    error = lags[:, 0] * 1.0001 + spectrum.SILENT_POWER  # a trace of white noise keeps it stable
    predictor, reflection = np.zeros((2, len(windows), LPC_ORDER))
    for i in range(LPC_ORDER):
        k = (lags[:, i + 1] - np.vecdot(predictor[:, :i], lags[:, i:0:-1])) / error
        predictor[:, :i] -= k[:, None] * predictor[:, :i][:, ::-1]
        predictor[:, i] = reflection[:, i] = k
        error *= 1 - k * k
    return predictor, reflection


def lpc_cepstra(predictor: Floats) -> Floats:
    """The cepstrum of the all-pole filter: cₙ = aₙ + Σ (k/n) cₖ aₙ₋ₖ."""
    cepstra = predictor.copy()
    for i in range(1, LPC_ORDER):
        weights = np.arange(1, i + 1) / (i + 1)
        cepstra[:, i] += (cepstra[:, :i] * predictor[:, :i][:, ::-1]) @ weights
    return cepstra


def _mfcc(tape: Tape, start: int, end: int) -> Floats:
    return tape.cepstra.read(start, end)[:, 1 : MFCCS + 1]


def _delta(tape: Tape, start: int, end: int) -> Floats:
    return _mfcc(tape, start, end) - _mfcc(tape, start - DELTA_FRAMES, end - DELTA_FRAMES)


def _delta_delta(tape: Tape, start: int, end: int) -> Floats:
    return _delta(tape, start, end) - _delta(tape, start - DELTA_FRAMES, end - DELTA_FRAMES)


def prediction(tape: Tape, start: int, end: int) -> tuple[Floats, Floats]:
    return levinson(spectrum.taper(tape.windows(start, end, spectrum.WINDOW_SAMPLES)))


def _lpcc_and_reflection(tape: Tape, start: int, end: int) -> Floats:
    predictor, reflection = prediction(tape, start, end)
    return np.hstack((lpc_cepstra(predictor), reflection))


def _lpcc(tape: Tape, start: int, end: int) -> Floats:
    return _lpcc_and_reflection(tape, start, end)[:, :LPC_ORDER]


def _filter_banks(tape: Tape, start: int, end: int) -> Floats:
    return np.log(spectrum.pool_bands(tape.mel.read(start, end), FILTER_BANKS))


_PARTS: dict[FeatureSet, list[Callable[[Tape, int, int], Floats]]] = {
    "C0": [_mfcc],
    "C1": [_mfcc, _lpcc],
    "C2": [_mfcc, _lpcc_and_reflection],
    "C3": [_mfcc, _lpcc_and_reflection, _filter_banks],
    "C4": [_mfcc, _delta],
    "C5": [_mfcc, _delta, _delta_delta],
}


def extract(name: FeatureSet, tape: Tape, start: int, end: int) -> Floats:
    """[end - start, 16 to 48]"""
    return np.hstack([part(tape, start, end) for part in _PARTS[name]], dtype=float)
