import io
import itertools

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import diarist
from diarist.hindsight.clustering import best_labels
from diarist.hindsight.resegmenting import Stretch, resegment
from diarist.hindsight.spool import Spool
from tests.support import (
    EXAMPLE,
    SEGMENTERS,
    der,
    diarizer,
    encode,
    reference,
    speech,
    tape_of,
    voice_of,
)


@pytest.mark.parametrize("segmenter", SEGMENTERS)
@pytest.mark.parametrize("voices", ["gaussian", "embedding"])
def test_every_combination_labels_the_example_on_any_number_of_threads(segmenter, voices):
    alone, shared = (diarizer(segmenter, voices).diarize(EXAMPLE, threads) for threads in (1, 3))
    assert alone == shared
    assert alone.speakers == ["S1", "S2", "S3"]
    assert der(reference(), alone) < 0.05


@pytest.mark.parametrize("segmenter", SEGMENTERS)
@pytest.mark.parametrize("seconds", [0, 0.1, 1.2, 6, 6.02, 12.05])
def test_a_clip_of_any_length_has_true_times(segmenter, seconds):
    file = io.BytesIO(encode(speech(max(seconds, 1e-4)), "wav", "pcm_s16le"))
    heard = diarizer(segmenter).diarize(file)
    assert heard.duration == pytest.approx(seconds, abs=1e-3)
    assert all(0 <= turn.start < turn.end <= seconds for turn in heard.turns)


@pytest.mark.parametrize("count", [1, 2, 4])
def test_a_stated_count_is_honoured(count):
    heard = diarist.diarize(str(EXAMPLE), segmenter="bic", voices="gaussian", speakers=count)
    assert len(heard.speakers) == count


@given(st.integers(0, 999))
def test_viterbi_finds_the_best_labels_of_a_forest(seed):
    rng = np.random.default_rng(seed)
    scores = rng.normal(size=(5, 3))
    links = [(int(rng.integers(-1, row)), rng.normal()) for row in range(5)]

    def total(labels):
        agreed = (s for row, (p, s) in enumerate(links) if p >= 0 and labels[p] == labels[row])
        return scores[range(5), labels].sum() + sum(agreed)

    assert tuple(best_labels(scores, links)) == max(
        itertools.product(range(3), repeat=5), key=total
    )


@pytest.mark.parametrize("error", [-50, 40])
def test_resegmentation_moves_a_change_to_where_the_voice_changes(error):
    john, cori = (np.concatenate(voice_of(name))[:160_000] for name in ("john", "cori"))
    spool = Spool(io.BytesIO(), 21, np.float16)
    spool.append(tape_of(np.r_[john, cori]).cepstra.read(0, 1990))
    stretches = [Stretch(0, 1000 + error, 1), Stretch(1000 + error, 1990, 2)]
    resegment(stretches, spool)
    assert stretches[0].end == stretches[1].start == pytest.approx(1000, abs=10)
