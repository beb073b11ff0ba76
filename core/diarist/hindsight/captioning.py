"""Captions for a whole recording, once its turns are known."""

from collections import Counter
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from threading import Lock
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from diarist.arrays import Floats
from diarist.audio.container import OnProgress, Track
from diarist.audio.intake import Intake
from diarist.captions import faults, phrases
from diarist.captions.phrases import LEAD_FRAMES, TAIL_FRAMES, Hold, Phrase
from diarist.clock import FRAME_SAMPLES, seconds
from diarist.hindsight.spool import Spool
from diarist.result import Caption, Result, label

if TYPE_CHECKING:
    from diarist.captions.recogniser import Recogniser

# With no hurry, a phrase runs over short pauses, since context helps the recogniser.
PAUSE_FRAMES = 100
LONGEST_FRAMES, LEAST_REST_FRAMES = 1500, 200
BLOCK_FRAMES = 1000
LANGUAGE_VOTERS = 3  # the longest phrases, which tell the recording's usual language
_LOUDEST = float(np.finfo(np.float16).max)


class _Cut(NamedTuple):
    channel: int
    start: int
    end: int
    holds: list[Hold]
    pause: bool


class Soundtrack:
    """A recording at 16 kHz in a temporary file: mixed, or with each channel kept."""

    def __init__(self, spool: Spool) -> None:
        self._spool, self._lock = spool, Lock()
        self.channels, self.frames = spool.width, 0

    def recording(self, track: Track) -> Track:
        """The same track, which is kept here as it is read."""
        rate, mixed = track.format.sample_rate, track.format.channels // self.channels
        intakes = [Intake(rate, mixed, BLOCK_FRAMES) for _ in range(self.channels)]

        def keep(blocks: tuple[Floats, ...]) -> None:
            self._spool.append(np.column_stack(blocks).clip(-_LOUDEST, _LOUDEST))

        def chunks() -> Iterator[Floats]:
            for chunk in track.chunks:
                parts = np.split(chunk, self.channels, axis=1)
                for blocks in zip(*map(Intake.feed, intakes, parts), strict=True):
                    keep(blocks)
                yield chunk
            keep(tuple(intake.flush() for intake in intakes))
            self.frames = intakes[0].total_frames

        return replace(track, chunks=chunks())

    def read(self, channel: int, start: int, end: int) -> Floats:
        with self._lock:
            return self._spool.read(start * FRAME_SAMPLES, end * FRAME_SAMPLES)[:, channel]


def caption(
    result: Result,
    sound: Soundtrack,
    recogniser: "Recogniser",
    language: str | None,
    threads: int,
    on_progress: OnProgress | None,
) -> Result:
    """`result` with its captions."""
    missed_s: list[float] = []
    cuts = [cut for channel in range(sound.channels) for cut in _cuts(result, sound, channel)]
    cuts.sort(key=lambda cut: cut.start)

    def recognise(cut: _Cut, usual: str | None = None) -> list[Caption]:
        samples = sound.read(cut.channel, cut.start, cut.end)
        phrase = Phrase.of(cut.start, samples, cut.holds, cut.pause)
        if heard := faults.attempt(recogniser, phrase, language, usual):
            return phrase.captions(heard, 0)
        missed_s.append(seconds(cut.start))
        return []

    pool = ThreadPoolExecutor(threads, "diarist-captions")
    try:
        voters = sorted(range(len(cuts)), key=lambda n: cuts[n].start - cuts[n].end)
        voters = voters[:LANGUAGE_VOTERS]
        early = dict(zip(voters, pool.map(recognise, [cuts[n] for n in voters]), strict=True))
        votes = Counter(caption.language for heard in early.values() for caption in heard[:1])
        usual = max(votes, key=votes.__getitem__, default=None)
        captions: list[Caption] = []
        for heard in pool.map(
            lambda n: early[n] if n in early else recognise(cuts[n], usual), range(len(cuts))
        ):
            captions += heard
            if on_progress and captions:
                on_progress(captions[-1].start, result.duration)
    finally:
        pool.shutdown(cancel_futures=True)
    captions.sort(key=lambda caption: caption.start)
    captions = [caption.model_copy(update={"id": n}) for n, caption in enumerate(captions, 1)]
    return result.model_copy(update={"captions": captions, "advice": faults.advice(missed_s)})


def _cuts(result: Result, sound: Soundtrack, channel: int) -> Iterator[_Cut]:
    groups: list[list[Hold]] = []
    for hold in _holds(result, label(channel + 1) if sound.channels > 1 else None):
        last = groups[-1][-1] if groups else None
        if last and last.speaker == hold.speaker and hold.start - last.end < PAUSE_FRAMES:
            groups[-1].append(hold)
        else:
            groups.append([hold])
    done = 0
    for index, holds in enumerate(groups, 1):
        following = groups[index][0].start if index < len(groups) else sound.frames
        start = max(done, holds[0].start - LEAD_FRAMES)
        end = min(holds[-1].end + TAIL_FRAMES, (holds[-1].end + following) // 2)
        while start < end:
            done = end
            if end - start > LONGEST_FRAMES:
                early = start + LONGEST_FRAMES // 2
                late = min(start + LONGEST_FRAMES, end - LEAST_REST_FRAMES)
                done = early + phrases.quietest(sound.read(channel, early, late))[0]
            inside = [
                replace(hold, start=max(hold.start, start), end=min(hold.end, done))
                for hold in holds
                if hold.start < done and hold.end > start
            ]
            if phrases.has_speech(inside):
                yield _Cut(channel, start, done, inside, done == end)
            start = done


def _holds(result: Result, only: str | None) -> Iterator[Hold]:
    free = 0
    for number, turn in enumerate(result.turns, 1):
        start, end = max(free, phrases.frame(turn.start)), phrases.frame(turn.end)
        if only in (None, turn.speaker) and start < end:
            yield Hold(number, turn.speaker, start, end)
            free = end
