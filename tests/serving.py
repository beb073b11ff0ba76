"""A real `diarist serve` on loopback, and ways to talk to it."""

import contextlib
import json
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

END = '{"type":"end"}'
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
def serving(folder, *arguments, port=None, **variables):
    """Its log and its data are in `folder`."""
    port = port or free_port()
    with (folder / "server.log").open("a") as file:
        process = subprocess.Popen(
            [COMMAND, "serve", "--port", str(port), *arguments],
            env=environment(**{"DIARIST_DATA_DIR": folder / "data"} | variables),
            stdout=file,
            stderr=file,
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


def converse(server, query, *messages, **options):
    """Everything that the server says, and its close code."""
    with open_stream(server, query, **options) as socket:
        events = []
        with contextlib.suppress(ConnectionClosed):
            for message in messages:
                socket.send(message)
        with contextlib.suppress(ConnectionClosed):
            while True:
                if (event := parse(socket.recv(60))).type != "checkpoint":  # they follow the clock
                    events.append(event)
        return events, socket.close_code


def refusal(reply):
    return reply.status_code, reply.json()["code"]
