"""The data folder: who can read it, and a disk that is full or a database that is damaged."""

import os
import sqlite3
import subprocess
from pathlib import Path

import numpy as np
import psutil

from diarist_service import database
from diarist_service.batch.forms import Upload
from diarist_service.batch.orders import Order, Task
from diarist_service.service import Service
from diarist_service.settings import Settings
from tests.serving import END, converse, refusal, serving
from tests.support import command, program, speech, unavailable, wait_until, wav

SHORT = wav(speech(2))


def test_in_a_folder_that_others_can_read_our_files_are_private_and_theirs_are_kept(tmp_path):
    theirs = [
        tmp_path / "data" / folder / "old" / "notes" for folder in ("incoming", "checkpoints")
    ]
    for path in theirs:
        path.parent.mkdir(parents=True)
        path.touch()
        os.utime(path.parent, (0, 0))
    (tmp_path / "data" / "audio").mkdir(0o755)
    (crashed := tmp_path / "data" / "incoming" / "tmp12345678").mkdir()
    os.utime(crashed, (0, 0))
    with serving(tmp_path, DIARIST_JOB_WORKERS=0) as server:
        audio = server.data / "audio" / server.submit(SHORT)[-32:]
        wait_until(lambda: not crashed.exists())
    modes = [path.stat().st_mode & 0o777 for path in (audio, server.data / "diarist.db")]
    assert modes == [0o600, 0o600]
    assert all(path.exists() for path in theirs)


def test_a_database_that_an_earlier_release_left_readable_becomes_private(tmp_path):
    database.connect(Settings(data_dir=tmp_path))
    (tmp_path / "diarist.db").chmod(0o644)
    database.connect(Settings(data_dir=tmp_path))
    assert (tmp_path / "diarist.db").stat().st_mode & 0o777 == 0o600


def test_on_a_full_disk_jobs_can_still_be_read_cancelled_and_deleted(tmp_path):
    (data := tmp_path / "data").mkdir()
    mount = f'mount -t tmpfs -o size=3m tmpfs {data} && exec "$0" "$@"'
    small_disk = [program("unshare"), "--map-root-user", "--mount", "sh", "-c", mount]
    if subprocess.call([*small_disk, "true"]):
        unavailable("this user cannot mount a small disk")
    with serving(tmp_path, wrapper=small_disk) as server:

        def fill():
            filler = os.open(
                f"/proc/{server.process.pid}/root{data}/filler",
                os.O_CREAT | os.O_RDWR | os.O_APPEND,
            )
            os.write(filler, bytes(2**22))
            os.close(filler)

        done = server.submit(SHORT)
        server.job_when(done, "done")
        (worker,) = server.batch_workers()
        worker.suspend()
        running = server.submit(SHORT)
        server.job_when(running, "running")
        fill()
        assert refusal(server.post("/v1/jobs", content=SHORT)) == (507, "disk_full")
        assert server.get(f"{done}/result").json()["duration"] == 2
        assert server.delete(done).status_code == 204
        assert server.post(f"{running}/cancel").json()["error"]["code"] == "cancelled"
        assert [job["id"] for job in server.get("/v1/jobs").json()["jobs"]] == [running[-32:]]
    assert "Traceback" not in server.log.read_text()


def test_a_damaged_database_is_named_and_left_as_it_is(tmp_path):
    with serving(tmp_path) as server:
        path = server.submit(SHORT)
        server.job_when(path, "done")
        file = server.data / "diarist.db"
        damage = b"\xff" * file.stat().st_size
        with file.open("r+b") as opened:
            opened.write(damage)
        assert refusal(server.get(path)) == (503, "unavailable")
        assert converse(server, "", END)[1] == 1000
    assert "Traceback" not in server.log.read_text()
    refused = command("serve", DIARIST_DATA_DIR=server.data)
    (line,) = refused.stderr.splitlines()[-1:]
    assert (refused.returncode, "diarist.db" in line, "Traceback" in refused.stderr) == (
        1,
        True,
        False,
    )
    assert file.read_bytes() == damage


def test_a_job_that_was_stored_with_features_that_nothing_used_is_still_done(tmp_path):
    with serving(tmp_path, DIARIST_JOB_WORKERS=0) as server:
        path = server.submit(SHORT)
        assert refusal(server.post("/v1/jobs?kcd_features=C2", content=SHORT)) == (
            422,
            "bad_option",
        )
    with sqlite3.connect(server.data / "diarist.db") as connection:
        connection.execute("UPDATE jobs SET options = json_set(options, '$.kcd_features', 'C2')")
    with serving(tmp_path) as server:
        assert server.job_when(path, "done", "failed")["error"] is None


def test_where_an_open_file_cannot_be_removed_a_running_job_can_still_be_deleted(
    tmp_path, monkeypatch
):
    def as_on_windows(path, **options):
        held = [file.path for child in psutil.Process().children() for file in child.open_files()]
        if str(path) in held:
            refused.append(path)
            raise PermissionError(path)
        remove(path, **options)

    remove, refused = os.remove, []
    monkeypatch.setattr(os, "remove", as_on_windows)
    service = Service(settings := Settings(data_dir=tmp_path))
    (audio := tmp_path / "upload").write_bytes(wav(np.tile(speech(), 60)))
    with service.running():
        job_id = service.queue.submit("", Upload(audio), Task(settings, Order()))
        wait_until(lambda: service.queue.records.get("", job_id).progress)
        service.queue.delete(job_id)
        assert (len(refused), service.queue.records.get("", job_id)) == (1, None)
        wait_until(lambda: not Path(refused[0]).exists())
