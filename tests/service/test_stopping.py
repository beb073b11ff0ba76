"""Signals, and what becomes of the work in progress."""

import os
import signal
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import psutil
import pytest

from tests.serving import open_stream, parse, refusal, remaining, serving
from tests.support import RATE, s16, speech, wait_until, wav


def upload_until_signalled(server, minutes, stop):
    def is_computing():
        files = [file for worker in server.batch_workers() for file in worker.open_files()]
        return any("incoming" in file.path for file in files)

    audio = wav(np.resize(speech(), minutes * 60 * RATE))
    with ThreadPoolExecutor(1) as pool:
        reply = pool.submit(server.post, "/v1/diarize", content=audio)
        wait_until(is_computing)
        workers = server.batch_workers()
        os.killpg(server.process.pid, stop)
        reply.result()
    server.process.wait(60)
    assert not psutil.wait_procs(workers, timeout=10)[1]
    assert "Traceback" not in server.log.read_text()
    assert not server.stored_files()
    return reply.result()


@pytest.mark.parametrize("workers", [1, 2])
def test_an_upload_is_finished_when_the_whole_process_group_is_told_to_stop(tmp_path, workers):
    with serving(tmp_path, f"--workers={workers}", DIARIST_DRAIN_SECONDS=100) as server:
        assert upload_until_signalled(server, 2, signal.SIGTERM).json()["duration"] == 120


@pytest.mark.parametrize("stop", [signal.SIGTERM, signal.SIGINT])
def test_an_upload_that_outlasts_the_drain_is_told_to_try_again(tmp_path, stop):
    with serving(tmp_path, DIARIST_DRAIN_SECONDS=0.5) as server:
        assert refusal(upload_until_signalled(server, 60, stop)) == (503, "restarting")


def test_workers_hand_over_their_streams_and_free_the_port_if_the_supervisor_is_killed(tmp_path):
    with serving(tmp_path, "--workers=2", DIARIST_DRAIN_SECONDS=600) as first:
        with open_stream(first, f"sample_rate={RATE}") as stream:
            stream.send(s16(speech(3)))
            while parse(stream.recv(30)).type != "progress":
                pass
            family = psutil.Process(first.process.pid).children(recursive=True)
            first.process.kill()
            *_, checkpoint, error = remaining(stream)
        assert (checkpoint.type, error.code) == ("checkpoint", "restarting")
        wait_until(lambda: not any(p.is_running() and p.status() != "zombie" for p in family))
    with serving(tmp_path, port=first.port) as second:
        assert second.answers()
