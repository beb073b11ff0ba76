"""Replicas and workers that are killed, behind real nginx, PostgreSQL and Redis."""

import io
import time
from contextlib import ExitStack, contextmanager, suppress

import httpx
import numpy as np
import psutil
import pytest
import yaml
from redis import Redis

from diarist import Diarizer
from diarist_clients import Client
from diarist_service.jobs.broker import QUEUE, Broker
from diarist_service.resume.stores import open_store
from diarist_service.settings import Settings
from tests.cluster.parts import COMPOSE, daemon, nginx, redis, s3, self_signed
from tests.serving import frames, serving
from tests.support import (
    COMMAND,
    RATE,
    ROOT,
    captioner,
    command,
    environment,
    free_port,
    run,
    s16,
    speech,
    wait_until,
    wav,
)

KEY = "cluster-key-2f8b6d4e0c"
AUTHORISED = {"Authorization": f"Bearer {KEY}"}


def settings(postgres, redis_url, storage):
    return COMPOSE["replica"]["environment"] | {
        "DIARIST_VOICES": captioner().voices,
        "DIARIST_API_KEYS": KEY,
        "DIARIST_DATABASE_URL": postgres,
        "DIARIST_REDIS_URL": redis_url,
        "DIARIST_STORAGE_URL": storage,
        "DIARIST_CHECKPOINT_SECONDS": 0.3,
    }


@contextmanager
def worker(folder, variables):
    own = environment(**variables, DIARIST_DATA_DIR=folder)
    with daemon(
        [COMMAND, *COMPOSE["worker"]["command"]], (folder / "alive").exists, env=own
    ) as process:
        yield psutil.Process(process.pid)


def kill(process):
    """As when its machine dies."""
    for victim in [process, *process.children(recursive=True)]:
        victim.kill()


def reads_a_job(process):
    files = [file for child in process.children() for file in child.open_files()]
    return any("/shared/audio/" in file.path for file in files)


def test_killing_a_replica_and_a_worker_changes_no_event_and_no_result(postgres, tmp_path):
    pcm, recording = s16(speech()), wav(np.tile(speech(), 8))
    with ExitStack() as stack:
        redis_url = stack.enter_context(redis(free_port()))
        variables = settings(postgres, redis_url, tmp_path / "shared")
        replicas, workers = [], []
        for name in "ab":
            (tmp_path / name).mkdir()
            serve = serving(tmp_path / name, *COMPOSE["replica"]["command"][1:], **variables)
            replicas.append(stack.enter_context(serve))
            workers.append(stack.enter_context(worker(tmp_path / f"worker-{name}", variables)))
        client = Client(stack.enter_context(nginx(tmp_path, [r.port for r in replicas])), KEY)

        def audio():
            for number, frame in enumerate(frames(pcm, RATE + 1)):
                if number == 40:
                    wait_until(
                        lambda: heard and heard[-1].type == "progress" and heard[-1].time > 15
                    )
                    (held,) = (
                        r for r in replicas if r.metrics(headers=AUTHORISED)["diarist_streams"]
                    )
                    replicas.remove(held)
                    kill(psutil.Process(held.process.pid))
                yield frame
                time.sleep(0.03)

        heard = []
        for event in client.stream(audio(), sample_rate=RATE):
            heard.append(event)  # noqa: PERF402 - `audio` watches it grow
        (survivor,) = replicas
        assert survivor.metrics(headers=AUTHORISED)["diarist_checkpoints_total resumed"] == 1
        wait_until(lambda: not Redis.from_url(redis_url).keys("diarist:checkpoints:*"), 5)

        job = client.submit(recording)
        wait_until(lambda: client.job(job.id).progress > 0)
        (busy,) = filter(reads_a_job, workers)
        kill(busy)
        assert client.job(job.id).status == "running"
        wait_until(lambda: client.job(job.id).status in ("done", "failed"), 180)
        result = client.wait(job.id)
        wait_until(lambda: not any((tmp_path / "shared" / "audio").iterdir()))

    assert heard[1:] == run(Diarizer().stream(RATE), pcm)
    assert result == Diarizer().diarize(io.BytesIO(recording))
    assert "resume" not in (tmp_path / "nginx.log").read_text()
    assert "Traceback" not in survivor.log.read_text()


def test_with_audio_in_s3_a_job_and_a_stream_outlive_the_loss_of_redis(postgres, tmp_path):
    port, clip = free_port(), wav(speech(12))
    with s3() as amazon:
        bucket = f"{amazon['AWS_ENDPOINT_URL']}/calls"
        httpx.put(bucket, trust_env=False).raise_for_status()
        variables = settings(postgres, f"redis://127.0.0.1:{port}", "s3://calls/diarist") | amazon
        with serving(tmp_path, **variables) as replica:
            client = Client(replica.http, KEY)
            job = client.submit(clip)
            assert job.id in httpx.get(bucket, trust_env=False).text
            *_, summary = client.stream([s16(speech())], sample_rate=RATE)
            assert len(summary.speakers) == 3
            assert replica.metrics(headers=AUTHORISED)["diarist_checkpoints_total failed"]

            with redis(port), worker(tmp_path / "worker", variables):
                wait_until(lambda: client.job(job.id).status in ("done", "failed"))
                assert client.wait(job.id) == Diarizer().diarize(io.BytesIO(clip))
                wait_until(lambda: job.id not in httpx.get(bucket, trust_env=False).text)


@pytest.mark.parametrize(
    ("arguments", "variables", "cause"),
    [
        (["worker"], {}, "DIARIST_REDIS_URL"),
        (["serve"], {"DIARIST_REDIS_URL": "redis://:secret@127.0.0.1"}, "DIARIST_DATABASE_URL and"),
        (["serve"], {"DIARIST_RECOGNISER": "./nowhere"}, "nowhere"),
    ],
)
def test_half_a_set_up_is_refused(arguments, variables, cause, tmp_path):
    refused = command(*arguments, DIARIST_DATA_DIR=tmp_path, **variables)
    assert (refused.returncode, cause in refused.stderr, "secret" in refused.stderr) == (
        1,
        True,
        False,
    )


def test_kubernetes_runs_the_commands_and_models_that_are_tested_here():
    folder = ROOT / "docker" / "kubernetes"
    for name in ("replica", "worker"):
        deployment = next(yaml.safe_load_all((folder / f"{name}s.yaml").read_text()))
        (container,) = deployment["spec"]["template"]["spec"]["containers"]
        assert container["args"] == COMPOSE[name]["command"]
    (config,) = yaml.safe_load((folder / "kustomization.yaml").read_text())["configMapGenerator"]
    named = dict(literal.split("=") for literal in config["literals"])
    assert len(named) == 3
    assert named.items() <= COMPOSE["replica"]["environment"].items()


def test_a_worker_stays_alive_while_redis_is_down_and_works_when_it_is_back(postgres, tmp_path):
    def is_touched_again():
        before = alive.stat().st_mtime
        return wait_until(lambda: alive.stat().st_mtime > before + 3, patience_s=30)

    port, alive = free_port(), tmp_path / "worker" / "alive"
    variables = settings(postgres, f"redis://127.0.0.1:{port}", tmp_path / "shared")
    with serving(tmp_path, **variables) as replica, worker(alive.parent, variables):
        client = Client(replica.http, KEY)
        for _ in range(2):
            with redis(port):
                job = client.submit(wav(speech(2)))
                wait_until(lambda job=job: client.job(job.id).status == "done")
            assert is_touched_again()


@pytest.mark.parametrize(
    ("host", "is_trusted", "is_used"),
    [("localhost", True, True), ("localhost", False, False), ("127.0.0.1", True, False)],
    ids=["trusted", "unknown signer", "another name"],
)
def test_redis_over_tls_is_used_only_if_its_certificate_is_right(
    tmp_path, host, is_trusted, is_used
):
    certificate, key = self_signed(tmp_path, "localhost")
    tls_port, port = free_port(), free_port()
    tls = "--tls-port", tls_port, "--tls-cert-file", certificate, "--tls-key-file", key
    url = f"rediss://{host}:{tls_port}" + f"?ssl_ca_certs={certificate}" * is_trusted
    urls = {"database_url": "postgresql://unused", "storage_url": str(tmp_path), "redis_url": url}
    with redis(port, *tls, "--tls-auth-clients", "no") as plain:
        Broker(Settings(**urls).verified_redis_url).call()
        with suppress(OSError):
            open_store(Settings(**urls)).put("stream", "name", b"sealed")
        stored = Redis.from_url(plain).exists(QUEUE, "diarist:checkpoints:stream")
    assert stored == 2 * is_used


def test_scaling_counts_only_its_own_namespace_and_does_not_take_no_metric_for_no_load():
    folder = ROOT / "docker" / "kubernetes"
    namespace = yaml.safe_load((folder / "kustomization.yaml").read_text())["namespace"]
    monitor, *scalers = yaml.safe_load_all((folder / "scaling.yaml").read_text())
    assert "release" in monitor["metadata"]["labels"]
    for (trigger,) in (scaler["spec"]["triggers"] for scaler in scalers):
        query = trigger["metadata"]["query"]
        assert query.count("diarist_") == query.count(f'{{namespace="{namespace}"}}') > 0
        assert trigger["metadata"]["ignoreNullValues"] == "false"
