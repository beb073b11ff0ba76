"""Finding and fetching models, through the command, against hubs that misbehave."""

import contextlib
import json
import os
import shutil
import socket
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from diarist.models.catalog import SEGMENTATION
from tests.support import EXAMPLE, INHERITED_OPT_OUTS, command, diarizer, without_models


@pytest.fixture
def hub(tmp_path):
    """Serves `hub.body` as the segmentation model, and nothing else."""

    class Handler(BaseHTTPRequestHandler):
        def do_HEAD(self):
            server.requests.append((self.path, self.headers["User-Agent"]))
            self.send_response(200 if self.path.endswith(SEGMENTATION.file) else 404)
            self.send_header("X-Repo-Commit", SEGMENTATION.revision)
            self.send_header("ETag", '"tag"')
            self.send_header("Content-Length", str(len(server.body)))
            self.end_headers()

        def do_GET(self):
            self.do_HEAD()
            self.wfile.write(server.body)

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.requests, server.body = [], b""
        server.variables = at_hub(tmp_path, server.server_port)
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield server
        server.shutdown()


def at_hub(folder, port):
    endpoint = f"http://127.0.0.1:{port}"
    return without_models(folder) | {"HF_HUB_OFFLINE": None, "HF_ENDPOINT": endpoint}


@pytest.fixture
def segmentation():
    return diarizer("neural")._stages.files[0]


def test_a_model_is_downloaded_once_and_then_needs_no_network(hub, segmentation):
    hub.body = segmentation.read_bytes()
    listing = command("models", **hub.variables)
    assert listing.returncode == 1
    assert "segmentation  present" in listing.stdout
    assert "embedding     missing" in listing.stdout

    hub.requests.clear()
    run = command("diarize", EXAMPLE, "--segmenter=neural", "--voices=gaussian", **hub.variables)
    assert (run.returncode, hub.requests) == (0, [])


def test_a_download_with_the_wrong_hash_is_deleted(hub, tmp_path):
    hub.body = b"not the model"
    run = command("diarize", EXAMPLE, "--segmenter=neural", **hub.variables)
    assert run.returncode == 1
    assert "SHA-256" in run.stderr
    assert not [p for p in tmp_path.rglob("*") if p.is_file() and p.read_bytes() == hub.body]


def test_a_hub_that_never_answers_is_asked_once_and_auto_runs_without_it(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as silent:
        variables = at_hub(tmp_path, silent.getsockname()[1])
        run = command("diarize", EXAMPLE, "--format=json", **variables)
        silent.setblocking(False)
        requests = []
        with contextlib.suppress(BlockingIOError):
            while True:
                with silent.accept()[0] as connection:
                    requests.append(connection.recv(200))
    assert len([request for request in requests if b"/resolve/" in request]) == 1
    assert len(json.loads(run.stdout)["speakers"]) == 3
    assert "Using bic + gaussian" in run.stderr
    assert "diarist models" in run.stderr


def test_an_explicit_choice_that_cannot_be_met_is_an_error(tmp_path):
    run = command("diarize", EXAMPLE, "--voices=embedding", **without_models(tmp_path))
    assert (run.returncode, run.stdout) == (1, "")
    assert "`embedding` needs the embedding model" in run.stderr


def test_the_model_folder_is_used_and_a_broken_file_in_it_is_named(tmp_path, segmentation):
    copy = tmp_path / SEGMENTATION.file
    copy.parent.mkdir()
    shutil.copy(segmentation, copy)
    variables = without_models(tmp_path / "cache") | {"DIARIST_MODEL_DIR": tmp_path}
    assert "Using neural + gaussian" in command("diarize", EXAMPLE, **variables).stderr

    copy.write_text("<html>Sign in</html>")
    run = command("diarize", EXAMPLE, **variables)
    assert run.returncode == 1
    assert f"{copy} is not the segmentation-3.0 network" in run.stderr


def test_a_cached_model_that_is_damaged_is_never_used_and_is_fetched_again(
    hub, segmentation, tmp_path
):
    hub.body = segmentation.read_bytes()
    arguments = "diarize", EXAMPLE, "--segmenter=neural", "--voices=gaussian", "--format=rttm"
    sound = command(*arguments, **hub.variables).stdout
    (cached,) = tmp_path.glob(f"*/snapshots/*/{SEGMENTATION.file}")
    status = cached.stat()
    cached.write_bytes(hub.body[:3_000_000] + bytes(99_999) + hub.body[3_099_999:])
    os.utime(cached, ns=(status.st_atime_ns, status.st_mtime_ns))

    offline = without_models(tmp_path)
    assert "segmentation  missing" in command("models", **offline).stdout
    refused = command(*arguments, **offline)
    assert (refused.returncode, "damaged" in refused.stderr) == (1, True)
    assert command(*arguments, **hub.variables).stdout == sound != ""
    assert cached.read_bytes() == hub.body


def test_the_hub_is_asked_only_for_files_and_told_only_its_clients_versions(hub, segmentation):
    hub.body = segmentation.read_bytes()
    command("models", **hub.variables | INHERITED_OPT_OUTS)
    assert hub.requests
    for path, agent in hub.requests:
        assert "/resolve/" in path
        assert [part.split("/")[0] for part in agent.split("; ")] == ["unknown", "hf_hub", "python"]
