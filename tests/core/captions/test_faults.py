"""A recogniser or a callback that fails or dawdles costs no speaker event."""

import threading

import pytest

from diarist import Transcript
from tests.support import RATE, THREE_LINES_S, captioner, diarizer, of_type, run, speech, wav

CLIP = speech(THREE_LINES_S)


@pytest.fixture(scope="module")
def clean():
    return Transcript(run(captioner(interim=False).stream(RATE), CLIP)).result()


def failing(monkeypatch, times):
    """A diarizer whose recogniser raises for the first phrase that it gets, this many times."""
    engine, failed = captioner(interim=False), []
    recognise = (recogniser := engine._recognition[0]).recognise

    def unreliable(samples, *languages):
        if len(failed) < times and len(samples) in (failed or [len(samples)]):
            failed.append(len(samples))
            raise RuntimeError("out of memory")
        return recognise(samples, *languages)

    monkeypatch.setattr(recogniser, "recognise", unreliable)
    return engine


def texts(result):
    return [caption.text for caption in result.captions]


def test_a_fault_that_passes_costs_nothing(clean, monkeypatch):
    assert Transcript(run(failing(monkeypatch, 1).stream(RATE), CLIP)).result() == clean


def test_a_phrase_that_keeps_failing_is_the_only_loss_and_is_reported(clean, monkeypatch):
    result = Transcript(run(failing(monkeypatch, 99).stream(RATE), CLIP)).result()
    assert (result.turns, texts(result)) == (clean.turns, texts(clean)[1:])
    assert "failed on 1 phrase(s), so words are missing at 0." in result.advice


def test_a_whole_file_keeps_its_turns_and_other_words_too(monkeypatch):
    whole = captioner().diarize(wav(CLIP))
    result = failing(monkeypatch, 99).diarize(wav(CLIP), threads=1)
    assert (result.turns, "1 phrase" in result.advice) == (whole.turns, True)
    assert len(texts(result)) == len(texts(whole)) - 1


def test_a_callback_that_is_stuck_holds_up_no_event_and_a_saved_stream_keeps_its_caption(clean):
    entered, go_on, delivered = threading.Event(), threading.Event(), []

    def stuck(caption):
        entered.set()
        delivered.append(go_on.wait(60) and caption)

    engine = captioner(interim=False)
    stream = engine.stream(RATE, on_caption=stuck)
    events = stream.feed(CLIP[: 7 * RATE])
    assert entered.wait(60)
    events += stream.feed(CLIP[7 * RATE :])
    saved = stream.save()
    assert (of_type(events, "change")[-1].speaker, delivered) == ("S3", [])
    go_on.set()
    assert Transcript(events + stream.finish() + delivered).result() == clean
    assert Transcript(events + engine.restore(saved).finish()).result() == clean


def test_a_callback_that_raises_is_logged_and_still_gets_the_rest(clean, caplog):
    delivered = []

    def broken(caption):
        delivered.append(caption)
        raise KeyError(caption.speaker)

    events = run(captioner(interim=False).stream(RATE, on_caption=broken), CLIP)
    assert events == run(diarizer("neural", "auto").stream(RATE), CLIP)
    assert Transcript(events + delivered).result() == clean
    assert "KeyError: 'S1'" in caplog.text
