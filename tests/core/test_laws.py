"""The four laws of a stream, for every segmenter and voice model."""

import functools
import gzip
import itertools
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from diarist import Result, SnapshotError
from diarist.tracking.memory import Memory
from tests.support import (
    RATE,
    SEGMENTERS,
    diarizer,
    of_type,
    resampled,
    run,
    s16,
    speech,
)

pytestmark = pytest.mark.parametrize(
    ("segmenter", "voices"), list(itertools.product(SEGMENTERS, ["gaussian", "embedding"]))
)
RATES = st.sampled_from([8_000, 11_025, 16_000, 44_100])
SHARES = st.floats(0, 1)


@functools.cache
def pcm(rate):
    return s16(resampled(speech(16), rate))


@functools.cache
def in_one_piece(segmenter, voices, rate):
    events = run(diarizer(segmenter, voices).stream(rate), pcm(rate))
    assert len(events[-1].speakers) > 1
    return events


@settings(max_examples=5)
@given(rate=RATES, cuts=st.lists(SHARES, min_size=1, max_size=60))
def test_events_do_not_depend_on_where_the_bytes_are_cut(segmenter, voices, rate, cuts):
    data = pcm(rate)
    edges = [0, *sorted(int(cut * len(data)) for cut in cuts), len(data)]
    chunks = [data[start:end] for start, end in itertools.pairwise(edges)]
    events = run(diarizer(segmenter, voices).stream(rate), *chunks)
    assert events == in_one_piece(segmenter, voices, rate)


def test_events_do_not_depend_on_other_streams(segmenter, voices):
    engine, rates = diarizer(segmenter, voices), [8_000, 16_000, 44_100]
    with ThreadPoolExecutor(3) as pool:
        together = list(pool.map(lambda rate: run(engine.stream(rate), pcm(rate)), rates))
    assert together == [in_one_piece(segmenter, voices, rate) for rate in rates]


@settings(max_examples=4)
@given(rate=RATES, latency=st.floats(0.25, 10), seconds=st.floats(1, 30))
@example(rate=44_100, latency=0.25, seconds=12)
@example(rate=11_025, latency=10, seconds=30)
def test_all_is_labelled_within_the_latency_and_only_revisions_alter_it(
    segmenter, voices, rate, latency, seconds
):
    audio, piece = resampled(speech(seconds), rate), rate // 150
    stream, events, watermark = diarizer(segmenter, voices, latency=latency).stream(rate), [], 0
    for start in range(0, len(audio), piece):
        new = stream.feed(audio[start : start + piece])
        events += new
        watermark = max([watermark, *(event.time for event in of_type(new, "progress"))])
        assert watermark >= min(start + piece, len(audio)) / rate - latency
    events += stream.finish()

    assert [event.seq for event in events] == list(range(1, len(events) + 1))
    assert replay(events) == events[-1].turns


def replay(events):
    """Follow the events as a client would, checking each against what was promised before."""
    watermark, floor, opened, ended = 0, None, {}, {}
    for event in events:
        match event.type:
            case "progress":
                assert event.time >= watermark
                watermark = event.time
            case "turn_start":
                assert event.start >= watermark
                assert event.turn == len(opened) + len(ended) + 1
                assert event.speaker not in {turn.speaker for turn in opened.values()}
                opened[event.turn] = event
            case "turn_end":
                start = opened.pop(event.turn)
                assert (start.speaker, start.start) == (event.speaker, event.start)
                assert event.start < event.end >= watermark
                ended[event.turn] = (event.start, event.end, event.speaker)
            case "change":
                assert event.time >= watermark
                assert event.previous != event.speaker
                assert (event.previous is None) == (floor is None)
                floor = event.speaker
            case "revision":
                for change in event.turns:
                    ended[change.turn] = (*ended[change.turn][:2], change.speaker)
    assert not opened
    return Result.of(ended.values(), 0).turns


def test_state_stops_growing(segmenter, voices):
    """Each step works on the state alone, so a flat state is also a flat cost."""
    stream, sizes, turns = diarizer(segmenter, voices).stream(RATE), [], []
    # A small sample fills sooner.
    stream._state.tracker.memory = Memory(most_per_group=5, most_in_all=15)
    for lap in range(5):
        turns += of_type(stream.feed(np.roll(speech(), 1234 * lap)), "turn_end")
        sizes.append(len(gzip.decompress(stream.save())))
        assert len(stream._state.tracker.memory.keys) <= 15
        assert len(stream._state.timeline.shares) <= 20
    assert len(turns) > 40
    assert max(sizes[2:]) < 1.15 * max(sizes[:2])


@settings(max_examples=4)
@given(rate=RATES, cut=SHARES)
@example(rate=44_100, cut=0.7)
def test_a_restored_stream_goes_on_exactly_as_it_would_have(segmenter, voices, rate, cut):
    data = pcm(rate)
    place = int(cut * len(data)) | 1  # inside a sample
    stream = diarizer(segmenter, voices).stream(rate)
    before = stream.feed(data[:place])
    restored = diarizer(segmenter, voices).restore(stream.save())
    assert before + run(restored, data[place:]) == in_one_piece(segmenter, voices, rate)


def test_a_saved_stream_is_refused_by_other_models_and_formats(segmenter, voices):
    engine = diarizer(segmenter, voices)
    saved = engine.stream(RATE).save()
    with pytest.raises(SnapshotError, match="saved with the models"):
        diarizer("kcd" if segmenter == "bic" else "bic").restore(saved)
    newer = gzip.compress(gzip.decompress(saved).replace(b'"format": ', b'"format": 99', 1))
    with pytest.raises(SnapshotError, match="format 99"):
        engine.restore(newer)
    with pytest.raises(SnapshotError, match="damaged"):
        engine.restore(saved[:-20])
