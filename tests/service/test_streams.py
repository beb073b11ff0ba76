"""WS /v1/stream, on a real server."""

import contextlib
from concurrent.futures import ThreadPoolExecutor

import pytest
from websockets.exceptions import ConnectionClosed
from websockets.sync.client import connect

from diarist import Diarizer
from tests.serving import END, converse, frames, parse, serving
from tests.support import (
    RATE,
    der,
    encode,
    of_type,
    reference,
    resampled,
    run,
    s16,
    speech,
    wav,
    without_models,
)


def test_raw_audio_comes_back_labelled_exactly_as_the_library_labels_it(server):
    data = s16(resampled(speech(), 48_000))
    (ready, *events), code = converse(server, "sample_rate=48000", b"", *frames(data), END)
    assert code == 1000
    assert der(reference(), events[-1]) < 0.1
    assert events == run(Diarizer().stream(48_000), data)

    health = server.get("/health").json()
    assert ready.model_dump(include=set(health)).items() <= health.items()


def test_options_reach_the_stream(server):
    query = "sample_rate=16000&encoding=f32le&segmenter=kcd&voices=gaussian&latency=2&speakers=2"
    (ready, *events), _ = converse(
        server, f"{query}&channels=&captions=false", speech().tobytes(), END
    )
    assert (ready.segmenter, ready.voices, ready.latency) == ("kcd", "gaussian", 2)
    assert len(events[-1].speakers) == 2


CONTAINERS = [("webm", "libopus"), ("ogg", "libopus"), ("wav", "pcm_s16le"), ("mp3", "libmp3lame")]


@pytest.mark.parametrize(("container", "codec"), CONTAINERS)
def test_a_container_of_unknown_length_is_decoded_to_its_end(server, container, codec):
    data = encode(speech(), container, codec, 48_000, live=True)
    events, code = converse(server, "", *frames(data), END)
    assert code == 1000
    assert events[-1].duration == pytest.approx(len(speech()) / RATE, abs=0.06)
    assert der(reference(), events[-1]) < 0.1


@pytest.mark.parametrize(("container", "codec"), [*CONTAINERS, (None, None)])
def test_labels_come_while_the_audio_is_still_arriving(server, container, codec):
    data = encode(speech(3), container, codec, live=True) if container else s16(speech(3))
    query = "latency=1" if container else "latency=1&sample_rate=16000"
    with connect(f"{server.ws}?{query}", proxy=None) as socket:
        for frame in frames(data, 500):
            socket.send(frame)
        events = [parse(socket.recv(30))]
        while events[-1].type != "progress" or events[-1].time < 1.9:
            events.append(parse(socket.recv(30)))
    assert of_type(events, "turn_start")


@pytest.mark.parametrize("query", ["", "sample_rate=8000"])
def test_no_audio_at_all_is_an_empty_summary(server, query):
    events, code = converse(server, query, END)
    assert (events[-1].type, events[-1].duration, events[-1].turns, code) == (
        "summary",
        0,
        [],
        1000,
    )


def test_clients_at_once_and_in_turn_each_get_what_they_would_alone(server):
    def talk(skip):
        return converse(server, "sample_rate=16000", *frames(s16(speech(15)[skip:])), END)[0][1:]

    skips = [0, 70_000, 123_456]
    with ThreadPoolExecutor(3) as pool:
        assert list(pool.map(talk, skips)) == list(map(talk, skips))


def test_a_client_that_floods_and_never_reads_meets_back_pressure_and_delays_nobody(server):
    with connect(
        f"{server.ws}?sample_rate=8000&encoding=mulaw", proxy=None, close_timeout=0
    ) as hog:
        noise, sent = s16(speech(30))[::2], []

        def flood():
            with contextlib.suppress(ConnectionClosed):
                for _ in range(1000):
                    hog.send(noise)
                    sent.append(len(noise))

        with ThreadPoolExecutor(1) as pool:
            pool.submit(flood)
            events, _ = converse(server, "sample_rate=16000", s16(speech(10)), END)
            assert events[-1].duration == 10
            assert len(sent) < 200
            hog.close_socket()


@pytest.mark.parametrize(
    ("query", "message", "code", "cause"),
    [
        ("sample_rate=fast", END, "bad_option", "sample_rate='fast'"),
        ("sample_rate=16", END, "bad_option", "4000"),
        ("sample_rate=16000&encoding=u8", END, "bad_option", "encoding='u8'"),
        ("encoding=mulaw", END, "bad_option", "needs sample_rate"),
        ("latency=99", END, "bad_option", "latency='99'"),
        ("segmenter=glr", END, "bad_option", "segmenter='glr'"),
        ("model_dir=x", END, "bad_option", "no option 'model_dir'"),
        ("captions=true&language=xx", END, "bad_option", "language='xx'"),
        ("resumable=true", END, "bad_option", "raw PCM"),
        ("resume=guess", END, "not_resumable", "checkpoint"),
        ("sample_rate=16000", "hello", "bad_frame", "'hello'"),
        ("", '{"type":"stop"}', "bad_frame", "stop"),
        ("sample_rate=16000", encode(speech(1), "wav", "pcm_s16le"), "bad_audio", "WAV header"),
        ("", s16(speech(5)), "bad_audio", "sample_rate"),
    ],
    ids=lambda value: value[:30] if isinstance(value, str) else "audio",
)
def test_a_bad_option_or_frame_gets_an_error_that_names_it(server, query, message, code, cause):
    events, close_code = converse(server, query, message, END)
    assert (events[-1].type, events[-1].code, close_code) == ("error", code, 1008)
    assert cause in events[-1].message


@pytest.mark.parametrize("query", ["", "sample_rate=16000"])
def test_a_client_that_vanishes_harms_nothing(server, query):
    data = s16(speech(5)) if query else encode(speech(5), "webm", "libopus", live=True)
    with connect(f"{server.ws}?{query}", proxy=None) as socket:
        socket.send(data)
        socket.recv(30)
        socket.close_socket()
    assert converse(server, query, data, END)[1] == 1000


def test_with_no_models_it_serves_offline_and_says_how_to_do_better(tmp_path):
    with serving(tmp_path, "--workers=2", **without_models(tmp_path)) as bare:
        (ready, *events), _ = converse(bare, "sample_rate=16000", s16(speech()), END)
        (refusal,), _ = converse(bare, "segmenter=neural", END)
        (wordless, *labels), _ = converse(bare, "sample_rate=16000&captions=1", s16(speech()), END)
        upload = bare.post("/v1/diarize?captions=true", content=wav(speech(5))).json()
        subtitles = bare.post("/v1/diarize?captions=true&format=srt", content=wav(speech(5)))
        health = bare.get("/health").json()
    assert (ready.segmenter, ready.voices, ready.latency) == ("bic", "gaussian", 3)
    assert "diarist models" in ready.advice
    assert ready.advice == health["advice"]
    assert ready.advice in [line["event"] for line in bare.logged()]
    assert len(events[-1].speakers) == 3
    assert refusal.code == "model_unavailable"
    assert (wordless.captions, labels) == (False, events)
    assert "DIARIST_RECOGNISER" in wordless.advice
    assert (upload["captions"], upload["speakers"]) == ([], ["S1"])
    assert "DIARIST_RECOGNISER" in upload["advice"]
    assert (subtitles.status_code, subtitles.json()["code"]) == (422, "model_unavailable")
