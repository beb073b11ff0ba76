"""Audio is placed where a player would play it."""

import numpy as np
import pytest

from diarist import AudioError, TooLongError
from diarist.audio.container import open_track
from tests.media import Sound, decoded, muxed, onsets, retimed
from tests.support import RATE, corpus, diarizer, encode, speech

VOICE = speech(5)[RATE // 2 :]  # which starts at once
FRAGMENTED = {"movflags": "frag_keyframe+empty_moov+delay_moov"}
CLUSTER = b"\x1f\x43\xb6\x75"  # starts each fragment of a WebM file


def seconds(data, **options):
    samples, rate = decoded(data, **options)
    return len(samples) / rate


@pytest.mark.parametrize("start_s", [5, 700])
@pytest.mark.parametrize(
    ("container", "options"), [("mp4", {}), ("mp4", FRAGMENTED), ("mov", {}), ("matroska", {})]
)
def test_sound_that_starts_late_and_ends_early_keeps_its_place(container, options, start_s):
    video = muxed(container, Sound(VOICE, start_s), picture_s=start_s + 9, options=options)
    assert onsets(video) == pytest.approx([start_s], abs=0.1)


@pytest.mark.parametrize("container", ["mpegts", "matroska"])
def test_it_does_so_live_and_in_a_broadcast_too(container):
    video = muxed(container, Sound(VOICE, 3), picture_s=9)
    assert onsets(video) + onsets(video, live=True) == pytest.approx([3, 3], abs=0.1)


def test_the_first_turn_of_a_video_is_at_the_players_time():
    video = muxed("mp4", Sound(VOICE, 5), picture_s=10)
    assert diarizer().diarize(video).turns[0].start == pytest.approx(5, abs=0.15)


def test_audio_that_was_cut_from_a_longer_stream_starts_at_zero():
    assert onsets(muxed("matroska", Sound(VOICE, 3600))) == pytest.approx([0], abs=0.1)


def test_many_short_losses_do_not_add_up_to_an_early_end():
    whole = encode(speech(30), "webm", "libopus", 48_000)
    lossy = retimed(whole, "webm", lambda number, time_s: None if number % 20 == 9 else time_s)
    assert seconds(lossy) == pytest.approx(30, abs=0.12)


@pytest.mark.parametrize("live", [False, True])
@pytest.mark.parametrize("fault", ["swapped", "repeated"])
def test_fragments_out_of_order_are_an_error_that_says_so(fault, live):
    parts = encode(speech(10), "webm", "libopus", 48_000, live=True).split(CLUSTER)
    early, late = parts[10:20], parts[20:30]
    parts[10:30] = late + early if fault == "swapped" else early + early + late
    with pytest.raises(AudioError, match="out of order or repeated"):
        decoded(CLUSTER.join(parts), live)


def test_a_recording_appended_to_another_follows_it():
    part = encode(speech(4), "webm", "libopus", 48_000, live=True)
    later = retimed(part, "webm", lambda _, time_s: time_s + 0.3)
    assert [seconds(2 * part), seconds(later + part)] == pytest.approx([8, 8], abs=0.06)


@pytest.mark.parametrize(("packets", "limit"), [(600, {}), (30, {"longest_s": 3600})])
def test_timestamps_that_span_too_long_are_refused_before_anything_is_decoded(packets, limit):
    whole = encode(speech(packets * 0.02), "webm", "libopus", 48_000)
    sparse = retimed(whole, "webm", lambda number, _: 599 * number)
    with pytest.raises(TooLongError), open_track(sparse, **limit):
        pass


@pytest.mark.parametrize(
    ("header", "speech_bytes", "comfort_type"),
    [(b"#!AMR\n", 12, 8), (b"#!AMR-WB\n", 17, 9)],
    ids=["narrow", "wide"],
)
def test_a_phone_recording_with_comfort_noise_keeps_its_pauses(header, speech_bytes, comfort_type):
    """Each frame is 20 ms, and starts with a byte that holds its type."""
    sound = b"\x04" + np.random.default_rng(0).bytes(speech_bytes)
    pause = bytes([comfort_type << 3 | 4]) + bytes(5) + b"\x7c" * 9
    lost = b"\x7c" * 50
    samples, rate = decoded(header + 5 * pause + 50 * sound + 5 * pause + 50 * sound + lost)
    assert len(samples) == 5 * rate
    opening, first, between, _, ending = np.split(samples, 5)
    assert (opening.any(), ending.any()) == (False, False)
    assert between.std() == pytest.approx(first[-rate // 50 :].std(), rel=0.2)


def test_both_people_in_a_phone_recording_with_comfort_noise_are_found():
    found = diarizer("neural", "embedding").diarize(corpus("failing/silence_frames.amr"))
    assert (found.duration, len(found.speakers)) == (40, 2)


@pytest.mark.parametrize("live", [False, True])
def test_chained_ogg_is_whole_even_if_its_channels_and_codec_change(live):
    mono, stereo = Sound(speech(3)), Sound(speech(4)[:, None] * np.ones(2, "f"))
    links = [(mono, "libopus"), (stereo, "libopus"), (mono, "flac")]
    chain = b"".join(muxed("ogg", sound, codec=codec) for sound, codec in links)
    assert seconds(chain, live=live) == pytest.approx(10, abs=0.06)
