"""Folds a stream's events into what is known so far."""

from collections.abc import Iterable

from diarist.events import Event, Progress, Revision, Summary, TurnEnd, TurnStart
from diarist.result import Caption, Result, Turn


class Transcript:
    """With `revised` off, each turn keeps the speaker that it was first sent with.

    Either way, a caption has the speaker of its turn.
    """

    def __init__(self, events: Iterable[Event] = (), revised: bool = True) -> None:
        self._revised, self._duration = revised, 0.0
        self._turns: dict[int, Turn] = {}
        self._open: dict[int, TurnStart] = {}
        self._speakers: dict[int, str] = {}  # by turn
        self._advice: str | None = None
        self._captions: dict[int, Caption] = {}
        for event in events:
            self.add(event)

    def add(self, event: Event) -> None:
        match event:
            case TurnStart():
                self._open[event.turn], self._speakers[event.turn] = event, event.speaker
            case TurnEnd():
                self._open.pop(event.turn, None)
                self._turns[event.turn] = Turn(**event.model_dump(include=set(Turn.model_fields)))
            case Revision() if self._revised:
                self._speakers |= event.speakers()
            case Caption(final=True):
                self._captions.setdefault(event.id, event)
            case Progress():
                self._duration = event.time
            case Summary():
                self._duration, self._advice = event.duration, event.advice

    def result(self, captions: bool = True) -> Result:
        """Open turns count up to the latest `progress`. Only final captions are included.

        As in any result, a caption's `turn` counts `turns` from 1. It is not the stream's id.
        """
        now = self._speakers
        turns = [(t.start, t.end, now.get(n, t.speaker)) for n, t in self._turns.items()]
        turns += [(t.start, self._duration, t.speaker) for t in self._open.values()]
        said = [
            caption.model_copy(update={"speaker": now.get(caption.turn, caption.speaker)})
            for caption in self._captions.values()
            if caption.words
        ]
        result = Result.of((turn for turn in turns if turn[0] < turn[1]), self._duration)
        if not captions:
            return result
        return result.with_captions(said).model_copy(update={"advice": self._advice})


def as_first_sent(events: Iterable[Event], captions: bool = False) -> Result:
    """What a listener who ignores revisions would have made of a finished stream."""
    return Transcript(events, revised=False).result(captions)
