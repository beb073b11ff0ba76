"""What defines each system, on vectors whose speakers are known, and then each on real speech."""

import io
import itertools
import subprocess
import sys

import numpy as np
import pytest
from scipy.stats import multivariate_normal

import diarist
from diarist import OptionError
from diarist.arrays import outer_sum
from diarist.features.sets import levinson
from diarist.papers import (
    METHODS,
    curves,
    fergani,
    gaussians,
    hmm,
    lu_zhang,
    merging,
    online,
    windows,
)
from diarist.segmenters.bic import cost
from tests.support import EXAMPLE, command, der, hiss, reference, speech, wav, without_models

ANY = 1, 100
SIZE = 12


def talk(*turns, apart=1.0, size=SIZE, seed=0):
    """A segment for each (speaker, vectors). Speakers differ in mean and in covariance."""
    noise, segments = np.random.default_rng(seed), []
    for speaker, count in turns:
        voice = np.random.default_rng(100 + speaker)
        mixing = np.eye(size) + apart * voice.normal(0, 0.2, (size, size))
        segments.append(noise.normal(size=(count, size)) @ mixing + apart * voice.normal(size=size))
    return segments


def joined(*turns, **options):
    return np.concatenate(talk(*turns, **options))


def grouping(labels):
    order = list(dict.fromkeys(labels.tolist()))
    return [order.index(label) for label in labels]


def near(found, true, within=20):
    return len(found) == len(true) and np.allclose(found, true, atol=within)


def test_glr_is_the_log_ratio_of_the_fitted_gaussians_likelihoods():
    def fit(x):
        return multivariate_normal(x.mean(axis=0), np.cov(x.T, bias=True)).logpdf(x).sum()

    a, b = (10 * segment for segment in talk((0, 200), (1, 300)))
    expected = fit(a) + fit(b) - fit(np.concatenate((a, b)))
    assert gaussians.glr(outer_sum(a), outer_sum(b)) == pytest.approx(expected, rel=0.01)


def test_kcd_ahc_sees_a_change_of_shape_that_a_gaussian_cannot():
    random = np.random.default_rng(0)

    def corners(turned):  # four tight clumps, with the same mean and covariance either way
        angles = np.pi / 2 * random.integers(4, size=600) + turned * np.pi / 4
        return 3 * np.column_stack((np.cos(angles), np.sin(angles))) + random.normal(
            0, 0.1, (600, 2)
        )

    vectors = np.concatenate([corners(turned) for turned in (0, 1, 0)])
    tree = fergani.kcd_dendrogram(vectors, fergani.Setting(hop=1, sigma=0.7))
    labels = tree.cut(2).repeat(np.diff([0, *tree.changes, 1800]))
    assert np.mean((labels != labels[0]) == np.repeat([0, 1, 0], 600)) > 0.95
    assert gaussians.bic(outer_sum(vectors[:600]), outer_sum(vectors[600:1200]), 1) < 0


@pytest.mark.parametrize("count", [1, 2, 4])
def test_glr_bic_cuts_its_dendrogram_where_bic_is_best(count):
    vectors = joined(*[(n % count, 600) for n in range(8)])
    tree = fergani.glr_dendrogram(vectors, fergani.Setting())
    sums = np.array([outer_sum(segment) for segment in gaussians.split(vectors, tree.changes)])
    charge = 2 * gaussians.penalty(sums.sum(axis=0))

    def bic(k):
        return sum(cost(sums[tree.cut(k) == n].sum(axis=0)) for n in range(k)) + k * charge

    assert tree.count(2, ANY) == min(range(1, len(sums) + 1), key=bic) == count


@pytest.mark.parametrize("distance", gaussians.DISTANCES)
def test_distbic_has_bic_discard_the_false_peaks_of_any_distance(distance):
    assert near(curves.distbic(joined((0, 900), (1, 700), (0, 900)), distance), [900, 1600], 70)
    totals = gaussians.running_sums(alone := joined((0, 3000)))
    ripples = curves.curve(totals, curves.places(300, 20, 1), 20, gaussians.DISTANCES[distance])
    assert len(curves.significant_peaks(ripples, 1, curves.DISTBIC_SIGNIFICANCE)) > 3
    assert curves.distbic(alone, distance) == []


def test_t2_bic_puts_only_the_peak_of_t2_to_bic(monkeypatch):
    asked = []
    monkeypatch.setattr(
        windows, "bic", lambda a, b, w: asked.append(a.shape) or gaussians.bic(a, b, w)
    )
    assert near(windows.t2_bic(joined((0, 500), (1, 120), (2, 500))), [500, 620], 0)
    assert set(asked) == {(SIZE + 1, SIZE + 1)}
    assert len(asked) < 30


def test_mdl_finds_several_changes_in_one_window_and_none_where_there_is_none():
    vectors = joined(*[(n % 3, 400) for n in range(9)])
    assert len(vectors) < windows.MDL_WINDOW * 10
    assert windows.mdl(vectors) == list(range(400, 3600, 400))
    assert windows.mdl(joined((0, 9000))) == []


def test_ajmera_tells_a_change_in_time_from_the_same_two_sounds_mixed():
    vectors = joined((0, 400), (1, 400))
    assert near(windows.ajmera(vectors), [400])
    assert windows.ajmera(np.random.default_rng(0).permutation(vectors)) == []


def test_seqdac_finds_a_short_turn_that_no_single_cut_shows():
    vectors = joined((0, 500), (1, 100), (0, 500), apart=0.5)
    totals = gaussians.running_sums(vectors)
    assert windows.delta_bic(totals, slice(5, 106), windows.SEQDAC_PENALTY).max() < 0
    assert near(windows.seqdac(vectors), [500, 600])


def test_lu_zhang_needs_its_features_to_agree_and_knows_a_voice_on_another_channel():
    vectors = joined((0, 2000), (1, 1500), size=27)
    assert near(lu_zhang.changes(vectors), [2000], 50)
    assert lu_zhang.log_odds(np.array([1.5, 1, 1])) < 0 < lu_zhang.log_odds(np.full(3, 1.5))
    first, other, again = talk((0, 900), (1, 900), (0, 900), size=27, apart=2)
    assert lu_zhang.track([first, other, again + 5], ANY).tolist() == [0, 1, 0]


def test_line_spectral_pairs_are_the_roots_of_the_sum_and_difference_polynomials():
    predictor, _ = levinson(speech(2)[None, 16_000:16_400] * np.hanning(400))
    a = np.concatenate(([1], -predictor[0], [0]))
    angles = np.angle(np.concatenate((np.roots(a + a[::-1]), np.roots(a - a[::-1]))))
    expected = np.sort(angles[(angles > 1e-6) & (angles < np.pi - 1e-6)])
    assert lu_zhang.line_spectral_pairs(predictor)[0] == pytest.approx(expected, abs=0.01)


@pytest.mark.parametrize("cluster", [online.lfc, online.hsc, online.dsc])
def test_an_online_clusterer_never_changes_its_mind(cluster):
    order = [0, 1, 0, 2, 1, 2, 0]
    segments = talk(*[(speaker, 300) for speaker in order])
    for count in range(1, len(order) + 1):
        assert cluster(segments[:count], ANY).tolist() == order[:count]
    assert cluster(segments, (1, 2)).max() == 1


def test_dsc_sees_only_means_and_hsc_asks_it_only_when_glr_is_unsure(monkeypatch):
    (segment,) = talk((0, 600))
    wider = [segment[:300], 3 * (segment[300:] - segment.mean(axis=0)) + segment.mean(axis=0)]
    assert [c(wider, ANY)[1] for c in (online.lfc, online.hsc, online.dsc)] == [1, 1, 0]
    monkeypatch.setattr(online, "SURELY_NEW", np.inf)
    assert online.hsc(wider, ANY)[1] == 0


def test_c_bic_stops_when_no_pair_is_better_as_one_or_at_a_stated_count():
    segments = talk(*[(n % 3, 300) for n in range(9)])
    assert grouping(merging.c_bic(segments, ANY)) == [0, 1, 2] * 3
    assert [merging.c_bic(segments, (n, n)).max() + 1 for n in (2, 5)] == [2, 5]


def test_c_sid_joins_one_voice_saying_different_sounds_which_c_bic_keeps_apart():
    random = np.random.default_rng(0)
    sounds, accents = random.normal(0, 3, (16, SIZE)), random.normal(0, 0.7, (4, 16, SIZE))

    def said(speaker, favoured):
        odds = np.where(np.arange(16) % 2 == favoured, 3, 1) / 32
        which = random.choice(16, 4000, p=odds)
        return sounds[which] + accents[speaker, which] + random.normal(size=(4000, SIZE))

    segments = [said(speaker, favoured) for speaker in range(4) for favoured in (0, 1)]
    assert grouping(merging.c_sid(segments, ANY)) == [0, 0, 1, 1, 2, 2, 3, 3]
    assert grouping(merging.c_bic(segments, ANY)) != [0, 0, 1, 1, 2, 2, 3, 3]


def test_viterbi_gives_the_best_path_of_those_that_keep_the_minimum_duration():
    scores = np.random.default_rng(0).normal(size=(9, 3))
    allowed = [
        path
        for path in itertools.product(range(3), repeat=9)
        if all(len(list(run)) >= 3 for _, run in itertools.groupby(path))
    ]
    assert tuple(hmm.viterbi(scores, 3)) == max(allowed, key=lambda p: scores[range(9), p].sum())


@pytest.mark.parametrize("count", [1, 3])
def test_hmm_merges_its_many_states_down_to_the_speakers(count):
    truth = np.repeat(np.arange(6) % count, 700)
    found = hmm.hmm(joined(*[(n % count, 700) for n in range(6)]), ANY)
    assert np.mean(np.array(grouping(found)) == truth) > 0.99


@pytest.mark.parametrize("method", METHODS)
def test_each_labels_real_speech_and_takes_any_short_clip(method):
    found = diarist.diarize(EXAMPLE, method=method, speakers=3)
    assert len(found.speakers) <= 3
    one_label = diarist.diarize(EXAMPLE, method=method, speakers=1)
    assert der(reference(), found) < der(reference(), one_label) - 0.1
    for clip in (speech(0), speech(0.1), speech(1.2), speech(2.5), speech(5), hiss(3)):
        result = diarist.diarize(io.BytesIO(wav(clip)), method=method)
        assert result.duration == len(clip) / 16_000
        assert all(0 <= turn.start < turn.end <= result.duration for turn in result.turns)


def test_the_command_needs_no_model_and_refuses_what_a_method_lacks(tmp_path):
    run = command("diarize", EXAMPLE, "--method=hmm", **without_models(tmp_path))
    assert (run.stderr, "3 speakers" in run.stdout) == ("", True)
    assert "--live" in command("diarize", EXAMPLE, "--method=mdl", "--live").stderr
    with pytest.raises(OptionError, match="distbic"):
        diarist.diarize(EXAMPLE, method="mdl", distance="kl2")


def test_the_main_path_does_not_import_them():
    code = f"import diarist, sys; diarist.diarize({str(EXAMPLE)!r}); print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"diarist.papers", "sklearn", "scipy", "faster_whisper"} & set(loaded)
