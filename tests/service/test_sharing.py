"""One caller may fill the service, and cannot keep another out or slow it down."""

import json
from contextlib import ExitStack
from typing import NamedTuple

import numpy as np
import psutil
import pytest

from diarist_service.fairness.shares import to_displace
from diarist_service.keys import Caller
from tests.serving import (
    END,
    KEEPALIVE,
    bearer,
    converse,
    open_stream,
    parse,
    refusal,
    remaining,
    serving,
    start_upload,
)
from tests.support import RATE, s16, speech, wait_until, wav

HOG, OTHER = "hog-key-4d9a2f7c1e8b", "other-key-6b3e8a1f5d"
KEYS = {"DIARIST_API_KEYS": f"{HOG},{OTHER}"}
RAW, CLIP = f"sample_rate={RATE}", wav(speech(2))


class Held(NamedTuple):
    caller: Caller
    share: float = 0.25


@pytest.mark.parametrize(
    ("held", "newcomer", "loser"),
    [
        ("a a a", "a", ""),
        ("a a a a", "a", None),
        ("a a a a", "b", "a"),
        ("a a a b", "b", "a"),
        ("a a b b", "b", None),
        ("a b c d", "e", None),
        ("a1 a1 a1 a2", "a3", "a1"),
        ("a1 a1 a1 a1", "a", "a1"),
        ("a1 a2 a3 a4", "a5", None),
        ("a1 a2 a2 a3", "b", "a2"),
        ("a1 a2 b b", "a3", None),
    ],
)
def test_who_gives_way_among_keys_and_their_numbered_tokens(held, newcomer, loser):
    *places, wanted = (Held(Caller(who[0], who[1:])) for who in [*held.split(), newcomer])
    displaced = to_displace(places, wanted)
    assert (displaced and displaced[0].caller.owner + displaced[0].caller.token) == (
        [] if loser == "" else loser
    )


def test_nobody_loses_their_only_place_however_much_it_costs():
    held = [Held(Caller("a"), 0.5), Held(Caller("b"), 0.5)]
    assert to_displace(held, Held(Caller("c"), 0.01)) is None


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    limits = {"DIARIST_MAX_STREAMS": 4, "DIARIST_MAX_UPLOADS": 4, "DIARIST_UPLOAD_WORKERS": 1}
    with serving(tmp_path_factory.mktemp("sharing"), **KEYS | limits) as running:
        yield running
    assert "Traceback" not in running.log.read_text()


def token(server, key=HOG):
    return server.post("/v1/tokens", headers=bearer(key)).json()["token"]


def fill_with_streams(stack, server, secret, query=RAW):
    wait_until(lambda: not server.metrics(headers=bearer(HOG))["diarist_streams"])
    held = []
    for _ in range(4):
        held.append(
            stack.enter_context(open_stream(server, query, additional_headers=bearer(secret)))
        )
        assert parse(held[-1].recv(30)).type == "ready"
    return held


def talk(stream):
    stream.send(s16(speech(4)))
    while parse(stream.recv(30)).type != "turn_start":
        pass


@pytest.mark.parametrize("newcomer", ["another key", "another token"])
def test_a_token_that_holds_every_stream_gives_its_newest_to_a_newcomer(server, newcomer):
    secret, other = token(server), OTHER if newcomer == "another key" else token(server)
    with ExitStack() as stack:
        *older, newest = fill_with_streams(stack, server, secret)
        talk(newest)
        assert converse(server, RAW, END, additional_headers=bearer(secret))[0][0].code == "full"
        assert converse(server, RAW, END, additional_headers=bearer(other))[1] == 1000
        *_, summary, error = remaining(newest)
        assert summary.speakers == ["S1"]
        assert (error.code, "fair share" in error.message, newest.close_code) == (
            "full",
            True,
            1013,
        )
        for stream in older:
            stream.send(END)
            assert remaining(stream)[-1].type == "summary"


def test_a_stream_that_is_displaced_can_resume_and_this_works_across_processes(tmp_path):
    settings = KEYS | {"DIARIST_MAX_STREAMS": 4}
    with serving(tmp_path, "--workers=2", **settings) as server, ExitStack() as stack:
        held = fill_with_streams(stack, server, HOG, f"{RAW}&resumable=true")
        for stream in held:
            talk(stream)
        for _ in range(2):
            newcomer = stack.enter_context(
                open_stream(server, RAW, additional_headers=bearer(OTHER))
            )
            assert parse(newcomer.recv(30)).type == "ready"
        assert converse(server, RAW, END, additional_headers=bearer(OTHER))[0][0].code == "full"
        for stream in held[2:]:
            *_, checkpoint, error = remaining(stream)
            assert (checkpoint.type, error.code) == ("checkpoint", "full")
        held[0].close()
        resume = f"resume={checkpoint.token}", s16(speech(4))[checkpoint.offset :], END
        hog = {"additional_headers": bearer(HOG)}
        events = wait_until(
            lambda: (said := converse(server, *resume, **hog))[1] == 1000 and said[0]
        )
    assert events[-1].duration == 4


def test_a_token_that_holds_every_upload_gives_one_up(server):
    secret = token(server)
    with ExitStack() as stack:
        held = []
        for count in range(1, 5):
            held.append(stack.enter_context(start_upload(server, 10**6, bearer(secret))))
            wait_until(lambda count=count: len(list((server.data / "incoming").iterdir())) == count)
        again = server.post("/v1/diarize", content=CLIP, headers=bearer(secret))
        assert refusal(again) == (429, "full")
        assert server.post("/v1/diarize", content=CLIP, headers=bearer(OTHER)).is_success
        assert held[-1].recv(99).startswith(b"HTTP/1.1 429")


def test_a_short_recording_and_an_export_do_not_wait_for_anothers_long_ones(server):
    long = wav(np.tile(speech(), 90))
    with ExitStack() as stack:
        for _ in range(3):
            stack.enter_context(start_upload(server, len(long), bearer(HOG))).sendall(long)
        reply = server.post("/v1/diarize", content=CLIP, headers=bearer(OTHER))
        assert server.post("/v1/export", content=reply.content, headers=bearer(HOG)).is_success
        assert len(list(server.data.glob("incoming/*"))) == 3
    wait_until(lambda: not list(server.data.glob("incoming/*")))


def test_a_key_that_fills_the_queue_neither_keeps_out_nor_holds_up_anothers_job(tmp_path):
    with serving(tmp_path, **KEYS, DIARIST_MAX_QUEUED_JOBS=4, DIARIST_JOB_WORKERS=0) as server:
        replies = [
            server.post("/v1/jobs", content=CLIP, headers=bearer(key))
            for key in [HOG] * 5 + [OTHER] * 3
        ]
    assert [reply.status_code for reply in replies] == [202] * 4 + [429, 202, 202, 429]
    with serving(tmp_path, **KEYS) as server:
        wait_until(lambda: not server.stored_files())
        jobs = [
            (job["expires_at"], key)
            for key in (HOG, OTHER)
            for job in server.get("/v1/jobs", headers=bearer(key)).json()["jobs"]
        ]
    assert [key for _, key in sorted(jobs)] == [HOG, OTHER, HOG, OTHER, HOG, HOG]


def test_the_widest_audio_costs_a_checkpoint_no_more_than_its_mix(tmp_path):
    query = "sample_rate=384000&channels=64&latency=10&resumable=true"
    with (
        serving(tmp_path, DIARIST_CHECKPOINT_SECONDS=1) as server,
        open_stream(server, query) as wide,
    ):
        for _ in range(8):
            wide.send(bytes(2**23))  # 1.4 s in all, which is still less than a step
        wait_until(lambda: wide.send(KEEPALIVE) or server.stored_files())
        assert [parse(wide.recv(30)).type for _ in range(2)] == ["ready", "checkpoint"]
        assert max(path.stat().st_size for path in server.stored_files()) < 7e6


@pytest.mark.parametrize("route", ["export", "words"])
def test_a_large_document_is_read_and_written_by_a_worker(server, route):
    words = [{"word": "so", "start": 0, "end": 1, "confidence": 1}] * 130_000
    caption = {"id": 1, "turn": 1, "speaker": "S1", "start": 0, "end": 1, "text": "so"}
    caption |= {"words": words[:13], "final": True, "language": "en", "pause": True}
    result = {"duration": 1, "turns": [], "speakers": [], "captions": [caption] * 10_000}
    sent = {
        "export": {"content": json.dumps(result)},
        "words": {"files": {"file": CLIP}, "data": {"words": json.dumps(words)}},
    }[route]
    server.post(f"/v1/{route}", headers=bearer(HOG), **sent)  # so that a worker has started
    processes = [psutil.Process(server.process.pid), *server.batch_workers()]
    before = np.array([process.cpu_times().user for process in processes])
    reply = server.post(f"/v1/{route}", headers=bearer(HOG), **sent)
    serving_s, *workers_s = [process.cpu_times().user for process in processes] - before
    assert reply.text.count('"so"') >= 130_000
    assert serving_s < sum(workers_s) / 2
