"""Our captions and errors, in the shapes that Deepgram's live and pre-recorded replies share."""

import re
import statistics
import uuid
from collections.abc import Sequence
from datetime import UTC, datetime
from pathlib import PurePath
from typing import Any

from fastapi.responses import JSONResponse

from diarist import Caption, DiaristError, Word
from diarist.models import whisper
from diarist_service import errors
from diarist_service.deepgram.query import Listen
from diarist_service.operations import VERSION
from diarist_service.settings import Settings

Json = dict[str, Any]

# Marks at either end of a word, and not those inside "don't" or "3.5".
_PUNCTUATION = re.compile(r"^{0}+|{0}+$".format(r"""[-.,;:!?¿¡"'“”„«»()\[\]…—。、，！？：؟،।]"""))  # noqa: RUF001


class Exchange:
    """What names one request."""

    def __init__(self, settings: Settings) -> None:
        self.id, self._created = str(uuid.uuid4()), datetime.now(UTC)
        name = PurePath(whisper.chosen(settings.recogniser)).name
        self.model = {"name": name, "version": VERSION, "arch": "whisper"}
        self.model_id = str(uuid.uuid5(uuid.NAMESPACE_URL, f"diarist:{name}"))

    def metadata(self, sha256: str, duration_s: float, channels: int) -> Json:
        return {
            "transaction_key": "deprecated",
            "request_id": self.id,
            "sha256": sha256,
            "created": self._created.isoformat(timespec="milliseconds").replace("+00:00", "Z"),
            "duration": duration_s,
            "channels": channels,
            "models": [self.model_id],
            "model_info": {self.model_id: self.model},
        }

    def results(
        self,
        index: list[int],
        alternative: Json,
        start: float,
        end: float,
        is_final: bool = True,
        speech_final: bool = False,
    ) -> Json:
        model = {"model_uuid": self.model_id, "model_info": self.model}
        return {
            "type": "Results",
            "channel_index": index,
            "start": start,
            "duration": round(max(0, end - start), 3),
            "is_final": is_final,
            "speech_final": speech_final,
            "from_finalize": False,
            "channel": {"alternatives": [alternative]},
            "metadata": {"request_id": self.id, **model},
        }

    def refusal(self, error: DiaristError) -> JSONResponse:
        body = {"err_code": error.code.upper(), "err_msg": str(error), "request_id": self.id}
        status = errors.http_status(error)
        return JSONResponse(body, 400 if status == 422 else status, errors.headers(error))


class Wording:
    """One channel's words. Its speakers are numbered from 0, in the order of their first words."""

    def __init__(self, query: Listen) -> None:
        self._query = query
        self._numbers: dict[str, int] = {}

    def alternative(self, captions: Sequence[Caption]) -> Json:
        words = [self._word(word, caption) for caption in captions for word in caption.words]
        return {
            "transcript": " ".join(map(self.text, captions)),
            "confidence": round(statistics.fmean([w["confidence"] for w in words] or [0]), 3),
            "words": words,
            "languages": list(dict.fromkeys(caption.language for caption in captions)),
        }

    def speaker(self, caption: Caption) -> Json:
        if not self._query.has_speakers:
            return {}
        number = self._numbers.get(caption.speaker, len(self._numbers))
        if caption.final:
            self._numbers[caption.speaker] = number
        return {"speaker": number}

    def text(self, caption: Caption) -> str:
        if self._query.is_formatted:
            return caption.text
        return (" " * (" " in caption.text)).join(_plain(word) for word in caption.words)

    def _word(self, word: Word, caption: Caption) -> Json:
        times = {"start": word.start, "end": word.end, "confidence": word.confidence}
        formatted = {"punctuated_word": word.word} if self._query.is_formatted else {}
        spoken = {"word": _plain(word), **times, "language": caption.language}
        return spoken | self.speaker(caption) | formatted


def _plain(word: Word) -> str:
    return _PUNCTUATION.sub("", word.word).lower() or word.word
