"""Speech, and ways to bend it, for all the tests."""

import ast
import functools
import io
import os
import re
import shutil
import socket
import subprocess
import sys
import time
from pathlib import Path

import av
import numpy as np
import pytest
import soundfile
import soxr

from benchmarks.captions import speaker_word_error
from diarist import Diarizer, ModelError, Result
from diarist.events import Summary
from diarist.features.tape import Tape
from diarist.scoring import measures
from diarist.scoring.annotations import read_rttm

RATE = 16_000
ROOT = Path(__file__).parents[1]
EXAMPLE = ROOT / "examples" / "conversation.flac"
COMMAND = shutil.which("diarist", path=Path(sys.executable).parent)
THREE_LINES_S = 15.1  # of the example, in which each of its people speaks once
# Two of them speak twice each in these lines. The third is like the first, and is now and then
# taken for them, depending on the instant at which a stream starts, which a device does not fix.
DIALOGUE = (0, 1, 3, 4)
SEGMENTERS = ["bic", "kcd", "neural"]
# This process set these on importing Diarist. A command that is tested must set them for itself.
INHERITED_OPT_OUTS = dict.fromkeys(("ORT_DISABLE_TELEMETRY", "HF_HUB_DISABLE_TELEMETRY", "CI"))


def unavailable(reason):
    """Skip, unless this run was promised everything."""
    (pytest.fail if os.environ.get("DIARIST_TEST_REQUIRE_ALL") else pytest.skip)(reason)


def corpus(relative):
    """A path in the labelled recordings, which are not part of the repository."""
    if not (folder := os.environ.get("DIARIST_TEST_DATA")):
        unavailable("DIARIST_TEST_DATA is not set")
    return Path(folder) / relative


def diarizer(segmenter="bic", voices="gaussian", **options):
    try:
        return Diarizer(segmenter=segmenter, voices=voices, **options)
    except ModelError as error:
        unavailable(str(error))


def captioner(**options):
    """The segmentation network and a recogniser, with whichever voice model is present."""
    engine = diarizer("neural", "auto", captions=True, **options)
    return engine if engine.captions else unavailable(engine.advice)


def program(name, *places):
    path = os.pathsep.join([*map(str, places), os.environ["PATH"], "/usr/sbin"])
    return shutil.which(name, path=path) or unavailable(f"{name} is not installed")


def script(lines=None):
    """Who says what in the example."""
    source = (EXAMPLE.parent / "make_conversation.py").read_text("utf-8")
    whole = ast.literal_eval(re.search(r"SCRIPT = (\[.*?\n\])", source, re.DOTALL)[1])
    return [whole[line] for line in lines] if lines else whole


def misheard(said, lines=None):
    """The speaker-attributed word error of (speaker, text) pairs, on these lines of the example."""
    return speaker_word_error(script(lines), list(said))


@functools.cache
def load(path=EXAMPLE):
    samples, _ = soundfile.read(path, dtype="float32")
    samples.flags.writeable = False
    return samples


def speech(seconds=None):
    return load()[: None if seconds is None else int(seconds * RATE)]


def reference(path=EXAMPLE):
    return read_rttm(path.with_suffix(".rttm"))[path.stem]


def audio_of(turn, path=EXAMPLE):
    return load(path)[int(turn.start * RATE) : int(turn.end * RATE)]


def voice_of(speaker, path=EXAMPLE):
    """Each of one speaker's turns."""
    return [audio_of(turn, path) for turn in reference(path).turns if turn.speaker == speaker]


def dialogue():
    turns = reference().turns
    return with_pauses(audio_of(turns[line]) for line in DIALOGUE)


def hiss(seconds, level=3e-4, seed=0):
    return np.random.default_rng(seed).normal(0, level, int(seconds * RATE)).astype("f")


def with_pauses(utterances):
    return np.concatenate([part for u in utterances for part in (hiss(0.5), u)] + [hiss(0.5)])


def resampled(samples, rate):
    return soxr.resample(samples, RATE, rate)


def s16(samples):
    return (np.clip(samples, -1, 1) * 32767).round().astype("<i2").tobytes()


def tape_of(samples):
    tape = Tape.blank(len(samples) // 160 + 1000)
    tape.record(samples[: len(samples) // 160 * 160])
    return tape


def run(stream, *chunks):
    return [event for chunk in chunks for event in stream.feed(chunk)] + stream.finish()


def summary(engine, audio, sample_rate=RATE, **audio_format):
    last = run(engine.stream(sample_rate, **audio_format), audio)[-1]
    assert isinstance(last, Summary)
    return last


def of_type(events, kind):
    return [event for event in events if event.type == kind]


def scored(*pairs):
    return measures.measures(measures.tally(a, b, measures.Rules()) for a, b in pairs)


def der(truth, guess):
    return scored((truth, guess))["der"]


def result(*turns):
    return Result.of(turns, max((end for _, end, _ in turns), default=0))


def wav(samples, rate=RATE, subtype="PCM_16", container="WAV"):
    soundfile.write(file := io.BytesIO(), samples, rate, subtype, format=container)
    return file.getvalue()


def two_party_call(crosstalk=0.0):
    """The example's first two speakers, a channel each, and their turns."""
    truth, call = reference(), np.stack([hiss(41.5, seed=seed) for seed in (1, 2)], axis=1)
    turns = []
    for turn in truth.turns:
        if (channel := truth.speakers.index(turn.speaker)) < 2:
            start = int(turn.start * RATE) - channel * RATE  # the second cuts in a second early
            said = audio_of(turn)
            call[start : start + len(said), channel] += said
            call[start + 1600 : start + 1600 + len(said), 1 - channel] += crosstalk * said
            turns.append((start / RATE, (start + len(said)) / RATE, f"S{channel + 1}"))
    return call, result(*turns)


class Pipe(io.RawIOBase):
    """Cannot seek, so a muxer that writes to it cannot go back and state the length."""

    def __init__(self):
        self.data = bytearray()

    def writable(self):
        return True

    def write(self, data):
        self.data += data
        return len(data)


def encode(samples, container, codec, rate=RATE, live=False, video=False):
    file = Pipe() if live else io.BytesIO()
    with av.open(file, "w", container, {"cluster_time_limit": "200"} if live else {}) as output:
        picture = output.add_stream("mpeg4", rate=1, width=32, height=32) if video else None
        stream = output.add_stream(codec, rate=rate, layout="mono")
        if picture:
            output.mux(picture.encode(av.VideoFrame(32, 32, "yuv420p")) + picture.encode(None))
        audio = resampled(samples, rate)
        for start in range(0, len(audio), 1024):
            frame = av.AudioFrame.from_ndarray(audio[None, start : start + 1024], "flt", "mono")
            frame.sample_rate, frame.pts = rate, start
            output.mux(stream.encode(frame))
        output.mux(stream.encode(None))
    return bytes(file.data) if live else file.getvalue()


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def environment(**changes):
    """This process's variables with some changed, or removed if None."""
    merged = os.environ | changes
    return {name: str(value) for name, value in merged.items() if value is not None}


def without_models(folder):
    """Variables for a machine that has no model and cannot get one."""
    return {"HF_HUB_CACHE": folder, "HF_HUB_OFFLINE": 1, "DIARIST_MODEL_DIR": None}


def command(*arguments, stdin=None, **variables):
    return subprocess.run(
        [COMMAND, *map(str, arguments)],
        env=environment(**variables),
        stdin=stdin,
        capture_output=True,
        encoding="utf-8",
        timeout=120,
        check=False,
    )


def wait_until(condition, patience_s=90):
    deadline = time.monotonic() + patience_s
    while not (value := condition()):
        assert time.monotonic() < deadline, "waited too long"
        time.sleep(0.05)
    return value
