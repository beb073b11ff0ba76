import json
import os
import shutil
import subprocess

import pytest

from diarist import Result
from diarist.scoring.annotations import read_rttm
from diarist.transcript import as_first_sent
from tests.support import EXAMPLE, captioner, command, der, diarizer, reference, without_models

PLAIN = "--segmenter=bic", "--voices=gaussian"


def test_the_default_output_is_a_coloured_timeline(tmp_path):
    path = shutil.copy(EXAMPLE, tmp_path / "[red]talk.flac")
    run = command("diarize", path, *PLAIN, FORCE_COLOR=1, NO_COLOR=None, TERM="xterm")
    assert "[red]talk.flac" in run.stdout
    assert "3 speakers" in run.stdout
    assert "\x1b[35mS2" in run.stdout


def test_live_gives_the_labels_as_first_sent():
    run = command("diarize", EXAMPLE, *PLAIN, "--live", "--latency=0.5", "--format=json")
    events = list(diarizer(latency=0.5).events(EXAMPLE))
    assert Result(**json.loads(run.stdout)) == as_first_sent(events)
    assert as_first_sent(events).turns != events[-1].turns


def test_a_bad_file_is_named_and_the_others_are_still_written(tmp_path):
    good = shutil.copy(EXAMPLE, tmp_path / "réunion 1.2.flac")
    (tmp_path / "notes.mp3").write_text("not audio")
    files = tmp_path / "notes.mp3", tmp_path / "absent.wav", good
    run = command("diarize", *files, *PLAIN, "--format=rttm", "--output-dir", tmp_path / "a" / "b")
    assert run.returncode == 1
    assert "notes.mp3: not a known audio" in run.stderr
    assert "absent.wav: cannot open the file" in run.stderr
    assert [path.name for path in (tmp_path / "a" / "b").iterdir()] == ["réunion 1.2.rttm"]
    assert der(reference(), read_rttm(tmp_path / "a" / "b")["réunion_1.2"]) < 0.1


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["diarize", "a/x.wav", "b/x.mp3", "--format=rttm"], "2 files are named 'x'"),
        (["diarize", "x.wav", "y.wav", "--format=json"], "add --output-dir"),
        (["diarize", "x.wav", "--latency=60"], "latency=60"),
        (["diarize", "x.wav", "--latency=2"], "--latency is for --live"),
        (["diarize", "x.wav", "--kcd-features=C0"], "--kcd-features is for --segmenter kcd"),
        (["diarize", "x.wav", "--segmenter=bic", "--kcd-features=C2"], "--segmenter kcd"),
        (["diarize", "x.wav", "--language=de"], "--language is for --captions"),
        (["serve", "--port=70000"], "port='70000'"),
    ],
)
def test_a_request_that_cannot_work_is_refused_in_one_line(arguments, cause):
    run = command(*arguments)
    assert run.returncode == 1
    (line,) = run.stderr.splitlines()
    assert cause in line


def test_an_existing_file_is_refused_before_any_work_unless_forced(tmp_path):
    first, second = (shutil.copy(EXAMPLE, tmp_path / f"{name}.flac") for name in "ab")
    (truth := tmp_path / "b.rttm").write_text("the reference")
    arguments = "diarize", first, second, *PLAIN, "--format=rttm", "--output-dir", tmp_path
    refused = command(*arguments)
    assert (refused.returncode, "b.rttm exists; add --force" in refused.stderr) == (1, True)
    assert (truth.read_text(), (tmp_path / "a.rttm").exists()) == ("the reference", False)
    assert command(*arguments, "--force").returncode == 0
    assert truth.read_text().startswith("SPEAKER b 1")
    assert len(list(tmp_path.iterdir())) == 4


@pytest.mark.parametrize("mode", [[], ["--live"]])
def test_a_dash_is_standard_input(mode):
    with subprocess.Popen(["cat", EXAMPLE], stdout=subprocess.PIPE) as cat:
        piped = command("diarize", "-", *PLAIN, *mode, "--format=rttm", stdin=cat.stdout).stdout
    named = command("diarize", EXAMPLE, *PLAIN, *mode, "--format=rttm").stdout
    assert piped == named.replace("conversation", "stdin") != ""


def test_captions_with_no_recogniser_are_an_error_and_not_empty_subtitles(tmp_path):
    options = "--captions", "--format=srt", "--output-dir", tmp_path / "out"
    run = command("diarize", EXAMPLE, *options, **without_models(tmp_path))
    assert (run.returncode, "diarist models" in run.stderr) == (1, True)
    assert not list((tmp_path / "out").iterdir())


@pytest.mark.parametrize("more", [["--live"], ["--live", "--one-at-a-time"], []])
def test_each_caption_points_at_the_turn_in_which_it_is_said(more):
    captioner()
    result = Result(
        **json.loads(command("diarize", EXAMPLE, "--captions", "--format=json", *more).stdout)
    )
    assert len(result.captions) >= 9
    for caption in result.captions:
        turn = result.turns[caption.turn - 1]
        assert (caption.turn > 0, turn.speaker) == (True, caption.speaker)
        assert max(turn.start, caption.start) <= min(turn.end, caption.end)


@pytest.mark.parametrize("output_format", ["text", "rttm"])
def test_a_file_name_cannot_steer_the_terminal(tmp_path, output_format):
    name = "a\x1b]0;title\x07\x9b2J\r" + os.fsdecode(b"\xff")
    good, bad = shutil.copy(EXAMPLE, tmp_path / f"{name}.flac"), tmp_path / f"{name}-absent.wav"
    run = command("diarize", good, bad, *PLAIN, f"--format={output_format}")
    assert "title" in run.stdout
    assert "cannot open" in run.stderr
    assert not set(run.stdout + run.stderr) & set("\x1b\x07\x9b")
