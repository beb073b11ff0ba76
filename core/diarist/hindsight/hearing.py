"""Segments one whole signal, with longer windows than a live stream can wait for."""

import dataclasses
from collections.abc import Callable, Iterator

from diarist.arrays import Floats
from diarist.clock import Pace
from diarist.features.tape import Tape
from diarist.listener import Listener
from diarist.options import AudioFormat
from diarist.segmenters.neural import LONGEST_WINDOW_STEPS, NeuralSegmenter
from diarist.stages import Stages
from diarist.tracking.pieces import Needs, Piece, Span

# Each step fills a 10 s window of the network, and keeps its middle.
PACE = Pace(hop_frames=600, lookahead_frames=220)

# Called with the tape and the range of frames that are new on it.
OnFrames = Callable[[Tape, int, int], None]


class Hearing:
    """Yields each piece with its features, and on the way fills `spans`."""

    def __init__(self, stages: Stages, audio: AudioFormat, on_frames: OnFrames) -> None:
        if isinstance(stages.segmenter, NeuralSegmenter):
            wide = dataclasses.replace(stages.segmenter, fresh_window_steps=LONGEST_WINDOW_STEPS)
            stages = dataclasses.replace(stages, segmenter=wide)
        self._stages, self._on_frames = stages, on_frames
        self._listener = Listener.start(stages, PACE, audio)
        self._spanned = 0
        self.spans: list[Span] = []

    @property
    def duration_s(self) -> float:
        return self._listener.intake.duration_s

    def feed(self, chunk: Floats) -> Iterator[tuple[Piece, Floats]]:
        for block in self._listener.intake.feed(chunk):
            yield from self._step(block, last=False)

    def finish(self) -> Iterator[tuple[Piece, Floats]]:
        return self._step(self._listener.intake.flush(), last=True)

    def _step(self, block: Floats, last: bool) -> Iterator[tuple[Piece, Floats]]:
        listener, stages = self._listener, self._stages
        edge = listener.tape.edge
        listener.record(block, last)
        self._on_frames(listener.tape, edge, listener.tape.edge)
        # A later step may still give frames to a newer piece, so spans are read a step behind.
        settled, due = listener.cutter.committed, listener.tape.edge if last else 0
        for piece in listener.pieces(stages, Needs(stages.voices.evidence, due)):
            yield piece, listener.features(stages, piece)
        self.spans += listener.cutter.spans(self._spanned, max(settled, due))
        self._spanned = max(settled, due)
