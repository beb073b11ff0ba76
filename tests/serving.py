"""A real `diarist serve` on loopback, and ways to talk to it."""

import contextlib
import json
import socket
import subprocess

import httpx
import psutil
from prometheus_client.parser import text_string_to_metric_families
from pydantic import TypeAdapter
from websockets.exceptions import ConnectionClosed
from websockets.sync.client import connect

from diarist.events import Event
from diarist_service.batch.workers import LOW_PRIORITY
from tests.support import COMMAND, environment, free_port, wait_until

END, KEEPALIVE = '{"type":"end"}', '{"type":"keepalive"}'
parse = TypeAdapter(Event).validate_json


class Server(httpx.Client):
    def __init__(self, process, port, folder):
        self.http, self.ws = f"http://127.0.0.1:{port}", f"ws://127.0.0.1:{port}/v1/stream"
        super().__init__(base_url=self.http, trust_env=False, timeout=120)
        self.process, self.port = process, port
        self.log, self.data = folder / "server.log", folder / "data"

    def answers(self):
        try:
            return self.get("/health").is_success
        except httpx.TransportError:
            return False

    def logged(self):
        return [json.loads(line) for line in self.log.read_text().splitlines()]

    def metrics(self, **request):
        families = text_string_to_metric_families(self.get("/metrics", **request).text)
        return {
            " ".join([sample.name, *sample.labels.values()]): sample.value
            for family in families
            for sample in family.samples
        }

    def stored_files(self):
        return [path for path in self.data.glob("*/**/*") if path.is_file()]

    def batch_workers(self):
        found = []
        for child in psutil.Process(self.process.pid).children(recursive=True):
            with contextlib.suppress(psutil.NoSuchProcess):
                if child.nice() == LOW_PRIORITY and child.status() != psutil.STATUS_ZOMBIE:
                    found.append(child)
        return found

    def submit(self, audio, **options):
        reply = self.post("/v1/jobs", content=audio, params=options)
        assert reply.status_code == 202, reply.text
        return reply.headers["Location"]

    def job_when(self, path, *statuses):
        return wait_until(lambda: (job := self.get(path).json())["status"] in statuses and job)


@contextlib.contextmanager
def serving(folder, *arguments, port=None, wrapper=(), **variables):
    """Its log and its data are in `folder`. It leads a process group of its own."""
    port = port or free_port()
    with (folder / "server.log").open("a") as file:
        process = subprocess.Popen(
            [*wrapper, COMMAND, "serve", "--port", str(port), *arguments],
            env=environment(**{"DIARIST_DATA_DIR": folder / "data"} | variables),
            stdout=file,
            stderr=file,
            process_group=0,
        )
    with Server(process, port, folder) as server:
        try:
            wait_until(lambda: process.poll() is not None or server.answers())
            assert process.poll() is None, server.log.read_text()
            yield server
        finally:
            process.terminate()
            process.wait(30)


def frames(data, size=3201):
    return [data[start : start + size] for start in range(0, len(data), size)]


def open_stream(server, query, **options):
    return connect(f"{server.ws}?{query}", proxy=None, max_queue=None, **options)


def remaining(stream):
    """All that the server says from now on."""
    events = []
    with contextlib.suppress(ConnectionClosed):
        while True:
            events.append(parse(stream.recv(60)))
    return events


def converse(server, query, *messages, **options):
    """All that the server says, and its close code. Checkpoints follow the clock, so not those."""
    with open_stream(server, query, **options) as stream:
        with contextlib.suppress(ConnectionClosed):
            for message in messages:
                stream.send(message)
        events = [event for event in remaining(stream) if event.type != "checkpoint"]
        return events, stream.close_code


def start_upload(server, length, headers=None, path="/v1/diarize"):
    """A socket on which a request has been sent, all but its body."""
    link = socket.create_connection(("127.0.0.1", server.port), timeout=60)
    fields = {"Host": "localhost", "Content-Length": length} | (headers or {})
    lines = [f"POST {path} HTTP/1.1", *(f"{name}: {value}" for name, value in fields.items())]
    link.sendall("\r\n".join([*lines, "", ""]).encode())
    return link


def bearer(secret):
    return {"Authorization": f"Bearer {secret}"}


def refusal(reply):
    return reply.status_code, reply.json()["code"]
