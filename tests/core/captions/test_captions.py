"""Captions, live and for whole files, from a real recogniser."""

import itertools
import threading

import numpy as np
import pytest

from benchmarks.captions import said, speaker_word_error, stm
from diarist import OptionError, Transcript
from diarist.captions import loading
from diarist.captions.phrases import Phrase
from tests.support import (
    EXAMPLE,
    RATE,
    THREE_LINES_S,
    captioner,
    corpus,
    diarizer,
    hiss,
    load,
    misheard,
    of_type,
    run,
    speech,
    two_party_call,
    voice_of,
    wav,
)

CLIP = speech(THREE_LINES_S)


def finals(events):
    return Transcript(events).result().captions


@pytest.fixture(scope="module")
def events():
    return run(captioner().stream(RATE), speech())


def test_live_captions_have_the_right_words_and_speakers(events):
    assert misheard(said(Transcript(events).result())) < 0.1


def test_captions_leave_the_speaker_events_as_they_are(events):
    plain = run(diarizer("neural", "auto").stream(RATE), speech())
    assert [event for event in events if event.type != "caption"] == plain


def test_words_are_timed_in_order_and_no_caption_spans_a_change(events):
    words = [word for caption in finals(events) for word in caption.words]
    times = [time for word in words for time in (word.start, word.end)]
    assert times == sorted(times)
    for caption, change in itertools.product(finals(events), of_type(events, "change")):
        assert not caption.start < change.time < caption.end


def test_interim_captions_come_during_a_phrase_and_finals_do_not_depend_on_them(events):
    stream, paced = captioner().stream(RATE), []
    for chunk in np.split(speech(6.5), 13):
        paced += stream.feed(chunk) + stream.catch_up()
    interim = [caption for caption in of_type(paced, "caption") if not caption.final]
    first = [caption for caption in interim if caption.id == 1]
    assert len(first) >= 2
    assert first[-1].text.startswith("Good morning")
    assert finals(paced + stream.finish())[0] == finals(events)[0]


def test_speaker_events_do_not_wait_for_the_recogniser_and_no_word_is_dropped(events, monkeypatch):
    engine, go_on = captioner(), threading.Event()
    recognise = (recogniser := engine._recognition[0]).recognise
    monkeypatch.setattr(recogniser, "recognise", lambda *a: go_on.wait(60) and recognise(*a))
    stream = engine.stream(RATE)
    early = stream.feed(CLIP)
    assert of_type(early, "change")[-1].speaker == "S3"
    assert not of_type(early, "caption")
    go_on.set()
    late = of_type(stream.finish(), "caption")
    assert {caption.id for caption in late if not caption.final} <= {1}
    assert [c.text for c in late if c.final][:2] == [c.text for c in finals(events)][:2]


def test_a_saved_stream_loses_no_word_that_was_awaiting_the_recogniser(events):
    engine = captioner()
    stream = engine.stream(RATE)
    before, saved = stream.feed(speech(12)), stream.save()
    assert finals(before + run(engine.restore(saved), speech()[12 * RATE :])) == finals(events)


def test_a_revision_sends_the_captions_again_with_their_new_speaker():
    first, second = voice_of("john")[0], voice_of("cori")
    audio = np.concatenate((first, hiss(1), second[0][: RATE * 7 // 10], hiss(2), *second[1:]))
    stream, heard = captioner(interim=False, latency=0.5).stream(RATE), []
    for chunk in np.array_split(audio, 60):
        heard += stream.feed(chunk) + stream.catch_up()
    captions = of_type(heard + stream.finish(), "caption")
    assert [caption.speaker for caption in captions if caption.id == 2] == ["S1", "S2"]


@pytest.mark.parametrize("name", ["silence", "nonspeech"])
def test_no_words_are_made_up_where_nobody_speaks(name):
    sounds = [hiss(10), np.zeros(10 * RATE, "f")]
    if name == "nonspeech":
        sounds = [load(path)[: 15 * RATE] for path in sorted(corpus(name).glob("*.flac"))]
    for sound in sounds:
        assert not of_type(run(captioner().stream(RATE), sound), "caption")


def test_flushing_captions_a_phrase_that_has_not_ended_and_repeats_none_of_it():
    stream = captioner(interim=False).stream(RATE)
    heard = stream.feed(speech(4.75)) + stream.flush_captions()
    assert finals(heard)[0].text.endswith("will go.")
    assert (
        misheard(said(Transcript(heard + run(stream, CLIP[int(4.75 * RATE) :])).result()), range(3))
        < 0.1
    )


def test_a_whole_file_gets_the_same_captions_at_any_level(tmp_path):
    (quiet := tmp_path / "quiet.wav").write_bytes(wav(speech() / 300, subtype="FLOAT"))
    for path in (EXAMPLE, quiet):
        assert misheard(said(captioner().diarize(path))) < 0.1


def test_each_channel_of_a_call_is_heard_on_its_own(tmp_path):
    (path := tmp_path / "call.wav").write_bytes(wav(two_party_call()[0][: 11 * RATE]))
    assert misheard(said(captioner().diarize(path, per_channel=True)), range(2)) < 0.1


def test_a_stated_language_is_used_and_an_unknown_one_is_refused(tmp_path):
    (path := tmp_path / "clip.wav").write_bytes(wav(speech(5)))
    assert captioner(language="de-DE").diarize(path).captions[0].language == "de"
    with pytest.raises(OptionError, match="language='xx'"):
        captioner(language="xx")


def test_read_speech_is_captioned_within_the_target():
    path = corpus("sim/dev_read5.flac")
    truth = [(who, text) for who, _, end, text in stm(path.with_suffix(".stm")) if end < 41]
    heard = run(captioner(interim=False).stream(RATE), load(path)[: int(40.7 * RATE)])
    assert speaker_word_error(truth, said(Transcript(heard).result())) < 0.15


def test_a_sentence_that_whisper_gives_up_on_in_a_short_window_is_heard_again():
    sentence = load(corpus("sim/dev_meeting6.flac"))[round(259.63 * RATE) : round(267.02 * RATE)]
    samples = Phrase.of(0, sentence, [], pause=True).samples
    heard = loading.load("base", None).recognise(samples, "en", None)
    assert "lasting resolve" in "".join(word.word for word in heard.words)
