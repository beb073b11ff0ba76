"""The Python client, and through it captions, names and words over the network."""

import json

import numpy as np
import pytest

from benchmarks.captions import said
from diarist import Diarizer, Transcript
from diarist_clients import Client, ServiceError
from tests.serving import END, converse, frames, refusal
from tests.support import (
    EXAMPLE,
    RATE,
    THREE_LINES_S,
    captioner,
    free_port,
    misheard,
    run,
    s16,
    speech,
    voice_of,
    wait_until,
    wav,
)

CLIP = speech(THREE_LINES_S)


@pytest.fixture(scope="module")
def client(server):
    captioner()
    with Client(server.http) as opened:
        yield opened


@pytest.fixture(scope="module")
def names(client):
    return {"Host": client.voiceprint(wav(voice_of("john")[1]))}


def test_a_stream_gives_the_librarys_events(client):
    ready, *events = client.stream(frames(s16(CLIP)), sample_rate=RATE)
    assert (ready.type, events) == ("ready", run(Diarizer().stream(RATE), s16(CLIP)))
    *_, summary = client.stream(frames(EXAMPLE.read_bytes(), 99_999))
    assert len(summary.speakers) == 3


def test_a_stream_has_captions_and_names(client, names):
    events = list(client.stream([s16(CLIP)], sample_rate=RATE, captions=True, names=names))
    assert events[0].captions
    assert events[-1] == run(Diarizer().stream(RATE, names=names), s16(CLIP))[-1]
    assert (len(events[-1].speakers), events[-1].speakers[1]) == (3, "Host")
    assert misheard(said(Transcript(events).result()), range(3)) < 0.12


def test_uploads_and_jobs_have_them_too_and_no_voiceprint_is_kept(server, client, names):
    result = client.diarize(wav(CLIP), captions=True, names=names)
    assert misheard(said(result), range(3)) < 0.12
    job = client.submit(wav(CLIP), captions=True, names=names)
    assert client.wait(job.id) == result
    assert "Host: I walked around" in client.export(job.id, "srt")
    assert [listed.id for listed in client.jobs("done")] == [job.id]
    wait_until(lambda: not server.stored_files())
    kept = (server.data / "diarist.db").read_bytes() + server.log.read_bytes()
    assert names["Host"][-60:].encode() not in kept
    client.delete(job.id)
    with pytest.raises(ServiceError, match="voiceprints"):
        client.submit(wav(CLIP), voiceprints=True)


def test_a_stream_gives_voiceprints_on_request_and_goes_on_if_it_cannot(server, client):
    asks = [json.dumps({"type": "voiceprint", "speaker": who}) for who in ("S9", "S2")]
    events, code = converse(server, "sample_rate=16000", s16(speech(12)), *asks, END)
    missing, given = (event for event in events if event.type == "voiceprint")
    assert (code, missing.voiceprint, "S1, S2" in missing.message) == (1000, None, True)
    assert client.diarize(EXAMPLE, names={"Host": given.voiceprint}).speakers[1] == "Host"


def test_another_recognisers_words_come_back_with_speakers(server, client):
    words = [{"word": "é", "start": np.float32(t), "end": t + 0.25} for t in (1, 6, 12)]
    expected = [{**word, "speaker": f"S{n}"} for n, word in enumerate(words, 1)]
    assert client.assign_speakers(wav(CLIP), words) == expected
    as_whisper_saves = json.dumps({"segments": [{"words": words}]}, default=float)
    for encoding in ("utf-8-sig", "utf-16"):
        files = {"file": wav(CLIP), "words": as_whisper_saves.encode(encoding)}
        assert server.post("/v1/words", files=files).json()["words"] == expected
    for bad in ("[1]", "{}", "[", '[{"start": NaN}]'):
        reply = server.post("/v1/words", files={"file": wav(CLIP)}, data={"words": bad})
        assert refusal(reply)[0] in (400, 422)


def test_refusals_and_an_absent_service_are_errors_with_codes(client):
    attempts = {
        "bad_option": lambda: list(client.stream([], latency=99)),
        "bad_voiceprint": lambda: list(client.stream([], sample_rate=RATE, names={"A": "?"})),
        "bad_audio": lambda: client.wait(client.submit(b"not audio").id),
        "not_found": lambda: client.cancel("0"),
        "unreachable": lambda: list(
            Client(f"127.0.0.1:{free_port()}").stream([], sample_rate=RATE)
        ),
    }
    for code, attempt in attempts.items():
        with pytest.raises(ServiceError) as raised:
            attempt()
        assert raised.value.code == code


def test_a_source_that_fails_still_gets_its_events_and_then_its_error(client):
    def source():
        yield s16(speech(3))
        raise OSError("unplugged")

    events = []
    with pytest.raises(OSError, match="unplugged"):
        events.extend(client.stream(source(), sample_rate=RATE))
    assert events[-1].duration == 3
