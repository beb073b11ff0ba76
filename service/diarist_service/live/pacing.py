"""Measures a stream's lag, and has streams that outrun the clock give way to those that keep it."""

import statistics
import time
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from threading import Semaphore

from diarist.cores import cores
from diarist_service import metrics

# A microphone's audio comes in bursts after a stall, but is never this far ahead of the clock.
AHEAD_S = 5.0
FORGIVING = (
    1.5  # the lead fades this much faster than time passes, as after a resumed stream's burst
)
RECENT_STEPS, RECENT_S = 100, 3.0

# However many clients send recordings at full speed, they take turns on these few threads.
_hurried = Semaphore(min(2, max(1, cores() - 1)))


class RecentLag:
    """Of this process's real-time streams."""

    def __init__(self) -> None:
        self._steps: deque[tuple[float, float]] = deque(maxlen=RECENT_STEPS)

    def note(self, lag_s: float) -> None:
        self._steps.append((time.monotonic(), lag_s))

    @property
    def seconds(self) -> float:
        since = time.monotonic() - RECENT_S
        return statistics.median([lag for when, lag in self._steps.copy() if when > since] or [0])


recent_lag = RecentLag()


class Pacer:
    def __init__(self, turn: Callable[[], AbstractContextManager[None]] = nullcontext) -> None:
        """Each step is done within a `turn`, and the wait for that counts as lag."""
        self._turn, self._latest = turn, time.monotonic()
        self._lead_s = self._lag_s = 0.0

    @contextmanager
    def step(self, clock: Callable[[], float]) -> Iterator[None]:
        """Around one piece of work, during which `clock` advances by its seconds of audio."""
        passed_s, self._latest = time.monotonic() - self._latest, time.monotonic()
        self._lead_s = max(0.0, self._lead_s - FORGIVING * passed_s)
        ahead = self._lead_s > AHEAD_S
        with _hurried if ahead else nullcontext(), self._turn():
            began, before_s = time.monotonic(), clock()
            yield
            work_s, audio_s = time.monotonic() - began, clock() - before_s
        self._lead_s = min(self._lead_s + audio_s, 2 * AHEAD_S)
        metrics.record_work("live", audio_s, work_s)
        # Work that outlasts its audio is carried over to the next step.
        taken_s = work_s if ahead else time.monotonic() - self._latest
        self._lag_s = max(0.0, self._lag_s - audio_s) + taken_s
        if not ahead:
            metrics.LAG.observe(self._lag_s)
            recent_lag.note(self._lag_s)
