import json
import shutil

import pytest

from diarist import Result
from diarist.scoring.annotations import read_rttm
from diarist.transcript import as_first_sent
from tests.support import EXAMPLE, command, der, diarizer, reference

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
        (["serve", "--port=70000"], "port='70000'"),
    ],
)
def test_a_request_that_cannot_work_is_refused_in_one_line(arguments, cause):
    run = command(*arguments)
    assert run.returncode == 1
    (line,) = run.stderr.splitlines()
    assert cause in line
