"""Processes that compute whole recordings, and read and write large results.

They have a low priority, so live streams go first. And a file that crashes the
decoder, or is cancelled, costs one process and nothing else.
"""

import contextlib
import multiprocessing
import signal
import sys
import time
from collections.abc import Callable, Iterator
from multiprocessing import resource_tracker
from multiprocessing.connection import Connection
from threading import Lock
from typing import Any, TypeVar

import psutil

from diarist import DiaristError
from diarist.audio.container import OnProgress
from diarist_service import logs
from diarist_service.errors import CrashError, RestartError, disk_errors, publishable
from diarist_service.settings import Settings

T = TypeVar("T")

# A class on Windows, else a niceness. Lower still, any busy program would bring uploads to a halt.
LOW_PRIORITY = getattr(psutil, "BELOW_NORMAL_PRIORITY_CLASS", 11)
TICK_S = 0.5
# A worker that computes this long without reporting progress is stuck. Waiting does not count.
STUCK_CPU_S = 600
# Ctrl-C and systemd signal every process. Workers leave it to the service, which lets them finish.
STOP_SIGNALS = signal.SIGINT, signal.SIGTERM


class Workers:
    """Starts processes as they are needed, and keeps them, with their models loaded."""

    def __init__(self, settings: Settings) -> None:
        self._settings, self._lock = settings, Lock()
        self._idle: list[_Worker] = []
        self._busy: set[_Worker] = set()
        self._is_closed = False

    def warm_up(self) -> None:
        """Have one loading its models before the first recording comes."""
        self._idle.append(_Worker(self._settings, load_models=True))

    def run(self, task: Callable[[OnProgress], T], on_tick: Callable[[float], None]) -> T:
        """`on_tick` gets the share that is done, twice a second. If it raises, the task stops."""
        worker = self._take()
        try:
            outcome: T | DiaristError = worker.run(task, on_tick)
        except BaseException:
            worker.stop()
            raise
        finally:
            self._give_back(worker)
        if isinstance(outcome, DiaristError):
            raise outcome
        return outcome

    def close(self) -> None:
        """Kill them all, since they ignore the signal that would otherwise end them."""
        with self._lock:
            self._is_closed = True
            for worker in (*self._idle, *self._busy):
                worker.process.kill()

    def _take(self) -> "_Worker":
        with self._lock:
            if self._is_closed:
                raise RestartError
            self._idle = [worker for worker in self._idle if worker.process.is_alive()]
            self._busy.add(worker := self._idle.pop() if self._idle else _Worker(self._settings))
            return worker

    def _give_back(self, worker: "_Worker") -> None:
        """Those that were started for a rush of callers do not stay to hold memory."""
        with self._lock:
            self._busy.remove(worker)
            usual = self._settings.upload_workers + self._settings.job_workers
            if worker.process.is_alive() and len(self._idle) < usual:
                self._idle.append(worker)
                return
        worker.stop()


class _Worker:
    def __init__(self, settings: Settings, load_models: bool = False) -> None:
        context = multiprocessing.get_context("spawn")
        self._pipe, theirs = context.Pipe()
        arguments = theirs, settings, load_models
        self.process = context.Process(target=_work, args=arguments, daemon=True)
        with _stop_signals_blocked():
            self.process.start()
        theirs.close()
        with contextlib.suppress(psutil.NoSuchProcess, psutil.AccessDenied):  # it is lower already
            psutil.Process(self.process.pid).nice(LOW_PRIORITY)

    def run(self, task: Callable[[OnProgress], Any], on_tick: Callable[[float], None]) -> Any:
        with self._watched():
            self._pipe.send(task)
        message = False, 0.0
        while True:
            with self._watched():
                message = self._pipe.recv() if self._pipe.poll(TICK_S) else message
            finished, value = message
            if finished:
                return value
            on_tick(value)

    @contextlib.contextmanager
    def _watched(self) -> Iterator[None]:
        try:
            yield
        except (EOFError, OSError):
            self.process.join(TICK_S)
            raise CrashError(
                f"the worker crashed on this recording (exit code {self.process.exitcode})"
            ) from None

    def stop(self) -> None:
        self.process.kill()
        self.process.join()
        self._pipe.close()


@contextlib.contextmanager
def _stop_signals_blocked() -> Iterator[None]:
    """A process started meanwhile inherits the block, which covers it while it imports."""
    if sys.platform == "win32":
        yield
        return
    resource_tracker.ensure_running()  # or `start` would start it, and unblock them on the way
    before = signal.pthread_sigmask(signal.SIG_BLOCK, STOP_SIGNALS)
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, before)


def _work(pipe: Connection, settings: Settings, load_models: bool) -> None:
    """The worker's own side. It ends when the other side of the pipe does."""
    for stop in STOP_SIGNALS:
        signal.signal(stop, signal.SIG_IGN)
    logs.configure(settings.log_format)
    if load_models:
        settings.diarizer()
    reported = time.monotonic()

    def on_progress(done_s: float, total_s: float | None) -> None:
        nonlocal reported
        if time.monotonic() - reported > TICK_S:
            reported = time.monotonic()
            _rewind_watchdog()
            try:
                pipe.send((False, min(done_s / total_s, 0.99) if total_s else 0.0))
            except OSError:
                sys.exit()

    with contextlib.suppress(EOFError, OSError):
        while task := pipe.recv():
            _rewind_watchdog()
            try:
                with disk_errors():
                    outcome = task(on_progress)
            except Exception as error:
                outcome = publishable(error)
            pipe.send((True, outcome))
            del task, outcome  # either may be large


def _rewind_watchdog() -> None:
    if sys.platform != "win32":
        signal.setitimer(signal.ITIMER_VIRTUAL, STUCK_CPU_S)
