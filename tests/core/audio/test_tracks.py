"""Files with several audio tracks."""

import numpy as np
import pytest
from av.stream import Disposition

from diarist import AudioError, Transcript
from diarist.audio import decoding
from tests.media import Sound, decoded, muxed, onsets
from tests.support import RATE, der, diarizer, speech, two_party_call

VOICE = speech(5)[RATE // 2 :]
MAIN = Sound(VOICE, language="eng", disposition=Disposition.default)


@pytest.fixture(scope="module")
def call():
    samples, truth = two_party_call()
    microphone, desktop = samples[:, 0].copy(), samples[:, [1, 1]].copy()
    return muxed("mp4", Sound(microphone, disposition=Disposition.default), Sound(desktop)), truth


def test_everyone_on_a_screen_recordings_tracks_is_heard(call):
    recording, truth = call
    engine = diarizer("neural", "auto")
    for found in (engine.diarize(recording), Transcript(engine.events(recording)).result()):
        assert len(found.speakers) == 2
        assert der(truth, found) < 0.25  # what is missed is their overlap


def test_per_channel_takes_each_track_as_a_party(call):
    recording, truth = call
    assert der(truth, diarizer("neural").diarize(recording, per_channel=True)) < 0.1


def test_one_track_can_be_chosen(call):
    recording, truth = call
    found = diarizer().diarize(recording, track=1)
    assert list(found.talk_time().values()) == pytest.approx([truth.talk_time()["S2"]], rel=0.1)
    with pytest.raises(AudioError, match="no audio track 2; it has 2"):
        diarizer().diarize(recording, track=2)


@pytest.mark.parametrize("live", [False, True])
def test_tracks_stay_in_step_when_one_starts_long_after_another_has_ended(live):
    recording = muxed("matroska", Sound(VOICE), Sound(VOICE, 3 * decoding.LIVE_WAITING_S))
    assert onsets(recording, live=live) == pytest.approx([0, 3 * decoding.LIVE_WAITING_S], abs=0.1)


@pytest.mark.parametrize(
    "other",
    [
        {"language": "fra"},
        {"disposition": Disposition.dub},
        {"disposition": Disposition.comment, "language": "eng"},
        {"disposition": Disposition.visual_impaired},
    ],
)
def test_an_alternative_is_left_out_and_named_even_if_it_comes_first(other, caplog):
    film = muxed("matroska", Sound(VOICE, 2, **other), MAIN, picture_s=7)
    assert onsets(film) == pytest.approx([0], abs=0.1)
    assert "track 0 was left out" in caplog.text
    assert onsets(film, track=0) == pytest.approx([2], abs=0.1)


def test_a_track_whose_channels_would_cancel_is_not_lost():
    opposed = Sound(VOICE[:, None] * np.array([1, -1], "f"))
    samples, _ = decoded(muxed("matroska", Sound(VOICE), opposed, codec="flac"))
    assert samples[:, 1].std() == pytest.approx(VOICE.std(), rel=0.05)


def test_a_track_is_not_taken_for_a_dub_just_because_it_alone_states_a_language():
    recording = muxed("mp4", MAIN._replace(language=None), Sound(VOICE, 2, language="eng"))
    assert onsets(recording) == pytest.approx([0, 2], abs=0.1)
