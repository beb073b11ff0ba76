"""Calls Celery workers to the jobs. It needs the `cluster` extra.

A message only says that there is work. The database says which job, and who holds it, so a message
that is lost or repeated does no harm. It also frees a dead worker's job in seconds, where Redis's
own redelivery would have to wait longer than the longest job may take.
"""

import logging
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from threading import Event, Thread

from celery import Celery, signals
from kombu.exceptions import OperationalError

log = logging.getLogger(__name__)

QUEUE, TASK = "diarist-jobs", "diarist.work"
TIMEOUT_S = 2


class Broker:
    def __init__(self, url: str) -> None:
        self._celery = Celery("diarist", broker=url, set_as_current=False)
        self._celery.conf.update(
            task_default_queue=QUEUE,
            task_ignore_result=True,
            task_publish_retry=False,
            accept_content=["json"],
            broker_connection_max_retries=None,
            broker_transport_options={"socket_connect_timeout": TIMEOUT_S},
            worker_prefetch_multiplier=1,
            worker_enable_remote_control=False,
        )

    def call(self, unless_called: bool = False) -> None:
        options = {"max_retries": 0, "socket_timeout": TIMEOUT_S}
        try:
            with self._celery.connection_for_write(transport_options=options) as connection:
                if not (unless_called and connection.default_channel.queue_declare(QUEUE)[1]):
                    self._celery.send_task(TASK, connection=connection)
        except (OperationalError, *connection.connection_errors) as error:
            log.warning("The workers could not be called", extra={"cause": type(error).__name__})

    def serve(self, work_off: Callable[[Event], None], at_once: int, alive: Path) -> None:
        """Be a worker until SIGTERM, which hands the running jobs back. `alive` is for probes."""
        stopping = Event()

        def work() -> None:
            work_off(stopping)

        self._celery.task(work, name=TASK)
        signals.worker_shutting_down.connect(lambda **_: stopping.set(), weak=False)
        signals.setup_logging.connect(lambda **_: None, weak=False)  # ours stays in place
        # Celery's own timer stops while Redis is down, when a restart would only kill good jobs.
        Thread(target=_keep_touching, args=(alive,), daemon=True).start()
        # The threads only watch: each job runs in a process of ours, which can be stopped.
        alone = {"without_gossip": True, "without_mingle": True, "without_heartbeat": True}
        self._celery.Worker(pool="threads", concurrency=at_once, quiet=True, **alone).start()


def _keep_touching(path: Path) -> None:
    while True:
        with suppress(OSError):
            path.touch()
        time.sleep(1)
