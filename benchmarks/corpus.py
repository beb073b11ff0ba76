"""Folders of recordings, each with an RTTM file of the same name beside it."""

from pathlib import Path

import numpy as np

from diarist import Result
from diarist.arrays import Floats
from diarist.audio.container import Source, open_track
from diarist.audio.intake import Intake
from diarist.clock import FRAME_SAMPLES
from diarist.scoring import measures
from diarist.scoring.annotations import read_rttm

NOT_AUDIO = {".rttm", ".uem", ".stm", ".txt", ".json", ".md", ".srt", ".vtt", ".csv"}


def recordings(folder: Path) -> list[Path]:
    files = (file for file in folder.iterdir() if file.suffix.lower() not in NOT_AUDIO)
    labelled = sorted(file for file in files if file.with_suffix(".rttm").is_file())
    if not labelled:
        raise SystemExit(f"{folder} has no audio file with an .rttm file of the same name")
    return labelled


def turns(rttm: Path) -> Result:
    """The one recording in a file."""
    (result,) = read_rttm(rttm).values()
    return result


def tally(recording: Path, hypothesis: Result) -> measures.Tally:
    return measures.tally(turns(recording.with_suffix(".rttm")), hypothesis, measures.Rules())


def samples(recording: Source) -> Floats:
    """16 kHz mono."""
    with open_track(recording) as track:
        intake = Intake(track.format.sample_rate, track.format.channels, block_frames=1000)
        blocks = [block for chunk in track.chunks for block in intake.feed(chunk)]
    return np.concatenate([*blocks, intake.flush()])[: intake.total_frames * FRAME_SAMPLES]


def pcm(audio: Floats) -> bytes:
    return (audio.clip(-1, 1) * 32767).round().astype("<i2").tobytes()
