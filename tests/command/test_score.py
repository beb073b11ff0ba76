import json

import pytest
from matplotlib.image import imread

from diarist.writers import write
from tests.support import EXAMPLE, command, corpus, result

REFERENCE = EXAMPLE.with_suffix(".rttm")


def test_diarts_output_scores_as_published():
    run = command("score", corpus("real"), corpus("../peers/diart-1s"), "--format=json")
    pooled = json.loads(run.stdout)["pooled"]
    assert (pooled["der"], pooled["confusion"]) == pytest.approx((0.252, 0.109), abs=6e-4)
    assert "dev_read5" in run.stderr


def test_errors_are_tabled_and_drawn(tmp_path):
    (tmp_path / "guess.rttm").write_text(write(result((0, 41, "$x^")), "rttm", "another name"))
    run = command("score", REFERENCE, tmp_path / "guess.rttm", "--plot", tmp_path / "errors.png")
    assert all(word in run.stdout for word in ("conversation", "DER", "F1", "purity"))
    red, green, _, _ = imread(tmp_path / "errors.png")[-120:].T
    assert ((red > 0.8) & (green < 0.15)).mean() > 0.02


def test_a_missing_hypothesis_is_an_error(tmp_path):
    for name in "ab":
        (tmp_path / f"{name}.rttm").write_text(write(result((0, 1, "x")), "rttm", name))
    run = command("score", tmp_path, tmp_path / "a.rttm")
    assert run.returncode == 1
    assert "no hypothesis for b" in run.stderr


def test_a_hypothesis_can_be_piped_in():
    with REFERENCE.open("rb") as file:
        run = command("score", REFERENCE, "-", "--format=json", stdin=file)
    assert json.loads(run.stdout)["pooled"]["der"] == 0
