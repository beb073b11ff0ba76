"""Checkpoints, lost connections and restarts."""

import contextlib
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from websockets.exceptions import ConnectionClosed, InvalidStatus

from diarist import Diarizer, Transcript
from diarist_clients import Client, streaming
from tests.proxy import Relay
from tests.serving import END, converse, frames, open_stream, parse, serving
from tests.support import RATE, captioner, encode, free_port, run, s16, speech, wait_until

PCM = s16(speech(20))
OURS, THEIRS = ({"Authorization": f"Bearer {key}"} for key in ("a" * 16, "b" * 16))
EAGER = {"DIARIST_CHECKPOINT_SECONDS": 0.2}


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    settings = {"DIARIST_API_KEYS": f"{'a' * 16},{'b' * 16}", "DIARIST_RESUME_SECONDS": 6}
    with serving(tmp_path_factory.mktemp("resume"), "--workers=2", **EAGER | settings) as running:
        yield running
    assert "Traceback" not in running.log.read_text()


@pytest.fixture(scope="module")
def undisturbed():
    return run(Diarizer().stream(RATE), PCM)


def paced(faults, data=PCM):
    """Half a second at a time, and faster than that. `faults` happen before the numbered frames."""
    for number, frame in enumerate(frames(data, RATE + 1)):
        faults.get(number, lambda: None)()
        yield frame
        time.sleep(0.04)


def vanish_at_a_checkpoint(server, query="sample_rate=16000"):
    with open_stream(server, query, additional_headers=OURS) as socket:
        events = [parse(socket.recv(30))]
        time.sleep(0.3)
        socket.send(PCM[:100_001])
        while events[-1].type != "checkpoint":
            events.append(parse(socket.recv(30)))
        socket.close(4000)
    return events


def test_a_token_alone_carries_a_stream_on_for_its_own_key_until_it_ends(server, undisturbed):
    ready, *before, checkpoint = vanish_at_a_checkpoint(server)
    query, rest = f"resume={checkpoint.token}", PCM[checkpoint.offset :]
    stored = b"".join(path.read_bytes() for path in server.stored_files())
    assert len(stored) > 100_000
    assert b"listener" not in stored
    assert checkpoint.token[-64:] not in server.log.read_text() + str(server.stored_files())
    assert converse(server, query, END, additional_headers=THEIRS)[0][0].code == "not_resumable"

    (again, *after), code = converse(server, query, rest, END, additional_headers=OURS)
    assert (ready.offset, again) == (0, ready.model_copy(update={"offset": checkpoint.offset}))
    assert (before + after, code) == (undisturbed, 1000)
    assert not server.stored_files()
    assert converse(server, query, END, additional_headers=OURS)[0][0].code == "not_resumable"


def test_checkpoints_expire_and_can_be_declined(server):
    token = vanish_at_a_checkpoint(server)[-1].token
    wait_until(lambda: not server.stored_files(), patience_s=30)
    (error,), _ = converse(server, f"resume={token}", END, additional_headers=OURS)
    assert "DIARIST_RESUME_SECONDS" in error.message

    with open_stream(
        server, "sample_rate=16000&resumable=false", additional_headers=OURS
    ) as socket:
        for frame in paced({}, PCM[: 12 * RATE]):
            socket.send(frame)
        assert not server.stored_files()


def test_the_client_loses_and_repeats_nothing_however_often_it_is_cut_off(server, undisturbed):
    with contextlib.closing(Relay(server.port)) as relay:
        settle = lambda: time.sleep(1)  # noqa: E731
        faults = {
            1: settle,
            2: relay.cut,
            12: settle,
            13: relay.deafen,
            16: relay.cut,
            30: relay.cut,
        }
        _, *events = Client(relay.http, "a" * 16).stream(paced(faults), sample_rate=RATE)
    assert events == undisturbed
    assert server.metrics(headers=OURS)["diarist_checkpoints_total resumed"] >= 2


def test_sigterm_hands_a_stream_to_the_next_server_with_all_its_words(tmp_path):
    expected, port = run(captioner().stream(RATE), PCM), free_port()
    with ThreadPoolExecutor(1) as pool:
        with serving(tmp_path, port=port, DIARIST_DRAIN_SECONDS=600) as first:
            audio = paced({24: lambda: wait_until(lambda: first.process.poll() is not None)})
            stream = Client(first.http).stream(audio, sample_rate=RATE, captions=True)
            heard = [next(stream)]
            while not (heard[-1].type == "progress" and heard[-1].time > 10):
                heard.append(next(stream))
            rest = pool.submit(list, stream)
        with serving(tmp_path, port=port) as second:
            heard += rest.result(90)
            assert second.metrics()["diarist_audio_seconds_total live"] < 10
    assert Transcript(heard).result() == Transcript(expected).result()
    finals = [(e.id, e.speaker) for e in heard if e.type == "caption" and e.final]
    assert len(finals) == len(set(finals))


def test_a_connection_that_dies_without_a_word_is_noticed(server, undisturbed, monkeypatch):
    monkeypatch.setattr(streaming, "QUIET_S", 1)
    with contextlib.closing(Relay(server.port)) as relay:
        faults = {1: lambda: time.sleep(1), 9: relay.deafen, 10: lambda: time.sleep(3)}
        _, *events = Client(relay.http, "a" * 16).stream(paced(faults), sample_rate=RATE)
    assert events == undisturbed


def test_a_stream_that_cannot_move_gets_time_and_then_its_summary(tmp_path):
    webm = encode(speech(6), "webm", "libopus", live=True)
    with serving(tmp_path, DIARIST_DRAIN_SECONDS=3) as server, open_stream(server, "") as socket:
        events = [parse(socket.recv(30))]
        server.process.terminate()
        wait_until(lambda: server.get("/health").status_code == 503)
        with pytest.raises(InvalidStatus, match="503"), open_stream(server, ""):
            pass
        socket.send(webm)
        with contextlib.suppress(ConnectionClosed):
            while True:
                events.append(parse(socket.recv(30)))
    *_, summary, error = events
    assert (round(summary.duration), error.code, socket.close_code) == (6, "restarting", 1012)
