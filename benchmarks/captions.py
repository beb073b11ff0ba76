"""Word errors of the captions on a recording that has an .stm transcript beside it."""

import argparse
import time
from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path

import jiwer
import numpy as np
from scipy.optimize import linear_sum_assignment
from whisper_normalizer.english import EnglishTextNormalizer

from benchmarks import corpus
from diarist import Diarizer, Result, Transcript
from diarist.clock import SAMPLE_RATE
from diarist.models import store, whisper

Said = list[tuple[str, str]]  # speaker and text, in order

normalised = EnglishTextNormalizer()


def stm(path: Path) -> list[tuple[str, float, float, str]]:
    rows = (line.split(maxsplit=5) for line in path.read_text("utf-8").splitlines())
    return [(speaker, float(start), float(end), text) for _, _, speaker, start, end, text in rows]


def said(result: Result) -> Said:
    return [(caption.speaker, caption.text) for caption in result.captions or ()]


def word_error(truth: Said, guess: Said) -> float:
    return _errors(_joined(truth), _joined(guess)) / len(_joined(truth).split())


def speaker_word_error(truth: Said, guess: Said) -> float:
    """cpWER: each speaker's words joined, under the best one-to-one mapping of the speakers."""
    ours, theirs = _by_speaker(truth), _by_speaker(guess)
    size = max(len(ours), len(theirs))
    ours, theirs = (texts + [""] * (size - len(texts)) for texts in (ours, theirs))
    errors = np.array([[_errors(a, b) for b in theirs] for a in ours])
    return float(errors[linear_sum_assignment(errors)].sum() / len(" ".join(ours).split()))


def _joined(parts: Iterable[tuple[str, str]]) -> str:
    return str(normalised(" ".join(text for _, text in parts)))


def _by_speaker(parts: Said) -> list[str]:
    grouped = defaultdict(list)
    for part in parts:
        grouped[part[0]].append(part)
    return list(map(_joined, grouped.values()))


def _errors(truth: str, guess: str) -> int:
    if not (truth and guess):
        return len((truth + guess).split())
    counts = jiwer.process_words(truth, guess)
    return counts.substitutions + counts.deletions + counts.insertions


def main() -> None:
    from faster_whisper import WhisperModel  # noqa: PLC0415 - the measures above do without it

    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("recording", type=Path)
    parser.add_argument("--voices", default="auto")
    parser.add_argument("--only", default="", help="run the rows whose names contain this")
    arguments = parser.parse_args()
    path, utterances = arguments.recording, stm(arguments.recording.with_suffix(".stm"))
    truth, audio = [(speaker, text) for speaker, _, _, text in utterances], corpus.samples(path)
    diarizer = Diarizer(captions=True, interim=False, voices=arguments.voices)
    if not diarizer.captions:
        raise SystemExit(diarizer.advice)
    folder = whisper.prepare(whisper.chosen(), store.model_dir(), store.PATIENCE_S)
    alone = WhisperModel(str(folder), "cpu", compute_type="int8", cpu_threads=1)

    def plain(start_s: float, end_s: float) -> str:
        clip = audio[int(start_s * SAMPLE_RATE) : int(end_s * SAMPLE_RATE)]
        return "".join(segment.text for segment in alone.transcribe(clip, "en")[0])

    rows = {
        "faster-whisper, whole file": lambda: [("", plain(0, len(audio) / SAMPLE_RATE))],
        "faster-whisper, true turns": lambda: [(s, plain(a, b)) for s, a, b, _ in utterances],
        "Diarist, live": lambda: said(Transcript(diarizer.events(path)).result()),
        "Diarist, live, as first sent": lambda: said(
            Transcript(diarizer.events(path), revised=False).result()
        ),
        "Diarist, whole file": lambda: said(diarizer.diarize(path)),
    }
    print("| System | WER % | cpWER % | CPU ms/s |\n|---|--:|--:|--:|")
    for name in (name for name in rows if arguments.only in name):
        started = time.process_time()
        guess = rows[name]()
        cpu = (time.process_time() - started) * SAMPLE_RATE / len(audio)
        attributed = f"{speaker_word_error(truth, guess):.1%}"[:-1] if guess[0][0] else "-"
        print(
            f"| {name} | {100 * word_error(truth, guess):.1f} | {attributed} | {1000 * cpu:.0f} |"
        )


if __name__ == "__main__":
    main()
