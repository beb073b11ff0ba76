"""Accuracy on the labelled recordings, and the cases that need real voices."""

import itertools

import numpy as np
import pytest
import soundfile

from diarist.transcript import as_first_sent
from tests.support import (
    RATE,
    SEGMENTERS,
    corpus,
    diarizer,
    hiss,
    load,
    reference,
    run,
    scored,
    summary,
    voice_of,
)

both_ends = pytest.mark.parametrize("stages", [("bic", "gaussian"), ("neural", "embedding")])


def live(engine, path):
    return reference(path), as_first_sent(engine.events(path))


@pytest.mark.parametrize(("folder", "diart_der"), [("real", 0.252), ("sim", 0.242)])
def test_both_networks_at_one_second_beat_diart(folder, diart_der):
    engine, paths = diarizer("neural", "embedding"), sorted(corpus(folder).glob("*.flac"))
    assert scored(*(live(engine, path) for path in paths))["der"] < diart_der


@pytest.mark.parametrize("segmenter", ["bic", "kcd"])
def test_read_speech_needs_no_model(segmenter):
    figures = scored(live(diarizer(segmenter), corpus("sim/dev_read5.flac")))
    assert figures["der"] <= 0.25
    assert figures["confusion"] <= 0.10
    assert figures["change_f1"] >= 0.85


@pytest.mark.parametrize("segmenter", SEGMENTERS)
@pytest.mark.parametrize("name", ["clock_tick", "dog_bark", "hold_music", "keyboard", "rain"])
def test_sounds_that_are_nobody_found_no_speaker(segmenter, name):
    path = corpus(f"nonspeech/{name}.flac")
    assert summary(diarizer(segmenter), load(path)).speakers == []
    assert diarizer(segmenter).diarize(path).speakers == []


@both_ends
def test_one_person_for_ten_minutes_is_one_label(stages):
    lecture = load(corpus("sim/dev_lecture1.flac"))
    # Each lap is cut into other pieces, and has other noise and gain.
    laps = [
        gain * lecture[shift:] + hiss(len(lecture) / RATE + 1, seed=shift)[shift : len(lecture)]
        for gain, shift in [(1, 0), (0.7, 5_000), (1.3, 11_000)]
    ]
    events = run(diarizer(*stages).stream(RATE), np.concatenate(laps)[: 600 * RATE])
    assert events[-1].speakers == ["S1"]
    # Gaussian voices may send a second label for a moment, before a revision takes it back.
    _, *strays = as_first_sent(events).talk_time().values()
    assert sum(strays) <= (5 if "gaussian" in stages else 0)


@pytest.mark.parametrize("limit", [{}, {"speakers": 2}])
def test_two_similar_voices_on_a_telephone_are_two_labels(limit):
    path = corpus("real/SNG0072.flac")
    heard = summary(diarizer("neural", "embedding", **limit), load(path))
    assert len(heard.speakers) == 2
    assert scored((reference(path), heard))["confusion"] < 0.05


def test_ten_or_more_speakers_get_a_label_each():
    path = corpus("sim/dev_panel12.flac")
    heard = diarizer("neural", "embedding").diarize(path)
    assert len(heard.speakers) in (10, 11)  # the eleventh says a few words
    assert scored((reference(path), heard))["confusion"] < 0.05


def test_a_change_with_no_pause_is_placed_where_the_voice_changes(tmp_path):
    path = corpus("sim/dev_read5.flac")
    a, b = (np.concatenate(voice_of(speaker, path)) for speaker in ("32", "8629"))
    parts = [v[n * 70_000 : (n + 1) * 70_000] for n in range(5) for v in (a, b)]
    soundfile.write(tmp_path / "joined.wav", np.concatenate(parts), RATE)
    turns = diarizer("neural", "embedding").diarize(tmp_path / "joined.wav").one_at_a_time().turns
    changes = [y.start for x, y in itertools.pairwise(turns) if x.speaker != y.speaker]
    errors = np.abs(np.array(changes) - np.arange(1, 10) * 70_000 / RATE)
    assert np.median(errors) < 0.3
