"""Wrong and missed names, on a folder whose recordings share speakers under the same labels.

Everyone is enrolled from a few seconds of one recording. Each recording is then diarized with the
voiceprints of all who can be enrolled from another, so most of the names are of absent people.
"""

import argparse
import tempfile
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from benchmarks import corpus, running
from diarist import Diarizer, Result, Transcript, VoiceprintError
from diarist.arrays import Array, Floats
from diarist.clock import FRAME_RATE, FRAME_SAMPLES

ENROLMENT_FRAMES = 8 * FRAME_RATE


def alone(result: Result, frames: int) -> Array:
    """Who talks in each frame, or "" where nobody or several do."""
    who, voices = np.full(frames, "", object), np.zeros(frames)
    for turn in result.turns:
        span = slice(round(turn.start * FRAME_RATE), round(turn.end * FRAME_RATE))
        who[span] = turn.speaker
        voices[span] += 1
    return np.where(voices == 1, who, "")


def enrolled(diarizer: Diarizer, audio: Floats, truth: Array) -> Iterator[tuple[str, str]]:
    frames = audio.reshape(-1, FRAME_SAMPLES)
    with tempfile.TemporaryDirectory() as folder:
        for name in sorted(set(truth) - {""}):
            clip = frames[truth == name][:ENROLMENT_FRAMES].ravel()
            running.write_wav(path := Path(folder, "clip.wav"), [clip])
            try:
                yield f"#{name}", diarizer.voiceprint(path)
            except VoiceprintError as error:
                print(f"{name} was not enrolled: {error}")


def tally(truth: Array, guess: Array, known: set[str]) -> Counter[str]:
    counts: Counter[str] = Counter()
    for (who, label), frames in Counter(zip(truth, guess, strict=True)).items():
        if who and label:
            kind = "known" if f"#{who}" in known else "stranger"
            verdict = "right" if label == f"#{who}" else "wrong" if label in known else "unnamed"
            counts.update({kind: frames, f"{kind} {verdict}": frames})
    return counts


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--voices", default="auto")
    arguments = parser.parse_args()
    diarizer, truths, prints = Diarizer(voices=arguments.voices), {}, {}
    for file in (files := corpus.recordings(arguments.folder)):
        audio = corpus.samples(file)
        truths[file] = alone(corpus.turns(file.with_suffix(".rttm")), len(audio) // FRAME_SAMPLES)
        prints[file] = dict(enrolled(diarizer, audio, truths[file]))

    totals = {way: Counter[str]() for way in ("Live, as first sent", "Live, revised", "Whole file")}
    for file, truth in truths.items():
        names = {name: p for other in files if other != file for name, p in prints[other].items()}
        events = list(diarizer.events(file, names=names))
        results = [Transcript(events, revised).result() for revised in (False, True)]
        results.append(diarizer.diarize(file, threads=1, names=names))
        for total, result in zip(totals.values(), results, strict=True):
            total.update(tally(truth, alone(result, len(truth)), set(names)))

    columns = "known right", "known unnamed", "known wrong", "stranger wrong"
    print("| % of speech |", " | ".join(columns), "|\n|---|" + "--:|" * len(columns))
    for way, total in totals.items():
        shares = (total[column] / max(1, total[column.split()[0]]) for column in columns)
        print(f"| {way} |", " | ".join(f"{100 * share:.1f}" for share in shares), "|")
    print({kind: f"{total[kind] / FRAME_RATE:.0f} s" for kind in ("known", "stranger")})


if __name__ == "__main__":
    main()
