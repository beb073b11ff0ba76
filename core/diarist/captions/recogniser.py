"""Whisper on CTranslate2: one phrase in, timed words out."""

import math
import os
import sys
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from faster_whisper import WhisperModel, transcribe
from faster_whisper.tokenizer import Tokenizer

from diarist import blas
from diarist.arrays import Floats
from diarist.clock import FRAME_SAMPLES, SAMPLE_RATE
from diarist.cores import cores
from diarist.errors import ModelError, OptionError
from diarist.result import Word

# Whisper was trained on 30 s windows. One of 10 s costs a ninth as much and is as accurate, if
# some silence follows the speech. In shorter ones it repeats itself. Now and then it does so even
# in these, or stops after a word, and the phrase is heard again in a full window.
FULL_WINDOW_S, LEAST_WINDOW_S, TRAILING_SILENCE_S = 30, 10, 2.5
TOKENS_PER_S, SPARE_TOKENS, MOST_TOKENS = 20, 16, 220  # some scripts take a token for each byte
LEAST_TOKENS_PER_S = 1  # ordinary speech takes three or more
# Whisper's own signs of text that loops, and of text that was made up for a noise.
LOOP_COMPRESSION, NO_SPEECH, UNLIKELY = 2.4, 0.6, -1.0
# It takes this much speech, and this much certainty, to leave the language of the talk so far.
SWITCH_S, SWITCH_PROBABILITY = 2.0, 0.8
NICENESS = 4  # behind speaker events, and ahead of the service's whole recordings

_OPENING, _CLOSING = "\"'“¿¡([{-", "\"'.。,，!！?？:：”)]}、%"  # noqa: RUF001


class Recognition(NamedTuple):
    words: list[Word]  # each with the space before it, if its script has spaces
    language: str


class Recogniser:
    """Shared by all streams. It has spare threads, so no final caption queues behind a draft."""

    def __init__(self, folder: Path) -> None:
        try:
            # Its threads inherit the priority of the thread that makes them.
            with ThreadPoolExecutor(1, initializer=_give_way) as humble:
                options = {"compute_type": "int8", "cpu_threads": 1, "num_workers": 2 * cores()}
                self._whisper = humble.submit(WhisperModel, str(folder), "cpu", **options).result()
        except (RuntimeError, ValueError) as error:
            raise ModelError(f"{folder} cannot be loaded ({error}); delete it") from error
        self._busy: list[None] = []
        self._languages: list[str] = self._whisper.supported_languages
        tokenizer = self._tokenizer("en")
        self._not_speech = list(transcribe.get_suppressed_tokens(tokenizer, [-1]))

    @property
    def has_time(self) -> bool:
        """Whether work that could be dropped would still leave a core for work that cannot."""
        return len(self._busy) < max(1, cores() - 1)

    def check(self, language: str | None) -> None:
        if language and language not in self._languages:
            known = " ".join(sorted(self._languages))
            raise OptionError(f"language={language!r}: the recogniser knows only {known}")

    def recognise(self, samples: Floats, language: str | None, usual: str | None) -> Recognition:
        """With no `language` it is detected, and `usual` gets the benefit of any doubt."""
        length_s = len(samples) / SAMPLE_RATE
        short_s = min(FULL_WINDOW_S, max(LEAST_WINDOW_S, math.ceil(length_s + TRAILING_SILENCE_S)))
        with self._working():
            encoded = self._encode(samples, short_s)
            language = language or self._detect(encoded, length_s, usual)
            tokenizer = self._tokenizer(language)
            tokens = self._write(encoded, tokenizer, length_s)
            if tokens is None or len(tokens) < int(LEAST_TOKENS_PER_S * length_s):
                encoded = self._encode(samples, FULL_WINDOW_S)
                tokens = self._write(encoded, tokenizer, length_s)
            if tokens is None:
                tokens = self._write(encoded, tokenizer, length_s, no_repeat_ngram_size=3)
            words = self._time(encoded, tokenizer, tokens, len(samples)) if tokens else []
        return Recognition(words, language)

    @contextmanager
    def _working(self) -> Iterator[None]:
        self._busy.append(None)
        try:
            yield
        finally:
            self._busy.pop()

    def _encode(self, samples: Floats, window_s: int) -> Any:
        padded = np.pad(samples, (0, window_s * SAMPLE_RATE - len(samples)))
        with blas.single_threaded():
            features = self._whisper.feature_extractor(padded, padding=0)
        return self._whisper.encode(features)

    def _detect(self, encoded: Any, length_s: float, usual: str | None) -> str:
        if len(self._languages) == 1 or (usual and length_s < SWITCH_S):
            return usual or self._languages[0]
        token, probability = self._whisper.model.detect_language(encoded)[0][0]
        return usual if usual and probability < SWITCH_PROBABILITY else str(token).strip("<|>")

    def _tokenizer(self, language: str) -> Any:
        whisper = self._whisper
        return Tokenizer(whisper.hf_tokenizer, len(self._languages) > 1, "transcribe", language)

    def _write(
        self, encoded: Any, tokenizer: Any, length_s: float, **options: int
    ) -> list[int] | None:
        """The likeliest tokens, one after another. None if they loop."""
        most = min(MOST_TOKENS, SPARE_TOKENS + int(TOKENS_PER_S * length_s))
        (result,) = self._whisper.model.generate(
            encoded,
            [[*tokenizer.sot_sequence, tokenizer.no_timestamps]],
            beam_size=1,
            max_length=2 * most,  # half is set aside for a prompt
            suppress_tokens=self._not_speech,
            return_scores=True,
            return_no_speech_prob=True,
            **options,
        )
        tokens = [token for token in result.sequences_ids[0] if token < tokenizer.eot]
        if result.no_speech_prob > NO_SPEECH and result.scores[0] < UNLIKELY:
            return []
        repeats = transcribe.get_compression_ratio(tokenizer.decode(tokens)) > LOOP_COMPRESSION
        return None if not options and (repeats or len(tokens) >= most) else tokens

    def _time(self, encoded: Any, tokenizer: Any, tokens: list[int], samples: int) -> list[Word]:
        frames = samples // FRAME_SAMPLES
        (timed,) = self._whisper.find_alignment(tokenizer, [tokens], encoded, frames)
        transcribe.merge_punctuations(timed, _OPENING, _CLOSING)
        words = [
            Word(word=w["word"], start=w["start"], end=w["end"], confidence=w["probability"])
            for w in timed
            if w["word"].strip()
        ]
        return words if any(letter.isalnum() for word in words for letter in word.word) else []


def _give_way() -> None:
    if sys.platform == "linux":  # elsewhere this would lower the whole process
        os.nice(max(0, NICENESS - os.nice(0)))
