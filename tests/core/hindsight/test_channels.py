import io

import numpy as np
import pytest

from benchmarks.echo import EchoPath
from diarist import AudioError
from tests.support import RATE, corpus, der, diarizer, hiss, speech, two_party_call, voice_of, wav


def by_channel(samples, segmenter="neural"):
    return diarizer(segmenter).diarize(io.BytesIO(wav(samples)), per_channel=True)


@pytest.mark.parametrize("segmenter", ["neural", "bic"])
@pytest.mark.parametrize("crosstalk", [0, 0.1])
def test_each_channel_is_one_speaker_and_crosstalk_is_nobody(segmenter, crosstalk):
    call, truth = two_party_call(crosstalk)
    assert der(truth, by_channel(call, segmenter)) < 0.1


def test_labels_follow_the_channels_and_a_quiet_party_is_heard():
    call, truth = two_party_call()
    found = by_channel(call[:, ::-1] * [0.1, 1])
    assert found.speakers == ["S2", "S1"]
    assert der(truth, found) < 0.15


@pytest.mark.parametrize(("gains", "cause"), [([1], "only one"), ([1, 0.7], "same sound")])
def test_audio_without_separate_parties_is_refused(gains, cause):
    with pytest.raises(AudioError, match=cause):
        by_channel(speech(10)[:, None] * gains)


@pytest.mark.parametrize("samples", [0, 16_000])
def test_a_silent_call_has_no_turns(samples):
    assert by_channel(np.zeros((samples, 2))).turns == []


@pytest.mark.parametrize(
    "path",
    [
        EchoPath(0.02, 0),
        EchoPath(0.04, -3),
        EchoPath(0.5, 0),
        EchoPath(0.255, 0, reverberation_s=0.4),
        EchoPath(0.1, -6, reverberation_s=0.2, is_cheap=True),
    ],
    ids=str,
)
def test_an_echo_as_loud_as_the_speech_is_nobody(path):
    call, truth = two_party_call()
    call[:, 0] += path.echo_of(call[:, 1])
    assert der(truth, by_channel(call)) < 0.1


def test_both_ends_may_echo_and_microphones_in_one_room_may_hear_each_other():
    call, truth = two_party_call()
    for there, back in ((EchoPath(0.3, -3), EchoPath(0.12, -6)), [EchoPath(0.004, -7, 0.3)] * 2):
        echoes = np.column_stack((there.echo_of(call[:, 1]), back.echo_of(call[:, 0])))
        assert der(truth, by_channel(call + echoes)) < 0.1


@pytest.mark.parametrize(("near_gain", "echo_db"), [(1, 0), (0.1, -200)], ids=["echo", "quiet"])
def test_someone_who_only_ever_talks_over_the_other_is_kept(near_gain, echo_db):
    far, said = np.concatenate(voice_of("john"))[: 12 * RATE], voice_of("cori")[0][: 3 * RATE]
    near = hiss(12, level=3e-5) + EchoPath(0.2, echo_db).echo_of(far)
    near[5 * RATE : 8 * RATE] += near_gain * said * far.std() / said.std()
    turns = [
        turn for turn in by_channel(np.column_stack((near, far))).turns if turn.speaker == "S1"
    ]
    assert (turns[0].start, turns[-1].end) == pytest.approx((5, 8), abs=0.4)
    assert sum(turn.end - turn.start for turn in turns) > 2.4


def test_a_party_who_says_nothing_gets_no_turn_from_an_echo():
    far = speech(10)
    near = hiss(10) + EchoPath(0.04, 0).echo_of(far)
    assert by_channel(np.column_stack((near, far))).speakers == ["S2"]


def test_each_party_to_a_call_with_loudspeaker_echo_talks_for_twenty_seconds():
    found = diarizer("neural").diarize(corpus("failing/echo.flac"), per_channel=True)
    assert found.talk_time() == pytest.approx({"S1": 20, "S2": 20}, abs=1)
