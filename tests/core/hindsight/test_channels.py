import io

import numpy as np
import pytest

from diarist import AudioError
from tests.support import der, diarizer, speech, two_party_call, wav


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
