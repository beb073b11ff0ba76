"""/v1/jobs"""

import resource
import sqlite3
from pathlib import Path

import numpy as np
import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext

import diarist
from diarist import writers
from diarist_service import database
from diarist_service.settings import Settings
from tests.serving import refusal, serving
from tests.support import EXAMPLE, command, speech, wait_until, wav

QUICK = {"segmenter": "bic", "voices": "gaussian"}
SHORT = wav(speech(5))


@pytest.fixture(scope="module")
def long_audio():
    return wav(np.tile(speech(), 30))


def test_a_job_gives_its_result_in_any_format_and_then_keeps_no_audio(server):
    files = {"file": ("stand-up.flac", EXAMPLE.read_bytes())}
    reply = server.post("/v1/jobs?format=rttm", files=files)
    assert reply.status_code == 202
    path = f"/v1/jobs/{reply.json()['id']}"
    job, expected = server.job_when(path, "done"), diarist.diarize(EXAMPLE)
    assert (job["progress"], job["name"], job["error"]) == (1, "stand-up.flac", None)
    assert server.get(f"{path}/result").text == writers.write(expected, "rttm", "stand-up")
    assert server.get(f"{path}/result?format=json").json() == expected.model_dump()
    assert server.get("/v1/jobs?status=done&limit=1").json() == {"jobs": [job]}
    wait_until(lambda: not server.stored_files())

    assert server.delete(path).status_code == 204
    assert refusal(server.get(path)) == (404, "not_found")
    assert b"stand-up" not in (server.data / "diarist.db").read_bytes()


@pytest.mark.parametrize("stop", ["cancel", "delete"])
def test_a_running_job_shows_progress_and_can_be_stopped(server, long_audio, stop):
    path, following = server.submit(long_audio), server.submit(SHORT)
    wait_until(lambda: 0 < server.get(path).json()["progress"] < 1)
    assert refusal(server.get(f"{path}/result")) == (409, "no_result")
    workers = server.batch_workers()
    if stop == "cancel":
        assert server.post(f"{path}/cancel").json()["error"]["code"] == "cancelled"
    else:
        server.delete(path)
    server.job_when(following, "done")
    assert not all(worker.is_running() for worker in workers)
    assert server.get(path).json().get("status") == {"cancel": "failed", "delete": None}[stop]
    wait_until(lambda: not server.stored_files())


def test_a_bad_file_fails_with_its_reason(server):
    path = server.submit(SHORT[:9999])
    assert "cut short" in server.job_when(path, "failed")["error"]["message"]
    assert "cut short" in server.get(f"{path}/result").json()["message"]


def test_a_file_that_keeps_crashing_its_worker_fails_and_blocks_nothing(server, long_audio):
    def crash_whoever_reads_it():
        for worker in server.batch_workers():
            if any(file.path.endswith(poison[-32:]) for file in worker.open_files()):
                worker.kill()
                statuses.append(server.get(other).json()["status"])
                wait_until(lambda worker=worker: worker not in server.batch_workers())
        return (job := server.get(poison).json())["status"] == "failed" and job

    poison, other, statuses = server.submit(long_audio), server.submit(SHORT), []
    assert wait_until(crash_whoever_reads_it)["error"]["code"] == "worker_crashed"
    assert statuses[1:] == ["done", "done"]
    wait_until(lambda: not server.stored_files())


@pytest.mark.parametrize("stop", ["kill", "terminate"])
def test_jobs_outlive_the_service(tmp_path, long_audio, stop):
    with serving(tmp_path) as first:
        running, queued = first.submit(long_audio, **QUICK), first.submit(SHORT)
        first.job_when(running, "running")
        workers = first.batch_workers()
        getattr(first.process, stop)()
    with serving(tmp_path) as second:
        for path in (queued, running):
            second.job_when(path, "done")
        assert second.get(f"{running}/result").json()["duration"] > 1200
    assert not any(worker.is_running() and worker.status() != "zombie" for worker in workers)


def test_results_are_removed_after_the_retention_time(tmp_path):
    with serving(tmp_path, DIARIST_RETENTION_HOURS=2 / 3600) as server:
        path = server.submit(SHORT)
        assert server.job_when(path, "done")["expires_at"]
        wait_until(lambda: server.get(path).status_code == 404)
        wait_until(lambda: path[-32:].encode() not in (server.data / "diarist.db").read_bytes())


def test_a_full_disk_is_a_clear_error_and_leaves_nothing_behind(server, long_audio):
    before = resource.prlimit(server.process.pid, resource.RLIMIT_FSIZE)
    resource.prlimit(server.process.pid, resource.RLIMIT_FSIZE, (2**21, before[1]))
    try:
        for sent in ({"content": long_audio}, {"files": {"file": long_audio}}):
            assert refusal(server.post("/v1/jobs", **sent)) == (507, "disk_full")
        assert not server.stored_files()
        held = Path(f"/proc/{server.process.pid}/fd").iterdir()
        assert not [
            fd for fd in held if "incoming" in str(fd.resolve()) and fd.stat().st_size > 9999
        ]
        server.job_when(server.submit(SHORT), "done")
    finally:
        resource.prlimit(server.process.pid, resource.RLIMIT_FSIZE, before)


def test_the_migrations_build_the_tables_that_the_code_expects(tmp_path):
    with database.connect(Settings(data_dir=tmp_path)).connect() as connection:
        assert compare_metadata(MigrationContext.configure(connection), database.metadata) == []


def test_a_database_from_a_later_release_is_refused(tmp_path):
    database.connect(Settings(data_dir=tmp_path))
    with sqlite3.connect(tmp_path / "diarist.db") as connection:
        connection.execute("UPDATE alembic_version SET version_num = '9999'")
    assert "newer Diarist" in command("serve", DIARIST_DATA_DIR=tmp_path).stderr
