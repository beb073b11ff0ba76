"""nginx, PostgreSQL, Redis and an S3 server, on loopback, started as docker/cluster.yaml does."""

import contextlib
import os
import shutil
import socket
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest
import yaml

from tests.support import ROOT, free_port, program, wait_until

COMPOSE = yaml.safe_load((ROOT / "docker" / "cluster.yaml").read_text())["services"]


def accepts(port):
    with contextlib.suppress(OSError), socket.create_connection(("127.0.0.1", port)):
        return True
    return False


@contextlib.contextmanager
def daemon(command, is_ready, **options):
    with subprocess.Popen(list(map(str, command)), **options) as process:
        try:
            wait_until(lambda: process.poll() is not None or is_ready())
            assert process.poll() is None
            yield process
        finally:
            process.terminate()


@pytest.fixture(scope="module")
def postgres():
    places = sorted(Path("/usr/lib/postgresql").glob("*/bin"), reverse=True)
    programs = Path(program("initdb", *places)).resolve().parent
    port, user = free_port(), "nobody" if os.geteuid() == 0 else None  # it will not run as root
    with tempfile.TemporaryDirectory() as folder:
        if user:
            shutil.chown(folder, user)
        how = {"user": user, "cwd": folder}
        subprocess.run(
            [programs / "initdb", "-NU", "diarist", "-A", "trust", "data"], check=True, **how
        )
        server = [programs / "postgres", "-D", "data", "-h", "127.0.0.1", "-p", port, "-k", folder]
        probe = [programs / "pg_isready", "-qh", "127.0.0.1", "-p", str(port)]
        with daemon(server, lambda: subprocess.call(probe) == 0, **how):
            yield f"postgresql://diarist@127.0.0.1:{port}/postgres"


@contextlib.contextmanager
def redis(port, *more):
    options = [*COMPOSE["redis"]["command"][1:], "--bind", "127.0.0.1", "--port", port, *more]
    with daemon([program("redis-server"), *options], lambda: accepts(port)):
        yield f"redis://127.0.0.1:{port}"


def self_signed(folder, name):
    """The paths of a certificate for this host name, and of its key."""
    certificate, key = folder / "certificate.pem", folder / "key.pem"
    subject = "-subj", f"/CN={name}", "-addext", f"subjectAltName=DNS:{name}"
    files = "-newkey", "rsa:2048", "-nodes", "-keyout", key, "-out", certificate
    subprocess.run([program("openssl"), "req", "-x509", *subject, *files], check=True)
    return certificate, key


@contextlib.contextmanager
def s3():
    """The variables with which fsspec finds it."""
    server = [sys.executable, "-m", "moto.server", "-H", "127.0.0.1", "-p", (port := free_port())]
    with daemon(server, lambda: accepts(port)):
        made_up = dict.fromkeys(("AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY"), "test")
        here = {"AWS_ENDPOINT_URL": f"http://127.0.0.1:{port}", "AWS_EC2_METADATA_DISABLED": "true"}
        yield made_up | here | {"AWS_DEFAULT_REGION": "us-east-1"}


@contextlib.contextmanager
def nginx(folder, replica_ports):
    """nginx.conf as it is, and site.conf with addresses in place of Docker's names."""
    shutil.copy(ROOT / "docker" / "nginx.conf", folder)
    site, port = (ROOT / "docker" / "site.conf").read_text(), free_port()
    servers = " ".join(f"server 127.0.0.1:{p} max_fails=0;" for p in replica_ports)
    site = site.replace("server replica:8000 resolve max_fails=0;", servers)
    site = site.replace("listen 8000", f"listen 127.0.0.1:{port}").split("\n", 1)[1]
    (folder / "site.conf").write_text(site)
    _, *options = COMPOSE["nginx"]["command"]
    options = [o.replace("/tmp", str(folder)).replace("/etc/diarist", str(folder)) for o in options]
    command, log = [program("nginx"), *options], (folder / "nginx.log").open("w")
    with log, daemon(command, lambda: accepts(port), stdout=log, stderr=log):
        yield f"http://127.0.0.1:{port}"
