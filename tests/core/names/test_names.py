import io
from pathlib import Path

import numpy as np
import pytest

from diarist import Transcript, VoiceprintError
from tests.support import (
    EXAMPLE,
    RATE,
    corpus,
    diarizer,
    hiss,
    load,
    of_type,
    reference,
    run,
    speech,
    voice_of,
    wav,
    with_pauses,
)


def best(**options):
    return diarizer("neural", "embedding", **options)


def enrol(engine, *utterances):
    return engine.voiceprint(io.BytesIO(wav(with_pauses(utterances))))


@pytest.fixture(scope="module")
def john():
    return enrol(best(), voice_of("john")[0])


def test_a_known_voice_has_its_name_from_its_first_turn_and_strangers_are_numbered(john):
    later = speech()[15 * RATE :]
    events = run(best().stream(RATE, names={"Zoë <b>": john}), later)
    assert events[-1].speakers == ["S1", "Zoë <b>", "S2"]
    assert Transcript(events).result().turns == events[-1].turns
    assert best().diarize(EXAMPLE, names={"Host": john}).speakers == ["S1", "Host", "S2"]


def test_someone_who_is_absent_lends_their_name_to_nobody(john):
    others = with_pauses(voice_of("cori") + voice_of("ljspeech"))
    events = run(best().stream(RATE, names={"Host": john}), others)
    assert events == run(best().stream(RATE), others)


@pytest.mark.parametrize("stages", [("neural", "embedding"), ("bic", "gaussian")])
def test_a_speaker_of_a_finished_stream_is_known_in_the_next(stages):
    first = diarizer(*stages, voiceprints=True).stream(RATE)
    made = run(first, speech(24))[-1].voiceprints
    assert made["S2"] == first.voiceprint("S2")
    second = diarizer(*stages).stream(RATE, names={"Host": made["S2"]})
    assert run(second, speech()[int(23.8 * RATE) :])[-1].speakers[1] == "Host"


def test_a_name_carries_over_to_another_recording_and_to_no_one_else():
    source, target = corpus("sim/dev_read5.flac"), corpus("sim/dev_meeting4.flac")
    names = {who: enrol(best(), voice_of(who, source)[0]) for who in ("3947", "32")}
    events = run(best().stream(RATE, names=names), load(target)[: 60 * RATE])
    assert "32" not in {event.speaker for event in of_type(events, "turn_start")}
    named = np.zeros((2, 6000), bool)
    for row, result in zip(named, (reference(target), events[-1]), strict=True):
        for turn in (turn for turn in result.turns if turn.speaker == "3947"):
            row[int(100 * turn.start) : int(100 * turn.end)] = True
    assert named.all(axis=0).sum() > 0.7 * named.any(axis=0).sum()


def test_a_restored_stream_keeps_its_names(john):
    stream = best().stream(RATE, names={"Host": john})
    stream.feed(speech(3))
    assert run(best().restore(stream.save()), speech(12)[3 * RATE :])[-1].speakers[1] == "Host"


@pytest.mark.parametrize(
    ("audio", "cause"),
    [
        (speech(2), "5 to 10 seconds"),
        (hiss(5), "nobody speaks"),
        (speech(15), "3 people speak.*S1, S2, S3"),
    ],
    ids=["short", "silent", "several"],
)
def test_a_recording_that_gives_no_voiceprint_is_refused_with_the_remedy(audio, cause):
    with pytest.raises(VoiceprintError, match=cause):
        enrol(best(), audio)


def test_a_voiceprint_survives_pasting_but_not_damage_or_another_model(john):
    assert len(john) < 4500
    best().roster({"Host": f' "{john[:80]}\r\n{john[80:]}"\n'})
    for engine, text, cause in [
        (diarizer(), john, "voice model embedding-.*not gaussian.*Make it again"),
        (best(), john[:-40], "cut short"),
        (best(), john[:200] + john[200:300].swapcase() + john[300:], "damaged"),
        (best(), john.replace(".1.", ".9.", 1), "newer Diarist"),
        (best(), "host.wav", "not a voiceprint"),
    ]:
        with pytest.raises(VoiceprintError, match=f"'Host'.*{cause}"):
            engine.roster({"Host": text})


@pytest.mark.parametrize("name", ["", " ", "S2", "two\nlines", "x" * 65])
def test_a_name_that_would_confuse_a_transcript_is_refused(john, name):
    with pytest.raises(VoiceprintError):
        best().roster({name: john})


def test_a_voiceprint_stored_in_format_1_still_names_its_voice():
    stored = Path(__file__).with_name("format1.voiceprint").read_text()
    assert diarizer().diarize(EXAMPLE, names={"Host": stored}).speakers == ["S1", "Host", "S2"]
