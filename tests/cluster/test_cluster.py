"""Replicas and workers that are killed, behind real nginx, PostgreSQL and Redis."""

import io
import time
from contextlib import ExitStack, contextmanager

import httpx
import numpy as np
import psutil
import pytest
import yaml
from redis import Redis

from diarist import Diarizer
from diarist_clients import Client
from tests.cluster.parts import COMPOSE, daemon, nginx, redis, s3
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
    captioner()
    return COMPOSE["replica"]["environment"] | {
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
