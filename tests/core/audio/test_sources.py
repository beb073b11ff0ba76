"""What `diarize` takes as a recording."""

import io

import numpy as np
import pytest

import diarist
from diarist import AudioError, OptionError
from tests.support import RATE, der, resampled, s16, speech, wav

CLIP = speech(11)
PLAIN = {"segmenter": "bic", "voices": "gaussian"}


@pytest.mark.parametrize(
    ("source", "rate"),
    [
        (wav(CLIP), None),
        (bytearray(wav(CLIP)), None),
        (s16(CLIP), RATE),
        (CLIP, RATE),
        (np.frombuffer(s16(CLIP), np.int16), RATE),
        (resampled(CLIP, 44_100)[:, None] * [1, 1], 44_100),
    ],
    ids=["a file's bytes", "a bytearray", "raw bytes", "floats", "integers", "stereo"],
)
def test_bytes_and_arrays_give_the_turns_of_a_file(source, rate):
    found = diarist.diarize(source, sample_rate=rate, **PLAIN)
    assert (found.duration, found.speakers) == (11, ["S1", "S2"])
    assert der(diarist.diarize(io.BytesIO(wav(CLIP)), **PLAIN), found) < 0.01


@pytest.mark.parametrize(
    ("source", "options", "error", "cause"),
    [
        (CLIP, {}, OptionError, "sample_rate="),
        (CLIP, {"sample_rate": RATE, "track": 0}, OptionError, "no tracks"),
        (np.stack((CLIP, CLIP)), {"sample_rate": RATE}, AudioError, r"\(n, channels\)"),
        (CLIP.astype(np.uint8), {"sample_rate": RATE}, AudioError, "not uint8"),
        ((CLIP, RATE), {}, AudioError, "not tuple"),
        (io.StringIO("text"), {}, AudioError, "'rb'"),
        (wav(CLIP), {"kcd_features": "C2"}, OptionError, "for the segmenter kcd"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_what_cannot_be_used_is_refused_with_its_cause(source, options, error, cause):
    with pytest.raises(error, match=cause):
        diarist.diarize(source, **options, **PLAIN)
