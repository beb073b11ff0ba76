"""Each limit refuses by name, and the metrics show how full the service is."""

from contextlib import ExitStack
from types import SimpleNamespace

import numpy as np
import pytest
from websockets.exceptions import ConnectionClosed

from diarist.options import AudioFormat, Options
from diarist_service.errors import FullError
from diarist_service.live import admission, pacing
from diarist_service.settings import Settings
from tests.serving import (
    END,
    KEEPALIVE,
    converse,
    open_stream,
    parse,
    refusal,
    serving,
    start_upload,
)
from tests.support import RATE, diarizer, encode, s16, speech, wait_until, wav

LIMITS = {
    "DIARIST_MAX_STREAMS": 3,
    "DIARIST_MAX_UPLOAD_MB": 1,
    "DIARIST_MAX_DURATION_HOURS": 0.01,
    "DIARIST_MAX_QUEUED_JOBS": 2,
    "DIARIST_JOB_WORKERS": 0,
    "DIARIST_IDLE_SECONDS": 3,
}


@pytest.fixture(scope="module")
def small(tmp_path_factory):
    with serving(tmp_path_factory.mktemp("small"), "--workers=2", **LIMITS) as running:
        yield running
    assert "Traceback" not in running.log.read_text()


def test_a_full_service_turns_streams_away_and_says_when_to_retry(small):
    with ExitStack() as stack:
        for _ in range(3):
            held = stack.enter_context(open_stream(small, "sample_rate=16000"))
            assert parse(held.recv(30)).type == "ready"
        (error,), close_code = converse(small, "", END)
        levels = small.metrics()
    assert (error.code, error.retry_after, close_code) == ("full", 10, 1013)
    assert "DIARIST_MAX_STREAMS" in error.message
    assert (levels["diarist_streams"], levels["diarist_stream_load"]) == (3, pytest.approx(1))
    wait_until(lambda: converse(small, "", END)[1] == 1000)


def test_by_default_the_room_for_streams_follows_their_cost_and_their_lag(tmp_path, monkeypatch):
    monkeypatch.setenv("DIARIST_CORES", "2")

    def room(engine, audio=None):
        door = admission.Admission(Settings(), tmp_path)
        with ExitStack() as stack:
            while True:
                try:
                    stack.enter_context(door.place(engine, audio=audio))
                except FullError:
                    return door.level().streams

    def networks(latency):
        stages = {"segmenter": "neural", "voices": "embedding"}
        return SimpleNamespace(**stages, latency=latency, options=Options())

    usual = room(networks(latency=1))
    assert room(diarizer()) > 1.5 * usual >= 60
    assert usual / room(networks(latency=0.25)) == pytest.approx(1.7, abs=0.1)
    assert room(diarizer(), AudioFormat(sample_rate=48_000, channels=2)) == room(diarizer())
    assert room(diarizer(), AudioFormat(sample_rate=384_000, channels=64)) == 4

    monkeypatch.setattr(admission, "recent_lag", lag := pacing.RecentLag())
    lag.note(2 * admission.LATE_S)
    assert room(diarizer()) == admission.FEW_STREAMS


def test_an_upload_that_is_too_large_is_refused_before_it_is_sent(small):
    with start_upload(small, 2**21) as link, link.makefile("rb") as reply:
        text = reply.read()
    assert text.startswith(b"HTTP/1.1 413")
    assert b"1 MB (DIARIST_MAX_UPLOAD_MB)" in text
    unannounced = iter([bytes(2**19)] * 3)
    assert refusal(small.post("/v1/diarize", content=unannounced)) == (413, "too_large")


@pytest.mark.parametrize(("container", "codec"), [("flac", "flac"), ("webm", "libopus")])
def test_a_small_file_that_decodes_to_too_much_is_refused(small, container, codec):
    audio = encode(np.zeros(60 * RATE, "f"), container, codec, live=container == "webm")
    reply = small.post("/v1/diarize", content=audio)
    assert refusal(reply) == (413, "too_long")
    assert "0.01 hours" in reply.json()["message"]


def test_a_full_queue_refuses_jobs(small):
    clip = wav(speech(1))
    small.submit(clip), small.submit(clip)
    reply = small.post("/v1/jobs", content=clip)
    assert (*refusal(reply), reply.headers["Retry-After"]) == (429, "full", "10")
    assert small.metrics()["diarist_jobs_queued"] == 2


def test_a_silent_client_is_let_go(small):
    with start_upload(small, 999) as link, link.makefile("rb") as reply:
        events, close_code = converse(small, "sample_rate=16000", '{"type":"keepalive"}')
        assert reply.read().startswith(b"HTTP/1.1 408")
    assert (events[-1].code, close_code) == ("idle", 1008)


def test_a_frame_that_is_too_large_closes_the_stream_with_the_limit(small):
    with open_stream(small, "sample_rate=16000") as stream:
        stream.recv(30)
        with pytest.raises(ConnectionClosed, match=rf"1009.*{2**24}"):  # noqa: PT012
            stream.socket.sendall(b"\x82\xff" + (2**24 + 1).to_bytes(8) + bytes(4))
            stream.recv(30)


def test_a_text_frame_or_a_field_that_is_far_too_long_is_refused(small):
    assert converse(small, "", KEEPALIVE + " " * (2**22 - 99), END)[1] == 1000
    with open_stream(small, "") as stream, pytest.raises(ConnectionClosed, match=rf"1009.*{2**22}"):  # noqa: PT012
        stream.socket.sendall(b"\x81\xff" + (2**23).to_bytes(8) + bytes(4) + b" " * (2**22 + 1))
        stream.recv(30), stream.recv(30)
    reply = small.post("/v1/diarize", files={"file": b"1"}, data={"language": "x" * 9999})
    assert (*refusal(reply), "'language'" in reply.json()["message"]) == (413, "too_large", True)


def test_metrics_add_up_over_the_workers(small):
    before = small.metrics().get("diarist_audio_seconds_total live", 0)
    for _ in range(6):
        converse(small, "sample_rate=16000", s16(speech(2)), END)
    for levels in (small.metrics(headers={"Connection": "close"}) for _ in range(4)):
        assert levels["diarist_audio_seconds_total live"] == pytest.approx(before + 12)
        assert levels["diarist_stream_lag_seconds_count"] >= 24
        assert levels["diarist_real_time_factor_sum live"] > 0


def test_a_stream_that_caught_up_in_a_burst_counts_as_live_again(monkeypatch):
    now, audio_s, lags = [0.0], [0.0], []
    monkeypatch.setattr(pacing.time, "monotonic", lambda: now[0])
    monkeypatch.setattr(pacing.recent_lag, "note", lags.append)

    def steps(count, every_s):
        lags.clear()
        for _ in range(count):
            now[0] += every_s
            with pacer.step(lambda: audio_s[0]):
                audio_s[0] += 0.5
        return len(lags)

    pacer = pacing.Pacer()
    assert [steps(200, 0.02) < 15, steps(20, 0.5) < 20, steps(20, 0.5)] == [True, True, 20]
