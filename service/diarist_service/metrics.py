"""Prometheus metrics, added up over all of a machine's worker processes."""

import os
from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from prometheus_client import (
    REGISTRY,
    CollectorRegistry,
    Counter,
    Histogram,
    generate_latest,
    multiprocess,
)
from prometheus_client.core import GaugeMetricFamily
from prometheus_client.registry import Collector

AUDIO = Counter("diarist_audio_seconds", "Audio processed.", ["kind"])
REAL_TIME_FACTOR = Histogram(
    "diarist_real_time_factor",
    "Seconds of work per second of audio, for each step of a stream and each whole recording.",
    ["kind"],
    buckets=(0.0025, 0.005, 0.01, 0.02, 0.05, 0.1, 0.2, 0.5, 1, 2),
)
LAG = Histogram(
    "diarist_stream_lag_seconds",
    "How long after its audio each step of a real-time stream was done.",
    buckets=(0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10),
)
STREAMS_ENDED = Counter("diarist_streams_ended", "Streams, by how they ended.", ["outcome"])
CHECKPOINTS = Counter("diarist_checkpoints", "Kept, failed, or resumed from.", ["outcome"])
JOBS_ENDED = Counter("diarist_jobs_ended", "Jobs, by how they ended.", ["outcome"])

_GAUGES = {
    "streams": "Open streams on this machine.",
    "stream_load": "The share of this machine's room for streams that is taken.",
    "jobs_queued": "Jobs that wait for a worker.",
    "jobs_running": "Jobs that have a worker.",
}


def record_work(kind: str, audio_s: float, work_s: float) -> None:
    if audio_s > 0:
        AUDIO.labels(kind).inc(audio_s)
        REAL_TIME_FACTOR.labels(kind).observe(work_s / audio_s)


@dataclass(eq=False)
class _Levels(Collector):
    values: Mapping[str, float]

    def collect(self) -> Iterator[GaugeMetricFamily]:
        for name, value in self.values.items():
            yield GaugeMetricFamily(f"diarist_{name}", _GAUGES[name], value)


def exposition(**levels: float) -> bytes:
    """The counters, and the gauges as just read. Counted gauges would outlive a killed worker."""
    registry = CollectorRegistry()
    registry.register(_Levels(levels))
    if "PROMETHEUS_MULTIPROC_DIR" in os.environ:
        multiprocess.MultiProcessCollector(registry)  # type: ignore[no-untyped-call]
    else:
        registry.register(REGISTRY)
    return generate_latest(registry)
