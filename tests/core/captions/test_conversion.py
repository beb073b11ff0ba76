import json
import os
import shutil
import subprocess

import pytest

from diarist import Diarizer, ModelError
from diarist.models import whisper
from tests.support import speech, unavailable, wav


@pytest.fixture(scope="module")
def original():
    try:
        return whisper._source("tiny", None, patience_s=20)
    except ModelError as error:
        unavailable(str(error))


def test_it_writes_what_the_librarys_own_converter_does(original, tmp_path):
    converter = os.environ.get("DIARIST_TEST_CONVERTER") or unavailable("no converter is named")
    theirs, ours = tmp_path / "theirs", whisper.prepare(str(original), None, 0)
    options = [f"--model={original}", f"--output_dir={theirs}", "--quantization=int8"]
    subprocess.run([converter, *options], check=True)
    assert (ours / "model.bin").read_bytes() == (theirs / "model.bin").read_bytes()
    for name in ("vocabulary.json", "config.json"):
        mine, expected = (json.loads((folder / name).read_bytes()) for folder in (ours, theirs))
        if name == "config.json":
            expected.pop("loader", None)  # the name of its own class
        assert mine == expected


def test_a_folder_of_ones_own_is_used_and_what_it_lacks_is_named(original, tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    whole, lacking = (shutil.copytree(original, tmp_path / name) for name in ("whole", "lacking"))
    (lacking / "tokenizer.json").unlink()
    (clip := tmp_path / "clip.wav").write_bytes(wav(speech(5)))
    assert "garden" in Diarizer(captions=True, recogniser=whole).diarize(clip).captions[-1].text

    result = Diarizer(captions=True, recogniser=lacking).diarize(clip)
    assert (result.speakers, result.captions) == (["S1"], [])
    assert "no tokenizer.json" in result.advice


def test_a_damaged_conversion_is_made_again(original, tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    weights = whisper.prepare("tiny", None, 20) / "model.bin"
    sound = weights.read_bytes()
    weights.write_bytes(sound[:9_000_000] + bytes(999) + sound[9_000_999:])
    assert (whisper.prepare("tiny", None, 20) / "model.bin").read_bytes() == sound
