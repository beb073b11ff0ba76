"""Runs a diarizer as a command, and takes what the operating system says that it used."""

import os
import shlex
import subprocess
import sys
import tempfile
import time
import wave
from dataclasses import dataclass
from pathlib import Path

from benchmarks import corpus
from diarist.arrays import Floats
from diarist.clock import SAMPLE_RATE
from diarist.scoring.measures import measures

DIARIST = str(Path(sys.executable).with_name("diarist"))


@dataclass(frozen=True)
class Usage:
    wall_s: float
    cpu_s: float
    peak_mb: float  # never less than this process's own, which a child inherits


def ours(options: str) -> str:
    return (
        f"{shlex.quote(DIARIST)} diarize --threads 1 --format rttm {options} --output-dir {{out}}"
    )


def run(command: str, files: list[Path], out: Path) -> Usage:
    """`{out}` in the command is a folder for one RTTM per file. The files are appended."""
    words = [word.replace("{out}", str(out)) for word in shlex.split(command)]
    with tempfile.TemporaryFile() as log:
        started = time.perf_counter()
        process = subprocess.Popen([*words, *files], stdout=log, stderr=log)
        _, status, usage = os.wait4(process.pid, 0)
        process.returncode = os.waitstatus_to_exitcode(status)
        if process.returncode:
            log.seek(0)
            raise SystemExit(f"{command} failed:\n{log.read().decode()[-2000:]}")
    peak_mb = usage.ru_maxrss / (1e6 if sys.platform == "darwin" else 1e3)
    return Usage(time.perf_counter() - started, usage.ru_utime + usage.ru_stime, peak_mb)


def evaluate(command: str, folder: Path) -> dict[str, float | None]:
    """The pooled measures, with CPU seconds per audio second and the time for a 10 s clip.

    The clip's cost is mostly start-up, and is taken off the folder's CPU, but not off its speed.
    """
    files = corpus.recordings(folder)
    audio_s = sum(len(corpus.samples(file)) for file in files) / SAMPLE_RATE
    with tempfile.TemporaryDirectory() as scratch:
        out, clip = Path(scratch), Path(scratch, "clip.wav")
        start = corpus.samples(files[0])[: 10 * SAMPLE_RATE]
        write_wav(clip, [start])
        whole = run(command, files, out)
        tallies = [corpus.tally(file, corpus.turns(out / f"{file.stem}.rttm")) for file in files]
        short = run(command, [clip], out)
    cpu = (whole.cpu_s - short.cpu_s) / max(audio_s - len(start) / SAMPLE_RATE, 1)
    return measures(tallies) | {"cpu": cpu, "speed": audio_s / whole.wall_s, "clip_s": short.wall_s}


def write_wav(path: Path, parts: list[Floats]) -> None:
    with wave.open(str(path), "wb") as file:
        file.setparams((1, 2, SAMPLE_RATE, 0, "NONE", ""))
        for part in parts:
            file.writeframes(corpus.pcm(part))
