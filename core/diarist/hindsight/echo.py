"""Finds the frames in which one channel of a call carries only another channel's echo.

An echo is a late, coloured and reverberant copy of its source, and may be just as loud. So it is
known by its likeness. The two spectrograms are cross-correlated to find the delay; the echo's power
in each band is predicted from the source; and a frame is echo if that prediction leaves next to
nothing over. Someone who talks over an echo does leave something, between its harmonics and in its
pauses. Spectrograms, unlike waveforms, stay alike through codecs, distortion and drifting clocks.

All arrays here are natural logarithms of mel power, shaped [frames, bands].
"""

import numpy as np

from diarist.arrays import Floats, Mask, count_within

LONGEST_DELAY_FRAMES = 55
# A delay is real if its correlation stands this many deviations above that of the other delays.
SIGNIFICANT = 6.0
SURROUNDING_FRAMES = 150  # on each side: the delays that show what chance gives
# How fast the echo may die away, in nats a frame: reverberation times of about 0.1 to 1 s.
DECAYS = (1.4, 0.6, 0.3, 0.14)
STRONG_RANGE = 4.0  # nats under a band's peak, within which the source shows the echo's gain
GAIN_QUANTILE = 0.35  # below the middle, since talk over the echo only ever adds power
# To be someone's own, a band must exceed the prediction by this many nats, plus this many times
# the prediction's mean error. So more is asked of an echo that is distorted.
MARGIN, MARGIN_ERRORS = 0.8, 2.0
AUDIBLE = 2.0  # nats above a band's noise
WORST_MISFIT = 4.0  # nats. A greater error is talk over the echo, and counts as this much.
# More of a frame's loudness than this, left unexplained, is speech. Less keeps quieter
# double-talk, and lets more of a distorted echo through.
OWN_SHARE = 0.12
SMOOTHING_FRAMES = 10  # on each side
DUE_FRAMES = 20  # on each side of an echo, which the segmenter's turns overhang


def echo_frames(channel: Floats, source: Floats) -> Mask:
    """For each frame of `channel`, whether it holds nothing but an echo of `source`."""
    nothing = np.zeros(len(channel), bool)
    details = _detail(channel), _detail(source)
    delay = _delay(*details)
    # With no delay to say which is the copy, as between microphones in a room, it is the fainter.
    usable = ~nothing if delay else _level(source) > _level(channel)
    if not (delay or _is_crosstalk(*details, usable)):
        return nothing
    delayed = np.pad(source, ((delay, 0), (0, 0)), "minimum")[: len(source)]
    noise = _noise(channel)
    fits = [_fit(channel, noise, _reverberate(delayed, decay), usable) for decay in DECAYS]
    _, echo = min(fits, key=lambda fit: fit[0])
    return _is_explained(channel, noise, echo)


def _level(spectra: Floats) -> Floats:
    level: Floats = np.exp(spectra).sum(axis=1)
    return level


def _delay(channel: Floats, source: Floats) -> int:
    """By how many frames `channel` follows `source`, or 0 if it does not. Both are `_detail`s."""
    likeness = _likeness(channel, source)[SURROUNDING_FRAMES:]
    before, here, after = (likeness[n : n + LONGEST_DELAY_FRAMES] for n in range(3))
    peaks = np.where((here > before) & (here >= after), here, 0)
    return int(peaks.argmax()) + 1 if peaks.max() > SIGNIFICANT else 0


def _is_crosstalk(channel: Floats, source: Floats, louder: Mask) -> bool:
    """Whether two `_detail`s are alike with no delay, in the frames where `source` is `louder`."""
    likeness = _likeness(channel, source * louder[:, None])
    return bool(likeness[SURROUNDING_FRAMES] > SIGNIFICANT)


def _detail(spectra: Floats) -> Floats:
    """How the spectrum's shape changes, which neither gain nor colouring affects."""
    floored = np.maximum(spectra, spectra.max(axis=0) - 2 * STRONG_RANGE)
    change = np.diff(floored, axis=0, prepend=floored[:1])
    detail: Floats = change - change.mean(axis=1, keepdims=True)
    return detail


def _likeness(channel: Floats, source: Floats) -> Floats:
    """The cross-correlation at each delay out to ±SURROUNDING_FRAMES, in deviations of chance."""
    size = 1 << (len(channel) + 2 * SURROUNDING_FRAMES).bit_length()
    product = np.fft.rfft(channel, size, axis=0) * np.fft.rfft(source, size, axis=0).conj()
    delays = np.arange(-SURROUNDING_FRAMES, SURROUNDING_FRAMES + 1)
    correlation = np.fft.irfft(product.sum(axis=1), size)[delays]
    chance = 1.48 * np.median(np.abs(correlation))  # a deviation that the peak does not inflate
    likeness: Floats = correlation / (chance + 1e-6)
    return likeness


def _reverberate(spectra: Floats, decay: float) -> Floats:
    """Each band holds its peaks, which fade by `decay` a frame and may come a frame early."""
    fading = decay * np.arange(len(spectra))[:, None]
    held: Floats = np.maximum.accumulate(spectra + fading, axis=0) - fading
    held[:-1] = np.maximum(held[:-1], held[1:] - 1)
    return held


def _fit(channel: Floats, noise: Floats, echo: Floats, usable: Mask) -> tuple[float, Floats]:
    """How badly `echo` fits with each band's best gain, and `echo` with those gains."""
    rows, heard = echo[usable], channel[usable]
    is_strong = _is_strong(rows)
    ratios = np.sort(np.where(is_strong, heard - rows, np.inf), axis=0)
    places = (GAIN_QUANTILE * is_strong.sum(axis=0)).astype(int)
    echo = echo + ratios[places, np.arange(ratios.shape[1])]
    misfit = np.abs(heard - np.maximum(echo[usable], noise)).clip(max=WORST_MISFIT)
    return float(misfit.mean()), echo


def _is_strong(spectra: Floats) -> Mask:
    is_strong: Mask = spectra >= np.quantile(spectra, 0.98, axis=0) - STRONG_RANGE
    return is_strong


def _noise(spectra: Floats) -> Floats:
    """Each band's mean level in the pauses, which is about a nat above its lowest tenth."""
    noise: Floats = np.quantile(spectra, 0.1, axis=0) + 1
    return noise


def _is_explained(channel: Floats, noise: Floats, echo: Floats) -> Mask:
    """Where an echo is due, and little of the channel's loudness goes beyond it."""
    # Only shortfalls show the prediction's error, since an excess may be talk over the echo.
    shortfalls = (echo - channel)[_is_strong(echo) & (echo > np.maximum(noise, channel))]
    margin = MARGIN + MARGIN_ERRORS * shortfalls.sum() / max(1, len(shortfalls))
    loudness = np.exp(channel / 3) * (channel > noise + AUDIBLE)  # the cube root of power
    own = _smoothed((loudness * (channel > echo + margin)).sum(axis=1))
    is_due = count_within((echo > noise).sum(axis=1) > 0, DUE_FRAMES, DUE_FRAMES) > 0
    explained: Mask = is_due & (own <= OWN_SHARE * _smoothed(loudness.sum(axis=1)))
    return explained


def _smoothed(values: Floats) -> Floats:
    window = np.ones(2 * SMOOTHING_FRAMES + 1)
    return np.convolve(values, window)[SMOOTHING_FRAMES:-SMOOTHING_FRAMES]
