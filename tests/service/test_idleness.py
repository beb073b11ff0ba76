"""Connections that send next to nothing are ended, and slow honest ones are not."""

import json
import select
import socket
import time
from contextlib import suppress

import psutil
import pytest
from websockets.exceptions import ConnectionClosed

from tests.serving import (
    END,
    KEEPALIVE,
    bearer,
    frames,
    open_stream,
    remaining,
    serving,
    start_upload,
)
from tests.support import RATE, s16, speech, wait_until, wav

KEY = "idle-key-8c2f5a9e1d7b"
IDLE_S, PAUSE_S, GAP_S = 2, 6, 0.25


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    settings = {"DIARIST_API_KEYS": KEY, "DIARIST_TOKEN_SECONDS": 2}
    settings |= {"DIARIST_IDLE_SECONDS": IDLE_S, "DIARIST_MAX_PAUSE_SECONDS": PAUSE_S}
    with serving(tmp_path_factory.mktemp("idle"), **settings) as running:
        yield running
    assert "Traceback" not in running.log.read_text()


def last_event(server, secret, messages):
    """Of a stream that is sent these messages, a few each second."""
    if secret == "token":
        secret = server.post("/v1/tokens", headers=bearer(KEY)).json()["token"]
    with open_stream(server, f"sample_rate={RATE}", additional_headers=bearer(secret)) as stream:
        with suppress(ConnectionClosed):
            for message in [*messages, END]:
                stream.send(message)
                time.sleep(GAP_S)
        return remaining(stream)[-1]


def drip(link, data):
    """Send a byte at a time until the server answers or hangs up. Gives what it said."""
    with suppress(ConnectionError):
        for byte in data:
            link.sendall(bytes([byte]))
            if select.select([link], [], [], GAP_S)[0]:
                return link.recv(99)
        pytest.fail("the connection was never ended")
    return b""


@pytest.mark.parametrize(
    ("secret", "message", "cause"),
    [
        (KEY, bytes(2), "DIARIST_IDLE_SECONDS"),
        (KEY, b"", "DIARIST_IDLE_SECONDS"),
        (KEY, KEEPALIVE, "DIARIST_MAX_PAUSE_SECONDS"),
        ("token", KEEPALIVE, "token has expired"),
    ],
)
def test_dripped_bytes_and_keepalives_do_not_hold_a_stream_for_ever(server, secret, message, cause):
    error = last_event(server, secret, [message] * 200)
    assert (error.code, cause in error.message) == ("idle", True)


def test_keepalives_bridge_a_pause_and_audio_outlives_its_token(server):
    audio = frames(s16(speech(5)), RATE // 2)
    assert last_event(server, KEY, [*audio[:2], *[KEEPALIVE] * 12, *audio[2:4]]).duration == 1
    assert last_event(server, "token", audio).duration == 5


def test_an_upload_that_drips_is_ended_and_one_that_is_only_slow_is_not(server):
    with start_upload(server, 999, bearer(KEY)) as link:
        assert drip(link, bytes(200)).startswith(b"HTTP/1.1 408")
    clip = wav(speech(0.5))
    slowly = (time.sleep(GAP_S) or piece for piece in frames(clip, 1000))
    assert server.post("/v1/diarize", content=slowly, headers=bearer(KEY)).is_success


def test_a_request_that_is_never_finished_is_ended_even_after_its_refusal(server):
    with socket.create_connection(("127.0.0.1", server.port), timeout=30) as silent:
        with socket.create_connection(("127.0.0.1", server.port)) as link:
            assert drip(link, b"GET /health HTTP/1.1\r\nHost: " + b"x" * 200) == b""
        with start_upload(server, 999) as link:
            reply = b""
            while not reply.endswith(b"}"):
                reply += link.recv(999)
            assert (reply[:12], drip(link, bytes(200))) == (b"HTTP/1.1 401", b"")
        with suppress(ConnectionError):
            assert silent.recv(1) == b""


def test_endless_headers_are_refused(server):
    with socket.create_connection(("127.0.0.1", server.port), timeout=30) as link:
        link.sendall(b"GET /health HTTP/1.1\r\nHost: ")
        with pytest.raises(ConnectionError):
            link.sendall(b"x" * 2**26)


def test_a_reply_that_is_not_read_is_given_up(server):
    turns = [{"speaker": "S" * 999, "start": n, "end": n + 1} for n in range(20_000)]
    body = json.dumps({"duration": 1, "turns": turns, "speakers": []}).encode()
    with start_upload(server, len(body), bearer(KEY), "/v1/export") as link:
        link.sendall(body)
        assert link.recv(12) == b"HTTP/1.1 200"
        process, ours = psutil.Process(server.process.pid), link.getsockname()
        wait_until(lambda: all(open_.raddr != ours for open_ in process.net_connections()))
