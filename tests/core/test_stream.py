"""What goes wrong for users of live diarizers, on the example conversation."""

import io

import numpy as np
import pytest
import soundfile

from diarist import AudioError, Diarizer, OptionError, StreamEndedError
from diarist.transcript import as_first_sent
from tests.support import (
    RATE,
    SEGMENTERS,
    der,
    diarizer,
    encode,
    hiss,
    of_type,
    reference,
    resampled,
    run,
    s16,
    speech,
    summary,
    voice_of,
    with_pauses,
)

every_segmenter = pytest.mark.parametrize("segmenter", SEGMENTERS)
both_ends = pytest.mark.parametrize("stages", [("bic", "gaussian"), ("neural", "embedding")])


@every_segmenter
@pytest.mark.parametrize("voices", ["gaussian", "embedding"])
def test_every_combination_labels_the_example(segmenter, voices):
    events = run(diarizer(segmenter, voices).stream(RATE), speech())
    assert events[-1].speakers == ["S1", "S2", "S3"]
    assert der(reference(), events[-1]) < 0.1
    assert der(reference(), as_first_sent(events)) < 0.3


@pytest.mark.parametrize("milliseconds", [10, 100, 1000])
def test_regular_pieces_give_the_events_of_one_piece(milliseconds):
    pieces = np.split(speech(12), 12_000 // milliseconds)
    assert run(diarizer().stream(RATE), *pieces) == run(diarizer().stream(RATE), speech(12))


def test_empty_and_odd_frames_carry_over():
    data = s16(speech(8))
    frames = [b"", data[:1], b"", data[1:4], data[4:100_001], data[100_001:]]
    assert run(diarizer().stream(RATE), *frames) == run(diarizer().stream(RATE), data)


def raw(samples, subtype):
    file = io.BytesIO()
    soundfile.write(file, samples, RATE, subtype, format="RAW", endian="LITTLE")
    return file.getvalue()


@pytest.mark.parametrize("segmenter", ["bic", "neural"])
@pytest.mark.parametrize(
    ("rate", "encoding", "subtype"),
    [
        (8_000, "mulaw", "ULAW"),
        (8_000, "alaw", "ALAW"),
        (22_050, "s16le", "PCM_16"),
        (44_100, "s16le", "PCM_16"),
        (48_000, "f32le", "FLOAT"),
    ],
)
def test_rates_and_encodings_give_near_equal_turns(segmenter, rate, encoding, subtype):
    stages = segmenter, "embedding"
    data = raw(resampled(speech(), rate), subtype)
    heard = summary(diarizer(*stages), data, rate, encoding=encoding)
    assert heard.duration == pytest.approx(len(speech()) / RATE, abs=1e-3)
    assert der(summary(diarizer(*stages), speech()), heard) < 0.06


@pytest.mark.parametrize("rate", [22_050, 44_100, 48_000])
def test_gaussian_voices_give_near_equal_turns_at_wideband_rates(rate):
    heard = summary(diarizer(), resampled(speech(), rate), rate)
    assert der(summary(diarizer(), speech()), heard) < 0.06


@pytest.mark.parametrize(("encoding", "subtype"), [("mulaw", "ULAW"), ("alaw", "ALAW")])
def test_gaussian_voices_hear_g711_as_they_hear_linear_telephone_audio(encoding, subtype):
    """At 8 kHz they have half of the spectrum to go on, and may differ from 16 kHz."""
    audio = resampled(speech(), 8_000)
    heard = summary(diarizer(), raw(audio, subtype), 8_000, encoding=encoding)
    assert der(summary(diarizer(), audio, 8_000), heard) < 0.02


def test_dual_mono_equals_mono():
    stereo = np.column_stack((speech(), speech()))
    assert summary(diarizer(), stereo, channels=2) == summary(diarizer(), speech())


@pytest.mark.parametrize("gains", [(1, -1), (0, 1), (1, -0.9), (0, 0, 1, -1, 0, 0)])
def test_a_downmix_never_loses_the_speech(gains):
    heard = summary(diarizer(), speech()[:, None] * gains, channels=len(gains))
    assert der(summary(diarizer(), speech()), heard) < 0.01


@pytest.mark.parametrize(
    ("container", "codec", "name"),
    [("wav", "pcm_s16le", "WAV"), ("webm", "libopus", "WebM"), ("ogg", "libopus", "Ogg")],
)
def test_a_container_declared_as_raw_is_refused(container, codec, name):
    data, stream = encode(speech(1), container, codec), diarizer().stream(RATE)
    stream.feed(data[:3])
    with pytest.raises(AudioError, match=f"starts with a {name} header"):
        stream.feed(data[3:])


@every_segmenter
@pytest.mark.parametrize("seconds", [0, 0.001, 0.1, 1.2])
def test_a_short_clip_succeeds_with_true_times(segmenter, seconds):
    heard = summary(diarizer(segmenter), voice_of("john")[0][: int(seconds * RATE)])
    assert heard.duration == seconds
    assert all(0 <= turn.start < turn.end <= seconds for turn in heard.turns)
    assert heard.turns or seconds < 1


def beeps():
    time = np.arange(10 * RATE) / RATE
    return (0.3 * np.sign(np.sin(2 * np.pi * 220 * time)) * (time % 0.7 < 0.3)).astype("f")


def typing():
    clicks = hiss(10, 0.2) * np.exp(-(np.arange(10 * RATE) % 2900) / 200)
    return (clicks + hiss(10, seed=1)).astype("f")


@every_segmenter
@pytest.mark.parametrize("sound", [np.zeros(10 * RATE), hiss(10, 0.1), beeps(), typing()])
def test_silence_noise_beeps_and_typing_found_no_speaker(segmenter, sound):
    assert summary(diarizer(segmenter), sound).speakers == []


@every_segmenter
def test_a_long_run_of_sparse_sound_stays_within_the_buffers(segmenter):
    vowel = speech(4)[np.abs(speech(4)).argmax() - 280 :][:560]
    audio = np.concatenate([speech(4), *[np.r_[vowel, hiss(0.35)]] * 60])
    assert summary(diarizer(segmenter), audio).duration == len(audio) / RATE


def with_bad_samples(audio):
    audio = audio.copy()
    audio[30_000:30_200], audio[100_000], audio[100_500:100_600] = np.nan, np.inf, -1e38
    return audio


@both_ends
@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    "damage",
    [
        with_bad_samples,
        lambda audio: np.clip(audio * 8, -1, 1),
        lambda audio: audio + 0.4,
        lambda audio: audio * 0.002,
        lambda audio: audio * 32_768,
    ],
    ids=["not finite", "clipped", "offset", "very quiet", "scaled like integers"],
)
def test_damaged_audio_is_still_labelled(stages, damage):
    heard = summary(diarizer(*stages), damage(speech()))
    assert len(heard.speakers) == 3
    assert der(reference(), heard) < 0.12


@both_ends
def test_someone_who_returns_after_a_long_absence_keeps_their_label(stages):
    others = [*voice_of("john"), *voice_of("cori")]
    first, *later = voice_of("ljspeech")
    audio = with_pauses([first, later[0], *others * 3, hiss(120), later[1]])
    heard = as_first_sent(run(diarizer(*stages).stream(RATE), audio))
    back = max((t for t in heard.turns if t.start > 200), key=lambda t: t.end - t.start)
    assert back.speaker == heard.turns[0].speaker == "S1"
    assert len(heard.speakers) == 3


@every_segmenter
def test_the_first_speech_is_labelled_within_the_latency(segmenter):
    onset = reference().turns[0].start
    events = diarizer(segmenter, latency=1).stream(RATE).feed(speech(onset + 1.05))
    assert of_type(events, "turn_start")[0].start == pytest.approx(onset, abs=0.15)
    (change,) = of_type(events, "change")
    assert (change.previous, change.speaker) == (None, "S1")


@every_segmenter
def test_a_stream_that_ends_mid_turn_is_flushed_and_closed(segmenter):
    events = run(diarizer(segmenter).stream(RATE), speech(3.2))
    assert of_type(events, "turn_end")[-1].end == pytest.approx(3.2, abs=0.1)
    assert of_type(events, "progress")[-1].time == 3.2


def test_two_people_at_once_get_overlapping_turns():
    john, cori = voice_of("john"), voice_of("cori")
    length = min(len(john[2]), len(cori[1]))
    both = np.pad(john[2][:length], (0, RATE)) + np.pad(cori[1][:length], (RATE, 0))
    heard = summary(diarizer("neural", "embedding"), with_pauses([john[0], cori[0], john[1], both]))
    first, second = heard.turns[-2:]
    assert (first.speaker, second.speaker) == ("S1", "S2")
    assert first.start < second.start < first.end - 0.3


@both_ends
@pytest.mark.parametrize(
    ("limit", "count"),
    [({"speakers": 1}, 1), ({"speakers": 2}, 2), ({"speakers": 4}, 4), ({"max_speakers": 2}, 2)],
)
def test_a_stated_count_is_honoured(stages, limit, count):
    events = run(diarizer(*stages, **limit).stream(RATE), speech())
    assert len(events[-1].speakers) == count
    assert len(as_first_sent(events).speakers) <= count


def test_progress_guesses_who_is_speaking_ahead_of_the_labels():
    third = reference().turns[6]
    events = diarizer("neural", "embedding").stream(RATE).feed(speech(third.start + 2))
    assert events[-1].speaking == ["S2"]


def test_a_finished_stream_takes_no_more():
    stream = diarizer().stream(RATE)
    stream.finish()
    with pytest.raises(StreamEndedError):
        stream.feed(speech(1))


@pytest.mark.parametrize("samples", [np.zeros((100, 2)), np.zeros(100, np.uint8), ["a"]])
def test_samples_of_the_wrong_kind_are_refused_and_harm_nothing(samples):
    stream = diarizer().stream(RATE)
    with pytest.raises(AudioError, match="samples must"):
        stream.feed(samples)
    assert run(stream, speech(5)) == run(diarizer().stream(RATE), speech(5))


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"latency": 0.1}, "latency=0.1"),
        ({"latency": float("nan")}, "latency=nan"),
        ({"segmenter": "glr"}, "'bic' or 'kcd'"),
        ({"speakers": 3, "max_speakers": 2}, "exceeds max_speakers"),
        ({"speekers": 2}, "no option 'speekers'"),
    ],
)
def test_a_bad_option_is_named(options, cause):
    with pytest.raises(OptionError, match=cause):
        Diarizer(**options)
