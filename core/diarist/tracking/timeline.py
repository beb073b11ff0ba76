"""Turns labelled spans into events, and keeps the few bytes per turn that revisions need."""

import itertools
from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any, TypeVar

import numpy as np

from diarist.arrays import Ints
from diarist.clock import seconds
from diarist.events import (
    Change,
    Numbered,
    Progress,
    Relabel,
    Revision,
    SpeakerEvent,
    Summary,
    TurnEnd,
    TurnStart,
)
from diarist.result import Result, label
from diarist.tracking.pieces import Span
from diarist.tracking.tracker import Verdict

E = TypeVar("E", bound=Numbered)
_END, _LABEL = 1, 2


@dataclass
class Timeline:
    watermark: int = 0  # every frame before it has been labelled
    seq: int = 0
    count: int = 0
    # Start, end and label number of each turn. Turn n is row n - 1, and spare rows follow.
    turns: Ints = field(default_factory=lambda: np.zeros((64, 3), np.int32))
    # The row of each label's open turn, and whether its voice had earned that label.
    talking: dict[int, tuple[int, bool]] = field(default_factory=dict)
    floor: int = 0
    labels: dict[int, int] = field(default_factory=dict)  # for the tracker's speakers
    last_label: int = 0
    names: list[str] = field(default_factory=list)  # whose label numbers are -1, -2 and so on
    # For each piece that the tracker still holds, its frames in each row.
    shares: dict[int, dict[int, int]] = field(default_factory=dict)
    sent_as: dict[int, int] = field(default_factory=dict)  # its speaker, or 0 if that has changed
    retired: dict[int, int] = field(default_factory=dict)  # merged labels, until revised

    def merge(self, gone: int, kept: int) -> None:
        """Two of the tracker's speakers were one person, who keeps a name or the older label."""
        numbers = sorted(self.labels.pop(s) for s in (gone, kept) if s in self.labels)
        if numbers:
            self.labels[kept] = numbers[0]
        if len(numbers) > 1:
            self._retire(numbers[1], numbers[0])

    def name(self, names: Mapping[int, str]) -> None:
        """These speakers are known people. Anyone else who had a name becomes a stranger."""
        for speaker, name in self.named().items():
            if names.get(speaker) != name:
                self._retire(self.labels.pop(speaker), self._label(speaker))
        for speaker, name in names.items():
            self.names += [] if name in self.names else [name]
            number = -1 - self.names.index(name)
            # A name that was just taken away must first leave its old turns.
            if self.labels.get(speaker) != number and number not in self.retired:
                if speaker in self.labels:
                    self._retire(self.labels[speaker], number)
                self.labels[speaker] = number

    def named(self) -> dict[int, str]:
        return {speaker: self._text(n) for speaker, n in self.labels.items() if n < 0}

    def speakers(self) -> dict[str, int]:
        """The tracker's speaker for each label."""
        return {self._text(number): speaker for speaker, number in self.labels.items()}

    def advance(
        self, spans: list[Span], until: int, verdicts: Mapping[int, Verdict]
    ) -> list[SpeakerEvent]:
        """Label the frames from the watermark to `until`, one moment of change at a time."""
        events: list[SpeakerEvent] = []
        moments = sorted({self.watermark, until, *(t for s in spans for t in (s.start, s.end))})
        for now, following in itertools.pairwise(moments):
            heard: dict[int, Span] = {}
            for span in spans:
                if span.start <= now < span.end:
                    heard.setdefault(self._label(verdicts[span.key].speaker), span)
            for number, (_, earned) in list(self.talking.items()):
                # A guess gets a turn of its own, so that a revision can mend just that part.
                if number not in heard or verdicts[heard[number].key].earned != earned:
                    events.append(self._end_turn(number))
            for number, span in heard.items():
                if number not in self.talking:
                    events.append(self._start_turn(number, now, verdicts[span.key]))
                row, _ = self.talking[number]
                self.turns[row, _END] = following
                speaker = verdicts[span.key].speaker
                if self.sent_as.setdefault(span.key, speaker) != speaker:
                    self.sent_as[span.key] = 0
                share = self.shares.setdefault(span.key, {})
                share[row] = share.get(row, 0) + following - now
            if self.talking and self.floor not in self.talking:
                events.append(self._pass_floor(next(iter(self.talking)), now))
        self.watermark = until
        return events

    def close(self) -> list[SpeakerEvent]:
        return [self._end_turn(number) for number in list(self.talking)]

    def revise(self, verdicts: Mapping[int, Verdict]) -> list[SpeakerEvent]:
        """Relabel each ended turn of which the greater part is now known to be someone else's."""
        changed: dict[int, int] = {}
        for gone, kept in self.retired.items():
            rows = (self.turns[:, _LABEL] == gone).nonzero()[0]
            self.turns[rows, _LABEL] = kept
            changed |= dict.fromkeys(rows.tolist(), kept)
        self.retired.clear()

        for key in self.shares.keys() - verdicts.keys():
            del self.shares[key], self.sent_as[key]
        votes: Counter[tuple[int, int]] = Counter()
        for key in [key for key, sent in self.sent_as.items() if sent != verdicts[key].speaker]:
            speaker, self.sent_as[key] = verdicts[key].speaker, 0
            for row, frames in self.shares[key].items():
                if self.labels.get(speaker) != self.turns.item(row, _LABEL):
                    votes[row, speaker] += frames
        still_open = {row for row, _ in self.talking.values()}
        for (row, speaker), frames in sorted(votes.items()):
            start, end, _ = self.turns[row]
            if row not in still_open and 2 * frames > end - start:
                self.turns[row, _LABEL] = changed[row] = self._label(speaker)

        turns = [Relabel(turn=row + 1, speaker=self._text(n)) for row, n in sorted(changed.items())]
        return [self._event(Revision, turns=turns)] if turns else []

    def progress(self, speakers: Iterable[int]) -> Progress:
        numbers = sorted({self.labels[speaker] for speaker in speakers if speaker in self.labels})
        speaking = [self._text(number) for number in numbers]
        return self._event(Progress, time=seconds(self.watermark), speaking=speaking)

    def summary(self, duration_s: float) -> Summary:
        rows = self.turns[: self.count].tolist()
        result = Result.of(
            ((seconds(a), seconds(b), self._text(n)) for a, b, n in rows), duration_s
        )
        return self._event(Summary, **dict(result))

    def _label(self, speaker: int) -> int:
        """Labels are given out on first use, which puts them in order of arrival."""
        if speaker not in self.labels:
            self.last_label += 1
            self.labels[speaker] = self.last_label
        return self.labels[speaker]

    def _text(self, number: int) -> str:
        return label(number) if number > 0 else self.names[-1 - number]

    def _retire(self, gone: int, kept: int) -> None:
        self.retired[gone] = kept
        self.floor = kept if self.floor == gone else self.floor

    def _start_turn(self, number: int, now: int, verdict: Verdict) -> TurnStart:
        if self.count == len(self.turns):
            self.turns = np.concatenate((self.turns, np.zeros_like(self.turns)))
        self.turns[self.count] = now, now, number
        self.talking[number] = self.count, verdict.earned
        self.count += 1
        return self._event(
            TurnStart,
            turn=self.count,
            speaker=self._text(number),
            start=seconds(now),
            confidence=round(verdict.confidence, 2),
        )

    def _end_turn(self, number: int) -> TurnEnd:
        row, _ = self.talking.pop(number)
        start, end, _ = self.turns[row].tolist()
        return self._event(
            TurnEnd,
            turn=row + 1,
            speaker=self._text(number),
            start=seconds(start),
            end=seconds(end),
        )

    def _pass_floor(self, number: int, now: int) -> Change:
        previous, self.floor = self._text(self.floor) if self.floor else None, number
        return self._event(Change, time=seconds(now), previous=previous, speaker=self._text(number))

    def _event(self, kind: type[E], **fields: Any) -> E:
        self.seq += 1
        return kind(seq=self.seq, **fields)
