"""Checkpoints, lost connections and restarts."""

import contextlib
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from websockets.exceptions import InvalidStatus

from diarist import Diarizer, Transcript
from diarist_clients import Client, ServiceError, outbox, streaming
from tests.proxy import Relay
from tests.serving import END, converse, frames, open_stream, parse, remaining, serving
from tests.support import (
    RATE,
    captioner,
    encode,
    free_port,
    run,
    s16,
    speech,
    wait_until,
    without_models,
)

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


def reach_a_checkpoint(socket, audio=PCM[:100_001]):
    events = [parse(socket.recv(30))]
    time.sleep(0.3)
    socket.send(audio)
    while events[-1].type != "checkpoint":
        events.append(parse(socket.recv(30)))
    return events


def vanish_at_a_checkpoint(server, query="sample_rate=16000"):
    with open_stream(server, query, additional_headers=OURS) as socket:
        events = reach_a_checkpoint(socket)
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
        events += remaining(socket)
    *_, summary, error = events
    assert (round(summary.duration), error.code, socket.close_code) == (6, "restarting", 1012)


def test_a_resumed_stream_has_the_advice_that_it_began_with(tmp_path):
    with serving(tmp_path, **EAGER, **without_models(tmp_path)) as bare:
        for query, is_advised in (("", True), ("&segmenter=bic&voices=gaussian", False)):
            ready, *_, checkpoint = vanish_at_a_checkpoint(bare, f"sample_rate=16000{query}")
            again = converse(bare, f"resume={checkpoint.token}", END)[0][0]
            assert (again.advice, bool(ready.advice)) == (ready.advice, is_advised)


def test_a_connection_that_dies_after_the_end_still_gets_its_summary(server, undisturbed):
    def finished():
        return server.metrics(headers=OURS).get("diarist_streams_ended_total finished", 0)

    def audio():
        yield from paced({1: lambda: time.sleep(1), 39: lambda: time.sleep(1)})
        relay.deafen()
        pool.submit(lambda: wait_until(lambda: finished() > before) and relay.cut())

    before = finished()
    with contextlib.closing(Relay(server.port)) as relay, ThreadPoolExecutor(1) as pool:
        _, *events = Client(relay.http, "a" * 16).stream(audio(), sample_rate=RATE)
    assert events == undisturbed


def test_closing_an_old_connection_on_another_machine_leaves_the_checkpoints(tmp_path, undisturbed):
    """The two services share their checkpoints and nothing else, as replicas do."""
    with serving(tmp_path, **EAGER) as first, serving(tmp_path, **EAGER) as second:
        with open_stream(first, "sample_rate=16000") as old:
            _, *before, checkpoint = reach_a_checkpoint(old)
            with open_stream(second, query := f"resume={checkpoint.token}") as new:
                assert parse(new.recv(30)).offset == checkpoint.offset
                for frame in paced({}, PCM[: 20 * RATE]):  # enough to push out three checkpoints
                    old.send(frame)
                old.close(1000)
                wait_until(lambda: not first.metrics()["diarist_streams"])
                new.close(4000)
        (_, *after), _ = converse(second, query, PCM[checkpoint.offset :], END)
    assert before + after == undisturbed


@pytest.mark.parametrize("checkpoint_s", [0.2, 600], ids=["from a checkpoint", "from the start"])
def test_a_stream_takes_the_place_of_its_own_dead_connection(tmp_path, undisturbed, checkpoint_s):
    settings = {"DIARIST_MAX_STREAMS": 1, "DIARIST_CHECKPOINT_SECONDS": checkpoint_s}
    with serving(tmp_path, **settings) as full, contextlib.closing(Relay(full.port)) as relay:
        audio = paced({1: lambda: time.sleep(1), 9: lambda: time.sleep(1), 10: relay.strand})
        _, *events = Client(relay.http).stream(audio, sample_rate=RATE, patience_s=20)
        wait_until(lambda: full.metrics().get("diarist_streams_ended_total replaced"))
        assert "diarist_streams_ended_total full" not in full.metrics()
    assert events == undisturbed


def test_a_client_whose_audio_is_a_byte_off_stops_with_an_error(server, monkeypatch):
    release = outbox.Outbox.release
    monkeypatch.setattr(outbox.Outbox, "release", lambda self, offset: release(self, offset - 1))
    with contextlib.closing(Relay(server.port)) as relay:
        audio = paced({1: lambda: time.sleep(1), 9: lambda: time.sleep(1), 10: relay.cut})
        with pytest.raises(ServiceError, match="wants audio from byte"):
            list(Client(relay.http, "a" * 16).stream(audio, sample_rate=RATE))


def test_the_client_does_not_take_a_stream_that_was_cut_off_for_a_whole_one(tmp_path):
    def audio():
        yield encode(speech(6), "webm", "libopus", live=True)
        wait_until(lambda: server.process.poll() is not None)

    events = []
    with serving(tmp_path, DIARIST_DRAIN_SECONDS=0) as server:
        stream = Client(server.http).stream(audio())
        next(event for event in stream if event.type == "turn_start")
        server.process.terminate()
        with pytest.raises(ServiceError, match="stopping"):
            events.extend(stream)
    assert events[-1].type == "summary"
