"""Deepgram's pre-recorded reply, from our results."""

import hashlib
import itertools
import re
import uuid
from collections.abc import Iterator, Sequence
from pathlib import Path

from diarist import Caption, Result, Word
from diarist.audio.container import OnProgress, open_track
from diarist.result import nearest
from diarist_service.batch.orders import Task
from diarist_service.batch.replies import Reply
from diarist_service.deepgram.query import Listen
from diarist_service.deepgram.wording import Exchange, Json, Wording

_SENTENCE_END = re.compile(r"""[.!?。！？؟।]["'”)]*$""")  # noqa: RUF001


def transcribe(
    task: Task, query: Listen, exchange: Exchange, audio: Path, on_progress: OnProgress
) -> Reply:
    """On a worker."""
    task.diarizer.require_captions()
    channels: Sequence[int | None] = [None]
    if query.multichannel:
        with open_track(audio, **task.reading) as track:
            channels = range(track.format.channels)
    results = [task.diarize(audio, on_progress, channel) for channel in channels]
    with audio.open("rb") as file:
        digest = hashlib.file_digest(file, "sha256").hexdigest()

    heard = [_Channel(query, result) for result in results]
    body: Json = {"channels": [channel.whole() for channel in heard]}
    if query.utterances:
        utterances = [u | {"channel": n} for n, c in enumerate(heard) for u in c.utterances()]
        body["utterances"] = sorted(utterances, key=lambda utterance: utterance["start"])
    metadata = exchange.metadata(digest, results[0].duration, len(results))
    if missed := [result.advice for result in results if result.advice]:
        metadata["warnings"] = [{"type": "missing_words", "message": text} for text in missed]
    return Reply.of_json({"metadata": metadata, "results": body}, results[0].duration)


class _Channel:
    def __init__(self, query: Listen, result: Result) -> None:
        self._query, self._wording = query, Wording(query)
        self._captions, self._overlaps = result.captions or [], result.overlaps()

    def whole(self) -> Json:
        alternative = self._alternative(self._captions)
        if self._query.paragraphs or self._query.smart_format:
            alternative["paragraphs"] = self._paragraphs()
        languages = [caption.language for caption in self._captions]
        if not (self._query.detect_language and languages):
            return {"alternatives": [alternative]}
        return {
            "alternatives": [alternative],
            "detected_language": max(languages, key=languages.count),
        }

    def utterances(self) -> Iterator[Json]:
        for run in self._runs():
            span = {"id": str(uuid.uuid4()), "start": run[0].start, "end": run[-1].end}
            yield span | self._alternative(run) | self._wording.speaker(run[0])

    def _alternative(self, captions: Sequence[Caption]) -> Json:
        alternative = self._wording.alternative(captions)
        for word in alternative["words"] if self._query.has_speakers else ():
            word["speaker_confidence"] = self._alone(word["start"], word["end"])
        return alternative

    def _alone(self, start: float, end: float) -> float:
        """1 where one person talks, down to 0.5 where two do."""
        if not self._overlaps or start == end:
            return 1.0
        first, last = self._overlaps[nearest(self._overlaps, start, end)]
        return round(1 - max(0, min(end, last) - max(start, first)) / (end - start) / 2, 2)

    def _runs(self) -> list[list[Caption]]:
        """One speaker's captions, with no pause over `utt_split` between them."""
        runs: list[list[Caption]] = []
        for caption in self._captions:
            last = runs[-1][-1] if runs else None
            near = last and caption.start - last.end <= self._query.utt_split
            if last and near and last.speaker == caption.speaker:
                runs[-1].append(caption)
            else:
                runs.append([caption])
        return runs

    def _paragraphs(self) -> Json:
        paragraphs, text = [], ""
        for _, group in itertools.groupby(self._captions, lambda caption: caption.speaker):
            run = list(group)
            speaker, words = self._wording.speaker(run[0]), [w for c in run for w in c.words]
            span = {"start": run[0].start, "end": run[-1].end, "num_words": len(words)}
            space = " " * any(" " in caption.text for caption in run)
            paragraphs.append({"sentences": list(_sentences(words, space)), **speaker, **span})
            heading = f"Speaker {speaker['speaker']}: " if speaker else ""
            text += f"\n{heading}{' '.join(caption.text for caption in run)}\n"
        return {"transcript": text.removesuffix("\n"), "paragraphs": paragraphs}


def _sentences(words: list[Word], space: str) -> Iterator[Json]:
    ends = [n for n, word in enumerate(words[:-1], 1) if _SENTENCE_END.search(word.word)]
    for first, last in itertools.pairwise([0, *ends, len(words)]):
        text = space.join(word.word for word in words[first:last])
        yield {"text": text, "start": words[first].start, "end": words[last - 1].end}
